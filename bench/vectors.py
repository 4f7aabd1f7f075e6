"""Search by appearance in the large store: its bytes, recall, counts and speed, and what it adds to indexing.

The queries are the model's vectors for the names of things, in English and Portuguese, to which no code was fitted.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import faiss
import numpy as np

from bench import real_vectors, store
from bench.exact import Exact, stored_vectors
from bench.figures import check, note
from bench.homes import home, in_memory, settings_in
from bench.things import portuguese_names
from imgsearch.index import collections, vector_codes
from imgsearch.index.documents import to_solr
from imgsearch.models.encoder import Target, vector_model_name
from imgsearch.operations.runs.context import open_run
from imgsearch.search.matching.filters import once
from imgsearch.search.reader import Reader
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.service import Searcher
from imgsearch.search.visual.vectors import RESCORED, Vectors
from imgsearch.services import processes, solr
from imgsearch.steps import index
from imgsearch.steps.index import rows
from imgsearch.steps.run import Run
from imgsearch.store.ledger import parts

_THINGS = 50
_TOP = 10
_SHARES = (0.5, 0.01, 0.0001)  # of the images, which a filter passes
_FILTERED_FIELDS = ("collection", "years", "sites")
_INDEXED_RANGES = 8  # of some 25,000 documents each
_IDLE_PERCENT = 10
_BATCH = 500
_LINKS, _BUILDING_BREADTH = 16, 60  # as in the schema
_FAISS_BREADTHS = np.geomspace(100, 25_600, 17).astype(int).tolist()


def run(work: Path, shared: Path, images: int) -> None:
    built = store.built(work, shared, images)
    size = built["vector_bytes"] / images
    check(f"a vector and its graph take {size:.0f} bytes a document (450)", size <= 450)
    photos = real_vectors.things(work, shared)[1::2]
    asked = np.random.default_rng(0).permutation(len(photos))[:_THINGS]
    names = [name for at in asked for name in (photos[at].label, portuguese_names()[photos[at].name])]
    with home(built["home"]) as large, open_run(settings_in(large.path, solr_memory="2g")) as opened:
        vectors = Vectors(opened.settings, opened.store, Reader(opened.settings, opened.solr(), opened.store.ledger))
        targets = [vectors.of_text(name) for name in names]
        exact = Exact.of(opened.store, [target.vector for target in targets])
        note(f"{len(large.segments())} segments, {len(targets)} queries")
        with in_memory(large):
            recall(opened, vectors, exact, targets)
            counts(opened, vectors, exact, names, targets)
            beside_faiss(opened, vectors, exact, targets)
        indexing(opened)


def recall(opened: Run, vectors: Vectors, exact: Exact, targets: Sequence[Target]) -> None:
    """The searches are the product's own, with their best hits scored again from the store."""
    for filters in ([], *([clause] for clause in _filters(opened))):
        passing = exact.places(_passing(opened, *filters)) if filters else np.arange(len(exact.digests))

        def search(target: Target, filters: Sequence[str] = filters) -> np.ndarray:
            return exact.places([hit["imgDigest"] for hit in vectors.nearest(target.vector, -1, _TOP, filters)])

        found, milliseconds = _tried(search, targets, exact.closest(passing, _TOP))
        share = len(passing) / len(exact.digests) * 100
        check(f"recall@10 where {share:.3g}% pass: {found:.3f} (0.95), in {milliseconds:.0f} ms", found >= 0.95)


def counts(opened: Run, vectors: Vectors, exact: Exact, names: Sequence[str], targets: Sequence[Target]) -> None:
    """Compares each total over 1,000 with a count of all the codes that match, and of all the full vectors."""
    searcher = Searcher(opened.settings, opened.store, opened.solr())
    errors: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for name, target, cosines in zip(names, targets, exact.cosines, strict=True):
        if (by_vectors := np.count_nonzero(cosines >= target.match)) > 1000:
            graph = vectors.graph(target.vector, [])
            by_codes = graph.count([once(graph.reaching(target.match))])
            results = searcher.search(SearchRequest(name, "visual", safe=False))
            alike = results.total - (results.text_matches or 0)
            errors[results.is_estimate].append((alike / by_codes - 1, alike / by_vectors - 1))
    for is_estimate, kind in ((False, "counts"), (True, "estimates")):
        for truth, some in zip(("codes", "full vectors"), zip(*errors[is_estimate], strict=True), strict=False):
            within = sum(abs(error) <= 0.15 for error in some)
            spread = f"from {min(some):+.0%} to {max(some):+.0%}, median {median(some):+.0%}"
            check(f"{kind} against the {truth}: {within} of {len(some)} within 15%, {spread}", within == len(some))


def beside_faiss(opened: Run, vectors: Vectors, exact: Exact, targets: Sequence[Target]) -> None:
    """Both have the same codes and settings of the graph, and give the hits that would be scored again."""
    code = vector_codes.code_of(vector_model_name(opened.settings))
    graph = _faiss_graph(opened, code)
    true = exact.closest(np.arange(len(exact.digests)), _TOP)

    def by_solr(target: Target) -> np.ndarray:
        return exact.places([hit["imgDigest"] for hit in vectors.graph(target.vector, []).nearest(RESCORED)])

    def by_faiss(target: Target) -> np.ndarray:
        numbers = np.fromstring(code.probe(target.vector).numbers[1:-1], np.float32, sep=",")
        return graph.search(numbers[None], RESCORED)[1][0]

    # Solr keeps the neighbours of the searches above, so these are turned a little.
    turned = [replace(target, vector=target.vector + 0.003 * np.roll(target.vector, 1)) for target in targets]
    solr_recall, solr_time = _tried(by_solr, turned, true)
    for graph.hnsw.efSearch in _FAISS_BREADTHS:
        faiss_recall, faiss_time = _tried(by_faiss, turned, true)
        if faiss_recall >= solr_recall:
            break
    note(f"FAISS with efSearch {graph.hnsw.efSearch:,}: recall {faiss_recall:.3f} in {faiss_time:.1f} ms")
    ratio = solr_time / faiss_time
    check(f"Solr: recall {solr_recall:.3f} in {solr_time:.1f} ms: {ratio:.2f} (3)", ratio <= 3)


def indexing(opened: Run) -> None:
    """Fills two new collections with the same share of the documents. They take turns, since the speed drifts."""
    tables = {"with": index.TABLES, "without": set(index.TABLES) - {"vectors"}}
    sources = {kind: rows.indexable(opened, parts.live(opened.store.ledger, *some)) for kind, some in tables.items()}
    names = {kind: collections.create(opened.solr(), opened.settings) for kind in tables}
    costs: dict[str, list[float]] = {kind: [] for kind in tables}
    try:
        for digest_range in sources["with"].digest_ranges(cores=1)[:_INDEXED_RANGES]:
            for kind, source in sources.items():
                costs[kind].append(_cost_of_sending(opened, source.rows(digest_range), names[kind]))
    finally:
        for name in names.values():
            opened.solr().admin("DELETE", name=name)
    with_vectors, without = (mean(each[1:] or each) for each in costs.values())  # the first warms the JVM
    text = f"indexing: {with_vectors:.2f} CPU-ms a document, {without:.2f} without vectors"
    check(f"{text}: {with_vectors - without:.2f} more (1)", with_vectors - without <= 1)


def _cost_of_sending(opened: Run, joined: Iterable[rows.Row], collection: str) -> float:
    """Returns the CPU-ms of this process and Solr for each document, with the merges that it sets off."""
    server = processes.running(opened.settings.home, solr.NAME)
    before = time.process_time() + sum(server.cpu_times()[:2])
    documents = [to_solr(row) for row in joined if row["wanted"]]
    for start in range(0, len(documents), _BATCH):
        opened.solr().add(collection, documents[start : start + _BATCH])
    opened.solr().commit(collection)
    while server.cpu_percent(interval=1) > _IDLE_PERCENT:
        pass
    return (time.process_time() + sum(server.cpu_times()[:2]) - before) / len(documents) * 1000


def _faiss_graph(opened: Run, code: vector_codes.Code) -> faiss.Index:
    graph = None
    for _, vectors in stored_vectors(opened.store):
        codes = np.array([code.stored(vector) for vector in vectors], np.float32)
        if graph is None:
            kind = faiss.ScalarQuantizer.QT_8bit_direct_signed
            graph = faiss.IndexHNSWSQ(codes.shape[1], kind, _LINKS, faiss.METRIC_INNER_PRODUCT)
            graph.hnsw.efConstruction = _BUILDING_BREADTH
        graph.add(codes)
    return graph


def _tried(
    search: Callable[[Target], np.ndarray], targets: Sequence[Target], true: list[set[int]]
) -> tuple[float, float]:
    """Returns the share of the `true` hits that a search finds, and its mean time in ms."""
    started = time.perf_counter()
    found = [set(search(target).tolist()) for target in targets]
    milliseconds = (time.perf_counter() - started) / len(targets) * 1000
    return mean(len(hits & best) / len(best) for hits, best in zip(found, true, strict=True)), milliseconds


def _filters(opened: Run) -> list[str]:
    """Returns, for each share of the images, the value of a field that comes closest to it."""
    faceted = {"q": "*:*", "rows": 0, "facet": "on", "facet.field": _FILTERED_FIELDS, "facet.limit": -1}
    reply = opened.solr().select(opened.settings.solr_alias, faceted | {"json.nl": "map"})
    shares = {
        f'{field}:"{value}"': count / reply["response"]["numFound"]
        for field, values in reply["facet_counts"]["facet_fields"].items()
        for value, count in values.items()
    }
    return [min(shares, key=lambda clause: abs(shares[clause] - share)) for share in _SHARES]


def _passing(opened: Run, clause: str) -> list[str]:
    name = collections.current(opened.solr(), opened.settings)
    reply = opened.solr().call(f"{name}/export", {"q": clause, "fl": "imgDigest", "sort": "imgDigest asc"})
    return [document["imgDigest"] for document in reply["response"]["docs"]]

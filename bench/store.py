"""A store of millions of generated images: what it costs to build, and to add to."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench import corpus, real_vectors
from bench.figures import BYTES_A_DOCUMENT, check, note
from bench.homes import Home, home, settings_in
from imgsearch.models.encoder import vector_model_name
from imgsearch.operations.runs.context import open_run, stop_spark
from imgsearch.steps import flow
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import catalog, parts
from imgsearch.store.store import open_store
from tests import warcs

COLLECTIONS = {"broad": 0.6, "news": 0.2, "government": 0.1, "elections": 0.1}

ADDED, _ADDED_A_PAGE = 1000, 4


def run(work: Path, shared: Path, images: int) -> None:
    figures = built(work, shared, images)
    for step, cpu in figures["cpu"].items():
        note(f"{step} of {images:,} images: {cpu:,.0f} CPU-s, {cpu / images * 1000:.2f} ms each")
    peaks = ", ".join(f"{role} {peak / 1e6:,.0f} MB" for role, peak in sorted(figures["peaks"].items()))
    note(f"peak memory: {peaks}")
    size = (figures["index_bytes"] - figures["vector_bytes"]) / images
    check(f"index without its vectors, {size:.0f} bytes a document ({BYTES_A_DOCUMENT})", size <= BYTES_A_DOCUMENT)
    note(
        "bytes an image: "
        + ", ".join(f"{name} {size / images:.0f}" for name, size in figures["tables"].items() if size)
    )
    rebuild = figures["rebuild_seconds"]
    with home(figures["home"]) as large:
        large.output("search", "safe:off")  # an archive's Solr is up
        for name, whose in ((f"new{time.time_ns()}", "a new collection"), ("broad", "the largest collection")):
            seconds, steps = add(large, name), large.steps(name)
            check(
                f"{ADDED:,} images into {whose}: sent {steps['index']['counters']['sent']:,}",
                steps["index"]["counters"]["sent"] == ADDED,
            )
            check(
                f"in {seconds:.0f} s, rebuild {rebuild:,.0f} s: {seconds / rebuild:.3f} (0.1)", seconds < rebuild / 10
            )
            note(", ".join(f"{step} {run['seconds']:.1f} s" for step, run in steps.items()))


def add(large: Home, collection: str) -> float:
    """The seconds that `ingest` takes for a file of new pages and images."""
    seed = time.time_ns()
    captions = corpus.texts(np.random.default_rng(seed), np.full((ADDED, 1), 500), 16).to_pylist()
    records = [warcs.response(f"http://{seed}.example/{at}.png", warcs.picture(seed + at)) for at in range(ADDED)]
    for start in range(0, ADDED, _ADDED_A_PAGE):
        body = "".join(f'<p><img src="{at}.png">{captions[at]}' for at in range(start, start + _ADDED_A_PAGE))
        records.append(warcs.page(f"http://{seed}.example/{start}", body))
    file = warcs.write_warc(large.path / "added" / f"{seed}.warc.gz", *records)
    return large.measure("ingest", collection, file, "--no-classify").wall


def built(work: Path, shared: Path, images: int) -> dict[str, Any]:
    """The figures of its building, which is done once."""
    path = work / f"store-{images}"
    if not (saved := path / "built.json").exists():
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        (path / "imgsearch.toml").write_text('solr_memory = "2g"\n')
        saved.write_text(json.dumps(_build(path, images, real_vectors.gathered(work, shared))))
    return json.loads(saved.read_text()) | {"home": path}


def _build(path: Path, images: int, pictures: real_vectors.Pictures) -> dict[str, Any]:
    store = open_store(settings_in(path))
    for seed, (name, share) in enumerate(COLLECTIONS.items()):
        corpus.fill(store, name, round(images * share), seed)
    corpus.add_vectors(store, vector_model_name(settings_in(path)), real_vectors.Variations(pictures, images))
    captures = parts.live(store.ledger, "captures")
    with store.ledger.transaction() as change:
        parts.mark(change, "dedup", captures)
        for name in COLLECTIONS:
            catalog.update_collection(change, name, stale=True)
    with home(path) as large:
        usage = large.measure("rebuild")  # it first does the dedup and the merge that are due
        sizes = {"index_bytes": large.index_bytes(), "vector_bytes": large.vector_bytes()}
        runs = catalog.last_runs(store.ledger, "")
        with open_run(settings_in(path)) as run:
            flow.run_steps(run, ["keys"])
        stop_spark()
    cpu = {
        step: sum(
            usage.cpu_seconds(role, run.started, run.started + run.seconds) for role in usage.cpu if role != "solr"
        )
        for step, run in runs.items()
    }
    cpu["rebuild"] = sum(map(usage.cpu_seconds, usage.cpu)) - sum(cpu.values())
    tables = {table: sum(part.size for part in parts.live(store.ledger, table)) for table in STORED}
    rebuild = usage.wall - sum(run.seconds for run in runs.values())
    return sizes | {"cpu": cpu, "tables": tables, "peaks": usage.peak_bytes, "rebuild_seconds": rebuild}

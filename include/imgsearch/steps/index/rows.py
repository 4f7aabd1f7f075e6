"""The store's tables joined into what Solr should hold, and the Spark tasks that send it.

All of them are sorted by digest, so a task joins its own range of digests, and nothing is shuffled.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.index.documents import to_solr
from imgsearch.index.solr import Solr
from imgsearch.migrations.index_format import IndexFormat
from imgsearch.spark import frames
from imgsearch.steps.run import Run
from imgsearch.store.files import packs, parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import meta, parts, takedown
from imgsearch.store.lookup import Listing, look_up

_BATCH = 500
_DOCUMENTS_PER_TASK = 25_000

Row = dict[str, Any]


@dataclass(frozen=True)
class Indexable:
    """What the index is made from. It travels to Spark's workers."""

    folder: Folder
    live: Sequence[Part]
    model: str | None
    verdicts: Mapping[str, str | None]
    text_model: str | None = None

    def rows(self, digest_range: parquet.DigestRange, only: Collection[str] | None = None) -> Iterator[Row]:
        """Yields a row for each image in the range, or for those of `only`. Solr should have the `wanted` ones."""

        def read(table: str, scope: str | None = None) -> Iterator[Row]:
            in_scope = [part for part in parts.of(table, self.live) if scope in (None, part.scope)]
            if only is None:
                return parquet.current(table, parquet.in_range(self.folder, in_scope, digest_range))
            listing = Listing(self.folder, [*in_scope, *parts.of("keys", self.live)])
            return iter(look_up(listing, table, only).current().values())

        def preferring(table: str, model: str | None) -> Iterator[Row]:
            """Another model's rows stand in until the present one has its own."""
            several = any(part.scope != model for part in parts.of(table, self.live))
            return chain(read(table) if several else (), read(table, model or ""))

        documents: Iterable[Row] = read("documents")
        if only is not None:
            documents = list(documents)
            only = [row["digest"] for row in documents if not row["removed"]]
        sides = [map(_thumbnail, read("thumbnails")), read("vectors"), read("groups")]
        sides += [
            preferring("scores", self.model),
            preferring("texts", self.text_model),
            map(_filled, read("metadata")),
        ]
        by_digest = [{row["digest"]: row for row in side} for side in sides]
        for document in documents:
            for side in by_digest:
                document.update(side.get(document["digest"], ()))
            wanted = not document["removed"] and bool(document.get("thumbnail"))
            yield document | {"verdict": self.verdicts.get(document["digest"]), "wanted": wanted}

    def digest_ranges(self, cores: int, documents: int | None = None) -> list[parquet.DigestRange]:
        """Returns a range for each task, when about so many `documents` are asked for."""
        every = frames.rows_in(parts.of("documents", self.live))
        count = frames.task_count(every if documents is None else documents, _DOCUMENTS_PER_TASK, cores)
        return parquet.digest_ranges(min(count, 1 + every // _BATCH))


def indexable(run: Run, live: Sequence[Part]) -> Indexable:
    ledger = run.store.ledger
    vector_model = run.settings.vectors != "off" and meta.CURRENT_VECTORS.get(ledger)
    live = [part for part in live if part.table != "vectors" or part.scope == vector_model]
    return Indexable(
        run.store.folder,
        live,
        meta.CURRENT_MODEL.get(ledger),
        takedown.verdicts(ledger),
        meta.CURRENT_TEXTS.get(ledger),
    )


@dataclass(frozen=True)
class Changes:
    """The digests in `left`, and those `named`."""

    left: Sequence[Part]
    named: Sequence[str]
    few: bool = False  # this process sends them itself


@dataclass(frozen=True)
class _Target:
    url: str  # Solr's
    collection: str
    index_format: IndexFormat
    stamp: str  # marks the documents of this run

    def document(self, row: Row) -> Row:
        return self.index_format.fit(to_solr(row, self.index_format.code_of)) | {"indexRun": self.stamp}


def send(run: Run, live: Sequence[Part], changes: Changes | None, collection: str, stamp: str) -> Counter[str]:
    """Adds documents marked with `stamp`, and deletes changed ones that must go. Nothing shows until Solr commits."""
    source = indexable(run, live)
    task = partial(_send_range, source, changes, _Target(run.solr().url, collection, IndexFormat.of(collection), stamp))
    if changes and changes.few:
        results = [task(("", parquet.END))]
    else:
        expected = frames.rows_in(changes.left) // 2 + len(changes.named) if changes else None
        digest_ranges = source.digest_ranges(run.spark().sparkContext.defaultParallelism, expected)
        results = frames.map_items(run.spark(), digest_ranges, task, "index")
    for result in results:
        if isinstance(result, Exception):
            raise result
    return sum((result for result in results if isinstance(result, Counter)), Counter())


def _send_range(
    source: Indexable, changes: Changes | None, target: _Target, digest_range: parquet.DigestRange
) -> Counter[str] | UserError:
    """Solr's failure is returned, so that it reaches the user as it is and not inside Spark's traceback."""
    solr = Solr(target.url)
    counters = Counter[str]()
    if changes is None:
        rows: Iterator[Row] = (row for row in source.rows(digest_range) if row["wanted"])
    else:
        named = {digest for digest in changes.named if digest_range[0] <= digest < digest_range[1]}
        rows = source.rows(
            digest_range,
            named | parquet.digests(parquet.in_range(source.folder, changes.left, digest_range, ["digest"])),
        )
    try:
        while batch := list(islice(rows, _BATCH)):
            documents = [target.document(row) for row in batch if row["wanted"]]
            if documents:
                solr.add(target.collection, documents)
            solr.delete(target.collection, [row["digest"] for row in batch if not row["wanted"]])
            counters.update(sent=len(documents), deleted=len(batch) - len(documents))
    except UserError as error:
        return error
    return counters


def _thumbnail(row: Row) -> Row:
    return {"digest": row["digest"], "color": row["color"], "thumbnail": row["pack"] and packs.address(row)}


def _filled(row: Row) -> Row:
    return {name: value for name, value in row.items() if value}

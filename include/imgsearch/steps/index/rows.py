"""The store's tables joined into what Solr should hold, and the Spark tasks that send it.

All of them are sorted by digest, so a task joins its own span of digests, and nothing is shuffled.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from imgsearch.core.errors import UserError
from imgsearch.index.documents import to_solr
from imgsearch.index.solr import Solr
from imgsearch.spark import frames
from imgsearch.steps.classify import CURRENT_MODEL, CURRENT_VECTORS
from imgsearch.steps.run import Run
from imgsearch.store import packs, parquet, parts, takedown
from imgsearch.store.folder import Folder
from imgsearch.store.tables import Part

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

    def rows(self, span: parquet.Span, only: Collection[str] | None = None) -> Iterator[Row]:
        """A row for each image in `span`, or for those of `only`. Solr should have the `wanted` ones."""

        def read(table: str, *order: tuple[str, str]) -> Iterator[Row]:
            these = parts.of(table, self.live)
            found = (
                parquet.within(self.folder, these, span) if only is None else parquet.look_up(self.folder, these, only)
            )
            if tables := list(found):
                rows = pa.concat_tables(tables, promote_options="permissive")
                yield from frames.rows_of((rows.sort_by(list(order)) if order else rows).to_batches())

        # Of several rows for a digest, the last counts.
        scores = sorted(read("scores"), key=lambda row: (row["model"] == self.model, row["generation"]))
        sides = (map(_thumbnail, read("thumbnails")), scores, read("vectors"), read("groups", ("group", "descending")))
        by_digest, last = [{row["digest"]: row for row in side} for side in sides], None
        for document in read("documents", ("digest", "ascending"), ("generation", "descending")):
            if (digest := document["digest"]) != last:
                for side in by_digest:
                    document.update(side.get(digest, ()))
                last, wanted = digest, not document["removed"] and bool(document.get("thumbnail"))
                yield document | {"verdict": self.verdicts.get(digest), "wanted": wanted}

    def spans(self, cores: int, documents: int | None = None) -> list[parquet.Span]:
        """One for each task, when about so many `documents` are asked for."""
        every = frames.rows_in(parts.of("documents", self.live))
        count = frames.task_count(every if documents is None else documents, _DOCUMENTS_PER_TASK, cores)
        return parquet.spans(min(count, 1 + every // _BATCH))


def indexable(run: Run, live: Sequence[Part]) -> Indexable:
    ledger = run.store.ledger
    vector_model = run.settings.vectors != "off" and ledger.get(CURRENT_VECTORS)
    live = [part for part in live if part.table != "vectors" or part.scope == vector_model]
    return Indexable(run.store.folder, live, ledger.get(CURRENT_MODEL), takedown.verdicts(ledger))


@dataclass(frozen=True)
class Changes:
    """The digests in `left`, and those `named`."""

    left: Sequence[Part]
    named: Sequence[str]


def send(run: Run, live: Sequence[Part], changes: Changes | None, collection: str, stamp: str) -> Counter[str]:
    """Adds documents marked with `stamp`, and deletes changed ones that must go. Nothing shows until Solr commits."""
    spark, source = run.spark(), indexable(run, live)
    expected = frames.rows_in(changes.left) // 2 + len(changes.named) if changes else None
    spans = source.spans(spark.sparkContext.defaultParallelism, expected)
    task = partial(_send_span, source, changes, run.solr().url, collection, stamp)
    results = frames.map_items(spark, spans, task, "index")
    for result in results:
        if isinstance(result, Exception):
            raise result
    return sum((result for result in results if isinstance(result, Counter)), Counter())


def _send_span(
    source: Indexable, changes: Changes | None, url: str, collection: str, stamp: str, span: parquet.Span
) -> Counter[str] | UserError:
    """Solr's failure is returned, so that it reaches the user as it is and not inside Spark's traceback."""
    solr, counters = Solr(url), Counter[str]()
    if changes is None:
        rows: Iterator[Row] = (row for row in source.rows(span) if row["wanted"])
    else:
        named = {digest for digest in changes.named if span[0] <= digest < span[1]}
        rows = source.rows(span, named | parquet.digests(parquet.within(source.folder, changes.left, span, ["digest"])))
    try:
        while batch := list(islice(rows, _BATCH)):
            documents = [to_solr(row) | {"indexRun": stamp} for row in batch if row["wanted"]]
            if documents:
                solr.add(collection, documents)
            solr.delete(collection, [row["digest"] for row in batch if not row["wanted"]])
            counters.update(sent=len(documents), deleted=len(batch) - len(documents))
    except UserError as error:
        return error
    return counters


def _thumbnail(row: Row) -> Row:
    return {"digest": row["digest"], "color": row["color"], "thumbnail": row["pack"] and packs.address(row)}

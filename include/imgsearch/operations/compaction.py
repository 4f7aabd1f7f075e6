"""Compacting the small parts that runs leave into few large ones, without the rows that newer ones have replaced.

Other steps go on meanwhile: a compacted part holds the same facts as those it replaces, and takes over their marks.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from imgsearch.steps import index
from imgsearch.steps.run import Counters, Run
from imgsearch.store import leases, meta, parts
from imgsearch.store.tables import Part

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

LEASE = "clean"  # held by whoever replaces parts of index.TABLES

_SMALL_ROWS = 250_000
_MANY_PARTS = 4


def has_work(run: Run) -> bool:
    return bool(_documents_have_doubled(run) or _small_batches(run))


def work(run: Run) -> Counters:
    from imgsearch.spark import frames

    count = 0
    with leases.hold(run.store.ledger, LEASE) as lease:
        if _documents_have_doubled(run):
            count += compact_documents(run, lease)
        for batch in _small_batches(run):
            new = rewritten(run, batch, partial(frames.current, batch[0].table))
            with lease.commit() as change:
                parts.succeed(change, batch, new)
            count += len(batch)
    return {"parts_compacted": count}


def compact_documents(run: Run, lease: leases.Lease) -> int:
    """Compacts all that the index has, and returns how many parts those were.

    A row that says an image was removed can go too, once Solr has seen it and no older row is left for it to hide.
    """
    from imgsearch.spark import frames

    marked = parts.with_marks(run.store.ledger, "documents")
    old = [part for part, marks in marked.items() if index.STEP in marks]
    kept = "NOT removed" if len(old) == len(marked) else "true"
    new = rewritten(run, old, lambda rows: frames.current("documents", rows).where(kept)) if old else []
    with lease.commit() as change:
        parts.succeed(change, old, new)
        meta.COMPACTED_ROWS.put(change, _rows(new))
    return len(old)


def batches(run: Run, table: str) -> list[list[Part]]:
    """The table's live parts, in sets that can be replaced as one without any step having to do its work again."""
    alike = defaultdict(list)
    for part, marks in parts.with_marks(run.store.ledger, table).items():
        alike[part.scope, marks].append(part)
    return list(alike.values())


def rewritten(run: Run, batch: list[Part], change: Callable[["DataFrame"], "DataFrame"]) -> list[Part]:
    from imgsearch.spark import frames

    spark, folder, table = run.spark(), run.store.folder, batch[0].table
    frames.size_for(spark, _rows(batch))
    return frames.write(change(frames.read(spark, folder, table, batch)), folder, table, batch[0].scope, _rows(batch))


def _small_batches(run: Run) -> list[list[Part]]:
    every = (batch for table in index.TABLES for batch in batches(run, table))
    small = ([part for part in batch if part.rows < _SMALL_ROWS] for batch in every)
    return [batch for batch in small if len(batch) >= _MANY_PARTS]


def _documents_have_doubled(run: Run) -> bool:
    """Waiting for that keeps the cost of all whole compactions in proportion to the rows ever written."""
    ledger = run.store.ledger
    indexed = [part for part, marks in parts.with_marks(ledger, "documents").items() if index.STEP in marks]
    return len(indexed) > 1 and _rows(indexed) >= 2 * meta.COMPACTED_ROWS.get(ledger)


def _rows(these: Iterable[Part]) -> int:
    return sum(part.rows for part in these)

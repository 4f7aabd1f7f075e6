"""When `clean` compacts: parts of like size once they overlap, and all documents once they have doubled."""

from collections.abc import Iterable

from imgsearch.steps import index
from imgsearch.steps.index.compaction import LEASE, batches, compact, overlapping, rewritten
from imgsearch.steps.run import Counters, Run
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import leases, meta, parts

__all__ = ["LEASE", "batches", "compact_documents", "has_work", "rewritten", "work"]

_MANY_PARTS = 4


def has_work(run: Run) -> bool:
    return bool(_documents_have_doubled(run) or overlapping(run, index.TABLES, _MANY_PARTS))


def work(run: Run) -> Counters:
    with leases.hold(run.store.ledger, LEASE) as lease:
        count = compact_documents(run, lease) if _documents_have_doubled(run) else 0
        return {"parts_compacted": count + compact(run, lease, overlapping(run, index.TABLES, _MANY_PARTS))}


def compact_documents(run: Run, lease: leases.Lease) -> int:
    """Compacts all that the index has, and returns how many parts those were.

    A row that says an image was removed can go too, once Solr has seen it and no older row is left for it to hide.
    """
    from imgsearch.spark import frames

    is_merging = leases.held_names(run.store.ledger, "merge/")  # its rows may be of an older generation
    marked = parts.with_marks(run.store.ledger, "documents")
    old = [part for part, marks in marked.items() if index.STEP in marks]
    kept = "NOT removed" if len(old) == len(marked) and not is_merging else "true"
    new = rewritten(run, old, lambda rows: frames.current("documents", rows).where(kept)) if old else []
    with lease.commit() as change:
        parts.succeed(change, old, new)
        meta.COMPACTED_ROWS.put(change, _rows(new))
    return len(old)


def _documents_have_doubled(run: Run) -> bool:
    """Waiting for that keeps the cost of all whole compactions in proportion to the rows ever written."""
    ledger = run.store.ledger
    indexed = [part for part, marks in parts.with_marks(ledger, "documents").items() if index.STEP in marks]
    return len(indexed) > 1 and _rows(indexed) >= 2 * meta.COMPACTED_ROWS.get(ledger)


def _rows(documents: Iterable[Part]) -> int:
    return sum(part.rows for part in documents)

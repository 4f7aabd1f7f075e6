"""Reads the words that are drawn in the classified images whose vectors say that they may hold some.

Any number of workers share the backlog, the most-shown images first. No other step waits for it.
"""

from collections import Counter

from sqlalchemy import Connection

from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files.tables import Part
from imgsearch.store.ledger import leases, meta, parts, places

STEP = "ocr"


def has_work(run: Run) -> bool:
    if run.settings.ocr == "off":
        return False
    tag, ledger = _tag(run), run.store.ledger
    superseded = meta.CURRENT_TEXTS.get(ledger) not in (None, tag)
    return bool(superseded or _unplanned(run, tag) or backlog_queue.waiting(ledger, "texts", tag))


def work(run: Run) -> Counters:
    from imgsearch.steps.ocr.planner import plan
    from imgsearch.steps.ocr.reading import read

    tag, ledger, counters = _tag(run), run.store.ledger, Counter[str]()
    with leases.hold(ledger, STEP) as lease:
        with lease.commit() as change:
            places.migrate(change)
            if meta.CURRENT_TEXTS.get(change) != tag:
                meta.CURRENT_TEXTS.put(change, tag)
                parts.unmark_table(change, "index", "texts", tag)
        while new := _unplanned(run, tag):
            counters += plan(run, lease, tag, new)
    if backlog_queue.waiting(ledger, "texts", tag):
        counters += read(run, tag)
    with ledger.transaction() as change:
        backlog_queue.retire_done(change)
    return dict(counters)


def _tag(run: Run) -> str:
    from imgsearch.models.ocr import model_name

    return model_name(run.settings)


def _unplanned(run: Run, tag: str) -> list[Part]:
    """The thumbnails that classify has finished, so that their vectors are there to judge them by."""
    ledger = run.store.ledger
    tables = {"scores": meta.CURRENT_MODEL.get(ledger) or ""}
    if run.settings.vectors == "on" or not (run.settings.model_dir or run.settings.vectors == "off"):
        tables["vectors"] = meta.CURRENT_VECTORS.get(ledger) or ""
    if any(backlog_queue.waiting(ledger, *each) for each in tables.items()):
        return []
    unscored = {part for each in tables.items() for part in _left(run, *each)}
    return [part for part in _left(run, "texts", tag) if part not in unscored]


def _left(run: Run, table: str, model: str) -> list[Part]:
    return parts.live(run.store.ledger, "thumbnails", left_for=backlog_queue.mark_of(table, model))


def _redo(change: Connection, collection: str | None) -> None:
    backlog_queue.drop(change)
    parts.unmark_table(change, backlog_queue.mark_of("texts", meta.CURRENT_TEXTS.get(change) or ""), "thumbnails")


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "packs"),
    writes=("texts",),
    redo=_redo,
    redo_means="read the drawn words that the present model has not read",
    shared=True,
    consults=("vectors", "solr", "keys"),
    gradual=True,
    trailing=True,
)

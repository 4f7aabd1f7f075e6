"""Reads the words that are drawn in the classified images whose vectors say that they may hold some.

Any number of workers share the backlog, the most-shown images first. No other step waits for it.
"""

from sqlalchemy import Connection

from imgsearch.steps.ocr.reading import TextReader
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.backlog import backlog_queue, filling
from imgsearch.store.ledger import meta, parts

STEP = TextReader.step


def has_work(run: Run) -> bool:
    return run.settings.ocr == "on" and filling.has_work(run.store.ledger, [TextReader(run)])


def work(run: Run) -> Counters:
    return filling.fill(run.store, [TextReader(run)], run.most_seconds)


def _redo(change: Connection, collection: str | None) -> None:
    filling.plan_again(change, STEP)
    scope = backlog_queue.provisional(meta.CURRENT_TEXTS.get(change) or "")
    parts.retire(change, [part for part in parts.live_by(change, "scope", [scope]) if part.table == "texts"])


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "packs"),
    writes=backlog_queue.TABLES_OF[STEP],
    redo=_redo,
    redo_means="read the drawn words that the present model has not read, or has read only from a thumbnail",
    shared=True,
    consults=("vectors", "solr", "keys"),
    gradual=True,
    trailing=True,
)

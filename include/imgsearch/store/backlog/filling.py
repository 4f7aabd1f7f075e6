"""Filling a step's tables: plan what its models have not seen, work it off, and let their rows replace older ones."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from sqlalchemy import Connection

from imgsearch.store.backlog import backlog_queue, planning, worker
from imgsearch.store.backlog.backlog_queue import CURRENT, TABLES_OF, Tags
from imgsearch.store.backlog.model import Model
from imgsearch.store.ledger import leases, parts
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.store import Store

Drain = Callable[[Store, Model, float], Counter[str]]


def has_work(ledger: Ledger, models: Sequence[Model]) -> bool:
    return bool(_obsolete(ledger, models)) or any(
        _is_unfinished(ledger, model) or _may_take_over(ledger, model) for model in models
    )


def fill(store: Store, models: Sequence[Model], most_seconds: float, drain: Drain = worker.drain) -> dict[str, int]:
    """Runs the models of one step in turn, until nothing is left or the time is up. Returns their counters."""
    ledger = store.ledger
    deadline = time.time() + most_seconds
    counters = Counter[str]()
    for model in models:
        while time.time() < deadline and (_is_unfinished(ledger, model) or _obsolete(ledger, models)):
            with leases.hold(ledger, model.step) as lease:
                obsolete = _obsolete(ledger, models)
                with lease.commit() as change:
                    backlog_queue.drop_kinds(change, obsolete)
                    for table, tag in model.outputs.items():
                        # The index keeps an older model's scores and vectors until the new ones are complete.
                        if table == "texts" or not CURRENT[table].get(change):
                            _take_over(change, table, tag)
                counters += planning.plan(store, lease, model)
            if backlog_queue.left(ledger, model.outputs):
                counters += drain(store, model, deadline)
        is_complete = not _is_unfinished(ledger, model) and _may_take_over(ledger, model)
        with ledger.transaction() as change:
            for table, tag in model.outputs.items() if is_complete else ():
                _take_over(change, table, tag)
            backlog_queue.retire_done(change)
    return dict(counters)


def plan_again(change: Connection, step: str) -> None:
    """Has the step look at every image again. Those that have a row of the present model are left as they are."""
    backlog_queue.drop(change, TABLES_OF[step])
    for table in TABLES_OF[step]:
        parts.unmark_table(change, backlog_queue.mark_of(table, CURRENT[table].get(change) or ""), "thumbnails")


def _is_unfinished(ledger: Ledger, model: Model) -> bool:
    return any(planning.unplanned(ledger, model).values()) or backlog_queue.left(ledger, model.outputs) > 0


def _obsolete(ledger: Ledger, models: Sequence[Model]) -> list[Tags]:
    return backlog_queue.obsolete(ledger, models[0].step, [model.outputs for model in models])


def _may_take_over(ledger: Ledger, model: Model) -> bool:
    """Tells whether the index prefers another model's rows, though nothing waits for this one."""
    outputs = model.outputs.items()
    is_superseding = any(CURRENT[table].get(ledger) not in (None, tag) for table, tag in outputs)
    return is_superseding and not any(backlog_queue.waiting(ledger, table, tag) for table, tag in outputs)


def _take_over(change: Connection, table: str, tag: str) -> None:
    if CURRENT[table].get(change) != tag:
        CURRENT[table].put(change, tag)
        parts.unmark_table(change, "index", table, tag)

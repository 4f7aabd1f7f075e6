"""Which parts are live, and which of them each step has still to deal with."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields, replace

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from imgsearch.store.ledger import Ledger
from imgsearch.store.schema import handled, parts
from imgsearch.store.tables import Part


def live(ledger: Ledger, *tables: str, scope: str | None = None, left_for: str | None = None) -> list[Part]:
    """The live parts of `tables` at one moment; with `left_for`, those that this step has not dealt with."""
    query = select(*(parts.c[field.name] for field in fields(Part)))
    query = query.where(parts.c.table.in_(tables), parts.c.retired.is_(None)).order_by(parts.c.id)
    if scope is not None:
        query = query.where(parts.c.scope == scope)
    if left_for is not None:
        query = query.where(~exists().where(handled.c.part_id == parts.c.id, handled.c.step == left_for))
    return [Part(*row) for row in ledger.rows(query)]


def of(table: str, among: Iterable[Part]) -> list[Part]:
    return [part for part in among if part.table == table]


def add(change: Connection, new: Iterable[Part]) -> list[Part]:
    """Makes parts visible, and returns them with their ids."""
    added = []
    for part in new:
        values = {key: value for key, value in asdict(part).items() if key != "id"}
        added.append(replace(part, id=change.scalar(insert(parts).values(values).returning(parts.c.id))))
    return added


def retire(change: Connection, old: Sequence[Part]) -> None:
    """Hides parts. Their files stay a while for those who are reading them."""
    if old:
        statement = update(parts).where(parts.c.id == bindparam("old")).values(retired=time.time())
        change.execute(statement, [{"old": part.id} for part in old])


def retire_extracted(change: Connection, file_id: int) -> bool:
    """Hides what was extracted from one archive file. False if there was nothing."""
    statement = update(parts).where(parts.c.file_id == file_id, parts.c.retired.is_(None))
    return bool(change.execute(statement.values(retired=time.time())).rowcount)


def mark(change: Connection, step: str, done: Sequence[Part]) -> None:
    if done:
        unmark(change, step, done)
        change.execute(insert(handled), [{"part_id": part.id, "step": step} for part in done])


def unmark(change: Connection, step: str, again: Sequence[Part]) -> None:
    if again:
        statement = delete(handled).where(handled.c.step == step, handled.c.part_id == bindparam("again"))
        change.execute(statement, [{"again": part.id} for part in again])

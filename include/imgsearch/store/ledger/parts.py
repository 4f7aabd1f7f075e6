"""Which parts are live, and which of them each step has still to deal with."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, fields, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Select, bindparam, delete, exists, func, insert, select, update

from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import ROW_GROUP_ROWS
from imgsearch.store.ledger import checksums
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.ledger.schema import handled, parts

_IDS_AT_ONCE = 10_000
_ROWS_PER_BATCH = 200_000


def live(
    ledger: Ledger, *tables: str, scope: str | None = None, left_for: str | None = None, after: int = 0
) -> list[Part]:
    """Returns the live parts of `tables` at one moment, with ids above `after`.

    With `left_for`, those that this step has not dealt with.
    """
    query = select_parts().where(parts.c.table.in_(tables), parts.c.retired.is_(None), parts.c.id > after)
    if scope is not None:
        query = query.where(parts.c.scope == scope)
    if left_for is not None:
        query = query.where(~exists().where(handled.c.part_id == parts.c.id, handled.c.step == left_for))
    return [Part(*row) for row in ledger.rows(query)]


def with_marks(ledger: Ledger, table: str) -> dict[Part, frozenset[str]]:
    """Returns the table's live parts at one moment, each with the steps that have dealt with it."""
    query = select_parts().add_columns(handled.c.step).outerjoin(handled, handled.c.part_id == parts.c.id)
    marks = defaultdict[Part, set[str]](set)
    for *part, step in ledger.rows(query.where(parts.c.table == table, parts.c.retired.is_(None))):
        marks[Part(*part)].update([step] if step else [])
    return {part: frozenset(steps) for part, steps in marks.items()}


def retired(ledger: Ledger, before: float) -> dict[Part, float]:
    """Returns the parts that were retired before a time, and when each was."""
    query = select_parts().add_columns(parts.c.retired).where(parts.c.retired <= before)
    return {Part(*part): when for *part, when in ledger.rows(query)}


def paths(ledger: Ledger) -> set[str]:
    """Returns the path of every part, live or retired."""
    return {row.path for row in ledger.rows(select(parts.c.path))}


def of(table: str, among: Iterable[Part]) -> list[Part]:
    return [part for part in among if part.table == table]


def add(change: Connection, new: Iterable[Part]) -> list[Part]:
    """Makes parts visible, and returns them with their ids."""
    added = []
    new = list(new)
    checksums.put(change, {part.path: part.checksum for part in new if part.checksum})
    for part in new:
        values = {key: value for key, value in asdict(part).items() if key not in ("id", "checksum")}
        added.append(replace(part, id=change.scalar(insert(parts).values(values).returning(parts.c.id))))
    return added


def retire(change: Connection, old: Sequence[Part]) -> None:
    """Hides parts. Their files stay a while for those who are reading them."""
    if old:
        statement = update(parts).where(parts.c.id == bindparam("old")).values(retired=time.time())
        change.execute(statement, [{"old": part.id} for part in old])


def succeed(change: Connection, old: Sequence[Part], new: Iterable[Part], redo: Collection[str] = ()) -> None:
    """Puts `new` in the place of `old`. They get the marks that all of `old` have, but for those in `redo`."""
    marks = [set(change.scalars(select(handled.c.step).filter_by(part_id=part.id))) for part in old]
    retire(change, old)
    added = add(change, new)
    for step in set.intersection(*marks).difference(redo) if marks else ():
        mark(change, step, added)


def forget(change: Connection, deleted: Sequence[Part]) -> None:
    """Drops the rows of retired parts whose files are gone."""
    for column in (handled.c.part_id, parts.c.id) if deleted else ():
        change.execute(delete(column.table).where(column == bindparam("gone")), [{"gone": part.id} for part in deleted])


def mark(change: Connection, step: str, done: Sequence[Part]) -> None:
    if done:
        unmark(change, step, done)
        change.execute(insert(handled), [{"part_id": part.id, "step": step} for part in done])


def unmark(change: Connection, step: str, again: Sequence[Part]) -> None:
    if again:
        statement = delete(handled).where(handled.c.step == step, handled.c.part_id == bindparam("again"))
        change.execute(statement, [{"again": part.id} for part in again])


def unmark_table(change: Connection, step: str, table: str, scope: str | None = None) -> None:
    """Leaves every part of the table, or of one scope in it, for the step to deal with again."""
    ids = select(parts.c.id).filter_by(table=table, **({} if scope is None else {"scope": scope}))
    change.execute(delete(handled).where(handled.c.step == step, handled.c.part_id.in_(ids)))


def are_live(change: Connection, given: Collection[Part]) -> bool:
    return len(live_by(change, "id", ids := {part.id for part in given})) == len(ids)


def live_by(source: Ledger | Connection, column: str, values: Iterable[Any]) -> list[Part]:
    """Returns the live parts with one of the values of `id` or `file_id`."""
    run = source.rows if isinstance(source, Ledger) else source.execute
    remaining = iter(values)
    matching = []
    while some := list(islice(remaining, _IDS_AT_ONCE)):
        matching += [
            Part(*row) for row in run(select_parts().where(parts.c[column].in_(some), parts.c.retired.is_(None)))
        ]
    return matching


def retire_table(change: Connection, table: str) -> None:
    change.execute(update(parts).filter_by(table=table, retired=None).values(retired=time.time()))


def live_ids(ledger: Ledger, table: str) -> list[int]:
    return [row.id for row in ledger.rows(select(parts.c.id).filter_by(table=table, retired=None))]


def rows_in(ledger: Ledger, table: str) -> int:
    return int(ledger.rows(select(func.sum(parts.c.rows)).filter_by(table=table, retired=None))[0][0] or 0)


def last_id(ledger: Ledger) -> int:
    return int(ledger.rows(select(func.max(parts.c.id)))[0][0] or 0)


def newest_id(given: Iterable[Part], least: int = 0) -> int:
    return max([least, *(part.id or 0 for part in given)])


def task_batches(given: Iterable[Part]) -> list[list[Part]]:
    """Deals the parts into a batch for each task. A file that several parts share is given once."""
    batches = list[list[Part]]()
    rows = 0
    for part in {part.path: part for part in given}.values():
        if not batches or rows + part.rows > _ROWS_PER_BATCH:
            batches = [*batches, []]
            rows = 0
        batches[-1].append(part)
        rows += part.rows
    return batches


def digest_share(part: Part) -> float:
    """Returns the share of all digests that its range covers. The sum over several parts is how deep they overlap."""
    if part.rows < ROW_GROUP_ROWS or not (part.first and part.last):
        return 1.0
    return (1 + int(part.last[:8], 16) - int(part.first[:8], 16)) / 2**32


def select_parts() -> Select[Any]:
    return select(*(parts.c[field.name] for field in fields(Part) if field.name != "checksum")).order_by(parts.c.id)

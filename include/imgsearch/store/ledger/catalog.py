"""Collections, their archive files and their runs, in the ledger."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from imgsearch.core.errors import UserError
from imgsearch.store.ledger import meta, schema
from imgsearch.store.ledger.database import Ledger

STATES = ("pending", "done", "partial", "failed")


@dataclass(frozen=True)
class Collection:
    name: str
    sources: list[str]
    counters: dict[str, int]
    stale: bool


@dataclass(frozen=True)
class ArchiveFile:
    id: int
    collection: str
    url: str
    size: int | None
    version: str
    state: str
    attempts: int
    error: str | None
    unreadable: bool  # it failed for I/O, not for what it holds
    counters: dict[str, int]
    first_capture: int | None
    last_capture: int | None


def check_name(name: str) -> str:
    """Names end up in DAG ids, file names and comma-separated filters."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or ".." in name:
        raise UserError(f"{name!r} cannot name a collection: use up to 64 letters, digits, '_', '-' and '.'.")
    return name


def register(ledger: Ledger, name: str, sources: Sequence[str]) -> None:
    """Adds the collection if it is new, and `sources` to those it has."""
    with ledger.transaction() as change:
        known = change.scalar(select(schema.collections.c.sources).filter_by(name=check_name(name)))
        if known is None:
            change.execute(insert(schema.collections).values(name=name, sources=[], counters={}, stale=False))
        update_collection(change, name, sources=list(dict.fromkeys([*(known or []), *sources])))


def collections(ledger: Ledger) -> list[Collection]:
    return [Collection(*row) for row in ledger.rows(select(schema.collections).order_by(schema.collections.c.name))]


def has_data(ledger: Ledger) -> bool:
    return any(ledger.rows(select(table).limit(1)) for table in (schema.collections, schema.parts, schema.audit))


def newest_first(ledger: Ledger) -> list[str]:
    """Returns the names of the collections, by their latest capture."""
    query = select(schema.files.c.collection, func.max(schema.files.c.last_capture)).group_by(schema.files.c.collection)
    latest = dict(ledger.rows(query))
    return sorted((known.name for known in collections(ledger)), key=lambda name: -(latest.get(name) or 0))


def collection(ledger: Ledger, name: str) -> Collection:
    if rows := ledger.rows(select(schema.collections).filter_by(name=name)):
        return Collection(*rows[0])
    known = ", ".join(other.name for other in collections(ledger)) or "none yet"
    raise UserError(f"There is no collection {name!r} (known: {known}). `imgsearch ingest {name} SOURCE` makes it.")


def update_collection(change: Connection, name: str, **values: Any) -> None:
    change.execute(update(schema.collections).filter_by(name=name).values(**values))


def remove(change: Connection, name: str) -> None:
    """Forgets the collection, its files, its runs and the versions of the rules that made it."""
    change.execute(delete(schema.collections).filter_by(name=name))
    for table in (schema.files, schema.runs, schema.rule_versions):
        change.execute(delete(table).filter_by(collection=name))


def files(ledger: Ledger, collection: str, *states: str) -> list[ArchiveFile]:
    query = select(*(schema.files.c[field.name] for field in fields(ArchiveFile))).filter_by(collection=collection)
    query = query.where(schema.files.c.state.in_(states or STATES)).order_by(schema.files.c.url)
    return [ArchiveFile(*row) for row in ledger.rows(query)]


def add_files(change: Connection, collection: str, new_files: Sequence[Mapping[str, Any]]) -> None:
    """Adds pending files. Each has a url, a size and a version."""
    blank = {"collection": collection, "state": "pending", "attempts": 0, "unreadable": False, "counters": {}}
    if new_files:
        change.execute(insert(schema.files), [{**blank, **file} for file in new_files])


def update_file(change: Connection, file_id: int, **values: Any) -> None:
    change.execute(update(schema.files).filter_by(id=file_id).values(**values))


def totals(archives: Sequence[ArchiveFile]) -> Counter[str]:
    total: Counter[str] = Counter()
    for archive in archives:
        total.update(archive.counters)
    return total


def record_run(ledger: Ledger, **values: Any) -> None:
    with ledger.transaction() as change:
        change.execute(insert(schema.runs).values(**values))


def last_runs(ledger: Ledger, collection: str) -> dict[str, Row[Any]]:
    """Returns the newest run of each step. Steps that had nothing to do leave none."""
    newest = select(func.max(schema.runs.c.id)).filter_by(collection=collection).group_by(schema.runs.c.step)
    return {run.step: run for run in ledger.rows(select(schema.runs).where(schema.runs.c.id.in_(newest)))}


def outdate(change: Connection, name: str) -> None:
    """Rows of the collection have gone, so it and those that borrowed originals from it need dedup again."""
    for other in change.execute(select(schema.collections)).all():
        lenders = meta.lenders(other.name).get(change) if other.counters.get("revisits_resolved") else []
        if other.name == name or name in (lenders or ()):
            update_collection(change, other.name, stale=True)

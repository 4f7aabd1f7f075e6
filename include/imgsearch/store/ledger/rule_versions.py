"""Which version of each step's rules made what is stored.

An archive file has the version that extracted it. Every other step has one for each collection, or one for all if its
work is shared: that of the oldest work that is still stored.
"""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from imgsearch.store.ledger import schema
from imgsearch.store.ledger.database import Ledger

FIRST = "1"  # of all that was stored before rules had versions
SHARED = ""  # in the place of a collection's name

_versions = schema.rule_versions
_files = schema.files


def stored(ledger: Ledger | Connection) -> dict[tuple[str, str], str]:
    """Returns the versions by step and collection."""
    rows = ledger.rows(select(_versions)) if isinstance(ledger, Ledger) else ledger.execute(select(_versions)).all()
    return {(row.step, row.collection): row.version for row in rows}


def put(change: Connection, step: str, collection: str, version: str) -> None:
    change.execute(delete(_versions).filter_by(step=step, collection=collection))
    change.execute(insert(_versions).values(step=step, collection=collection, version=version))


def put_missing(ledger: Ledger, versions: Mapping[tuple[str, str], str]) -> None:
    """Notes the versions of the steps that have stored nothing yet."""
    if versions.keys() - stored(ledger).keys():
        with ledger.transaction() as change:
            for step, collection in versions.keys() - stored(change).keys():
                put(change, step, collection, versions[step, collection])


def outdated_files(ledger: Ledger, collection: str, version: str) -> set[int]:
    """Returns the ids of the collection's files that another version of extract has read."""
    query = select(_files.c.id).where(_files.c.collection == collection, _is_outdated(version))
    return {row.id for row in ledger.rows(query)}


def count_outdated_files(ledger: Ledger, version: str) -> dict[str, int]:
    """Counts them in the database, since all collections together may have millions of files."""
    query = select(_files.c.collection, func.count()).where(_is_outdated(version)).group_by(_files.c.collection)
    return dict(ledger.rows(query))


def _is_outdated(version: str) -> ColumnElement[bool]:
    """A file that has gone cannot be read again, so it does not count."""
    has_rows = select(schema.parts.c.file_id).where(schema.parts.c.file_id == _files.c.id).exists()
    was_read = _files.c.state.in_(("done", "partial")) | has_rows
    is_gone = _files.c.id.in_(select(schema.places.c.file_id).where(schema.places.c.gone))
    return was_read & ~is_gone & (func.coalesce(_files.c.rules, FIRST) != version)

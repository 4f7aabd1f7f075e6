"""The SHA-256 of each file of the store, as it was when the file was written."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, bindparam, delete, insert, select

from imgsearch.store.ledger import schema
from imgsearch.store.ledger.database import Ledger


def by_path(ledger: Ledger) -> dict[str, str]:
    return dict(ledger.rows(select(schema.checksums)))


def put(change: Connection, checksums: Mapping[str, str]) -> None:
    if checksums:
        forget(change, checksums)
        change.execute(insert(schema.checksums), [{"path": path, "sha256": checksums[path]} for path in checksums])


def forget(change: Connection, paths: Collection[str]) -> None:
    if paths:
        statement = delete(schema.checksums).where(schema.checksums.c.path == bindparam("forgotten"))
        change.execute(statement, [{"forgotten": path} for path in paths])

"""The database that says which files and parts exist. A change to the store happens when its transaction commits."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Executable, Row, create_engine, delete, insert, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, OperationalError

from imgsearch.core.errors import UserError
from imgsearch.store import schema

_WRITE_LOCK = 0x696D6773  # any number that no other user of the database takes


class Ledger:
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url.replace("postgres://", "postgresql://", 1))
            self._sqlite = address.get_backend_name() == "sqlite"
            options: dict[str, Any] = {"connect_args": {"timeout": 120}} if self._sqlite else {"pool_pre_ping": True}
            self._engine = create_engine(address, **options)
        except ArgumentError as error:
            raise UserError(f"The setting ledger_url is no database address: {error}") from error
        self._shown = address.render_as_string()
        self._prepare()

    def rows(self, query: Executable) -> Sequence[Row[Any]]:
        with self._explained(), self._engine.connect() as connection:
            return connection.execute(query).all()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Writers take turns, so one may read and then write without a race."""
        with self._explained(), self._engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif self._engine.dialect.name == "postgresql":
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _WRITE_LOCK})
            yield connection

    def get(self, key: str) -> str | None:
        found = self.rows(select(schema.meta.c.value).where(schema.meta.c.key == key))
        return found[0].value if found else None

    def next_generation(self) -> int:
        """A number greater than all before it. Of two rows for one digest, that of the greater generation counts."""
        with self.transaction() as change:
            last = change.scalar(select(schema.meta.c.value).where(schema.meta.c.key == "generation"))
            put(change, "generation", str(generation := int(last or 0) + 1))
        return generation

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        with self._explained():
            exists = inspect(self._engine).has_table(schema.meta.name)
        if not exists:
            if self._sqlite:
                # Fails only when another process is making the same ledger, and so does the same.
                with self._engine.connect() as connection, suppress(OperationalError):
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.transaction() as change:
                schema.metadata.create_all(change)
                put(change, "format", str(schema.LEDGER_FORMAT))
        if (found := int(self.get("format") or 0)) > schema.LEDGER_FORMAT:
            raise UserError(f"The ledger {self._shown} has format {found}, newer than this release. Upgrade imgsearch.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OperationalError as error:
            full = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            cause = " ".join(str(error.orig).split())
            cure = "Free some space and run again." if full else "Check the setting ledger_url and its disk."
            raise UserError(f"The ledger {self._shown} cannot be used: {cause}. {cure}") from error


def put(change: Connection, key: str, value: str) -> None:
    change.execute(delete(schema.meta).where(schema.meta.c.key == key))
    change.execute(insert(schema.meta).values(key=key, value=value))

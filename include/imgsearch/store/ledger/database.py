"""The database that says which files and parts exist. A change to the store happens when its transaction commits."""

import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, create_engine, event, insert, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError

from imgsearch.core.errors import UserError
from imgsearch.store.ledger import schema, takedown_tables  # noqa: F401  (it adds its tables to the schema)

_WRITE_LOCK = 0x696D6773  # any number that no other user of the database takes
# SQLite needs a little room even to open. This much is reserved, and given back when the disk fills.
_RESERVE_BYTES = 1 << 20
_LOCK_SECONDS = 120
_IDLE_SECONDS = 60  # less, so that those who wait outlast a writer that has frozen
_TIMED_OUT = {
    "55P03": "stayed locked by another process. End that one, or wait for it",
    "25P03": "dropped a transaction that this process left waiting. Check that its machine is not overloaded",
}


class DiskFull(UserError):
    pass


class Ledger:
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url.replace("postgres://", "postgresql://", 1))
            self._sqlite = address.get_backend_name() == "sqlite"
            options: dict[str, Any] = (
                {"connect_args": {"timeout": _LOCK_SECONDS}} if self._sqlite else {"pool_pre_ping": True}
            )
            self._engine = create_engine(address, **options)
        except ArgumentError as error:
            raise UserError(f"The setting ledger_url is no database address: {error}") from error
        if self._engine.dialect.name == "postgresql":
            event.listen(self._engine, "connect", _set_timeouts)
        self.name = address.render_as_string()
        self._reserve = Path(f"{address.database}-reserve") if self._sqlite and address.database else None
        try:
            self._prepare()
        except DiskFull:
            self._prepare()
        self._keep_reserve()

    def rows(self, query: Executable) -> Sequence[Any]:
        with self._explained(), self._engine.connect() as connection:
            return connection.execute(query).all()

    @contextmanager
    def transaction(self, *, shared: bool = False) -> Iterator[Connection]:
        """Writers take turns, so one may read and then write without a race.

        On Postgres, `shared` ones wait for no other of their kind, and must lock the rows that they rely on.
        """
        with self._explained(), self._engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif self._engine.dialect.name == "postgresql":
                lock = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
                connection.execute(text(f"SELECT {lock}(:key)"), {"key": _WRITE_LOCK})
            yield connection

    @contextmanager
    def frozen(self) -> Iterator[Connection]:
        """For reading: it sees one moment, and keeps no writer waiting."""
        with self._explained(), self._engine.connect() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        """Makes the tables of a new ledger."""
        with self._explained():
            if inspect(self._engine).has_table(schema.meta.name):
                return
        if self._sqlite:
            # Fails only when another process is making the same ledger, and so does the same.
            with suppress(OperationalError), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.transaction() as change:
            if not inspect(change).has_table(schema.meta.name):
                schema.metadata.create_all(change)
                change.execute(insert(schema.meta).values(key="format", value=str(schema.LEDGER_FORMAT)))
                change.execute(insert(schema.meta).values(key="created", value=str(time.time())))

    def _keep_reserve(self) -> None:
        with suppress(OSError):
            if self._reserve and not self._reserve.exists() and self._room() > 16 * _RESERVE_BYTES:
                self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def _room(self) -> float:
        folder = self._reserve and self._reserve.parent
        return shutil.disk_usage(folder).free if folder and folder.is_dir() else float("inf")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            if cause := _TIMED_OUT.get(getattr(error.orig, "sqlstate", None) or getattr(error.orig, "pgcode", "")):
                raise UserError(f"The ledger {self.name} {cause}, and run again.") from error
            if getattr(error.orig, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise UserError(
                    f"The ledger {self.name} is damaged: {error.orig}. Restore it from a backup."
                ) from error
            if not isinstance(error, OperationalError):
                raise
            # Depending on which of its files cannot grow, SQLite may call a full disk an I/O error.
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL or self._room() < _RESERVE_BYTES:
                if self._reserve:
                    self._reserve.unlink(missing_ok=True)
                raise DiskFull(
                    f"The disk is full: the ledger {self.name} could not be written. "
                    "Nothing that was stored is lost. Free some space and run again."
                ) from error
            cause = " ".join(str(error.orig).split())
            raise UserError(
                f"The ledger {self.name} cannot be used: {cause}. Check the setting ledger_url, and its disk's space."
            ) from error


def _set_timeouts(connection: Any, _: object) -> None:
    """Postgres waits for ever by default. A limit that the server, the role or the URL sets is kept."""
    with connection.cursor() as cursor:
        for name, seconds in (("lock_timeout", _LOCK_SECONDS), ("idle_in_transaction_session_timeout", _IDLE_SECONDS)):
            cursor.execute(
                "SELECT set_config(%s, %s, false) WHERE current_setting(%s) = '0'", (name, f"{seconds}s", name)
            )
    connection.commit()

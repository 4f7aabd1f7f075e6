"""The database of a backup: the ledger's rows, the checksums of the store's files, and the home's own files."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Column, Connection, LargeBinary, MetaData, Table, Text, create_engine, func, insert, select
from sqlalchemy.exc import DatabaseError

from imgsearch.core.errors import UserError
from imgsearch.store.files.folder import flush_to_disk
from imgsearch.store.ledger import meta, schema

LAST = "backup.db"
PREVIOUS = "backup-previous.db"
SOUND_DATABASES = "backup.sha256"  # the checksums that those two may have

_ROWS_AT_ONCE = 5000

_own_tables = MetaData()
checksums = Table("backup_checksums", _own_tables, Column("path", Text, primary_key=True), Column("sha256", Text))
home_files = Table("backup_home", _own_tables, Column("path", Text, primary_key=True), Column("content", LargeBinary))


@dataclass(frozen=True)
class Contents:
    """What a backup says of itself."""

    created: float  # when its ledger was, which tells homes apart
    revision: int  # of the blocks and verdicts
    sizes: dict[str, int]  # of the store's files, by path
    checksums: dict[str, str]


@contextmanager
def connect(file: Path) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(file))
    try:
        with engine.begin() as connection:
            yield connection
    except DatabaseError as error:
        raise UserError(f"{file} cannot be used: {error.orig}.") from error
    finally:
        engine.dispose()


def create_tables(saved: Connection) -> None:
    schema.metadata.create_all(saved)
    _own_tables.create_all(saved)


def contents(saved: Connection) -> Contents:
    return Contents(
        meta.CREATED.get(saved),
        saved.scalar(select(func.max(schema.audit.c.id))) or 0,
        {row.path: row.size for row in saved.execute(select(schema.parts.c.path, schema.parts.c.size))},
        {row.path: row.sha256 for row in saved.execute(select(checksums))},
    )


def copy_ledger(source: Connection, target: Connection) -> None:
    """Copies every row, but for leases and retired parts."""
    is_live = schema.parts.c.retired.is_(None)
    conditions = {
        schema.parts: [is_live],
        schema.handled: [schema.handled.c.part_id.in_(select(schema.parts.c.id).where(is_live))],
        schema.checksums: [schema.checksums.c.path.in_(select(schema.parts.c.path).where(is_live))],
    }
    for table in schema.metadata.sorted_tables:
        if table is not schema.leases:
            query = select(table).where(*conditions.get(table, [])).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in source.execute(query).mappings().partitions():
                target.execute(insert(table), list(map(dict, rows)))


def is_sound(file: Path) -> bool:
    """Says whether a backup's database is as it was written. Without the list of checksums, that is taken on trust."""
    listing = file.with_name(SOUND_DATABASES)
    return not listing.exists() or _checksum(file).encode() in listing.read_bytes()


def note_as_sound(folder: Path, databases: Iterable[Path]) -> None:
    draft = folder / f"{SOUND_DATABASES}.new"
    draft.write_text("".join(f"{_checksum(file)}\n" for file in databases))
    flush_to_disk(str(draft))
    draft.replace(folder / SOUND_DATABASES)


def is_within(file: Path, folder: Path) -> bool:
    return Path(os.path.normpath(file)).is_relative_to(folder)


def _checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()

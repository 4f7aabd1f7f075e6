"""backup and restore.

A backup is a folder with the store's live files under `store/`, and `backup.db`: a SQLite copy of the ledger that also
has their checksums and the home's own files. That one is replaced last and at once, so a backup is never half new.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import (
    Column,
    Connection,
    LargeBinary,
    MetaData,
    Table,
    Text,
    create_engine,
    delete,
    insert,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import DatabaseError

from imgsearch import migrations
from imgsearch.core.errors import UserError
from imgsearch.core.progress import progress
from imgsearch.core.settings import FILE_NAME, Settings, load_settings
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import flow, index
from imgsearch.steps.run import Counters
from imgsearch.store.files.folder import Folder, flush_to_disk, is_ours
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import leases, meta, schema
from imgsearch.store.store import Store, open_store

_NAME = "backup.db"
_HOME_FILES = (FILE_NAME, "collections/*.json", "languages/*")
_THREADS, _ROWS_AT_ONCE, _BYTES_AT_ONCE = 4, 5000, 1 << 20
_OF_THE_INDEX = (meta.INDEX, meta.PREVIOUS_INDEX, meta.PREVIOUS_IS_TWIN, meta.INDEXED_POLICY, meta.INDEXED_VERDICTS)

_own = MetaData()
_sums = Table("backup_checksums", _own, Column("path", Text, primary_key=True), Column("sha256", Text))
_home = Table("backup_home", _own, Column("path", Text, primary_key=True), Column("content", LargeBinary))


def backup(settings: Settings, folder: Path) -> Counters:
    store, target, draft = open_store(settings), Folder(str(folder / "store")), folder / f"{_NAME}.new"
    if not _has_data(store):
        raise UserError(f"The home {settings.home} has nothing to back up. Check IMGSEARCH_HOME.")
    if (
        store.folder.is_local
        and Path(store.folder.fs._strip_protocol(settings.store)).resolve() == (folder / "store").resolve()
    ):
        raise UserError(f"{folder} holds the store itself. Choose a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    with leases.hold(store.ledger, "backup"):  # while it is held, no part that is retired gets deleted
        known = _known(folder, store)
        draft.unlink(missing_ok=True)
        draft.touch(0o600)  # the settings may hold passwords
        with _database(draft) as saved:
            for tables in (schema.metadata, _own):
                tables.create_all(saved)
            with store.ledger.frozen() as ledger:
                _copy_ledger(ledger, saved)
            for file in _home_files(settings):
                saved.execute(
                    insert(_home).values(path=str(file.relative_to(settings.home)), content=file.read_bytes())
                )
            sizes, there = _sizes(saved), target.sizes("")
            sums = {path: known[path] for path, size in sizes.items() if path in known and there.get(path) == size}
            new = {path: size for path, size in sizes.items() if path not in sums}
            sums |= _each(new, "backup", partial(_back_up, store.folder, folder / "store", new))
            if sums:
                saved.execute(insert(_sums), [{"path": path, "sha256": each} for path, each in sums.items()])
        draft.replace(folder / _NAME)
        flush_to_disk(str(folder))
        for path in there.keys() - sizes.keys():
            if is_ours(path.removesuffix(".new")):
                target.delete(path)
    return {
        "files": len(sizes),
        "bytes": sum(sizes.values()),
        "files_copied": len(new),
        "bytes_copied": sum(new.values()),
    }


def restore(folder: Path) -> Counters:
    """Into the present home. Until the ledger is filled, at the end, it counts as empty and this can be repeated."""
    if not (folder / _NAME).is_file():
        raise UserError(f"{folder} holds no backup: it has no {_NAME}.")
    _refuse_data(settings := load_settings())
    with _database(folder / _NAME) as saved:
        migrations.refuse_newer(saved, f"The backup in {folder}")
        sizes, sums, source = _sizes(saved), _checksums(saved), Folder(str(folder / "store"))
        there = source.sizes("")
        if lost := [path for path, size in sizes.items() if there.get(path) != size]:
            raise UserError(
                f"The backup is damaged: {len(lost):,} files are lost or cut, such as {source.at(lost[0])}."
            )
        with _with_home_files(saved, settings.home):
            store = _refuse_data(settings := load_settings())
            if strangers := {path for table in STORED for path in store.folder.sizes(table)} - sizes.keys():
                raise UserError(
                    f"The store {settings.store} has other data, such as {min(strangers)}. Give an empty one."
                )
            found = _each(sizes, "restore", partial(_restored, source, store.folder))
            if wrong := [path for path in sizes if found[path] != sums[path]]:
                raise UserError(
                    f"The backup is damaged: {len(wrong):,} files have changed, such as {source.at(wrong[0])}."
                )
            with store.ledger.transaction() as change:
                change.execute(delete(schema.meta))
                _copy_ledger(saved, change)
                change.execute(delete(schema.meta).where(schema.meta.c.key.in_(_OF_THE_INDEX)))
                index.DEFINITION.redo(change, None)
                _count_on(change)
    try:
        with open_run(settings) as run:
            done = flow.run_steps(run, ["merge", "index", "warm_up"])
    except UserError as error:
        raise UserError(
            f"The data is restored, but not the index. {error} `imgsearch rebuild` completes it."
        ) from error
    return {"files": len(sizes), "documents": done.get("index", {}).get("documents", 0)}


def _has_data(store: Store) -> bool:
    tables = (schema.collections, schema.parts, schema.audit)
    return any(store.ledger.rows(select(table).limit(1)) for table in tables)


def _refuse_data(settings: Settings) -> Store:
    if _has_data(store := open_store(settings)):
        where = "The ledger that ledger_url names" if settings.ledger_url else f"The home {settings.home}"
        raise UserError(
            f"{where} has data. Restore into an empty one; a home's own {FILE_NAME} goes before the backup's."
        )
    return store


def _known(folder: Path, store: Store) -> dict[str, str]:
    if not (folder / _NAME).exists():
        return {}
    with _database(folder / _NAME) as last:
        if meta.CREATED.get(last) != meta.CREATED.get(store.ledger):
            raise UserError(f"{folder} holds the backup of another home. Choose another folder.")
        return _checksums(last)


@contextmanager
def _database(file: Path) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(file))
    try:
        with engine.begin() as connection:
            yield connection
    except DatabaseError as error:
        raise UserError(f"{file} cannot be used: {error.orig}.") from error
    finally:
        engine.dispose()


def _copy_ledger(source: Connection, target: Connection) -> None:
    """Without leases and retired parts. A ledger in format 1 lacks some tables."""
    live = select(schema.parts.c.id).where(schema.parts.c.retired.is_(None))
    only = {schema.parts: schema.parts.c.retired.is_(None), schema.handled: schema.handled.c.part_id.in_(live)}
    for table in schema.metadata.sorted_tables:
        if table is not schema.leases and inspect(source).has_table(table.name):
            query = select(table).where(*[only[table]] if table in only else [])
            for rows in source.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
                target.execute(insert(table), list(map(dict, rows)))


def _count_on(change: Connection) -> None:
    """Postgres does not move a sequence past the ids that it is given."""
    for table in schema.metadata.sorted_tables if change.dialect.name == "postgresql" else ():
        if "id" in table.c:
            change.execute(
                text(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}")
            )


def _home_files(settings: Settings) -> list[Path]:
    files = {file for pattern in _HOME_FILES for file in settings.home.glob(pattern)}
    logo = settings.home / (settings.site.logo or "")
    return sorted(file for file in {*files, logo} if file.is_file() and _is_within(file, settings.home))


@contextmanager
def _with_home_files(saved: Connection, home: Path) -> Iterator[None]:
    """Writes those that the home lacks, and takes them back if what follows fails."""
    lacking = {home / row.path: row.content for row in saved.execute(select(_home))}
    lacking = {file: content for file, content in lacking.items() if _is_within(file, home) and not file.exists()}
    try:
        for file, content in lacking.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        yield
    except BaseException:
        for file in lacking:
            file.unlink(missing_ok=True)
        raise


def _is_within(file: Path, folder: Path) -> bool:
    return Path(os.path.normpath(file)).is_relative_to(folder)


def _sizes(saved: Connection) -> dict[str, int]:
    return {row.path: row.size for row in saved.execute(select(schema.parts.c.path, schema.parts.c.size))}


def _checksums(saved: Connection) -> dict[str, str]:
    return {row.path: row.sha256 for row in saved.execute(select(_sums))}


def _each(sizes: dict[str, int], label: str, copy: Callable[[str], str]) -> dict[str, str]:
    sums, done, threads = {}, 0, ThreadPoolExecutor(_THREADS)
    try:
        with progress(f"{label}, MB", sum(sizes.values()) >> 20) as advance:
            for path, checksum in zip(sizes, threads.map(copy, sizes), strict=True):
                sums[path], done = checksum, done + sizes[path]
                advance(done >> 20)
    finally:
        threads.shutdown(cancel_futures=True)
    return sums


def _back_up(store: Folder, target: Path, sizes: dict[str, int], path: str) -> str:
    """A file has its name only once it is whole, so what a backup that was cut short has copied is kept."""
    if not ((file := target / path).exists() and file.stat().st_size == sizes[path]):
        try:
            with store.open(path) as source, Folder(str(target)).create(f"{path}.new") as copy:
                shutil.copyfileobj(source, copy, _BYTES_AT_ONCE)
                is_whole = copy.tell() == sizes[path]
        except FileNotFoundError:
            is_whole = False
        if not is_whole:
            raise UserError(
                f"The store's file {store.at(path)} is lost or cut. Run `imgsearch verify`, and back up again."
            )
        Path(f"{file}.new").replace(file)
        flush_to_disk(str(file.parent))
    with file.open("rb") as copy:
        return hashlib.file_digest(copy, "sha256").hexdigest()


def _restored(source: Folder, store: Folder, path: str) -> str:
    checksum = hashlib.sha256()
    with source.open(path) as saved, store.create(path) as copy:
        while data := saved.read(_BYTES_AT_ONCE):
            checksum.update(data)
            copy.write(data)
    return checksum.hexdigest()

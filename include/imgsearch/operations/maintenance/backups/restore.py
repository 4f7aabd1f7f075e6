"""restore: fills an empty home from a backup. What is damaged there is left out, and made again where it can be."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete, select, text

from imgsearch import migrations
from imgsearch.core.errors import UserError
from imgsearch.core.progress import warn
from imgsearch.core.settings import FILE_NAME, Settings, load_settings
from imgsearch.operations.maintenance.backups import saved_ledger
from imgsearch.operations.maintenance.backups.saved_ledger import LAST, PREVIOUS, SOUND_DATABASES, Contents
from imgsearch.operations.maintenance.upgrade import upgrade
from imgsearch.operations.maintenance.verify import repair
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import flow, index
from imgsearch.steps.run import Run
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.in_threads import map_files
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import catalog, checksums, meta, schema
from imgsearch.store.store import Store, open_store

_BYTES_AT_ONCE = 1 << 20
# The restored home has no index yet, and must not take that of the home that was backed up.
_OF_THE_INDEX = (
    *(meta.INDEX, meta.OWN_INDEXES, meta.PREVIOUS_INDEX, meta.PREVIOUS_IS_TWIN),
    *(meta.INDEXED_POLICY, meta.INDEXED_VERDICTS),
)


@dataclass(frozen=True)
class Report:
    files: int  # that were restored
    left_out: list[str]  # the backup's files that are lost or damaged
    is_whole: bool  # nothing was left out, or all of it has been made again
    documents: int


def restore(folder: Path, *, previous: bool = False) -> Report:
    """Until the ledger is filled, after the files, the home counts as empty and this can be repeated."""
    database = _sound_database(folder, previous)
    home = load_settings().home
    _empty_store(load_settings())
    with _migrated_copy(database, home) as saved, _with_home_files(saved, home):
        settings = load_settings()  # which may be the backup's by now
        store = _empty_store(settings)
        contents = saved_ledger.contents(saved)
        left_out = _restore_files(Folder(str(folder / "store")), store.folder, contents)
        with store.ledger.transaction() as change:
            _restore_ledger(saved, change, contents)
    for path in left_out:
        warn(f"{folder / 'store' / path} is lost or damaged, and was left out.")
    try:
        with open_run(settings) as run:
            is_whole = not left_out or _make_again(run)
            upgrade(run)
            done = flow.run_steps(run, ["merge", "index", "warm_up"])
    except UserError as error:
        raise UserError(
            f"The data is restored, but not the index. {error} `imgsearch rebuild` completes it."
        ) from error
    return Report(len(contents.sizes) - len(left_out), left_out, is_whole, done.get("index", {}).get("documents", 0))


def _sound_database(folder: Path, previous: bool) -> Path:
    database = folder / (PREVIOUS if previous else LAST)
    if not database.is_file():
        raise UserError(f"{folder} holds no {'earlier ' if previous else ''}backup: it has no {database.name}.")
    if not saved_ledger.is_sound(database):
        has_other = not previous and (folder / PREVIOUS).exists()
        other = "`imgsearch restore --previous` takes the backup before it. " if has_other else ""
        raise UserError(
            f"{database} is damaged, so its blocks may be wrong. {other}"
            f"To restore it all the same, delete {folder / SOUND_DATABASES}."
        )
    return database


def _empty_store(settings: Settings) -> Store:
    store = open_store(settings)
    if catalog.has_data(store.ledger):
        where = "The ledger that ledger_url names" if settings.ledger_url else f"The home {settings.home}"
        raise UserError(
            f"{where} has data. Restore into an empty one; a home's own {FILE_NAME} goes before the backup's."
        )
    return store


@contextmanager
def _migrated_copy(database: Path, home: Path) -> Iterator[Connection]:
    """Yields the backup's database in the present format. The backup itself is not written to."""
    with TemporaryDirectory(dir=home) as scratch:
        copy = Path(shutil.copyfile(database, Path(scratch) / database.name))
        with saved_ledger.connect(copy) as saved:
            migrations.refuse_newer(saved, f"The backup {database}")
            migrations.migrate_ledger(saved)
            yield saved


@contextmanager
def _with_home_files(saved: Connection, home: Path) -> Iterator[None]:
    """Writes those that the home lacks, and takes them back if what follows fails."""
    files = {home / row.path: row.content for row in saved.execute(select(saved_ledger.home_files))}
    lacking = [file for file in files if saved_ledger.is_within(file, home) and not file.exists()]
    try:
        for file in lacking:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(files[file])
        yield
    except BaseException:
        for file in lacking:
            file.unlink(missing_ok=True)
        raise


def _restore_files(source: Folder, store: Folder, contents: Contents) -> list[str]:
    """Returns the paths that are lost or damaged in the backup."""
    present = {path for table in STORED for path in store.sizes(table)}
    if strangers := present - contents.sizes.keys():
        raise UserError(f"The store {store.url} has other data, such as {min(strangers)}. Give an empty one.")
    results = map_files(partial(_restore_file, source, store, contents, present), contents.sizes, "restore")
    return [path for path, is_sound in results if not is_sound]


def _restore_file(source: Folder, store: Folder, contents: Contents, present: set[str], path: str) -> bool:
    """A sound file that the store has already is kept, so a damaged copy never replaces it."""
    if path in present and store.checksum(path) == contents.checksums[path]:
        return True
    try:
        with source.open(path) as saved, store.create(path) as copy:
            shutil.copyfileobj(saved, copy, _BYTES_AT_ONCE)
    except FileNotFoundError:
        store.delete(path)
        return False
    if copy.checksum != contents.checksums[path]:
        store.delete(path)
        return False
    return True


def _restore_ledger(saved: Connection, change: Connection, contents: Contents) -> None:
    change.execute(delete(schema.meta))
    saved_ledger.copy_ledger(saved, change)
    checksums.put(change, contents.checksums)
    change.execute(delete(schema.meta).where(schema.meta.c.key.in_(_OF_THE_INDEX)))
    index.DEFINITION.redo(change, None)
    if change.dialect.name == "postgresql":  # which does not move a sequence past the ids that it is given
        for name in (table.name for table in schema.metadata.sorted_tables if "id" in table.c):
            change.execute(text(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}"))


def _make_again(run: Run) -> bool:
    """Makes the files that were left out, as `verify` would. Returns False if that needs what cannot be read."""
    try:
        repair.write_off(run)
        repair.remake(run)
    except UserError as error:
        warn(str(error))
        return False
    return True

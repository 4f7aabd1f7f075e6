"""backup: copies what the folder lacks, and with `check` also what is damaged in it."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, insert, select

from imgsearch.core.errors import UserError
from imgsearch.core.settings import FILE_NAME, Settings
from imgsearch.operations.maintenance.backups import saved_ledger
from imgsearch.operations.maintenance.backups.saved_ledger import LAST, PREVIOUS, Contents
from imgsearch.store.files.folder import Folder, flush_to_disk, is_ours
from imgsearch.store.files.in_threads import map_files
from imgsearch.store.ledger import catalog, leases, meta, schema
from imgsearch.store.store import Store, open_store

_HOME_FILES = (FILE_NAME, "collections/*.json", "languages/*")
_BYTES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Report:
    sizes: dict[str, int]  # of the backup's files, by path
    copied: list[str]
    mended: list[str]  # files of the backup that were damaged or lost, and are sound now
    unmended: list[str]  # such files of the backup before the last, which the home no longer has


def backup(settings: Settings, folder: Path, *, check: bool = False) -> Report:
    store = open_store(settings)
    _refuse_wrong_places(settings, store, folder)
    folder.mkdir(parents=True, exist_ok=True)
    target = Folder(str(folder / "store"))
    draft = folder / f"{LAST}.new"
    with leases.hold(store.ledger, "backup"):  # while it is held, no part that is retired gets deleted
        earlier = _earlier_backups(folder, store)
        known = {path: checksum for old in earlier.values() for path, checksum in old.checksums.items()}
        unsound = _unsound(target, earlier, check)
        mended = [LAST] if (folder / LAST).exists() and LAST not in earlier else []
        draft.unlink(missing_ok=True)
        draft.touch(0o600)  # the settings may hold passwords
        with saved_ledger.connect(draft) as saved:
            _save_ledger(settings, store, saved)
            sizes = saved_ledger.contents(saved).sizes
            to_copy = {path: size for path, size in sizes.items() if path not in known or path in unsound}
            expected = known | {row.path: row.sha256 for row in saved.execute(select(schema.checksums))}
            known |= dict(map_files(partial(_copy, store.folder, target, sizes, expected), to_copy, "backup"))
            if sizes:
                saved.execute(insert(saved_ledger.checksums), [{"path": path, "sha256": known[path]} for path in sizes])
            new = saved_ledger.contents(saved)
        previous = _publish(folder, draft, new, earlier)
        unmended = _mend_previous(store, target, previous, unsound - sizes.keys())
        kept = {*sizes, *(previous.sizes if previous else ())}
        for path in target.sizes("").keys() - kept:
            if is_ours(path.removesuffix(".new")):
                target.delete(path)
    return Report(sizes, list(to_copy), [*mended, *sorted((unsound & kept) - set(unmended))], unmended)


def _refuse_wrong_places(settings: Settings, store: Store, folder: Path) -> None:
    if not catalog.has_data(store.ledger):
        raise UserError(f"The home {settings.home} has nothing to back up. Check IMGSEARCH_HOME.")
    if store.folder.is_local and Path(store.folder.local_path("")).resolve() == (folder / "store").resolve():
        raise UserError(f"{folder} holds the store itself. Choose a folder of its own.")


def _earlier_backups(folder: Path, store: Store) -> dict[str, Contents]:
    """Returns the sound ones by the name of their database."""
    earlier = {}
    for name in (PREVIOUS, LAST):
        if not (folder / name).exists():
            continue
        is_sound = saved_ledger.is_sound(folder / name)
        try:
            with saved_ledger.connect(folder / name) as saved:
                contents = saved_ledger.contents(saved)
        except (UserError, ValueError):
            if is_sound:
                raise
            continue
        if contents.created != meta.CREATED.get(store.ledger):
            raise UserError(f"{folder} holds the backup of another home. Choose another folder.")
        if is_sound:
            earlier[name] = contents
    return earlier


def _unsound(target: Folder, earlier: dict[str, Contents], check: bool) -> set[str]:
    """Returns the files of the earlier backups that are lost or cut, and with `check` those that have changed."""
    sizes = {path: size for old in earlier.values() for path, size in old.sizes.items()}
    expected = {path: checksum for old in earlier.values() for path, checksum in old.checksums.items()}
    there = target.sizes("")
    whole = {path: size for path, size in sizes.items() if there.get(path) == size}
    read = map_files(target.checksum, whole if check else {}, "check")
    return (sizes.keys() - whole.keys()) | {path for path, checksum in read if checksum != expected[path]}


def _save_ledger(settings: Settings, store: Store, saved: Connection) -> None:
    saved_ledger.create_tables(saved)
    with store.ledger.frozen() as ledger:
        saved_ledger.copy_ledger(ledger, saved)
    files = {file for pattern in _HOME_FILES for file in settings.home.glob(pattern)}
    for file in sorted({*files, settings.home / (settings.site.logo or "")}):
        if file.is_file() and saved_ledger.is_within(file, settings.home):
            row = {"path": str(file.relative_to(settings.home)), "content": file.read_bytes()}
            saved.execute(insert(saved_ledger.home_files).values(row))


def _copy(store: Folder, target: Folder, sizes: dict[str, int], expected: dict[str, str], path: str) -> str:
    """Returns the file's checksum. A copy has its name only once it is whole, so one that has it need not be made."""
    with suppress(FileNotFoundError):
        if target.checksum(path) == expected.get(path):
            return expected[path]
    try:
        with store.open(path) as source, target.create(f"{path}.new") as copy:
            shutil.copyfileobj(source, copy, _BYTES_AT_ONCE)
            is_sound = copy.tell() == sizes[path] and copy.checksum == expected.get(path, copy.checksum)
    except FileNotFoundError:
        is_sound = False
    if not is_sound:
        raise UserError(
            f"The store's file {store.at(path)} is lost or damaged. Run `imgsearch verify`, and back up again."
        )
    file = Path(target.local_path(path))
    Path(f"{file}.new").replace(file)
    flush_to_disk(str(file.parent))
    return copy.checksum


def _publish(folder: Path, draft: Path, new: Contents, earlier: dict[str, Contents]) -> Contents | None:
    """Makes the draft the last backup, and returns the one before it. A backup with nothing new pushes out none."""
    saved_ledger.note_as_sound(folder, [draft, *(folder / name for name in earlier)])
    last = earlier.get(LAST)
    previous = earlier.get(PREVIOUS)
    if last and (last != new or not previous):
        copy = Path(shutil.copy(folder / LAST, folder / f"{PREVIOUS}.new"))
        flush_to_disk(str(copy))
        copy.replace(folder / PREVIOUS)
        previous = last
    elif not previous:
        (folder / PREVIOUS).unlink(missing_ok=True)  # it is damaged
    draft.replace(folder / LAST)
    flush_to_disk(str(folder))
    return previous


def _mend_previous(store: Store, target: Folder, previous: Contents | None, unsound: set[str]) -> list[str]:
    """The home keeps retired files for a while. Returns the paths that it no longer has."""
    if not previous:
        return []
    unmended = []
    for path in sorted(unsound & previous.sizes.keys()):
        try:
            _copy(store.folder, target, previous.sizes, previous.checksums, path)
        except UserError:
            unmended.append(path)
    return unmended

"""Whether the store's files still hold what was written."""

from collections.abc import Iterable
from functools import partial

from imgsearch.store.files.folder import DamagedFile, Folder
from imgsearch.store.files.in_threads import map_files
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import checksums
from imgsearch.store.store import Store


def damaged_paths(store: Store, parts: Iterable[Part]) -> set[str]:
    """Reads the files of the parts whole, and returns the paths of those that do not fit their checksums."""
    expected = checksums.by_path(store.ledger)
    sizes = {part.path: part.size for part in parts if part.path in expected}
    actual = map_files(partial(_checksum, store.folder), sizes, "checksums")
    return {path for path, checksum in actual if checksum != expected[path]}


def refuse_damaged(store: Store, parts: Iterable[Part]) -> None:
    if damaged := damaged_paths(store, parts):
        raise DamagedFile.at(store.folder.at(min(damaged)))


def _checksum(folder: Folder, path: str) -> str | None:
    try:
        return folder.checksum(path)
    except FileNotFoundError:
        return None

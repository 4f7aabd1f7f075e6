"""Splitting the files that would keep one core busy after the others have finished."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import groupby, pairwise
from typing import TypeVar

from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.sources import ReadError
from imgsearch.steps.extract.task import Extracted, Split, joined
from imgsearch.store.ledger.catalog import ArchiveFile

_TASKS_PER_CORE = 6
_LEAST_BYTES = 8 << 20
_MOST_SPLITS = 256  # of a file, whose 2 ** 32 capture numbers they share
_TINY_BYTES = 256 << 10
_FILES_PER_BUNDLE = 32

_Item = TypeVar("_Item")


def extract_all(
    files: Sequence[ArchiveFile], cores: int, run_tasks: Callable[[list[Split]], list[Extracted]]
) -> list[Extracted]:
    """Returns a result for each file. One whose splits do not all succeed and meet is read again, whole."""
    size = max(_LEAST_BYTES, sum(file.size or 0 for file in files) // (_TASKS_PER_CORE * cores))
    tasks = [split for file in files for split in _split(file, min(_MOST_SPLITS, (file.size or 0) // size))]
    urls = {file.id: file.url for file in files}
    results = []
    again = []
    for file_id, group in groupby(run_tasks(tasks), key=lambda result: result.file_id):
        if len(splits := list(group)) == 1:
            results += splits
        elif any(split.error for split in splits):
            again.append(Split(file_id, urls[file_id]))
        else:
            results.append(joined(splits))
    return [*results, *(run_tasks(again) if again else [])]


def bundled(items: Sequence[_Item], files: Sequence[ArchiveFile]) -> list[list[_Item]]:
    """Groups the items of tiny files, and leaves each other item alone. `files` has the file of each item."""
    bundles = list[list[_Item]]()
    room = 0
    for item, file in zip(items, files, strict=True):
        if not (is_tiny := 0 < (file.size or 0) <= _TINY_BYTES) or not room:
            bundles.append([])
            room = _FILES_PER_BUNDLE if is_tiny else 1
        bundles[-1].append(item)
        room -= 1
    return bundles


def _split(file: ArchiveFile, count: int) -> list[Split]:
    boundaries: list[int] = []
    if count > 1 and Skipper(file.url).listed_bytes() < (file.size or 0) / 2:
        with suppress(ReadError), closing(Archive(file.url)) as archive:  # the task will try again, and tell
            starts = {archive.record_near((file.size or 0) * at // count) for at in range(1, count)}
            boundaries = sorted(filter(None, starts))
    bounds = enumerate(pairwise([0, *boundaries, None]))
    return [
        Split(file.id, file.url, start or 0, end, (at << 32) // (len(boundaries) + 1)) for at, (start, end) in bounds
    ]

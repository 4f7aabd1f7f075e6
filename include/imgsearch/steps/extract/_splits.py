"""Cutting the files that would keep one core busy after the others have finished."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import groupby, pairwise

from imgsearch.archive.reader import Archive
from imgsearch.archive.sources import ReadError
from imgsearch.steps.extract._task import Extracted, Stretch, joined
from imgsearch.store.catalog import ArchiveFile

_TASKS_PER_CORE = 6
_LEAST_BYTES = 8 << 20
_MOST_STRETCHES = 256  # of a file, whose 2 ** 32 capture numbers they share


def extract_all(
    files: Sequence[ArchiveFile], cores: int, run_tasks: Callable[[list[Stretch]], list[Extracted]]
) -> list[Extracted]:
    """A result for each file. One whose stretches do not all succeed and meet is read again, whole."""
    size = max(_LEAST_BYTES, sum(file.size or 0 for file in files) // (_TASKS_PER_CORE * cores))
    tasks = [stretch for file in files for stretch in _cut(file, min(_MOST_STRETCHES, (file.size or 0) // size))]
    urls, results, again = {file.id: file.url for file in files}, [], []
    for file_id, group in groupby(run_tasks(tasks), key=lambda result: result.file_id):
        if len(stretches := list(group)) == 1:
            results += stretches
        elif any(stretch.error for stretch in stretches):
            again.append(Stretch(file_id, urls[file_id]))
        else:
            results.append(joined(stretches))
    return [*results, *(run_tasks(again) if again else [])]


def _cut(file: ArchiveFile, count: int) -> list[Stretch]:
    seams: list[int] = []
    if count > 1:
        with suppress(ReadError), closing(Archive(file.url)) as archive:  # the task will try again, and tell
            found = {archive.record_near((file.size or 0) * at // count) for at in range(1, count)}
            seams = sorted(filter(None, found))
    bounds = enumerate(pairwise([0, *seams, None]))
    return [Stretch(file.id, file.url, start or 0, end, (at << 32) // (len(seams) + 1)) for at, (start, end) in bounds]

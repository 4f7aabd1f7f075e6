"""Thumbnails, back to back in pack files, each read by offset and length."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from io import BytesIO
from itertools import islice, pairwise
from typing import Any

from imgsearch.store.files.folder import Folder, new_path
from imgsearch.store.files.parquet import write_sorted
from imgsearch.store.files.part import Part

_ROWS_AT_ONCE = 256


class PackWriter:
    """Streams thumbnails into one pack, which is made only if one comes. `files` closes what it opens."""

    def __init__(self, files: ExitStack, folder: Folder) -> None:
        self._path = new_path("packs", ".pack")
        self._count = 0
        self._size = 0
        self._file = cache(lambda: files.enter_context(folder.create(self._path)))

    def add(self, jpegs: Iterable[bytes]) -> dict[str, Any]:
        """Takes an image's thumbnail and other frames, and returns their place as a `thumbnails` row has it."""
        offset = self._size
        lengths = [self._file().write(jpeg) for jpeg in jpegs]
        self._count = self._count + 1
        self._size = offset + sum(lengths)
        return {"pack": self._path, "offset": offset, "lengths": lengths}

    def finish(self) -> list[Part]:
        if not self._count:
            return []
        return [Part("packs", "", self._path, self._count, self._size, checksum=self._file().checksum)]


def address(row: Mapping[str, Any]) -> str:
    """Returns where the thumbnail of a `thumbnails` row is, as the index holds it."""
    return f"{row['pack']}:{row['offset']}:{row['lengths'][0]}"


def read_thumbnail(folder: Folder, address: str) -> bytes:
    """Returns the JPEG at an address."""
    pack, offset, length = address.split(":")
    return folder.read(pack, int(offset), int(length))


def read_frames(folder: Folder, rows: Iterable[Mapping[str, Any]]) -> Iterator[list[bytes]]:
    """Yields each row's thumbnail and any other frames. Rows that follow each other in a pack are read as one."""
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        runs = [[batch[0]]]
        for before, row in pairwise(batch):
            if (before["pack"], _end(before)) != (row["pack"], row["offset"]):
                runs.append([])
            runs[-1].append(row)
        ranges = [(run[0]["pack"], run[0]["offset"], _end(run[-1]) - run[0]["offset"]) for run in runs]
        for run, data in zip(runs, folder.read_ranges(ranges), strict=True):
            stream = BytesIO(data)
            for row in run:
                yield [stream.read(length) for length in row["lengths"]]


def _end(row: Mapping[str, Any]) -> int:
    return int(row["offset"] + sum(row["lengths"]))


def repack(folder: Folder, emptied: Collection[str], rows: Iterable[dict[str, Any]]) -> list[Part]:
    """Writes a `thumbnails` part of the rows, and a new pack for those that were in `emptied`."""
    rows = list(rows)
    moving = [row for row in rows if row["pack"] in emptied]
    with ExitStack() as files:
        pack = PackWriter(files, folder)
        for row, jpegs in zip(moving, read_frames(folder, moving), strict=True):
            row.update(pack.add(jpegs))
    return [*write_sorted(folder, "thumbnails", "", rows), *pack.finish()]

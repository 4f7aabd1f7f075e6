"""Thumbnails, back to back in pack files, each read by offset and length."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from imgsearch.store.folder import Folder


def address(row: Mapping[str, Any]) -> str:
    """Where the thumbnail of a `thumbnails` row is, as the index holds it."""
    return f"{row['pack']}:{row['offset']}:{row['lengths'][0]}"


def read_thumbnail(folder: Folder, address: str) -> bytes:
    """A JPEG."""
    pack, offset, length = address.split(":")
    return folder.read(pack, int(offset), int(length))


def read_frames(folder: Folder, rows: Iterable[Mapping[str, Any]]) -> Iterator[list[bytes]]:
    """For each row its thumbnail and any other frames. Rows sorted by pack and offset are read in one pass."""
    for pack, its_rows in groupby(rows, key=lambda row: row["pack"]):
        with folder.open(pack) as file:
            for row in its_rows:
                file.seek(row["offset"])
                yield [file.read(length) for length in row["lengths"]]

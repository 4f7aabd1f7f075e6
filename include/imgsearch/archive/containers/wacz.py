"""The files inside a WACZ, which is a ZIP."""

import io
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

ZIP_MAGIC = b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, struct.error, ValueError)
MAX_SPOOLED_BYTES = 64 << 30


class Stored(io.RawIOBase):
    """An uncompressed member. zipfile's own reader seeks by reading."""

    def __init__(self, outer: Any, start: int, size: int) -> None:
        self._outer = outer
        self._start = start
        self._size = size
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._size - self._position)
        self._outer.seek(self._start + self._position)
        data: bytes = self._outer.read(left if size < 0 else min(size, left))
        self._position += len(data)
        return data


@contextmanager
def seekable(stream: Any, head: bytes) -> Iterator[Any]:
    """`stream`, of which `head` has been read, or a copy on disk: a ZIP's table of contents is at its end."""
    with ExitStack() as files:
        if not stream.seekable():
            copy = files.enter_context(tempfile.TemporaryFile())
            copy.write(head)
            shutil.copyfileobj(stream, copy)
            stream = copy
        yield stream


def members(stream: Any) -> dict[str, tuple[zipfile.ZipFile, zipfile.ZipInfo]]:
    """Returns a ZIP's files by name, or nothing if its table of contents is lost."""
    try:
        archive = zipfile.ZipFile(stream)
    except ZIP_ERRORS:
        return {}
    return {entry.filename: (archive, entry) for entry in archive.infolist() if not entry.is_dir()}


def open_member(stream: Any, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    if entry.header_offset < 0:
        raise zipfile.BadZipFile("no such offset")
    if entry.compress_type == zipfile.ZIP_STORED and not entry.flag_bits & 1:
        stream.seek(entry.header_offset + 26)
        return Stored(stream, entry.header_offset + 30 + sum(struct.unpack("<HH", stream.read(4))), entry.file_size)
    if entry.file_size > MAX_SPOOLED_BYTES:
        raise zipfile.BadZipFile("too large once decompressed")
    member = archive.open(entry)
    member.seekable = lambda: False  # type: ignore[method-assign]
    return member

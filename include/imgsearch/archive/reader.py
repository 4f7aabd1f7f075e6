"""The records of an ARC, WARC or WACZ file, told by its bytes."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, groupby
from typing import Any

from imgsearch.archive import wacz
from imgsearch.archive.framing import Damage, Record, frame, holds_warc_record, opens_record
from imgsearch.archive.members import GZIP_MAGIC, Piece, first_bytes, inflate
from imgsearch.archive.sources import Source
from imgsearch.core.records import Location

MAX_NESTING = 4
_HEAD_BYTES = 1 << 16
_SEARCHED_BYTES = 4 << 20
_NESTED = "!/"
_ARCHIVE_NAME = re.compile(r"\.(w?arc(\.gz)?|wacz)$", re.I)

_Reader = Callable[[Any, str, str, int, bytes], Iterator[Record | Damage]]


class NotAnArchive(Exception):
    pass


class NoSeam(Exception):
    """The file cannot be read in these stretches."""


class Archive:
    """Close it after use. Its methods raise `ReadError` when the bytes cannot be had."""

    def __init__(self, url: str) -> None:
        self._url, self._source = url, Source(url)
        self.can_seek = self._source.seekable()

    def close(self) -> None:
        self._source.close()

    def records(self) -> Iterator[Record | Damage]:
        """One pass over the file. Raises `NotAnArchive` if it holds no record, whole or cut."""
        found = False
        for item in _read(self._source, self._url, "", None):
            found = found or isinstance(item, Record) or item.reason == "cut_record"
            yield item
        if not found:
            raise NotAnArchive("is not an ARC, WARC or WACZ file, or holds no record")

    def record_near(self, offset: int) -> int | None:
        """Where a record seems to start soon after `offset`. It may be one inside another's payload."""
        if (read_from := self._reader_of_stretches()) is None:
            return None
        self._source.seek(offset)
        items = read_from(io.BytesIO(self._source.read(_SEARCHED_BYTES)), self._url, "", 0, b"")
        starts = (item.location for item in items if isinstance(item, Record))
        return next((offset + at.offset for at in starts if not at.skip), None)

    def records_between(self, start: int, end: int | None) -> Iterator[Record | Damage]:
        """The same as `records` gives there, if a record starts at `start`. Raises `NoSeam` if none does at `end`."""
        if (read_from := self._reader_of_stretches()) is None:
            raise NoSeam
        self._source.seek(start)
        for item in read_from(self._source, self._url, "", start, b""):
            if end is not None and item.location.offset >= end:
                if isinstance(item, Record) and (item.location.offset, item.location.skip) == (end, 0):
                    return
                break
            yield item
        if end is not None:
            raise NoSeam

    def _reader_of_stretches(self) -> _Reader | None:
        if not self.can_seek:
            return None
        self._source.seek(0)
        head = self._source.read(_HEAD_BYTES)
        return None if head.startswith(wacz.ZIP_MAGIC) else _reader_for(head, has_archive_name(self._url))

    def records_at(self, locations: Iterable[Location]) -> Iterator[Record]:
        """Those of the records that are still there, in one forward pass."""
        wanted = set(locations)
        for item in _read(self._source, self._url, "", wanted):
            if isinstance(item, Record) and item.location in wanted:
                wanted.remove(item.location)
                yield item
                if not wanted:
                    return


def has_archive_name(url: str) -> bool:
    return bool(_ARCHIVE_NAME.search(url.partition("?")[0] if "://" in url else url))


def is_archive(url: str) -> bool:
    with closing(Archive(url)) as archive, suppress(NotAnArchive):
        return any(isinstance(item, Record) or item.reason == "cut_record" for item in archive.records())
    return False


def _read(stream: Any, url: str, member: str, wanted: set[Location] | None) -> Iterator[Record | Damage]:
    head = stream.read(_HEAD_BYTES)
    if not head.startswith(wacz.ZIP_MAGIC):
        yield from _read_stream(stream, head, url, member, wanted)
        return
    with wacz.seekable(stream, head) as stream:
        if not (members := wacz.members(stream)):  # cut short, but the files in a WACZ are stored as they are
            stream.seek(len(head))
            yield from _read_stream(stream, head, url, member, wanted)
        for name, entry in sorted(members.items()):
            path = f"{member}{_NESTED}{name}" if member else name
            if wanted is not None and not any(f"{at.member}{_NESTED}".startswith(path + _NESTED) for at in wanted):
                continue
            try:
                if path.count(_NESTED) >= MAX_NESTING:
                    yield Damage(Location(url, path), "nested_too_deep")
                    continue
                yield from _read(wacz.open_member(stream, *entry), url, path, wanted)
            except wacz.ZIP_ERRORS:
                yield Damage(Location(url, path), "damaged")


def _read_stream(
    stream: Any, head: bytes, url: str, member: str, wanted: set[Location] | None
) -> Iterator[Record | Damage]:
    if (reader := _reader_for(head, has_archive_name(member or url))) is None:
        if has_archive_name(member) and head:
            yield Damage(Location(url, member), "damaged")
        return
    read_from = partial(reader, stream, url, member)
    if wanted is None or not stream.seekable():
        yield from read_from(0, head)
        return
    for offset, group in groupby(sorted(at for at in wanted if at.member == member), key=lambda at: at.offset):
        last = max(group)
        stream.seek(offset)
        for item in read_from(offset, b""):
            yield item
            if item.location >= last:
                break


def _reader_for(head: bytes, named_as_archive: bool) -> _Reader | None:
    """None if it is no archive. The name only says whether to search past a damaged start."""
    if opens_record(head):
        return _plain
    starts = (found.start() for found in re.finditer(re.escape(GZIP_MAGIC), head))
    if any(opens_record(first_bytes(head[start : start + 8192]) or b"") for start in starts):
        return _gzipped
    if holds_warc_record(head):
        return _plain if named_as_archive or head.startswith(wacz.ZIP_MAGIC) else None
    return _gzipped if named_as_archive and head else None


def _plain(stream: Any, url: str, member: str, offset: int, head: bytes) -> Iterator[Record | Damage]:
    def chunks() -> Iterator[bytes]:
        return iter(partial(stream.read, _HEAD_BYTES), b"")

    def restart(position: int) -> Iterator[bytes]:
        stream.seek(position)
        return chunks()

    return frame(
        chain([head], chunks()), partial(Location, url, member), offset, restart if stream.seekable() else None
    )


def _gzipped(stream: Any, url: str, member: str, offset: int, head: bytes) -> Iterator[Record | Damage]:
    """A member that opens with a record starts afresh, so a wrong length cannot swallow the records after it."""
    unread = [head] if head else []
    pieces = inflate(lambda size: unread.pop() if unread else stream.read(size), offset, opens_record)
    start, broken = offset, False

    def run_of(piece: Piece) -> int:
        nonlocal start, broken
        if broken or (piece.first and opens_record(piece.data or b"")):
            start = piece.member
        broken = piece.data is None
        return start

    for run_start, run in groupby(pieces, key=run_of):
        damaged_at: list[int] = []
        reported = False
        for item in frame(_data(run, damaged_at), partial(Location, url, member, run_start)):
            reported = isinstance(item, Damage)
            yield item
        if damaged_at and not reported:
            yield Damage(Location(url, member, damaged_at[0]), "damaged")


def _data(pieces: Iterable[Piece], damaged_at: list[int]) -> Iterator[bytes]:
    for piece in pieces:
        if piece.data is None:
            damaged_at.append(piece.member)
        else:
            yield piece.data

"""The records of an ARC, WARC or WACZ file, told by its bytes."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, groupby, takewhile
from typing import Any

from imgsearch.archive.containers import compression, segments, wacz
from imgsearch.archive.containers.framing import Damage, Record, frame, holds_warc_record, opens_record
from imgsearch.archive.containers.members import Piece, first_bytes, inflate
from imgsearch.archive.containers.neighbours import neighbours
from imgsearch.archive.sources import ReadError, Source
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location

MAX_NESTING = 4
_HEAD_BYTES = 1 << 16
_SEARCHED_BYTES = 4 << 20
_NEAR_BYTES = _HEAD_BYTES  # a record that starts within this of the last has mostly been read with it
_NESTED = "!/"
_ARCHIVE_NAME = re.compile(r"\.(w?arc(\.gz|\.zstd?)?|wacz)$", re.I)
_STARTS_OF_RECORDS = ("cut_record", "header_too_large")
_REFUSALS = {
    "dictionary_too_large": f"has a Zstandard dictionary of over {compression.MAX_DICTIONARY_BYTES >> 20} MB",
    "bad_dictionary": "has a damaged Zstandard dictionary",
}

Reader = Callable[[Any, str, str, int, bytes], Iterator[Record | Damage]]
_Wrapper = Callable[[Reader], Reader]


class NotAnArchive(Exception):
    pass


class NoSeam(Exception):
    """The file cannot be read in these splits."""


class Archive:
    """Close it after use. Its methods raise `ReadError` when the bytes cannot be had."""

    def __init__(self, url: str, skipper: _Wrapper = lambda reader: reader) -> None:
        self._url = url
        self._source = Source(url)
        self._skipper = skipper
        self.can_seek = self._source.seekable()

    def close(self) -> None:
        self._source.close()

    def size(self) -> int:
        """Returns the size of a file that can seek."""
        size = self._source.seek(0, io.SEEK_END)
        self._source.seek(0)
        return size

    def can_split(self) -> bool:
        """Says whether `records_between` can start in the middle of the file."""
        return self._reader_of_splits() is not None

    def records(self) -> Iterator[Record | Damage]:
        """Makes one pass over the file. Raises `NotAnArchive` if it holds no record, whole or cut."""
        has_record = False
        why = "is not an ARC, WARC or WACZ file, or holds no record"
        for item in _read(self._source, self._url, "", None, self._skipper):
            has_record = has_record or _is_record(item)
            if isinstance(item, Damage):
                why = _REFUSALS.get(item.reason, why)
            yield item
        if not has_record:
            raise NotAnArchive(why)

    def record_near(self, offset: int) -> int | None:
        """Returns where a record seems to start soon after `offset`. It may be one inside another's payload."""
        if (read_from := self._reader_of_splits()) is None:
            return None
        self._source.seek(offset)
        items = read_from(io.BytesIO(self._source.read(_SEARCHED_BYTES)), self._url, "", 0, b"")
        starts = (item.location for item in items if isinstance(item, Record))
        return next((offset + at.offset for at in starts if not at.skip), None)

    def records_between(self, start: int, end: int | None) -> Iterator[Record | Damage]:
        """Yields the records from the one at `start`. Raises `NoSeam` if no record starts at `end`."""
        if (read_from := self._reader_of_splits()) is None:
            raise NoSeam
        self._source.seek(start)
        for item in _joined(self._skipper(read_from), self._source, self._url, "", start, b""):
            if end is not None and item.location.offset >= end:
                if isinstance(item, Record) and (item.location.offset, item.location.skip) == (end, 0):
                    return
                break
            yield item
        if end is not None:
            raise NoSeam

    def _reader_of_splits(self) -> Reader | None:
        if not self.can_seek:
            return None
        self._source.seek(0)
        head = self._source.read(_HEAD_BYTES)
        reader = None if head.startswith(wacz.ZIP_MAGIC) else _reader_for(self._source, head, self._url)[0]
        self._source.seek(0)
        return reader

    def records_at(self, locations: Iterable[Location]) -> Iterator[Record]:
        """Yields the records that are still at these places, in one forward pass."""
        wanted = set(locations)
        for item in _read(self._source, self._url, "", wanted, self._skipper):
            if isinstance(item, Record) and item.location in wanted:
                wanted.remove(item.location)
                yield item
                if not wanted:
                    return


def has_archive_name(url: str) -> bool:
    return bool(_ARCHIVE_NAME.search(url.partition("?")[0] if "://" in url else url))


def is_archive(url: str) -> bool:
    with closing(Archive(url)) as archive, suppress(NotAnArchive):
        return any(map(_is_record, archive.records()))
    return False


def _is_record(item: Record | Damage) -> bool:
    return isinstance(item, Record) or item.reason in _STARTS_OF_RECORDS


def _read(
    stream: Any, url: str, member: str, wanted: set[Location] | None, skipper: _Wrapper
) -> Iterator[Record | Damage]:
    head = stream.read(_HEAD_BYTES)
    if not head.startswith(wacz.ZIP_MAGIC):
        yield from _read_stream(stream, head, url, member, wanted, skipper)
        return
    with wacz.seekable(stream, head) as stream:
        if not (members := wacz.members(stream)):  # cut short, but the files in a WACZ are stored as they are
            stream.seek(len(head))
            yield from _read_stream(stream, head, url, member, wanted, skipper)
        for name, entry in sorted(members.items()):
            path = f"{member}{_NESTED}{name}" if member else name
            if wanted is not None and not any(f"{at.member}{_NESTED}".startswith(path + _NESTED) for at in wanted):
                continue
            try:
                if path.count(_NESTED) >= MAX_NESTING:
                    yield Damage(Location(url, path), "nested_too_deep")
                    continue
                yield from _read(wacz.open_member(stream, *entry), url, path, wanted, skipper)
            except wacz.ZIP_ERRORS:
                yield Damage(Location(url, path), "damaged")


def _read_stream(
    stream: Any, head: bytes, url: str, member: str, wanted: set[Location] | None, skipper: _Wrapper
) -> Iterator[Record | Damage]:
    reader, head = _reader_for(stream, head, member or url)
    if reader is None:
        if has_archive_name(member) and head:
            yield Damage(Location(url, member), "damaged")
        return
    read_from = partial(_joined, skipper(reader), stream, url, member)
    if wanted is None or not stream.seekable():
        yield from read_from(0, head)
        return
    items = iter(list[Record | Damage]())
    reached = Location(url, member, -_NEAR_BYTES)
    for offset, group in groupby(sorted(at for at in wanted if at.member == member), key=lambda at: at.offset):
        last = max(group)
        if not 0 < offset - reached.offset < _NEAR_BYTES:
            stream.seek(offset)
            items = read_from(offset, b"")
        for item in items:
            yield item
            if (reached := item.location) >= last:
                break
        if reached != last:  # damage on the way, or a file that has changed
            stream.seek(offset)
            yield from takewhile(partial(_is_up_to, last), read_from(offset, b""))
            reached = Location(url, member, -_NEAR_BYTES)


def _is_up_to(last: Location, item: Record | Damage) -> bool:
    return item.location <= last


def _joined(reader: Reader, stream: Any, url: str, member: str, offset: int, head: bytes) -> Iterator[Record | Damage]:
    return segments.joined(reader(stream, url, member, offset, head), partial(_continuations_nearby, url, member))


def _continuations_nearby(url: str, member: str) -> Iterator[Record]:
    """Yields the continuation records with which the other files of a folder or a WACZ start."""
    for name, stream in neighbours(url, member, has_archive_name):
        with suppress(ReadError, *wacz.ZIP_ERRORS):  # a neighbour's fault must not fail this file
            reader, head = _reader_for(stream, stream.read(_HEAD_BYTES), name)
            for item in reader(stream, name, "", 0, head) if reader else ():
                if isinstance(item, Damage) or item.fields.get("warc-type") not in ("warcinfo", "continuation"):
                    break
                yield item


def _reader_for(stream: Any, head: bytes, name: str) -> tuple[Reader | None, bytes]:
    """Returns the reader that fits, or None if it is no archive, and `head` with whatever more had to be read.

    The name only says whether to search past a damaged start.
    """
    named_as_archive = has_archive_name(name)
    gzipped = partial(_compressed, compression.GZIP)
    if opens_record(head):
        return _plain, head
    if compression.starts_as_zstd(head):
        return _zstd_reader(stream, head, named_as_archive)
    starts = (magic.start() for magic in re.finditer(re.escape(compression.GZIP_MAGIC), head))
    if any(opens_record(first_bytes(head[start : start + 8192]) or b"") for start in starts):
        return gzipped, head
    if named_as_archive and head and re.search(r"\.zstd?(\?|$)", name, re.I):
        return _zstd_reader(stream, head, named_as_archive)
    if holds_warc_record(head):
        return _plain if named_as_archive or head.startswith(wacz.ZIP_MAGIC) else None, head
    return gzipped if named_as_archive and head else None, head


def _zstd_reader(stream: Any, head: bytes, named_as_archive: bool) -> tuple[Reader | None, bytes]:
    try:
        end = compression.dictionary_end(head)
        head += stream.read(end + compression.ZSTD_LEAD)
        kind = compression.zstd(head[8:end])
    except BadRecord as error:
        return partial(_refused, error.reason), head
    opening = next(
        (piece.data for piece in inflate(io.BytesIO(head[end:]).read, 0, opens_record, kind) if piece.data), b""
    )
    return partial(_compressed, kind) if named_as_archive or opens_record(opening) else None, head


def _refused(reason: str, stream: Any, url: str, member: str, offset: int, head: bytes) -> Iterator[Record | Damage]:
    yield Damage(Location(url, member), reason)


def _plain(stream: Any, url: str, member: str, offset: int, head: bytes) -> Iterator[Record | Damage]:
    def chunks() -> Iterator[bytes]:
        return iter(partial(stream.read, _HEAD_BYTES), b"")

    def restart(position: int) -> Iterator[bytes]:
        stream.seek(position)
        return chunks()

    return frame(
        chain([head], chunks()), partial(Location, url, member), offset, restart if stream.seekable() else None
    )


def _compressed(
    kind: compression.Compression, stream: Any, url: str, member: str, offset: int, head: bytes
) -> Iterator[Record | Damage]:
    """A member that opens with a record starts afresh, so a wrong length cannot swallow the records after it."""
    unread = [head] if head else []
    pieces = inflate(lambda size: unread.pop() if unread else stream.read(size), offset, opens_record, kind)
    start = offset
    broken = False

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

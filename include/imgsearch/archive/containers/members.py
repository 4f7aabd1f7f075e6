"""The members of a gzip or Zstandard file, with their offsets, read on past damage."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from imgsearch.archive.containers.compression import ERRORS, GZIP, Compression

_READ = 1 << 16
_FEED = 1 << 14
_HELD = 1 << 21  # a member up to this size is given out only once its checksum has been seen
_WINDOW = 1 << 23  # how far back the search for the next member can start
_PADDING = b"\0\r\n"


class Piece(NamedTuple):
    member: int  # its offset in the file
    first: bool
    data: bytes | None  # None: the member is damaged, or cut, from here on


class _Window:
    """Recent raw bytes, by offset in the file."""

    def __init__(self, read: Callable[[int], bytes], offset: int) -> None:
        self._read = read
        self._data = bytearray()
        self.start = offset

    def get(self, offset: int, size: int) -> bytes:
        at = offset - self.start
        while len(self._data) < at + size and (more := self._read(_READ)):
            self._data += more
        return bytes(memoryview(self._data)[at : at + size])

    def forget(self, before: int) -> None:
        if before > self.start:
            del self._data[: before - self.start]
            self.start = before


def inflate(
    read: Callable[[int], bytes], offset: int, opens_record: Callable[[bytes], bool], compression: Compression = GZIP
) -> Iterator[Piece]:
    """`read` stands at `offset`. After damage, reading goes on at the next member that `opens_record`."""
    window = _Window(read, offset)
    while head := window.get(offset, 64):
        window.forget(offset)
        if padding := len(head) - len(head.lstrip(_PADDING)):
            offset += padding
        elif (end := (yield from _member(window, offset, compression))) is not None:
            offset = end
        else:
            yield Piece(offset, False, None)
            if (following := _find_member(window, max(offset + 1, window.start), opens_record, compression)) is None:
                return
            offset = following


def first_bytes(member: bytes, size: int = 4096, compression: Compression = GZIP) -> bytes | None:
    """Returns the start of what a member holds, or None if it is damaged from the outset."""
    try:
        return compression.exact_inflater().decompress(member, size)[:size]
    except ERRORS:
        return None


def _member(window: _Window, start: int, compression: Compression) -> Generator[Piece, None, int | None]:
    """Returns the offset of the member's end, or None if it has no sound one."""
    inflater = compression.inflater()
    offset = start
    first = True
    held = bytearray()
    while not inflater.eof:
        if not (raw := inflater.unconsumed_tail):
            raw = window.get(offset, _FEED)
            offset += len(raw)
            window.forget(offset - _WINDOW)
        try:
            data = inflater.decompress(raw, _HELD)
        except ERRORS:
            again = first and window.start <= start
            sound = _salvage(window.get(start, offset - start), compression) if again else bytes(held)
            # The record in which the damage shows cannot be trusted, even if it has its full length.
            yield Piece(start, first, sound[: sound.rfind(b"\r\n\r\nWARC/") + 1])
            return None
        if not raw and not data and not inflater.eof:
            if window.start > start or not _runs_into_member(window.get(start, offset - start), held, compression):
                yield Piece(start, first, bytes(held))
            return None
        held += data
        if len(held) > _HELD and not inflater.eof:
            yield Piece(start, first, bytes(held[:-_READ]))
            del held[:-_READ]
            first = False
    yield Piece(start, first, bytes(held))
    return offset - len(inflater.unused_data)


def _runs_into_member(raw: bytes, held: bytearray, compression: Compression) -> bool:
    """Says whether a lone record, cut short, has taken in the members that were written after it."""
    at = raw.find(compression.magic, 1)
    return at > 0 and b"\r\n\r\nWARC/" not in held and b"WARC/" in (first_bytes(raw[at:], 16, compression) or b"")


def _salvage(raw: bytes, compression: Compression) -> bytes:
    """Returns what comes out before the error. A call that fails returns nothing, so it is fed a little at a time."""
    inflater = compression.exact_inflater()
    sound = bytearray()
    try:
        for at in range(0, len(raw), 64):
            sound += inflater.decompress(raw[at : at + 64])
    except ERRORS:
        pass
    return bytes(sound)


def _find_member(
    window: _Window, offset: int, opens_record: Callable[[bytes], bool], compression: Compression
) -> int | None:
    while len(raw := window.get(offset, _READ)) >= len(compression.magic):
        at = -1
        while (at := raw.find(compression.magic, at + 1)) >= 0:
            if opens_record(first_bytes(window.get(offset + at, compression.lead), compression=compression) or b""):
                return offset + at
        offset += len(raw) - len(compression.magic) + 1
        window.forget(offset)
    return None

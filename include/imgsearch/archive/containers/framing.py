"""Cutting a stream of plain bytes into ARC and WARC records.

warcio and FastWARC return a cut record as if it were whole and stop at the first damage, so the framing is done here.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from imgsearch.archive.containers.headers import HEAD_END, parse_fields
from imgsearch.core.records import Location

MAX_RECORD_BYTES = 64 << 20
_MAX_HEAD_BYTES = 1 << 18
_LOOK_AHEAD = 1 << 14
_SEPARATOR = b"\r\n\r\n"

_WARC_START = re.compile(rb"WARC/\d\.\d+[ \t\r]{0,8}\n[A-Za-z][\w-]{0,80}:")
# URL, address, date, type, (five more fields in version 2,) length. The URL and the type may hold spaces.
# A URL without a scheme is believed only before a proper address and date.
_ARC_LINE = (
    rb"((?:[A-Za-z][\w+.-]{1,20}:|(?=[\w-]{1,63}\.\S{1,2048} [\d.]{7,15} \d{14} ))[^\n]{1,8192}?)"
    rb" ([\w.:-]{0,64}) (\d{8}(?:\d{2,9})?) ([^\n]{0,512}?) ?(\d{1,18}) *\r?\n"
)
_ARC_START = re.compile(_ARC_LINE)
_ARC_AFTER_DAMAGE = re.compile(rb"(?:(?<=\n)|(?=https?://[^\s\"'<>]{1,2048} [\d.]{7,15} \d{8,17} ))" + _ARC_LINE)
_NOT_BLANK = re.compile(rb"[^\s\0\xef\xbb\xbf]")


@dataclass(frozen=True, slots=True)
class Record:
    """An ARC record has the fields of a WARC response."""

    location: Location
    fields: dict[str, str]
    block: bytes | None  # None if it is larger than MAX_RECORD_BYTES


class Media(Record):
    """Video or audio that was not read."""


@dataclass(frozen=True, slots=True)
class Damage:
    location: Location
    reason: str  # cut_record, damaged, or the limit that was passed


def opens_record(data: bytes) -> bool:
    start = first.start() if (first := _NOT_BLANK.search(data)) else 0
    return bool(_WARC_START.match(data, start) or _ARC_START.match(data, start))


def holds_warc_record(data: bytes) -> bool:
    return bool(_WARC_START.search(data))


class _Buffer:
    def __init__(self, chunks: Iterator[bytes], position: int) -> None:
        self.chunks = chunks
        self.data = bytearray()
        self.position = position

    def fill(self, size: int) -> None:
        while len(self.data) < size and (chunk := next(self.chunks, None)) is not None:
            self.data += chunk

    def drop(self, size: int) -> bool:
        """Moves on by `size` bytes. Returns False if the stream ends first."""
        while size > len(self.data):
            size -= len(self.data)
            self.position += len(self.data)
            self.data.clear()
            self.fill(1)
            if not self.data:
                return False
        del self.data[:size]
        self.position += size
        return True

    def advance_to(self, pattern: re.Pattern[bytes]) -> bool:
        while True:
            self.fill(2 * _LOOK_AHEAD)
            if match := pattern.search(self.data):
                self.drop(match.start())
                self.fill(_LOOK_AHEAD)
                return True
            if len(self.data) < 2 * _LOOK_AHEAD:
                self.drop(len(self.data))
                return False
            self.drop(len(self.data) - _LOOK_AHEAD)


def frame(
    chunks: Iterator[bytes],
    locate: Callable[[int], Location],
    position: int = 0,
    restart: Callable[[int], Iterator[bytes]] | None = None,
) -> Iterator[Record | Damage]:
    """`chunks` starts at `position`. `restart`, where the stream can seek, gives the chunks from another position."""
    buffer = _Buffer(chunks, position)
    next_start = _WARC_START
    while buffer.advance_to(_NOT_BLANK):
        location = locate(buffer.position)
        if not HEAD_END.search(buffer.data):
            buffer.fill(_MAX_HEAD_BYTES)
        is_warc = _WARC_START.match(buffer.data)
        if not (head := warc_head(buffer.data) if is_warc else arc_head(buffer.data)):
            yield Damage(location, "header_too_large" if is_warc and _is_all_head(buffer.data) else "damaged")
            buffer.drop(1)
            buffer.advance_to(next_start)
            continue
        fields, head_size, size = head
        next_start, ends = (_WARC_START, (_SEPARATOR, b"\n\n")) if is_warc else (_ARC_AFTER_DAMAGE, (b"\n",))
        buffer.drop(head_size)
        if not is_warc and fields["warc-type"] == "warcinfo":  # writers disagree on this record's length
            yield Record(location, fields, b"")
            buffer.advance_to(next_start)
        elif size > MAX_RECORD_BYTES:
            block_start = buffer.position
            if buffer.drop(size) and _ends_at(buffer, 0, ends):
                yield Record(location, fields, None)
                continue
            yield Damage(location, "cut_record")
            buffer = _Buffer(restart(block_start), block_start) if restart else buffer
            buffer.advance_to(next_start)
        elif _ends_at(buffer, size, ends):
            size -= _overshoot(buffer.data, size) if is_warc else 0
            block = bytes(memoryview(buffer.data)[:size])
            buffer.drop(size)
            yield Record(location, fields, block)
        else:
            yield Damage(location, "cut_record")
            buffer.advance_to(next_start)


def _ends_at(buffer: _Buffer, size: int, ends: tuple[bytes, ...]) -> bool:
    """Says whether the stated length is right: a separator, the next record or the end comes after it."""
    buffer.fill(size + 4)  # no further yet, or reading one record would unzip the next as well
    if len(buffer.data) < size:
        return False
    if buffer.data.startswith(ends, size):
        return True
    buffer.fill(size + _LOOK_AHEAD)
    after = bytes(buffer.data[size : size + _LOOK_AHEAD])
    return not _NOT_BLANK.search(after) or opens_record(after)


def _overshoot(data: bytearray, size: int) -> int:
    """Returns how many bytes of the separator a stated length takes in, where it ends between a CR and its LF."""
    if data.startswith(_SEPARATOR, size):
        return 0
    return next((extra for extra in (1, 3) if extra <= size and data.startswith(_SEPARATOR, size - extra)), 0)


def warc_head(data: bytearray) -> tuple[dict[str, str], int, int] | None:
    if not (end := HEAD_END.search(data, 0, _MAX_HEAD_BYTES)):
        return None
    if _WARC_START.search(data, 1, end.end()):  # cut within its head, and the next record follows
        return None
    fields = parse_fields(bytes(data[: end.start()]))
    length = fields.get("content-length", "")
    return (fields, end.end(), int(length)) if length.isascii() and length.isdigit() and len(length) < 19 else None


def _is_all_head(data: bytearray) -> bool:
    ends = HEAD_END.search(data, 0, _MAX_HEAD_BYTES) or _WARC_START.search(data, 1, _MAX_HEAD_BYTES)
    return len(data) >= _MAX_HEAD_BYTES and not ends


def arc_head(data: bytearray) -> tuple[dict[str, str], int, int] | None:
    if not (line := _ARC_START.match(bytes(data[:_LOOK_AHEAD]))):
        return None
    url, _, date, kind = (field.decode("utf-8", "surrogateescape") for field in line.groups()[:4])
    record_type = "warcinfo" if url.startswith("filedesc:") else "response"
    fields = {"warc-type": record_type, "warc-target-uri": url, "warc-date": date, "content-type": kind}
    return fields, line.end(), int(line[5])

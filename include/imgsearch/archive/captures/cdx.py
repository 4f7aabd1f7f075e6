"""Seeking past the large video and audio records that an index lists.

The index is never believed. A record is passed over only if its first bytes show that it would be left out anyway, and
its own length leads to the next record.
"""

import io
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from imgsearch.archive.captures.interpret import interpret
from imgsearch.archive.containers import cdx_files, framing, wacz
from imgsearch.archive.containers.cdx_files import Entry
from imgsearch.archive.containers.compression import GZIP_MAGIC
from imgsearch.archive.containers.framing import Damage, Media, Record
from imgsearch.archive.containers.members import first_bytes
from imgsearch.archive.containers.reader import Reader
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location

_HEAD_BYTES = 8 << 10
_TAIL_BYTES = 16 << 10
_LEFT_OUT = ("other_type", "partial_response", "http_status")


class _Unfit(Exception):
    pass


class Skipper:
    """Given to `Archive`, it wraps the reader of the file or of each member. `counters` gets `unfit_indexes`."""

    def __init__(self, url: str, counters: Counter[str] | None = None) -> None:
        self._url = url
        self._counters = Counter[str]() if counters is None else counters
        self._checked: dict[Location, tuple[Record, int] | None] = {}

    def __call__(self, reader: Reader) -> Reader:
        return partial(self._read, reader)

    def listed_bytes(self) -> int:
        return sum(end - offset for offset, end in cdx_files.beside(self._url) if end)

    def _read(
        self, reader: Reader, stream: Any, url: str, member: str, offset: int, head: bytes
    ) -> Iterator[Record | Damage]:
        if not stream.seekable() or url.endswith((".zst", ".zstd")):
            yield from reader(stream, url, member, offset, head)
            return
        size = stream.seek(0, io.SEEK_END)
        for entry in self._entries(member) if size > cdx_files.LEAST_BYTES else ():
            if (at := Location(url, member, entry.offset)).offset < offset or self._counters["unfit_indexes"]:
                continue
            try:
                media = self._checked[at] = (
                    self._checked[at] if at in self._checked else _media(stream, at, entry, size)
                )
            except _Unfit:
                self._counters["unfit_indexes"] = 1
                break
            if media:
                yield from reader(_from(stream, offset, entry.offset), url, member, offset, b"")
                yield media[0]
                offset = media[1]
        yield from reader(_from(stream, offset, size), url, member, offset, b"")

    def _entries(self, member: str) -> list[Entry]:
        return cdx_files.inside(self._url).get(member.rpartition("/")[2], []) if member else cdx_files.beside(self._url)


def _from(stream: Any, start: int, end: int) -> Any:
    (window := wacz.Stored(stream, 0, end)).seek(start)
    return window


def _media(stream: Any, at: Location, entry: Entry, size: int) -> tuple[Record, int] | None:
    """Returns the record that is passed over and its end, or None if it has to be read."""
    raw = _from(stream, at.offset, size).read(_HEAD_BYTES)
    data = bytearray((first_bytes(raw, _HEAD_BYTES) or b"") if (zipped := raw.startswith(GZIP_MAGIC)) else raw)
    is_warc = data.startswith(b"WARC/")
    if not framing.opens_record(bytes(data)) or not (
        head := (framing.warc_head if is_warc else framing.arc_head)(data)
    ):
        raise _Unfit
    fields, start, length = head
    whole = start + length + (4 if is_warc else 1)
    if zipped:  # a gzip member ends with the size of what it holds
        end = min(entry.end or size, size)
        tail = _from(stream, max(at.offset, end - _TAIL_BYTES), end).read()
        if (size_at := tail.rfind((whole % 2**32).to_bytes(4, "little"))) < 0:
            raise _Unfit
        end += size_at + 4 - len(tail)
    else:
        end = at.offset + whole
    after = _from(stream, end, size).read(1024)
    if end > size or (after and not framing.opens_record((first_bytes(after) or b"") if zipped else after)):
        raise _Unfit
    record = Record(at, fields, bytes(data[start : start + length]))
    try:
        interpret(record)
    except BadRecord as error:
        if error.reason in _LEFT_OUT and "warc-segment-number" not in fields:
            return Media(at, fields, None), end
    return None

"""Joins a segmented WARC record: the first segment takes the blocks of its `continuation` records."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

from imgsearch.archive.containers.framing import MAX_RECORD_BYTES, Damage, Record
from imgsearch.archive.containers.headers import clean_url

_MAX_AHEAD = 1000  # records
_NEAR_THE_END = 10  # records. A writer goes on in another file only when this one is full

_Items = Iterator[Record | Damage]


def joined(items: _Items, elsewhere: Callable[[], Iterator[Record]]) -> _Items:
    """Yields the same items, with segments joined. `elsewhere` gives the continuations with which other files start.

    A record that stays incomplete keeps its `warc-segment-number`.
    """
    ahead: deque[Record | Damage] = deque()
    while item := ahead.popleft() if ahead else next(items, None):
        if isinstance(item, Record) and item.fields.get("warc-segment-number") == "1" and item.block is not None:
            item = _whole(item, _following(items, ahead, elsewhere))
        yield item


def _following(items: _Items, ahead: deque[Record | Damage], elsewhere: Callable[[], Iterator[Record]]) -> _Items:
    """Yields the items that come next, and leaves in `ahead` those that it takes from `items`."""
    yield from ahead
    held = sum(map(_size, ahead))
    while len(ahead) < _MAX_AHEAD and held <= MAX_RECORD_BYTES:
        if (item := next(items, None)) is None:
            yield from elsewhere() if len(ahead) < _NEAR_THE_END else ()
            return
        ahead.append(item)
        held += _size(item)
        yield item


def _whole(first: Record, following: _Items) -> Record:
    origin = clean_url(first.fields.get("warc-record-id", ""))
    own = (
        item
        for item in following
        if isinstance(item, Record) and clean_url(item.fields.get("warc-segment-origin-id", "-")) == origin
    )
    blocks: list[bytes] = []
    fields = dict(first.fields)
    waiting = {}
    size = 0
    for record in chain([first], own):
        size += len(record.block or b"")
        if record.block is None or size > MAX_RECORD_BYTES:
            return Record(first.location, fields, None)
        waiting[record.fields.get("warc-segment-number")] = record
        while segment := waiting.pop(str(len(blocks) + 1), None):
            blocks.append(segment.block or b"")
            if total := segment.fields.get("warc-segment-total-length"):
                if total == str(sum(map(len, blocks))) and "warc-truncated" not in segment.fields:
                    del fields["warc-segment-number"]
                return Record(first.location, fields, b"".join(blocks))
    return Record(first.location, fields, b"".join(blocks))


def _size(item: Record | Damage) -> int:
    return len(item.block or b"") + sum(map(len, item.fields.values())) if isinstance(item, Record) else 0

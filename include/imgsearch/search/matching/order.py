"""The order of a search's results, and pages of it, folded or not.

Near-duplicates may lie in different shards, where Solr's collapse cannot see them, so they are folded here. A group
stands where its best hit does. That depends only on what comes before it, so pages agree with each other.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from imgsearch.search.matching.filters import among, once, without
from imgsearch.search.matching.ranking import HIT_FIELDS, Hit, by_score, untied
from imgsearch.search.reader import Document, Reader

_LEAST_ROWS, _MOST_ROWS = 400, 20_000
_FOLDING_ROUNDS = 16
_CURSOR_ROWS = 1000


@dataclass(frozen=True)
class Order:
    """The hits of `head`, then the other matches of `tail`, which is a Solr query."""

    head: Sequence[Hit] = ()
    tail: dict[str, Any] | None = None
    tail_size: int | None = None  # if it is known without asking
    fetched: bool = False  # whether the hits of `head` have all the fields that will be asked for
    tail_scale: float = 1.0  # from Solr's scores to those of `head`
    text_matches: int | None = None  # how many of all match by their words, if that is known

    def tail_filters(self, filters: Sequence[str]) -> list[str]:
        return [*filters, once(without("imgDigest", _digests(self.head)))] if self.head else list(filters)

    def scaled(self, found: list[Document]) -> list[Document]:
        """Matches of `tail`, with any scores on the scale of `head`."""
        most = self.head[-1]["score"] if self.head else math.inf  # which rounding could pass
        return [
            each | {"score": min(most, each["score"] * self.tail_scale)} if "score" in each else each for each in found
        ]


@dataclass(frozen=True)
class Page:
    documents: list[Document]
    total: int
    exact: bool = True  # otherwise more of `total` may fold away


@dataclass
class _Folder:
    groups: set[str] = field(default_factory=set)

    def firsts(self, hits: Iterable[Any]) -> Iterator[Any]:
        for hit in hits:
            if (group := hit.get("group")) not in self.groups:
                if group:
                    self.groups.add(group)
                yield hit


def best(
    reader: Reader, text: dict[str, Any], filters: Sequence[str], fields: str, size: int
) -> tuple[Sequence[Hit], int]:
    """The first `size` matches of `text` with their scores, and the number of all."""
    hits, total = reader.find(by_score(text, size), filters, fl=f"{fields},score")
    if (first := untied(hits, total, size)) is not None:
        return first, total
    return reader.find(text, filters, fl=f"{fields},score", rows=size)


def page(reader: Reader, order: Order, filters: Sequence[str], fields: str, offset: int, limit: int) -> Page:
    documents = _documents(reader, order.head[offset : offset + limit], filters, fields, order.fetched)
    start, end = max(0, offset - len(order.head)), max(0, offset + limit - len(order.head))
    rest = order.tail_size or 0
    if order.tail and (order.tail_size is None or min(end, rest) > start):
        more, rest = reader.find(order.tail, order.tail_filters(filters), fl=fields, start=start, rows=end - start)
        documents += order.scaled(more)
    return Page(documents, len(order.head) + rest)


def folded_page(reader: Reader, order: Order, filters: Sequence[str], fields: str, offset: int, limit: int) -> Page:
    folder, end = _Folder(), offset + limit
    hits, hit_fields = list(folder.firsts(order.head)), f"{HIT_FIELDS},score" if _has_score(fields) else HIT_FIELDS
    rest, singles, in_head = order.tail_size if order.tail else 0, 0, len(hits)
    for attempt in range(_FOLDING_ROUNDS):
        if not order.tail or rest == 0 or (rest and len(hits) > end):
            break
        # Each round leaves out the groups already met, so a picture with a million versions costs one round.
        unseen = [once(without("group", folder.groups))] if folder.groups else []
        rows = min(max(_LEAST_ROWS, 2 * (end - len(hits))) << attempt, _MOST_ROWS)
        found, total = reader.find(
            order.tail, order.tail_filters([*filters, *unseen]), fl=hit_fields, start=singles, rows=rows
        )
        rest = max(0, total - singles - len(found))
        singles += sum("group" not in hit for hit in found)
        hits += folder.firsts(order.scaled(found))
    fetched = order.fetched and min(end, len(hits)) <= in_head
    return Page(_documents(reader, hits[offset:end], filters, fields, fetched), len(hits) + (rest or 0), not rest)


def everything(
    reader: Reader, order: Order, filters: Callable[[], Sequence[str]], fields: str, *, fold: bool
) -> Iterator[Document]:
    """`filters` is asked before each batch, so that a block also stops what a long export has still to send."""
    documents = _unfolded(reader, order, filters, f"{fields},group")
    return _Folder().firsts(documents) if fold else documents


def fetch(reader: Reader, hits: Sequence[Hit], filters: Sequence[str], fields: str) -> list[Document]:
    if not hits:
        return []
    found, _ = reader.find({"q": among("imgDigest", _digests(hits))}, filters, fl=fields, rows=len(hits))
    by_digest = {document["imgDigest"]: document for document in found}
    kept = [(by_digest[hit["imgDigest"]], hit) for hit in hits if hit["imgDigest"] in by_digest]
    return [document | {"score": hit["score"]} if "score" in document else document for document, hit in kept]


def _documents(
    reader: Reader, hits: Sequence[Hit], filters: Sequence[str], fields: str, fetched: bool
) -> list[Document]:
    if fetched:
        return [{name: value for name, value in hit.items() if name != "score" or _has_score(fields)} for hit in hits]
    return fetch(reader, hits, filters, fields)


def _unfolded(reader: Reader, order: Order, filters: Callable[[], Sequence[str]], fields: str) -> Iterator[Document]:
    yield from fetch(reader, order.head, filters(), fields)
    cursor = "*"
    while order.tail:
        reply = reader.select(
            order.tail, order.tail_filters(filters()), fl=fields, rows=_CURSOR_ROWS, cursorMark=cursor
        )
        yield from order.scaled(reply["response"]["docs"])
        if len(reply["response"]["docs"]) < _CURSOR_ROWS:
            return
        cursor = reply["nextCursorMark"]


def _has_score(fields: str) -> bool:
    return "score" in fields.split(",")


def _digests(hits: Iterable[Hit]) -> list[str]:
    return [hit["imgDigest"] for hit in hits]

"""Fetching the documents of a search's sections from Solr: a page of them or all, folded or not.

Near-duplicates may lie in different shards, where Solr's collapse cannot see them, so they are folded here. A group
stands where its best hit does. That depends only on what comes before it, so pages agree with each other.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from imgsearch.search.matching.filters import among, once, without
from imgsearch.search.matching.ranking import HIT_FIELDS, Hit, digests_of
from imgsearch.search.matching.sections import Listed, Queried, Section
from imgsearch.search.reader import Document, Reader

BATCH = 1000

_LEAST_ROWS = 400
_MOST_ROWS = 20_000
_FOLDING_ROUNDS = 16

_H = TypeVar("_H", bound=Hit)


@dataclass(frozen=True)
class Page:
    documents: list[Document]
    total: int
    exact: bool = True  # otherwise more of `total` may fold away


class Fetcher:
    """Reads one search from its start. Groups that it has met are left out of the sections that it is given later.

    `filters` is called before each request, so that a block also stops what a long export has still to send.
    """

    def __init__(self, reader: Reader, filters: Callable[[], Sequence[str]], fields: str, *, fold: bool) -> None:
        self._reader = reader
        self._filters = filters
        self._fields = fields
        self._has_score = "score" in fields.split(",")
        self._fold = fold
        self._groups: set[str] = set()

    def page(self, sections: Sequence[Section], start: int, end: int) -> Page:
        """Returns the results from place `start` to before place `end`, and the number of all."""
        if self._fold:
            return self._folded_page(sections, max(0, start), max(0, end))
        documents = []
        total = 0
        for section in sections:
            part = self._part(section, max(0, start - total), max(0, end - total))
            documents += part.documents
            total += part.total
        return Page(documents, total)

    def batches(self, sections: Sequence[Section]) -> Iterator[list[Document]]:
        """Yields all the results."""
        for section in sections:
            for documents in self._listed(section) if isinstance(section, Listed) else self._queried(section):
                yield self._firsts(documents) if self._fold else documents

    def _part(self, section: Section, start: int, end: int) -> Page:
        if isinstance(section, Listed):
            return Page(self._documents(section.hits[start:end], section.is_fetched), len(section.hits))
        if section.size is not None and min(end, section.size) <= start:
            return Page([], section.size)
        filters = [*self._filters(), *section.filters]
        documents, size = self._reader.find(section.query, filters, fl=self._fields, start=start, rows=end - start)
        return Page(section.rescored(documents), size)

    def _folded_page(self, sections: Sequence[Section], start: int, end: int) -> Page:
        hits: list[Hit] = []
        fetched = 0  # how many of the first hits have all the fields
        total = 0
        for section in sections:
            is_reached = total == len(hits)
            unread = 0
            if isinstance(section, Listed):
                firsts = self._firsts(section.hits)
                fetched += len(firsts) if section.is_fetched else 0
            elif is_reached:
                firsts, unread = self._firsts_of_query(section, end - len(hits))
            else:
                firsts = []
                unread = section.size or 0
            total += len(firsts) + unread
            if is_reached:
                hits += firsts
        return Page(self._documents(hits[start:end], min(end, len(hits)) <= fetched), total, total == len(hits))

    def _firsts_of_query(self, section: Queried, wanted: int) -> tuple[list[Hit], int]:
        """Reads until it has more than `wanted` groups. Returns their first hits, and how many matches are unread."""
        fields = f"{HIT_FIELDS},score" if self._has_score else HIT_FIELDS
        firsts: list[Hit] = []
        unread = section.size
        ungrouped = 0
        for attempt in range(_FOLDING_ROUNDS):
            if unread == 0 or (unread and len(firsts) > wanted):
                break
            filters = [*self._filters(), *section.filters]
            if self._groups:  # so a picture with a million versions costs one round
                filters.append(once(without("group", self._groups)))
            rows = min(max(_LEAST_ROWS, 2 * (wanted - len(firsts))) << attempt, _MOST_ROWS)
            hits, total = self._reader.find(section.query, filters, fl=fields, start=ungrouped, rows=rows)
            unread = max(0, total - ungrouped - len(hits))
            ungrouped += sum("group" not in hit for hit in hits)
            firsts += self._firsts(section.rescored(hits))
        return firsts, unread or 0

    def _firsts(self, hits: Iterable[_H]) -> list[_H]:
        """Leaves out each hit whose group has been met."""
        firsts = []
        for hit in hits:
            if hit.get("group") not in self._groups:
                firsts.append(hit)
            if "group" in hit:
                self._groups.add(hit["group"])
        return firsts

    def _listed(self, section: Listed) -> Iterator[list[Document]]:
        for start in range(0, len(section.hits), BATCH):
            yield self._documents(section.hits[start : start + BATCH], is_fetched=False)

    def _queried(self, section: Queried) -> Iterator[list[Document]]:
        cursor = "*"
        while True:
            filters = [*self._filters(), *section.filters]
            reply = self._reader.select(section.query, filters, fl=self._fields, rows=BATCH, cursorMark=cursor)
            yield section.rescored(reply["response"]["docs"])
            if len(reply["response"]["docs"]) < BATCH:
                return
            cursor = reply["nextCursorMark"]

    def _documents(self, hits: Sequence[Hit], is_fetched: bool) -> list[Document]:
        if not is_fetched:
            return fetch(self._reader, hits, self._filters(), self._fields)
        return [{name: value for name, value in hit.items() if name != "score" or self._has_score} for hit in hits]


def fetch(reader: Reader, hits: Sequence[Hit], filters: Sequence[str], fields: str) -> list[Document]:
    """Returns the documents of those hits that pass the filters, in the hits' order and with their scores."""
    if not hits:
        return []
    documents, _ = reader.find({"q": among("imgDigest", digests_of(hits))}, filters, fl=fields, rows=len(hits))
    by_digest = {document["imgDigest"]: document for document in documents}
    pairs = [(by_digest[hit["imgDigest"]], hit) for hit in hits if hit["imgDigest"] in by_digest]
    return [document | {"score": hit["score"]} if "score" in document else document for document, hit in pairs]

"""Searching: a request becomes filters and an order of results. Blocks, the embargo and safe search hold in all."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.index.documents import EXPORT_FIELDS, exported
from imgsearch.index.solr import Solr
from imgsearch.models import encoder
from imgsearch.search import _sighted, filters, order, values
from imgsearch.search.errors import BadParameter, NotFound
from imgsearch.search.facets import Facets, no_counts
from imgsearch.search.guard import UNCLASSIFIED, Guard, Guards
from imgsearch.search.query import Query, parse_query
from imgsearch.search.ranking import (
    HIT_FIELDS,
    Hit,
    Ranking,
    arrange,
    head_size,
    ranking_named,
    text_parameters,
    unscored,
)
from imgsearch.search.reader import Document, NoIndex, Reader
from imgsearch.search.request import MAX_OFFSET, SearchRequest
from imgsearch.search.visual import NoModel, Vectors
from imgsearch.store.store import Store

MAX_VERSIONS = 200
NO_INDEX = "Nothing has been indexed yet. Run `imgsearch ingest COLLECTION SOURCE`, or `imgsearch demo` for a sample."

_THREADS = 40  # as many as the server answers requests with
_SHOWN = ("unsafe", "verdict", "kind", "color", "group", "thumbnail", "source", "vectorModel", "model", "matchingSites")
_FIELDS = ",".join((*EXPORT_FIELDS, *_SHOWN, "firstCapture", "lastCapture"))


@dataclass(frozen=True)
class Results:
    total: int = 0
    documents: list[Document] = field(default_factory=list)  # when folded, a group's has `versions`
    mode: str = "text"  # the one that was used
    exact: bool = True  # otherwise more of `total` may fold away
    unclassified: int = 0  # matches that safe search hid for want of a score; counted for the first page
    hint: str | None = None
    unsafe: int = 0  # matches that it hid for their score; counted for the first page, if the request asks
    generation: str | None = None  # of the index, with its blocks


@dataclass(frozen=True)
class _Plan:
    query: Query
    ranking: Ranking
    mode: str
    safe: bool
    typed: list[str]
    chosen: list[str]
    picture: np.ndarray | None = None
    hint: str | None = None

    @cached_property
    def text(self) -> dict[str, Any]:
        return text_parameters(self.ranking, self.query.terms)

    def filters(self, guard: Guard) -> list[str]:
        return [*guard.filters(safe=self.safe), *self.typed, *self.chosen]


class Searcher:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, store: Store, solr: Solr) -> None:
        self.settings, self.store = settings, store
        self._reader = Reader(settings, solr)
        self._guards = Guards(store.ledger, settings, self._reader)
        self._facets = Facets(self._reader)
        self._vectors = Vectors(settings, store, self._reader)
        self._scored = "", False
        self._beside = ThreadPoolExecutor(_THREADS)

    def search(self, request: SearchRequest, fields: Collection[str] | None = None) -> Results:
        """With `fields`, the documents may lack the others, each of which costs Solr a look-up."""
        if request.offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Use /export or `imgsearch export` for more.")
        try:
            return self._search(request, _FIELDS if fields is None else _only(fields))
        except NoIndex:
            return Results(hint=NO_INDEX)

    def export(self, request: SearchRequest) -> Iterator[dict[str, Any]]:
        """As `every_match`, but without a query every image that passes the filters, safe or not, by digest."""
        if not (request.q.strip() or request.similar or request.example):
            request = replace(request, q="sort:imgDigest,asc", safe=False)
        return self.every_match(request)

    def every_match(self, request: SearchRequest, *, scored: bool = False) -> Iterator[dict[str, Any]]:
        """The export's rows of all that `search` shows, in its order."""
        with suppress(NoIndex):
            plan, results = self._order(self._plan(request), self.guard())
            fields = ",".join((*EXPORT_FIELDS, *["score"] * scored))
            found = order.everything(
                self._reader, results, lambda: plan.filters(self.guard()), fields, fold=request.fold
            )
            yield from (exported(each) | ({"score": each["score"]} if scored else {}) for each in found)

    def facets(self, request: SearchRequest) -> dict[str, Any]:
        try:
            plan, guard = self._plan(request), self.guard()
            plan, visual = self._visual_hits(plan, guard)
            if plan.chosen:  # each filter's counts also cover what it leaves out
                visual += self._visual_hits(replace(plan, chosen=[]), guard)[1]
            matches = unscored(_matches(plan, visual))
            asked = _sighted.Sighted.of(request, plan.query)
            within = (request, plan.query) if asked and not self._reader.is_outdated(guard.indexed_at) else None
            return self._facets.count(matches, plan.filters(guard), hash(guard.generation), within)
        except NoIndex:
            return no_counts()

    def image(self, digest: str) -> Document:
        """Whether it is safe or not. Raises NotFound."""
        digest, guard = values.digest("digest", digest), self.guard()
        with suppress(NoIndex):
            lookup = {"q": f"imgDigest:{digest}", "_route_": digest}
            found, _ = self._reader.find(lookup, guard.filters(safe=False), fl=_FIELDS, rows=1)
            if found and guard.policy.shows_digest(digest):
                return _judged(found, guard)[0]
        raise NotFound(f"There is no image {digest} to show.")

    def versions(self, document: Document, *, safe: bool) -> tuple[list[Document], int]:
        """The oldest MAX_VERSIONS of an image's near-duplicates, itself among them, and the number of all."""
        if "group" not in document:
            return [document], 1
        guard = self.guard()
        others = [*guard.filters(safe=safe), filters.once(filters.without("imgDigest", [document["imgDigest"]]))]
        group = {"q": filters.among("group", [document["group"]]), "sort": "firstCapture asc,imgDigest asc"}
        found, total = self._reader.find(group, others, fl=_FIELDS, rows=MAX_VERSIONS - 1)
        everyone = [document, *_judged(found, guard)]
        return sorted(everyone, key=lambda each: (each.get("firstCapture", 0), each["imgDigest"])), total + 1

    def example(self, upload: bytes) -> str:
        """What stands for an uploaded picture in a request."""
        self._need_vectors("Search by image")
        return self._vectors.pack(self._vectors.of_upload(upload))

    def size(self) -> int | None:
        """The number of images that may be shown; None before the first is indexed."""
        with suppress(NoIndex):
            return self._reader.count({"q": "*:*"}, self.guard().filters(safe=False))
        return None

    def has_vectors(self) -> bool:
        with suppress(NoIndex):
            return self._vectors.exist()
        return False

    def load_model(self) -> None:
        """So that the first visual search need not wait. Without vectors there is nothing to load."""
        if self.has_vectors():
            self._vectors.of_text("photo")

    def guard(self) -> Guard:
        return self._guards.current()

    def _search(self, request: SearchRequest, fields: str) -> Results:
        guard, plan = self.guard(), self._plan(request)
        counted = plan.safe and not request.offset and plan.mode != "visual" and not self._is_all_scored(guard)
        hiding = self._beside.submit(self._count_hidden, plan, guard) if counted else None
        asked = plan.safe and request.count_hidden and not request.offset
        flagging = self._beside.submit(self._count_unsafe, plan, guard) if asked else None
        plan, results = self._order(plan, guard, fields, request.offset, request.limit)
        paging = order.folded_page if request.fold else order.page
        page = paging(self._reader, results, plan.filters(guard), fields, request.offset, request.limit)
        if request.fold and (groups := {each["group"] for each in page.documents if "group" in each}):
            sizes = self._facets.of_groups({"q": filters.among("group", groups)}, guard.filters(safe=plan.safe))
            for document in page.documents:
                document["versions"] = sizes.get(document.get("group", ""), 1)
        hidden, hint = hiding.result() if hiding else 0, plan.hint
        if hidden and not hint:
            images = f"{hidden:,} matching images that have" if hidden > 1 else "1 matching image that has"
            hint = f"Safe search hid {images} not been classified. Add safe:off to the query to see everything."
        unsafe = flagging.result() if flagging else 0
        documents = _judged(page.documents, guard)
        return Results(page.total, documents, plan.mode, page.exact, hidden, hint, unsafe, guard.generation)

    def _count_unsafe(self, plan: _Plan, guard: Guard) -> int:
        plan, visual = self._visual_hits(replace(plan, safe=False), guard)
        return self._reader.count(_matches(plan, visual), [*plan.filters(guard), guard.flagged])

    def _count_hidden(self, plan: _Plan, guard: Guard) -> int:
        unjudged = [filters.without("imgDigest", guard.verdicts)] if guard.verdicts else []
        within = [*replace(plan, safe=False).filters(guard), UNCLASSIFIED, *unjudged]
        return self._reader.count(plan.text, within)

    def _is_all_scored(self, guard: Guard) -> bool:
        if guard.indexed_at and self._scored[0] != guard.indexed_at:
            self._scored = guard.indexed_at, not self._reader.count({"q": "*:*"}, [UNCLASSIFIED])
        return self._scored == (guard.indexed_at, True)

    def _plan(self, request: SearchRequest) -> _Plan:
        query, ranking = parse_query(request.q), ranking_named(self.settings, request.ranking)
        by_picture = bool(request.similar or request.example)
        mode, picture, typed = request.mode, None, filters.typed(query, all_words=by_picture)
        if request.similar:
            self.image(request.similar)
            self._need_vectors("similar")
            mode, picture = "visual", self._vectors.of_digest(request.similar)
            typed.append(filters.once(filters.without("imgDigest", [request.similar])))
        elif request.example:
            self._need_vectors("example")
            mode, picture = "visual", self._vectors.unpack(request.example)
        elif not any(letter.isalnum() for letter in query.text) or (mode == "hybrid" and not self._vectors.exist()):
            mode = "text"
        elif mode == "visual":
            self._need_vectors("mode=visual")
        safe = request.safe if query.safe is None else query.safe
        typed += self._together(SearchRequest(), query)
        chosen = filters.chosen(request)
        chosen += [f"{{!lucene tag={_sighted.TAG}}}{clause}" for clause in self._together(request, query) if chosen]
        return _Plan(query, ranking, mode, safe, typed, chosen, picture)

    def _together(self, request: SearchRequest, query: Query) -> list[str]:
        clauses = list(_sighted.Sighted.of(request, query).clauses())
        return [] if not clauses or self._reader.is_outdated(self.guard().indexed_at) else clauses

    def _order(
        self, plan: _Plan, guard: Guard, fields: str = "", offset: int = 0, limit: int = 0
    ) -> tuple[_Plan, order.Order]:
        """The plan comes back changed if the encoder failed. The last arguments are those of the page to come."""
        if (sort := plan.query.sort) and sort != "score desc":
            plan, visual = self._visual_hits(plan, guard)
            ties = "" if sort.startswith("imgDigest") else ",imgDigest asc"
            return plan, order.Order(tail={**_matches(plan, visual), "sort": sort + ties})
        if plan.mode == "visual":
            return plan, order.Order(arrange(plan.ranking, [], self._visual_hits(plan, guard)[1]))
        if not (size := head_size(plan.ranking, hybrid=plan.mode == "hybrid") if plan.query.terms else 0):
            return plan, order.Order(tail=plan.text)
        within = plan.filters(guard)
        # If the page is half of the hits or more, a second request costs more than the other half's fields.
        whole = plan.mode == "text" and 2 * min(limit, size - offset) >= size
        find = partial(order.best, self._reader, plan.text, within, fields if whole else HIT_FIELDS, size)
        finding = self._beside.submit(find) if plan.mode == "hybrid" else None  # while the encoder reads the words
        plan, visual = self._visual_hits(plan, guard)
        text, total = finding.result() if finding else find()
        rest = total - len(text)
        if rest and (lifted := {hit["imgDigest"] for hit in visual} - {hit["imgDigest"] for hit in text}):
            rest -= self._reader.count(plan.text, [*within, filters.once(filters.among("imgDigest", lifted))])
        head = arrange(plan.ranking, text, visual)
        scale = head[-1]["score"] / text[-1]["score"] if rest and text[-1]["score"] else 1.0
        return plan, order.Order(head, plan.text if rest else None, rest, whole, scale)

    def _visual_hits(self, plan: _Plan, guard: Guard) -> tuple[_Plan, list[Hit]]:
        if plan.mode == "text":
            return plan, []
        try:
            vector = self._vectors.of_text(plan.query.text) if plan.picture is None else plan.picture
        except NoModel as error:
            if plan.mode == "visual":
                raise
            return replace(plan, mode="text", hint=f"Only the images' words were searched. {error}"), []
        if plan.picture is not None:
            return plan, self._vectors.nearest(
                vector, encoder.IMAGE_FLOOR, plan.ranking.neighbours, plan.filters(guard)
            )
        hits = best = self._vectors.nearest(vector, -1, plan.ranking.neighbours, plan.filters(guard))
        if hits and plan.chosen and hits[-1]["score"] < encoder.TEXT_FLOOR:
            # The cut is that of the search without its filters, or they would not give what their counts say.
            best = self._vectors.nearest(vector, -1, plan.ranking.neighbours, replace(plan, chosen=[]).filters(guard))
        cut = encoder._text_cut(best[0]["score"] if best else -1)
        return plan, [hit for hit in hits if hit["score"] >= cut]

    def _need_vectors(self, asked: str) -> None:
        if not self.has_vectors():
            raise BadParameter(f'{asked} needs vectors, and this index has none. Set vectors = "on" and ingest again.')


def _matches(plan: _Plan, visual: Sequence[Hit]) -> dict[str, Any]:
    """One Solr query for all the results. It has the words' scores, since a search may sort by those."""
    text = plan.text
    seen = filters.among("imgDigest", {hit["imgDigest"] for hit in visual}) if visual else "*:* -*:*"
    if plan.mode == "visual":
        return {"q": seen}
    return {**text, "q": "{!bool should=$read should=$seen}", "read": text["q"], "seen": seen} if visual else text


def _only(fields: Collection[str]) -> str:
    known = dict.fromkeys((*_FIELDS.split(","), *_sighted.FIELDS, "score"))
    return ",".join(name for name in known if name in fields or name in HIT_FIELDS.split(","))


def _judged(documents: list[Document], guard: Guard) -> list[Document]:
    for document in documents:
        document["unsafe"] = guard.unsafe(document["imgDigest"], document.get("unsafe"))
    return documents

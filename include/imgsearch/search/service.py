"""Searching: a request becomes filters and an order of results. Blocks, the embargo and safe search hold in all."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.index.documents import EXPORT_FIELDS, OWN_FIELDS
from imgsearch.index.solr import Solr
from imgsearch.models import encoder
from imgsearch.search.errors import BadParameter, NotFound
from imgsearch.search.export import export_rows
from imgsearch.search.guard import UNCLASSIFIED, Guard, Guards
from imgsearch.search.matching import filters, order, sighted
from imgsearch.search.matching.facets import Facets, no_counts
from imgsearch.search.matching.ranking import (
    HIT_FIELDS,
    OWN_WEIGHTS,
    Hit,
    Ranking,
    arrange,
    head_size,
    only_ranking,
    ranking_named,
    text_parameters,
    unscored,
)
from imgsearch.search.matching.spelling import Speller
from imgsearch.search.reader import Document, NoIndex, Reader
from imgsearch.search.request import values
from imgsearch.search.request.parameters import MAX_OFFSET, SearchRequest
from imgsearch.search.request.query import Query, parse_query
from imgsearch.search.results.links import Links
from imgsearch.search.visual.copies import OLDEST_FIRST, Copies
from imgsearch.search.visual.uploads import read_upload
from imgsearch.search.visual.vectors import NoModel, Vectors
from imgsearch.store.store import Store

MAX_VERSIONS = 200
NO_INDEX = "Nothing has been indexed yet. Run `imgsearch ingest COLLECTION SOURCE`, or `imgsearch demo` for a sample."

_MOST_COPIES = 1000
_THREADS = 40  # as many as the server answers requests with
_SHOWN = ("unsafe", "verdict", "kind", "color", "group", "thumbnail", "source", "vectorModel", "model", "matchingSites")
_FIELDS = ",".join((*EXPORT_FIELDS, *_SHOWN, *OWN_FIELDS, "firstCapture", "lastCapture"))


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
    suggestion: str | None = None  # the query with another spelling; for the first page
    text_matches: int | None = None  # in hybrid mode, the matches by words; for the first page
    hint_code: str | None = None  # one of errors.HINTS
    nearest: int | None = None  # weaker results that follow the matches
    is_estimate: bool = False
    cut_at: int | None = None
    copies_are_complete: bool | None = None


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
    match: str = "similar"
    copies: str = filters.NOTHING  # the clause for those of the picture

    @cached_property
    def text(self) -> dict[str, Any]:
        text = text_parameters(self.ranking, self.query.terms)
        return only_ranking(text) if self.query.exact else text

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
        self._copies, self._speller = Copies(store, self._reader, self._vectors), Speller(self._reader)
        self._scored = "", False
        self._beside = ThreadPoolExecutor(_THREADS)

    def search(self, request: SearchRequest, fields: Collection[str] | None = None) -> Results:
        """With `fields`, the documents may lack the others, each of which costs Solr a look-up."""
        if request.offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Use /export or `imgsearch export` for more.")
        try:
            return self._search(request, _FIELDS if fields is None else _only(fields))
        except NoIndex:
            return Results(hint=NO_INDEX, hint_code="no_index")

    def export(self, request: SearchRequest) -> Iterator[dict[str, Any]]:
        """As `every_match`, but without a query every image that passes the filters, safe or not, by digest."""
        return self.every_match(export_rows.widened(request))

    def every_match(self, request: SearchRequest, *, scored: bool = False) -> Iterator[dict[str, Any]]:
        """The export's rows of all that `search` shows, in its order."""
        return (row for row, _ in self.with_rows(request, Links.of(self.settings), scored=scored))

    def matches(self, request: SearchRequest, fields: Collection[str]) -> Iterator[Document]:
        """Yields every result of a search, in its order. Raises NoIndex before the first image is indexed."""
        guard = self.guard()
        plan, results = self._order(self._plan(request, guard), guard)
        yield from order.everything(
            self._reader, results, lambda: plan.filters(self.guard()), _only(fields), fold=request.fold
        )

    def with_rows(self, request: SearchRequest, links: Links, *, scored: bool = False) -> Iterator[export_rows.Found]:
        with suppress(NoIndex):
            plan, results = self._order(self._plan(request, guard := self.guard()), guard)
            fields = ",".join((*export_rows.SOURCES, *["score"] * scored))
            found = order.everything(
                self._reader, results, lambda: plan.filters(self.guard()), fields, fold=request.fold
            )
            yield from export_rows.with_rows(found, self.store.ledger, links)

    def facets(self, request: SearchRequest) -> dict[str, Any]:
        try:
            guard = self.guard()
            plan, visual = self._visual_hits(self._plan(request, guard), guard)
            if plan.chosen:  # each filter's counts also cover what it leaves out
                visual += self._visual_hits(replace(plan, chosen=[]), guard)[1]
            matches = unscored(_matches(plan, visual))
            asked = sighted.Sighted.of(request, plan.query)
            outdated = self._reader.is_outdated(guard.indexed_at)
            within = (request, plan.query) if asked and not outdated else None
            return self._facets.count(matches, plan.filters(guard), hash(guard.generation), within, outdated)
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
        return (
            self._with_others(document, filters.among("group", [document["group"]]), safe)
            if "group" in document
            else ([document], 1)
        )

    def edits(self, document: Document, *, safe: bool) -> list[Document]:
        """As `versions`, but its copies. Each says whether it is `edited` from the oldest."""
        from imgsearch.images.copies import is_edited

        copies = filters.among("imgDigest", self._copies.of_image(document, self.guard()))
        found, _ = self._with_others(document, copies, safe)
        oldest = self._copies.thumbnail(found[0])
        return [each | {"edited": is_edited(self._copies.thumbnail(each), oldest)} for each in found]

    def _with_others(self, document: Document, clause: str, safe: bool) -> tuple[list[Document], int]:
        guard = self.guard()
        others = [*guard.filters(safe=safe), filters.once(filters.without("imgDigest", [document["imgDigest"]]))]
        found, total = self._reader.find({"q": clause, "sort": OLDEST_FIRST}, others, fl=_FIELDS, rows=MAX_VERSIONS - 1)
        everyone = [document, *_judged(found, guard)]
        return sorted(everyone, key=lambda each: (each.get("firstCapture", 0), each["imgDigest"])), total + 1

    def example(self, upload: bytes, crop: str | None = None) -> tuple[str, tuple[int, ...] | None]:
        """Returns what stands for an uploaded picture in a request, and the box of it that was used."""
        self._need_vectors("Search by image")
        read = read_upload(upload, crop)
        pictures = [(image, self._vectors.of_thumbnail(thumbnail)) for image, thumbnail in read.views]
        return self._vectors.pack(pictures[0][1], self._copies.of_pictures(pictures, self.guard())), read.crop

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
        plan = self._plan(request, guard := self.guard())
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
        documents, suggestion = _judged(page.documents, guard), None
        if plan.match != "similar":
            copies = {hit["imgDigest"] for hit in results.head if hit.get("isCopy")}
            documents = [each | {"isCopy": each["imgDigest"] in copies} for each in documents]
        if not request.offset and plan.query.terms and not self._reader.is_outdated(guard.indexed_at):
            nothing = not page.total or results.text_matches == 0
            suggestion = (
                self._speller.suggest(request.q, [*guard.filters(safe=plan.safe), *plan.chosen]) if nothing else None
            )
        found = Results(
            page.total, documents, plan.mode, page.exact, hidden, hint, unsafe, guard.generation, suggestion
        )
        if hint:
            found = replace(found, hint_code="words_only" if plan.hint else "unclassified_hidden")
        return replace(found, text_matches=results.text_matches if plan.mode == "hybrid" else None)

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

    def _plan(self, request: SearchRequest, guard: Guard) -> _Plan:
        query, ranking = parse_query(request.q), ranking_named(self.settings, request.ranking)
        if outdated := self._reader.is_outdated(guard.indexed_at):
            ranking = replace(
                ranking, weights={name: its for name, its in ranking.weights.items() if name not in OWN_WEIGHTS}
            )
        typed = filters.typed(query, all_words=bool(request.similar or request.example))
        chosen = filters.chosen(request)
        if not outdated:
            typed += sighted.Sighted.of(SearchRequest(), query).clauses()
            together = sighted.Sighted.of(request, query).clauses() if chosen else ()
            chosen += [f"{{!lucene tag={sighted.TAG}}}{clause}" for clause in together]
        plan = _Plan(query, ranking, request.mode, request.safe if query.safe is None else query.safe, typed, chosen)
        if request.similar or request.example:
            return self._by_picture(replace(plan, mode="visual", match=request.match), request, guard)
        if not any(letter.isalnum() for letter in query.text) or (plan.mode == "hybrid" and not self._vectors.exist()):
            return replace(plan, mode="text")
        if plan.mode == "visual":
            self._need_vectors("mode=visual")
        return plan

    def _by_picture(self, plan: _Plan, request: SearchRequest, guard: Guard) -> _Plan:
        if not request.similar:
            self._need_vectors("example")
            starts = " ".join(f"imgDigest:{start}*" for start in self._vectors.copies_in(request.example or ""))
            return replace(plan, picture=self._vectors.unpack(request.example or ""), copies=starts or plan.copies)
        document = self.image(request.similar)
        if plan.match == "similar":
            plan = replace(plan, typed=[*plan.typed, filters.once(filters.without("imgDigest", [request.similar]))])
        else:
            plan = replace(plan, copies=filters.among("imgDigest", self._copies.of_image(document, guard)))
        if plan.match != "copies":  # those can do with the image's group
            self._need_vectors("similar")
            plan = replace(plan, picture=self._vectors.of_digest(request.similar))
        return plan

    def _order(
        self, plan: _Plan, guard: Guard, fields: str = "", offset: int = 0, limit: int = 0
    ) -> tuple[_Plan, order.Order]:
        """The plan comes back changed if the encoder failed. The last arguments are those of the page to come."""
        if (sort := plan.query.sort) and sort != "score desc":
            plan, visual = self._visual_hits(plan, guard)
            ties = "" if sort.startswith("imgDigest") else ",imgDigest asc"
            copies = self._copy_hits(plan, guard, sort + ties)
            by_words = self._reader.count(plan.text, plan.filters(guard)) if plan.mode == "hybrid" else None
            return plan, order.Order(copies, {**_matches(plan, visual), "sort": sort + ties}, text_matches=by_words)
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
        return plan, order.Order(head, plan.text if rest else None, rest, whole, scale, total)

    def _visual_hits(self, plan: _Plan, guard: Guard) -> tuple[_Plan, list[Hit]]:
        if plan.mode == "text":
            return plan, []
        if plan.match != "similar":
            copies = {hit["imgDigest"]: hit for hit in self._copy_hits(plan, guard, OLDEST_FIRST)}
            alike = self._visual_hits(replace(plan, match="similar"), guard)[1] if plan.match == "both" else []
            return plan, [*copies.values(), *(hit for hit in alike if hit["imgDigest"] not in copies)]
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
        cut = encoder.text_cut(best[0]["score"] if best else -1)
        return plan, [hit for hit in hits if hit["score"] >= cut]

    def _copy_hits(self, plan: _Plan, guard: Guard, sort: str) -> list[Hit]:
        if plan.match == "similar":
            return []
        found, _ = self._reader.find(
            {"q": plan.copies, "sort": sort}, plan.filters(guard), fl=HIT_FIELDS, rows=_MOST_COPIES
        )
        return [hit | {"score": 1.0, "isCopy": True} for hit in found]

    def _need_vectors(self, asked: str) -> None:
        if not self.has_vectors():
            message = f'{asked} needs vectors, and this index has none. Set vectors = "on" and ingest again.'
            raise BadParameter(message, "no_vectors")


def _matches(plan: _Plan, visual: Sequence[Hit]) -> dict[str, Any]:
    """One Solr query for all the results. It has the words' scores, since a search may sort by those."""
    text = plan.text
    seen = filters.among("imgDigest", {hit["imgDigest"] for hit in visual}) if visual else "*:* -*:*"
    if plan.mode == "visual":
        return {"q": seen}
    return {**text, "q": "{!bool should=$read should=$seen}", "read": text["q"], "seen": seen} if visual else text


def _only(fields: Collection[str]) -> str:
    return ",".join(dict.fromkeys((*HIT_FIELDS.split(","), *sorted(fields))))


def _judged(documents: list[Document], guard: Guard) -> list[Document]:
    for document in documents:
        document["unsafe"] = guard.unsafe(document["imgDigest"], document.get("unsafe"))
    return documents

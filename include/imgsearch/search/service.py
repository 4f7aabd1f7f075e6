"""Searching: a request is parsed, planned, fetched and presented. Blocks, the embargo and safe search hold in all."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from imgsearch.core.settings import Settings
from imgsearch.index.documents import STORED_FIELDS
from imgsearch.index.solr import Solr
from imgsearch.search.errors import BadParameter, NotFound
from imgsearch.search.guard import Guard, Guards
from imgsearch.search.matching import filters
from imgsearch.search.matching.counts import Counter
from imgsearch.search.matching.facets import Counts
from imgsearch.search.matching.fetch import Fetcher
from imgsearch.search.matching.labels import Labeller, with_verdicts
from imgsearch.search.matching.order import Orderer
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.planner import Planner
from imgsearch.search.matching.ranking import HIT_FIELDS
from imgsearch.search.matching.spelling import Speller
from imgsearch.search.reader import Document, NoIndex, Reader
from imgsearch.search.request import values
from imgsearch.search.request.parameters import MAX_OFFSET, SearchRequest
from imgsearch.search.request.query import parse_query
from imgsearch.search.visual.copies import OLDEST_FIRST, Copies
from imgsearch.search.visual.lookalikes import LookalikeFinder
from imgsearch.search.visual.uploads import read_upload
from imgsearch.search.visual.vectors import Example, Vectors
from imgsearch.store.store import Store

MAX_VERSIONS = 200
NO_INDEX = "Nothing has been indexed yet. Run `imgsearch ingest COLLECTION SOURCE`, or `imgsearch demo` for a sample."

_THREADS = 40  # as many as the server answers requests with
_ALL_FIELDS = ",".join(STORED_FIELDS)


@dataclass(frozen=True)
class Results:
    total: int = 0  # of the matches
    documents: list[Document] = field(default_factory=list)
    mode: str = "text"  # the one that was used
    generation: str | None = None  # of the index, with its blocks
    exact: bool = True  # otherwise more of `total` may fold away
    is_estimate: bool = False  # whether part of `total` is estimated from a sample
    cut_at: int | None = None  # the number of matches by appearance that can be reached, if there are more
    nearest: int | None = None  # how many weaker results follow the matches; text mode has none
    text_matches: int | None = None  # how many of the matches have all the words, outside text mode
    copies_are_complete: bool | None = None  # whether every candidate for a copy was checked
    hint: str | None = None
    hint_code: str | None = None  # one of errors.HINTS
    # These are for the first page only.
    unclassified: int = 0  # matches that safe search hid for want of a score
    unsafe: int = 0  # matches that it hid for their score, if the request asks
    suggestion: str | None = None  # the query with another spelling


class Searcher:
    """Answers searches and look-ups of single images. It is safe to share between threads."""

    def __init__(self, settings: Settings, store: Store, solr: Solr) -> None:
        self.settings = settings
        self.store = store
        self._threads = ThreadPoolExecutor(_THREADS)
        self._reader = Reader(settings, solr, store.ledger)
        self._guards = Guards(store.ledger, settings)
        self._vectors = Vectors(settings, store, self._reader)
        self._copies = Copies(store, self._reader, self._vectors)
        lookalikes = LookalikeFinder(self._vectors)
        self._planner = Planner(settings, self._reader, self._vectors, self._copies, self.image)
        self._orderer = Orderer(self._reader, lookalikes, self._threads)
        self._counter = Counter(self._reader, lookalikes)
        self._speller = Speller(self._reader)

    def search(self, request: SearchRequest, fields: Collection[str] = STORED_FIELDS) -> Results:
        """Returns one page of results. The documents may lack all but `fields`, each of which costs Solr a look-up."""
        if request.offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Use /export or `imgsearch export` for more.")
        try:
            plan = self._plan(request)
            if request.offset:
                return self._page(plan, _field_list(fields))
            hidden = self._threads.submit(self._count_hidden, plan)
            results = self._page(plan, _field_list(fields))
            return self._with_advice(plan, results, *hidden.result())
        except NoIndex:
            return Results(hint=NO_INDEX, hint_code="no_index")

    def matches(self, request: SearchRequest, fields: Collection[str]) -> Iterator[Document]:
        """Yields every result of a search, in its order. Raises NoIndex before the first image is indexed."""
        plan = self._plan(request)
        order = self._orderer.order(plan)

        def present_filters() -> list[str]:
            return replace(plan, guard=self.guard()).filters

        fetcher = Fetcher(self._reader, present_filters, _field_list(fields), fold=request.fold)
        labeller = Labeller(self._reader, plan, order, _field_list(fields))
        for documents in fetcher.batches(order.matches):
            yield from labeller.matches(documents, present_filters())
        for documents in fetcher.batches(order.nearest if request.nearest else []):
            yield from labeller.nearest(documents, present_filters())

    def facets(self, request: SearchRequest) -> dict[str, Any]:
        """Counts the matches by year and by the values of each filter."""
        try:
            return self._counter.facets(self._plan(request))
        except NoIndex:
            return Counts().as_json()

    def image(self, digest: str) -> Document:
        """Returns an image's document, whether it is safe or not. Raises NotFound."""
        digest = values.digest("digest", digest)
        guard = self.guard()
        with suppress(NoIndex):
            lookup = {"q": f"imgDigest:{digest}", "_route_": digest}
            documents, _ = self._reader.find(lookup, guard.filters(safe=False), fl=_ALL_FIELDS, rows=1)
            if documents and guard.policy.shows_digest(digest):
                return with_verdicts(documents, guard)[0]
        raise NotFound(f"There is no image {digest} to show.")

    def versions(self, document: Document, *, safe: bool) -> tuple[list[Document], int]:
        """Returns the oldest MAX_VERSIONS of an image's near-duplicates, itself among them, and the number of all."""
        if "group" not in document:
            return [document], 1
        return self._with_others(document, filters.among("group", [document["group"]]), safe)

    def copies(self, document: Document, *, safe: bool) -> tuple[list[Document], bool]:
        """Returns an image's oldest copies and whether every candidate was checked. Each says if it is `edited`."""
        copies = self._copies.of_image(document, self.guard())
        documents, _ = self._with_others(document, filters.among("imgDigest", copies.digests), safe)
        return self._copies.compared_with_first(documents), copies.is_complete

    def example(self, upload: bytes, crop: str | None = None) -> tuple[str, tuple[int, ...] | None]:
        """Returns what stands for an uploaded picture in a request, and the box of it that was used."""
        guard = self.guard()
        self._vectors.demand("Search by image")
        read = read_upload(upload, crop)
        pictures = [(image, self._vectors.of_thumbnail(thumbnail)) for image, thumbnail in read.views]
        copies = self._copies.of_pictures(pictures, guard)
        return self._vectors.pack(Example(pictures[0][1], sorted(copies.digests), copies.is_complete)), read.crop

    def size(self) -> int | None:
        """Returns the number of images that may be shown, or None before the first is indexed."""
        with suppress(NoIndex):
            return self._reader.count({"q": "*:*"}, self.guard().filters(safe=False))
        return None

    def has_vectors(self) -> bool:
        self.guard()
        return self._vectors.exist()

    def load_model(self) -> None:
        """Loads the text encoder, if there are vectors, so that the first visual search need not wait."""
        if self.has_vectors():
            self._vectors.of_text("photo")

    def guard(self) -> Guard:
        """Returns what may be shown now. Every request starts here, so it also notices a new index."""
        guard = self._guards.current()
        self._reader.follow(guard.indexed_at)
        return guard

    def _plan(self, request: SearchRequest) -> Plan:
        return self._planner.plan(request, parse_query(request.q), self.guard())

    def _page(self, plan: Plan, fields: str) -> Results:
        request = plan.request
        order = self._orderer.order(plan, fields)
        fetcher = Fetcher(self._reader, lambda: plan.filters, fields, fold=request.fold)
        matches = fetcher.page(order.matches, request.offset, request.offset + request.limit)
        start = request.offset - matches.total
        nearest = fetcher.page(order.nearest, start, start + request.limit if request.nearest else start)

        labeller = Labeller(self._reader, plan, order, fields)
        documents = labeller.matches(matches.documents, plan.filters)
        documents += labeller.nearest(nearest.documents, plan.filters)
        return Results(
            total=matches.total + self._counter.unlisted(plan, order.lookalikes),
            documents=documents,
            mode=plan.mode,
            generation=plan.guard.generation,
            exact=matches.exact and not order.lookalikes.is_cut,
            is_estimate=order.lookalikes.is_cut,
            cut_at=order.lookalikes.cut_at,
            nearest=nearest.total if plan.has_nearest else None,
            text_matches=order.text_matches,
            copies_are_complete=plan.copies_are_complete,
            hint=plan.hint,
            hint_code="words_only" if plan.hint else None,
        )

    def _count_hidden(self, plan: Plan) -> tuple[int, int]:
        """Returns how many matches safe search hides for want of a score, and for their score."""
        if not plan.safe:
            return 0, 0
        return self._counter.unclassified(plan), self._counter.unsafe(plan) if plan.request.count_hidden else 0

    def _with_advice(self, plan: Plan, results: Results, unclassified: int, unsafe: int) -> Results:
        results = replace(results, unclassified=unclassified, unsafe=unsafe)
        if unclassified and not results.hint:
            images = f"{unclassified:,} matching images that have" if unclassified > 1 else "1 matching image that has"
            hint = f"Safe search hid {images} not been classified. Add safe:off to the query to see everything."
            results = replace(results, hint=hint, hint_code="unclassified_hidden")
        if plan.query.terms and not plan.is_by_picture and not results.total:
            shown = [*plan.guard.filters(safe=plan.safe), *plan.chosen]
            results = replace(results, suggestion=self._speller.suggest(plan.request.q, shown, plan.index))
        return results

    def _with_others(self, document: Document, clause: str, safe: bool) -> tuple[list[Document], int]:
        guard = self.guard()
        shown = [*guard.filters(safe=safe), filters.once(filters.without("imgDigest", [document["imgDigest"]]))]
        query = {"q": clause, "sort": OLDEST_FIRST}
        others, total = self._reader.find(query, shown, fl=_ALL_FIELDS, rows=MAX_VERSIONS - 1)
        versions = [document, *with_verdicts(others, guard)]
        return sorted(versions, key=lambda version: (version.get("firstCapture", 0), version["imgDigest"])), total + 1


def _field_list(fields: Collection[str]) -> str:
    return ",".join(dict.fromkeys((*HIT_FIELDS.split(","), *sorted(fields))))

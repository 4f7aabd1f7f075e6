"""Makes the plan of a search: chooses its mode, encodes its words or finds its picture's vector and copies."""

from collections.abc import Callable
from dataclasses import replace

from imgsearch.core.settings import Settings
from imgsearch.models.encoder import picture_target
from imgsearch.search.guard import Guard
from imgsearch.search.matching import filters
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import ranking_named
from imgsearch.search.reader import Document, Reader
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query
from imgsearch.search.visual.copies import Copies
from imgsearch.search.visual.vectors import NoModel, Vectors


class Planner:
    def __init__(
        self, settings: Settings, reader: Reader, vectors: Vectors, copies: Copies, image: Callable[[str], Document]
    ) -> None:
        """`image` returns the document of a digest, or raises NotFound."""
        self._settings = settings
        self._reader = reader
        self._vectors = vectors
        self._copies = copies
        self._image = image

    def plan(self, request: SearchRequest, query: Query, guard: Guard) -> Plan:
        ranking = ranking_named(self._settings, request.ranking)
        index = self._reader.index_format()
        ranking = replace(ranking, weights=index.fit(ranking.weights))
        plan = Plan(request, query, ranking, guard, index, safe=request.safe if query.safe is None else query.safe)
        if request.similar:
            return self._by_image(replace(plan, mode="visual", has_nearest=True), request.similar)
        if request.example:
            return self._by_upload(replace(plan, mode="visual", has_nearest=True), request.example)
        if request.mode == "text" or not any(letter.isalnum() for letter in query.text):
            return plan
        return self._by_words(replace(plan, has_nearest=True))

    def _by_words(self, plan: Plan) -> Plan:
        """Without vectors or their model a hybrid search goes on by its words alone, and a visual one fails."""
        mode = plan.request.mode
        if mode == "visual":
            self._vectors.demand("mode=visual")
        elif not self._vectors.exist():
            return plan
        if plan.query.is_url:
            return replace(plan, mode=mode)
        try:
            return replace(plan, mode=mode, target=self._vectors.of_text(plan.query.text))
        except NoModel as error:
            if mode == "visual":
                raise
            return replace(plan, hint=f"Only the images' words were searched. {error}")

    def _by_image(self, plan: Plan, digest: str) -> Plan:
        document = self._image(digest)
        if plan.request.match != "copies":  # those can be found in the image's group, without vectors
            self._vectors.demand("similar")
            plan = replace(plan, target=picture_target(self._vectors.of_digest(digest)))
        if plan.request.match == "similar":
            return replace(plan, more_filters=[filters.once(filters.without("imgDigest", [digest]))])
        copies = self._copies.of_image(document, plan.guard)
        return replace(plan, copies=filters.among("imgDigest", copies.digests), copies_are_complete=copies.is_complete)

    def _by_upload(self, plan: Plan, packed: str) -> Plan:
        self._vectors.demand("example")
        example = self._vectors.unpack(packed)
        if plan.request.match != "copies":
            plan = replace(plan, target=picture_target(example.vector))
        if plan.request.match == "similar":
            return plan
        copies = " ".join(f"imgDigest:{start}*" for start in example.copies) or filters.NOTHING
        return replace(plan, copies=copies, copies_are_complete=example.copies_are_complete)

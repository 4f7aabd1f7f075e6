"""Counting a search's matches: by the values of its filters, past those that are listed, and those that are hidden."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from imgsearch.search.guard import UNCLASSIFIED
from imgsearch.search.matching.facets import FACETS, Counts, Facets
from imgsearch.search.matching.filters import among, without
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import digests_of
from imgsearch.search.reader import Reader
from imgsearch.search.visual.lookalikes import LookalikeFinder, Lookalikes


class Counter:
    def __init__(self, reader: Reader, lookalikes: LookalikeFinder) -> None:
        self._reader = reader
        self._lookalikes = lookalikes
        self._facets = Facets(reader)
        self._all_scored: tuple[str | None, bool] = None, False

    def facets(self, plan: Plan) -> dict[str, Any]:
        """Returns the reply of /facets."""
        # A filter's counts cover what it leaves out, so each needs the look-alikes of the search without it.
        chosen = [name for name in FACETS if plan.target and plan.without_filter(name).request != plan.request]
        counts = self._count(plan, self._lookalikes.find(plan), [name for name in FACETS if name not in chosen])
        for name in chosen:
            wider = self._count(plan, self._lookalikes.find(plan.without_filter(name)), [name])
            counts = Counts(counts.total, counts.values | wider.values, counts.is_estimate or wider.is_estimate)
        return counts.as_json()

    def unlisted(self, plan: Plan, lookalikes: Lookalikes) -> int:
        """Estimates how many matches by appearance lie past the cut."""
        if not lookalikes.is_cut:
            return 0
        return self._reader.count(_sampled(plan, lookalikes), plan.filters) * lookalikes.sample_weight

    def unsafe(self, plan: Plan) -> int:
        """Counts the matches that safe search hides for their score."""
        plan = replace(plan, safe=False, more_filters=[*plan.more_filters, plan.guard.flagged])
        lookalikes = self._lookalikes.find(plan)
        return self._reader.count(plan.matching(lookalikes.matches), plan.filters) + self.unlisted(plan, lookalikes)

    def unclassified(self, plan: Plan) -> int:
        """Counts the matches by words that safe search hides for want of a score."""
        if plan.is_by_picture or self._is_all_scored(plan.guard.indexed_at):
            return 0
        filters = [*replace(plan, safe=False).filters, UNCLASSIFIED]
        if plan.guard.verdicts:
            filters.append(without("imgDigest", plan.guard.verdicts))
        return self._reader.count(plan.matching([]), filters)

    def _is_all_scored(self, indexed_at: str | None) -> bool:
        if indexed_at and self._all_scored[0] != indexed_at:
            self._all_scored = indexed_at, not self._reader.count({"q": "*:*"}, [UNCLASSIFIED])
        return self._all_scored == (indexed_at, True)

    def _count(self, plan: Plan, lookalikes: Lookalikes, names: Sequence[str]) -> Counts:
        counts = self._facets.count(plan, plan.matching(lookalikes.matches), names)
        if not lookalikes.is_cut:
            return counts
        return counts.with_sample(self._facets.count(plan, _sampled(plan, lookalikes), names), lookalikes.sample_weight)


def _sampled(plan: Plan, lookalikes: Lookalikes) -> dict[str, str]:
    """Returns Solr's query for those of the sample that are not counted exactly."""
    digests = set(digests_of(lookalikes.sample)).difference(digests_of(lookalikes.matches))
    counted = " ".join(f"-({clause})" for clause in (plan.worded, plan.copies) if clause)
    return {"q": f"+{among('imgDigest', digests)} {counted}"}

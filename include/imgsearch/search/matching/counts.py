"""Counting a search's matches: by the values of its filters, past those that are listed, and those that are hidden."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from imgsearch.search.guard import UNCLASSIFIED
from imgsearch.search.matching.facets import FACETS, Counts, Facets
from imgsearch.search.matching.filters import without
from imgsearch.search.matching.plan import Plan
from imgsearch.search.reader import Reader
from imgsearch.search.visual.lookalikes import SAMPLE_WEIGHT, LookalikeFinder, Lookalikes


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
        """Estimates how many matches by appearance cannot be reached."""
        if not lookalikes.sample:
            return 0
        sampled = _within(plan, lookalikes.sample)
        return self._reader.count(_unworded(plan), sampled.filters) * SAMPLE_WEIGHT

    def unsafe(self, plan: Plan) -> int:
        """Counts the matches that safe search hides for their score."""
        plan = replace(plan, safe=False, more_filters=[*plan.more_filters, plan.guard.flagged])
        lookalikes = self._lookalikes.find(plan)
        return self._reader.count(plan.matching(lookalikes.clauses), plan.filters) + self.unlisted(plan, lookalikes)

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
        if not plan.has_nearest:
            return self._facets.count(plan, plan.text, names)
        # Solr keeps a filter's set. As a query, it would search its graph again for each facet that drops a filter.
        counts = self._facets.count(_within(plan, plan.matching_clause(lookalikes.clauses)), {"q": "*:*"}, names)
        if not lookalikes.sample:
            return counts
        sample = self._facets.count(_within(plan, lookalikes.sample), _unworded(plan), names)
        return counts.with_sample(sample, SAMPLE_WEIGHT)


def _within(plan: Plan, clause: str) -> Plan:
    return replace(plan, more_filters=[*plan.more_filters, clause])


def _unworded(plan: Plan) -> dict[str, str]:
    """Returns Solr's query for the images that are not counted exactly, by their words or as copies."""
    counted = " ".join(f"-({clause})" for clause in (plan.worded, plan.copies) if clause)
    return {"q": f"*:* {counted}"}

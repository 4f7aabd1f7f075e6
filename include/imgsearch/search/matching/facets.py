"""How many results each value of each filter would give."""

import collections
import hashlib
import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import TTLCache

from imgsearch.search.matching.filters import DATES, among, once
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import unscored
from imgsearch.search.matching.sighted import TAG, Sighted
from imgsearch.search.reader import Reader
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.parameters import SearchRequest

# The index's field for each facet.
FACETS = {"year": DATES} | {name: filter.field for name, filter in FILTERS.items() if filter.counted}

_OF_A_SIGHTING = ("year", "siteSearch", "collection")
_MOST_VALUES = dict.fromkeys(FACETS, 20) | {"year": 200, "siteSearch": 30, "collection": 200}
_SITES_TRIED = 100  # of which the commonest are kept
# Counting millions takes Solr seconds and it does not keep the answer, yet every visitor's first page asks for it.
_WORTH_KEEPING = 1_000_000
_KEPT_SECONDS = 120

_Values = dict[str, collections.Counter[str]]  # by facet, the count of each value


@dataclass(frozen=True)
class Counts:
    total: int = 0
    values: _Values = field(default_factory=dict)
    is_estimate: bool = False

    def with_sample(self, sample: "Counts", weight: int) -> "Counts":
        """Adds the counts of a sample, each of whose images stands for `weight`."""
        values = {name: counts.copy() for name, counts in self.values.items()}
        for name, counts in sample.values.items():
            values[name].update({value: count * weight for value, count in counts.items()})
        return Counts(self.total + sample.total * weight, values, is_estimate=True)

    def as_json(self) -> dict[str, Any]:
        facets = {name: _entries(name, self.values.get(name, collections.Counter())) for name in FACETS}
        estimate = {"totalIsEstimate": True} if self.is_estimate else {}
        return {"totalItems": self.total, **estimate, "facets": facets}


class Facets:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._kept: TTLCache[bytes, Counts] = TTLCache(256, _KEPT_SECONDS)

    def count(self, plan: Plan, matches: Mapping[str, Any], names: Sequence[str]) -> Counts:
        """Counts what the Solr query `matches` finds under the plan's filters. A facet ignores its own filter."""
        matches = unscored(matches)
        key = hashlib.sha256(repr((matches, plan.filters, names, plan.guard.generation)).encode()).digest()
        with self._lock:
            if kept := self._kept.get(key):
                return kept
        is_sighted = bool(Sighted.of(plan.request, plan.query))
        facets = {name: _facet(plan, name, is_sighted) for name in names if _can_count(plan, name)}
        reply = self._reader.select({**matches, "json.facet": json.dumps(facets)}, plan.filters, rows=0)
        values = {name: _read(name, reply.get("facets", {}).get(name, {})) for name in facets}
        if is_sighted:
            values |= self._count_together(plan, matches, values)
        counts = Counts(reply["response"]["numFound"], values)
        if counts.total >= _WORTH_KEEPING:
            with self._lock:
                self._kept[key] = counts
        return counts

    def _count_together(self, plan: Plan, matches: Mapping[str, Any], apart: _Values) -> _Values:
        """Tries each value as the search that it would be. The counts in `apart` take the filters one by one."""
        facets = {}
        for name in apart.keys() & _OF_A_SIGHTING:
            tried = {}
            for place, value in enumerate(apart[name]):
                if together := list(Sighted.of(_choosing(plan.request, name, value), plan.query).clauses()):
                    clause = " ".join(f"+({part})" for part in (among(FACETS[name], [value]), *together))
                    tried[str(place)] = {"type": "query", "q": once(clause)}
            if tried:
                facets[name] = {"type": "query", "q": "*:*", "domain": _without_own(name), "facet": tried}
        if not facets:
            return {}
        reply = self._reader.select({**matches, "json.facet": json.dumps(facets)}, plan.filters, rows=0)
        values = {}
        for name in facets:
            answers = reply.get("facets", {}).get(name, {})
            counts = {value: answers.get(str(place), {}).get("count", 0) for place, value in enumerate(apart[name])}
            values[name] = collections.Counter(counts)
        return values


def _is_switch(name: str) -> bool:
    return name in FILTERS and FILTERS[name].is_switch


def _can_count(plan: Plan, name: str) -> bool:
    return _is_switch(name) or plan.index.has(FACETS[name])


def _facet(plan: Plan, name: str, is_sighted: bool) -> dict[str, Any]:
    if _is_switch(name):
        true = {"type": "query", "q": plan.index.clause(FACETS[name], "true")}
        return {"type": "query", "q": "*:*", "domain": _without_own(name), "facet": {"true": true}}
    limit = _SITES_TRIED if is_sighted and name == "siteSearch" else _MOST_VALUES[name]
    return {"type": "terms", "field": FACETS[name], "limit": limit, "refine": True, "domain": _without_own(name)}


def _without_own(name: str) -> dict[str, list[str]]:
    return {"excludeTags": [FACETS[name], TAG] if name in _OF_A_SIGHTING else [FACETS[name]]}


def _read(name: str, answer: Mapping[str, Any]) -> collections.Counter[str]:
    if _is_switch(name):
        true = answer.get("true", {}).get("count", 0)
        return collections.Counter(true=true, false=answer.get("count", 0) - true)
    return collections.Counter({bucket["val"]: bucket["count"] for bucket in answer.get("buckets", [])})


def _choosing(request: SearchRequest, name: str, value: str) -> SearchRequest:
    """Returns the request that a click on a facet's value would make."""
    if name == "year":
        return replace(request, start=int(f"{value}0101000000"), end=int(f"{value}1231235959"))
    return replace(request, filters={**request.filters, name: (value,)})


def _entries(name: str, counts: collections.Counter[str]) -> list[dict[str, Any]]:
    pairs: Iterable[tuple[str, int]] = counts.most_common(_MOST_VALUES[name])
    if name == "year":
        pairs = sorted(pairs)
    elif _is_switch(name):
        pairs = counts.items()
    prefix = "image/" if name == "type" else ""
    return [{"value": value.removeprefix(prefix), "count": count} for value, count in pairs if count]

"""How many results each value of each filter would give."""

import collections
import hashlib
import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache

from imgsearch.search.matching import together
from imgsearch.search.matching.filters import DATES
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import unscored
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Reader
from imgsearch.search.request.filter_table import FILTERS

# The index's field for each facet.
FACETS = {"year": DATES} | {name: filter.field for name, filter in FILTERS.items() if filter.counted}

_MOST_VALUES = dict.fromkeys(FACETS, 20) | {"year": 200, "siteSearch": 30, "collection": 200}
_SITES_TRIED = 100  # of which the commonest are kept
# Counting millions takes Solr seconds and it does not keep the answer, yet every visitor's first page asks for it.
_WORTH_KEEPING = 1_000_000
_KEPT_SECONDS = 120


@dataclass(frozen=True)
class Counts:
    total: int = 0
    values: together.Values = field(default_factory=dict)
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
        asked = facets | {"listing": together.LISTING_FACET} if is_sighted else facets
        reply = self._reader.select({**matches, "json.facet": json.dumps(asked)}, plan.filters, rows=0)
        answers = reply.get("facets", {})
        values = {name: _read(name, answers.get(name, {})) for name in facets}
        listing = answers.get("listing", {}).get("count", 0)
        values |= together.Together(self._reader, plan, matches).corrected(values, listing)
        counts = Counts(reply["response"]["numFound"], values)
        if counts.total >= _WORTH_KEEPING:
            with self._lock:
                self._kept[key] = counts
        return counts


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
    return together.without_own(name) if name in together.FIELDS else {"excludeTags": [FACETS[name]]}


def _read(name: str, answer: Mapping[str, Any]) -> collections.Counter[str]:
    if _is_switch(name):
        true = answer.get("true", {}).get("count", 0)
        return collections.Counter(true=true, false=answer.get("count", 0) - true)
    return collections.Counter({bucket["val"]: bucket["count"] for bucket in answer.get("buckets", [])})


def _entries(name: str, counts: collections.Counter[str]) -> list[dict[str, Any]]:
    pairs: Iterable[tuple[str, int]] = counts.most_common(_MOST_VALUES[name])
    if name == "year":
        pairs = sorted(pairs)
    elif _is_switch(name):
        pairs = counts.items()
    prefix = "image/" if name == "type" else ""
    return [{"value": value.removeprefix(prefix), "count": count} for value, count in pairs if count]

"""How many results each value of each filter would give."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from cachetools import TTLCache

from imgsearch.search.matching.filters import DATES, among, once
from imgsearch.search.matching.sighted import TAG, Sighted
from imgsearch.search.reader import Reader
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query

_FIELDS = {"year": DATES} | {name: filter.field for name, filter in FILTERS.items() if filter.counted}
_MOST_VALUES = {"year": 200, "siteSearch": 30, "collection": 200}
# Counting millions takes Solr seconds and it does not keep the answer, yet every visitor's first page asks for it.
_WORTH_KEEPING = 1_000_000
_KEPT_SECONDS = 120
_SITES_TRIED = 100  # of which the commonest are kept
_CHOOSING: dict[str, Callable[[str], dict[str, Any]]] = {
    "year": lambda year: {"start": int(f"{year}0101000000"), "end": int(f"{year}1231235959")},
    "siteSearch": lambda site: {"filters": {"siteSearch": (site,)}},
    "collection": lambda name: {"filters": {"collection": (name,)}},
}

_Counts = dict[str, list[dict[str, Any]]]


def no_counts() -> dict[str, Any]:
    return {"totalItems": 0, "facets": {name: [] for name in _FIELDS}}


class Facets:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._kept: TTLCache[str, dict[str, Any]] = TTLCache(256, _KEPT_SECONDS)

    def count(
        self,
        matches: Mapping[str, Any],
        filters: Sequence[str],
        version: int,
        within: tuple[SearchRequest, Query] | None = None,
        outdated: bool = False,
    ) -> dict[str, Any]:
        """By parameter, its values and their counts, which ignore that parameter's own filter.

        Counts kept for one `version` of the index are not used for another. `within` is the search, if it names a
        site, a collection or dates.
        """
        key = repr((matches, filters, version))
        with self._lock:
            if kept := self._kept.get(key):
                return kept
        reply = self._reader.select({**matches, "json.facet": _wanted(bool(within), outdated)}, filters, rows=0)
        counts = {name: [_entry(name, each) for each in _buckets(reply, name)] for name in _FIELDS}
        if within:
            counts |= self._count_together(matches, filters, counts, *within)
        if told := reply.get("facets", {}).get("hasText"):
            with_text = told.get("with", {}).get("count", 0)
            both = {"true": with_text, "false": told["count"] - with_text}
            counts["hasText"] = [{"value": value, "count": count} for value, count in both.items() if count]
        counts["year"].sort(key=lambda entry: entry["value"])
        counts["siteSearch"] = counts["siteSearch"][: _MOST_VALUES["siteSearch"]]
        answer = {"totalItems": reply["response"]["numFound"], "facets": counts}
        if answer["totalItems"] >= _WORTH_KEEPING:
            with self._lock:
                self._kept[key] = answer
        return answer

    def _count_together(
        self, matches: Mapping[str, Any], filters: Sequence[str], most: _Counts, request: SearchRequest, query: Query
    ) -> _Counts:
        """The counts in `most` take the filters one by one. Here each value is tried as the search that it would be."""
        wanted = {}
        for name, choose in _CHOOSING.items():
            tried = {}
            for at, entry in enumerate(most[name]):
                changed = replace(request, **choose(entry["value"]))
                changed = replace(changed, filters={**request.filters, **changed.filters})
                if together := [f"+({clause})" for clause in Sighted.of(changed, query).clauses()]:
                    clause = " ".join([f"+{among(_FIELDS[name], [entry['value']])}", *together])
                    tried[str(at)] = {"type": "query", "q": once(clause)}
            if tried:
                wanted[name] = {"type": "query", "q": "*:*", "domain": _without_own(name), "facet": tried}
        if not wanted:
            return {}
        reply, counts = self._reader.select({**matches, "json.facet": json.dumps(wanted)}, filters, rows=0), {}
        for name in wanted:
            found = reply.get("facets", {}).get(name, {})
            entries = (entry | {"count": found.get(str(at), {}).get("count")} for at, entry in enumerate(most[name]))
            counts[name] = sorted((each for each in entries if each["count"]), key=lambda each: -each["count"])
        return counts

    def of_groups(self, matches: Mapping[str, Any], filters: Sequence[str]) -> dict[str, int]:
        wanted = json.dumps({"groups": {"type": "terms", "field": "group", "limit": -1, "method": "dvhash"}})
        reply = self._reader.select({**matches, "json.facet": wanted}, filters, rows=0)
        return {each["val"]: each["count"] for each in _buckets(reply, "groups")}


@cache
def _wanted(to_be_tried: bool, outdated: bool) -> str:
    limits = _MOST_VALUES | ({"siteSearch": _SITES_TRIED} if to_be_tried else {})
    common = {"type": "terms", "refine": True}
    wanted = {
        name: common | {"field": field, "limit": limits.get(name, 20), "domain": _without_own(name)}
        for name, field in _FIELDS.items()
    }
    with_text = {} if outdated else {"with": {"type": "query", "q": "hasText:true"}}
    wanted["hasText"] = {"type": "query", "q": "*:*", "domain": _without_own("hasText"), "facet": with_text}
    return json.dumps(wanted)


def _without_own(name: str) -> dict[str, list[str]]:
    return {"excludeTags": [_FIELDS[name], *[TAG] * (name in _CHOOSING)]}


def _buckets(reply: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    return list(reply.get("facets", {}).get(name, {}).get("buckets", []))


def _entry(name: str, bucket: Mapping[str, Any]) -> dict[str, Any]:
    value = bucket["val"].removeprefix("image/") if name == "type" else bucket["val"]
    return {"value": value, "count": bucket["count"]}

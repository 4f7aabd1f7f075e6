"""How many results each value of each filter would give."""

import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from cachetools import TTLCache

from imgsearch.search.filters import DATES, FIELDS
from imgsearch.search.reader import Reader
from imgsearch.search.request import FILTER_PARAMETERS

_FIELDS = {"year": DATES} | {parameter: FIELDS[name] for parameter, name in FILTER_PARAMETERS.items()}
_MOST_VALUES = {"year": 200, "siteSearch": 30, "collection": 200}
# Counting millions takes Solr seconds and it does not keep the answer, yet every visitor's first page asks for it.
_WORTH_KEEPING = 1_000_000
_KEPT_SECONDS = 120
_WANTED = json.dumps(
    {
        name: {"type": "terms", "field": field, "limit": _MOST_VALUES.get(name, 20), "refine": True}
        | {"domain": {"excludeTags": field}}
        for name, field in _FIELDS.items()
    }
)


def no_counts() -> dict[str, Any]:
    return {"totalItems": 0, "facets": {name: [] for name in _FIELDS}}


class Facets:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._kept: TTLCache[str, dict[str, Any]] = TTLCache(256, _KEPT_SECONDS)

    def count(self, matches: Mapping[str, Any], filters: Sequence[str], version: int) -> dict[str, Any]:
        """By parameter, its values and their counts, which ignore that parameter's own filter.

        Counts kept for one `version` of the blocks are not used for another.
        """
        key = repr((matches, filters, version))
        with self._lock:
            if kept := self._kept.get(key):
                return kept
        reply = self._reader.select({**matches, "json.facet": _WANTED}, filters, rows=0)
        counts = {name: [_entry(name, each) for each in _buckets(reply, name)] for name in _FIELDS}
        counts["year"].sort(key=lambda entry: entry["value"])
        answer = {"totalItems": reply["response"]["numFound"], "facets": counts}
        if answer["totalItems"] >= _WORTH_KEEPING:
            with self._lock:
                self._kept[key] = answer
        return answer

    def of_groups(self, matches: Mapping[str, Any], filters: Sequence[str]) -> dict[str, int]:
        wanted = json.dumps({"groups": {"type": "terms", "field": "group", "limit": -1, "method": "dvhash"}})
        reply = self._reader.select({**matches, "json.facet": wanted}, filters, rows=0)
        return {each["val"]: each["count"] for each in _buckets(reply, "groups")}


def _buckets(reply: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    return list(reply.get("facets", {}).get(name, {}).get("buckets", []))


def _entry(name: str, bucket: Mapping[str, Any]) -> dict[str, Any]:
    value = bucket["val"].removeprefix("image/") if name == "type" else bucket["val"]
    return {"value": value, "count": bucket["count"]}

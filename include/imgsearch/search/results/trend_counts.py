"""Queries side by side, as shares of each year's images, since the counts follow the size of each year's crawl."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from imgsearch.search.errors import BadParameter
from imgsearch.search.export.formats import csv_of
from imgsearch.search.request.parameters import SearchRequest, parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.service import Searcher

MAX_QUERIES = 4


def trends(searcher: Searcher, queries: Sequence[str], parameters: Mapping[str, str]) -> dict[str, Any]:
    """The filters among `parameters` also narrow the images of which the shares are taken."""
    queries = list(dict.fromkeys(filter(None, map(str.strip, queries))))
    if not 1 <= len(queries) <= MAX_QUERIES:
        raise BadParameter(f"q is given {len(queries)} times. Trends compare from 1 to {MAX_QUERIES} queries.")
    asked = parse_request({**parameters, "similar": None, "example": None, "match": None})
    if len(safe := {asked.safe if (own := parse_query(q).safe) is None else own for q in queries}) > 1:
        raise BadParameter("q has safe: in only some of the queries. Give safeSearch for all of them instead.")
    asked = replace(asked, safe=safe.pop())
    totals, counts = (
        _by_year(searcher, replace(asked, q="")),
        [_by_year(searcher, replace(asked, q=q)) for q in queries],
    )
    years = [
        {
            "year": year,
            "images": total,
            "counts": (its := [each.get(year, 0) for each in counts]),
            "shares": [round(count / total, 8) for count in its],
        }
        for year, total in totals.items()
    ]
    return {"queries": queries, "years": years}


def table(told: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {"year": int(row["year"]), "images": row["images"]}
        | {f"{name}: {q}": row[f"{name}s"][at] for at, q in enumerate(told["queries"]) for name in ("count", "share")}
        for row in told["years"]
    ]


def as_csv(told: Mapping[str, Any]) -> Iterator[bytes]:
    rows = table(told)
    return csv_of(rows, [*rows[0]] if rows else ["year", "images"], "\ufeff")


def _by_year(searcher: Searcher, request: SearchRequest) -> dict[str, int]:
    """Of each year that the dates touch, whole."""
    first, last = (request.start or 0) // 10**10, (request.end or 10**14) // 10**10
    years = searcher.facets(replace(request, start=None, end=None))["facets"]["year"]
    return {each["value"]: each["count"] for each in years if first <= int(each["value"]) <= last}

"""Queries side by side, as shares of each year's images, since the counts follow the size of each year's crawl."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from imgsearch.index.documents import YEAR
from imgsearch.search.errors import BadParameter
from imgsearch.search.export.formats import BYTE_ORDER_MARK, csv_of
from imgsearch.search.request.parameters import SearchRequest, parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.service import Searcher

MAX_QUERIES = 4


def trends(searcher: Searcher, queries: Sequence[str], parameters: Mapping[str, str]) -> dict[str, Any]:
    """Counts each query as /facets would. The filters among `parameters` also narrow the images of each year."""
    queries = list(dict.fromkeys(filter(None, map(str.strip, queries))))
    if not 1 <= len(queries) <= MAX_QUERIES:
        raise BadParameter(f"q is given {len(queries)} times. Trends compare from 1 to {MAX_QUERIES} queries.")
    request = parse_request({**parameters, "similar": None, "example": None, "match": None})
    request = replace(request, safe=_is_safe(request, queries))
    # Each year that the dates touch counts whole, as in the histogram.
    first_year = (request.start or 0) // YEAR
    last_year = request.end // YEAR if request.end else 9999
    answers = [searcher.facets(replace(request, q=q, start=None, end=None)) for q in ("", *queries)]
    totals, *by_query = [{entry["value"]: entry["count"] for entry in answer["facets"]["year"]} for answer in answers]

    years = []
    for year, total in totals.items():
        if first_year <= int(year) <= last_year:
            counts = [min(total, by_year.get(year, 0)) for by_year in by_query]  # an estimate may pass the total
            shares = [round(count / total, 8) for count in counts]
            years.append({"year": year, "images": total, "counts": counts, "shares": shares})
    estimate = {"totalIsEstimate": True} if any("totalIsEstimate" in answer for answer in answers) else {}
    return {"queries": queries, **estimate, "years": years}


def table(answer: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns a row for each year of an answer of `trends`."""
    rows = []
    for year in answer["years"]:
        row = {"year": int(year["year"]), "images": year["images"]}
        for q, count, share in zip(answer["queries"], year["counts"], year["shares"], strict=True):
            row |= {f"count: {q}": count, f"share: {q}": share}
        rows.append(row)
    return rows


def as_csv(answer: Mapping[str, Any]) -> Iterator[bytes]:
    rows = table(answer)
    return csv_of(rows, list(rows[0]) if rows else ["year", "images"], BYTE_ORDER_MARK)


def _is_safe(request: SearchRequest, queries: Sequence[str]) -> bool:
    """Returns whether safe search is on, which must be the same for all the queries."""
    typed = [parse_query(q).safe for q in queries]
    choices = {request.safe if safe is None else safe for safe in typed}
    if len(choices) > 1:
        raise BadParameter("q has safe: in only some of the queries. Give safeSearch for all of them instead.")
    return choices.pop()

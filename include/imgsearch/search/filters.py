"""A request's filters as Solr's. Each is a clause of its own, so that Solr caches it for other requests."""

import re
from collections.abc import Iterable, Sequence

from imgsearch.search.query import Query
from imgsearch.search.request import SearchRequest

FIELDS = {
    "sites": "sites",
    "collections": "collection",
    "types": "imgMimeType",
    "sizes": "size",
    "kinds": "kind",
    "colors": "color",
}
DATES = "years"
_WORD_FIELDS = ("imgTitle", "imgAlt", "imgCaption", "imgUrlTokens", "pageTitle", "pageUrlTokens")


def chosen(request: SearchRequest) -> list[str]:
    """What the parameters ask for. Each is tagged with its field, so that the field's own counts can leave it out."""
    clauses = [(FIELDS[name], _values(name, getattr(request, name))) for name in FIELDS if getattr(request, name)]
    if request.start or request.end:
        clauses.append((DATES, _captured(request.start or 0, request.end or 99991231235959)))
    return [f"{{!lucene tag={tag}}}{clause}" for tag, clause in clauses]


def typed(query: Query, *, all_words: bool = False) -> list[str]:
    """What the query demands in every mode: its operators, phrases, +required and -excluded words."""
    clauses = [_values(name, values) for name, values in query.filters if values]
    clauses += [f"*:* -({_values(name, values)})" for name, values in query.excluded_filters if values]
    words = [f"+({_anywhere(term.text)})" for term in query.terms if term.required or all_words]
    if words or query.excluded:
        clauses.append(once(" ".join([*(words or ["*:*"]), *(f"-({_anywhere(text)})" for text in query.excluded)])))
    return clauses


def among(field: str, keys: Iterable[str]) -> str:
    """A clause for any number of keys. It can stand inside a longer filter."""
    return f"({{!terms f={field} v={_quoted(','.join(sorted(keys)))}}})"


def without(field: str, keys: Iterable[str]) -> str:
    return f"*:* -{among(field, keys)}"


def once(clause: str) -> str:
    """For a filter that would only push useful ones out of Solr's cache."""
    return f"{{!lucene cache=false}}{clause}"


def _values(name: str, values: Sequence[str]) -> str:
    return " ".join(
        f"domains:{_quoted(value[2:])}"
        if name == "sites" and value.startswith("*.")
        else f"{FIELDS[name]}:{_quoted(value)}"
        for value in sorted(values)
    )


def _captured(start: int, end: int) -> str:
    """The index knows every day of capture, and the time of day of the first and last."""
    if start % 10**10 <= 101000000 and end % 10**10 == 1231235959:  # whole years are quicker to find
        return f"{DATES}:[{start // 10**10:04} TO {end // 10**10:04}]"
    clause = f"+days:[{start // 10**6} TO {end // 10**6}]"
    if start % 10**6:
        clause += f" +lastCapture:[{start} TO *]"
    if end % 10**6 != 235959:
        clause += f" +firstCapture:[* TO {end}]"
    return clause


def _anywhere(text: str) -> str:
    return " ".join(f"{field}:{_quoted(text)}" for field in _WORD_FIELDS)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

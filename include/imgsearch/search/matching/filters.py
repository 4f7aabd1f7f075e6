"""A request's filters as Solr's. Each is a clause of its own, so that Solr caches it for other requests."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from imgsearch.core.urls import url_words
from imgsearch.search.request.exact_query import FIELDS as WORD_FIELDS
from imgsearch.search.request.exact_query import Part
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query

FIELDS = {
    "sites": "sites",
    "collections": "collection",
    "types": "imgMimeType",
    "sizes": "size",
    "kinds": "kind",
    "colors": "color",
    "has_text": "hasText",
}
DATES = "years"
_WORD_FIELDS = ("imgTitle", "imgAlt", "imgCaption", "imgUrlTokens", "pageTitle", "pageUrlTokens")
_SINCE_FORMAT_2 = ("drawnWords", "creditWords", "fileWords")
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7af]")  # scripts whose words are found by any part
NOTHING = "*:* -*:*"


def chosen(request: SearchRequest, *, outdated: bool = False) -> list[str]:
    """What the parameters ask for. Each is tagged with its field, so that the field's own counts can leave it out."""
    clauses = [
        (FIELDS[name], _values(name, getattr(request, name), outdated)) for name in FIELDS if getattr(request, name)
    ]
    if request.start or request.end:
        clauses.append((DATES, _captured(request.start or 0, request.end or 99991231235959)))
    return [f"{{!lucene tag={tag}}}{clause}" for tag, clause in clauses]


def typed(query: Query, *, all_words: bool = False, outdated: bool = False) -> list[str]:
    """What the query demands in every mode: its operators, phrases, +required and -excluded words, and exact parts.

    An `outdated` index lacks the fields of format 2.
    """
    clauses = [_values(name, values) for name, values in query.filters if values]
    clauses += [f"*:* -({_values(name, values)})" for name, values in query.excluded_filters if values]
    demanded = [Part(term.text, quoted=True) for term in query.terms if term.required or all_words]
    demanded += [Part(text, negated=True, quoted=True) for text in query.excluded]
    if whole := query.exact or (demanded and Part(parts=tuple(demanded))):
        clauses.append(once(_holding(whole, outdated)))
    return clauses


def among(field: str, keys: Iterable[str]) -> str:
    """A clause for any number of keys. It can stand inside a longer filter."""
    return f"({{!terms f={field} v={quoted(','.join(sorted(keys)))}}})"


def without(field: str, keys: Iterable[str]) -> str:
    return f"*:* -{among(field, keys)}"


def once(clause: str) -> str:
    """For a filter that would only push useful ones out of Solr's cache."""
    return f"{{!lucene cache=false}}{clause}"


def _values(name: str, values: Sequence[str], outdated: bool = False) -> str:
    if name == "has_text":
        with_text = NOTHING if outdated else "hasText:true"
        return " ".join(f"({with_text})" if value == "true" else f"(*:* -({with_text}))" for value in sorted(values))
    return " ".join(
        f"domains:{quoted(value[2:])}"
        if name == "sites" and value.startswith("*.")
        else f"{FIELDS[name]}:{quoted(value)}"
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


def _holding(part: Part, outdated: bool) -> str:
    if part.negated:
        return f"*:* -({_holding(replace(part, negated=False), outdated)})"
    if part.parts:
        return " ".join(f"{'+' * (not part.either)}({_holding(each, outdated)})" for each in part.parts)
    fields = WORD_FIELDS.get(part.field, (*_WORD_FIELDS, *_SINCE_FORMAT_2))
    fields = tuple(field for field in fields if not (outdated and field in _SINCE_FORMAT_2))
    text = part.text.removesuffix("*") if part.is_prefix else part.text
    text = (
        url_words(text if "://" in text else f"http://any/{text}").removeprefix("any ") if part.field == "url" else text
    )
    clauses = [f"{field}:{quoted(text)}" for field in fields]
    if part.is_prefix and not _UNSPACED.search(text):  # it is all letters and digits
        clauses += [f"{field}:{part.text}" for field in (fields if part.field else ["words" if outdated else "plain"])]
    return " ".join(clauses) or NOTHING


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

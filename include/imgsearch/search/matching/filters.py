"""Turns a request's filters and a query's tree into Solr's clauses."""

import re
from collections.abc import Iterable, Sequence

from imgsearch.core.urls import host_of, site_of, url_words
from imgsearch.index import addresses
from imgsearch.migrations.index_format import IndexFormat
from imgsearch.search.matching.stop_words import stop_words
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.nodes import All, Among, Either, Node, Not, Words
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import PLACES, Query

PRESENT = IndexFormat()
DATES = "years"
NOTHING = "*:* -*:*"
_EVERY_PLACE = (*(field for fields in PLACES.values() for field in fields), "fileWords", "imgContext")
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7af]")  # scripts whose words are found by any part
_URL = re.compile(r"(?:[a-z]+://)?[\w-]+(?:\.[\w-]+)+(?::\d+)?(?P<path>[/?#].*)?|[a-z]+://.+", re.I)
# A name has an extension, an underscore, or letters with a number. An ordinary word would only find `word.jpg` first.
_FILE_NAME = re.compile(r"[^/]+\.[a-z]\w{1,4}|[^/\s]*_[^/\s]*|(?=\S*[^\W\d])[^/\s]*\d{3}[^/\s]*", re.I)
# Scores far above those of words.
_IMAGE_SCORE, _PAGE_SCORE, _NAME_SCORE, _HOST_SCORE = 8000, 4000, 2000, 1000


def chosen(request: SearchRequest, index: IndexFormat = PRESENT) -> list[str]:
    """Returns a clause for each parameter, tagged with its field so that the field's own counts can leave it out."""
    clauses = [(FILTERS[name].field, holding(Among(name, values), index)) for name, values in request.filters.items()]
    if request.start or request.end:
        clauses.append((DATES, _captured(request.start or 0, request.end or 99991231235959)))
    return [f"{{!lucene tag={tag}}}{clause}" for tag, clause in clauses]


def typed(query: Query, index: IndexFormat = PRESENT, *, all_words: bool = False) -> list[str]:
    """Returns what the query demands in every mode. With `all_words` that includes its plain words, but for stop words.

    Each filter is a clause of its own, so that Solr caches it for other requests.
    """
    filters = [node for node in query.tree.nodes if isinstance(node.node if isinstance(node, Not) else node, Among)]
    others = [node for node in query.tree.nodes if node not in filters]
    optional = [node for node in others if isinstance(node, Words) and not (query.exact or node.required)]
    if all_words:
        small = [node for node in optional if node.text.lower() in stop_words()]
        optional = small if small != optional else []
    demanded = tuple(node for node in others if node not in optional)
    clauses = [holding(node, index) for node in filters]
    return [*clauses, once(holding(All(demanded), index))] if demanded else clauses


def holding(node: Node, index: IndexFormat = PRESENT) -> str:
    """Returns the clause for the images that meet a node."""
    match node:
        case Not():
            return f"*:* -({holding(node.node, index)})"
        case All():
            return " ".join(f"+({holding(child, index)})" for child in node.nodes) or "*:*"
        case Either():
            return " ".join(f"({holding(child, index)})" for child in node.nodes)
        case Among():
            return _with_value(node, index)
        case Words():
            return _with_words(node, index)


def addressed(query: Query, index: IndexFormat = PRESENT) -> str | None:
    """Returns a scored clause for the images that the query names, if it is an address, a host or a file's name."""
    return " ".join(_by_address(query.text, index)) or None


def among(field: str, keys: Iterable[str]) -> str:
    """Returns a clause for any number of keys. It can stand inside a longer filter."""
    return f"({{!terms f={field} v={quoted(','.join(sorted(keys)))}}})"


def without(field: str, keys: Iterable[str]) -> str:
    return f"*:* -{among(field, keys)}"


def once(clause: str) -> str:
    """Keeps a filter out of Solr's cache, where it would only push useful ones out."""
    return f"{{!lucene cache=false}}{clause}"


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _with_value(node: Among, index: IndexFormat) -> str:
    field = FILTERS[node.parameter].field
    if not node.values:
        return "*:*"
    if FILTERS[node.parameter].is_switch:
        true = index.clause(field, "true")
        return " ".join(f"({true})" if value == "true" else f"(*:* -({true}))" for value in sorted(node.values))
    if not index.has(field):
        return "*:*" if "web" in node.values and field == "foundIn" else NOTHING  # such an index has no PDFs
    if field == "imgDigest":
        return among(field, node.values)
    return " ".join(_term(field, value) for value in sorted(node.values))


def _term(field: str, value: str) -> str:
    if field == "sites" and value.startswith("*."):
        return f"domains:{quoted(value[2:])}"
    return f"{field}:{quoted(addresses.page_key(value) if field == 'addresses' else value)}"


def _with_words(words: Words, index: IndexFormat) -> str:
    fields = index.fields(PLACES.get(words.place, _EVERY_PLACE))
    text = words.prefix or words.text
    phrase = _words_of_address(text) if words.place == "url" else text
    clauses = [f"{field}:{quoted(phrase)}" for field in fields]
    if words.prefix and not _UNSPACED.search(text):  # a prefix is all letters and digits, so it needs no quotes
        clauses += [f"{field}:{text}*" for field in _unstemmed(fields, words.place, index)]
    if words.place in ("", "url"):
        clauses += _by_address(text, index)
    return " ".join(clauses) or NOTHING


def _unstemmed(fields: Sequence[str], place: str, index: IndexFormat) -> list[str]:
    """Returns the fields in which to look for a prefix. A stem may be shorter than it, or spelt otherwise."""
    if not place:
        return ["plain"]
    return [f"{field}Plain" if index.has(f"{field}Plain") else field for field in fields]


def _words_of_address(text: str) -> str:
    return url_words(text if "://" in text else f"http://any/{text}").removeprefix("any ")


def _by_address(text: str, index: IndexFormat) -> list[str]:
    text = text.strip("<>")
    clauses = []
    scores = {}
    if url := _URL.fullmatch(text):
        scores = {addresses.image_key(text): _IMAGE_SCORE, addresses.page_key(text): _PAGE_SCORE}
        if url["path"] in (None, "/") and text.strip("/").count("/") in (0, 2):
            host = quoted(site_of(host_of(text)))
            clauses.append(f"(domains:{host} imgDomains:{host})^={_HOST_SCORE}")
    if _FILE_NAME.fullmatch(text):
        scores[addresses.name_key(text)] = _NAME_SCORE
    if index.has("addresses"):
        clauses += [f"addresses:{key}^={score}" for key, score in scores.items()]
    return clauses


def _captured(start: int, end: int) -> str:
    """Returns the clause for a period. The index knows each day of capture, and the time of the first and the last."""
    if start % 10**10 <= 101000000 and end % 10**10 == 1231235959:  # whole years are quicker to find
        return f"{DATES}:[{start // 10**10:04} TO {end // 10**10:04}]"
    clause = f"+days:[{start // 10**6} TO {end // 10**6}]"
    if start % 10**6:
        clause += f" +lastCapture:[{start} TO *]"
    if end % 10**6 != 235959:
        clause += f" +firstCapture:[* TO {end}]"
    return clause

"""What a person types in the search box: words, "phrases", +required, -excluded and operators."""

import re
import unicodedata
from dataclasses import dataclass

from imgsearch.core.text import storable
from imgsearch.search import values
from imgsearch.search.errors import BadParameter

MAX_CHARACTERS = 2000
MAX_TERMS = 48  # Solr allows 1,024 clauses, and a word makes one for each field and phrase boost
SORT_FIELDS = (
    *("score", "imgTstamp", "pageTstamp", "imgWidth", "imgHeight", "matchingImages", "matchingPages"),
    *("imagesInOriginalPage", "imageMetadataChanges", "pageMetadataChanges", "imgDigest"),
)

_FILTERS = {"site": "sites", "type": "types", "size": "sizes", "collection": "collections"}
_SORTS = {field.lower(): field for field in SORT_FIELDS}
_SORTS |= {"imgcrawltimestamp": "imgTstamp", "pagecrawltimestamp": "pageTstamp"}  # Arquivo.pt's names in its index
_QUOTES = str.maketrans(dict.fromkeys("“”„«»", '"'))
_TOKEN = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<operator>site|type|size|collection|safe|sort|fq|collapse):(?=[^\s]))?"
    r'(?:"(?P<phrase>[^"]*)"?|(?P<word>[^\s"]+))',
    re.I | re.A,
)


@dataclass(frozen=True)
class Term:
    text: str
    phrase: bool = False
    required: bool = False  # a phrase always is


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...] = ()
    excluded: tuple[str, ...] = ()
    filters: tuple[tuple[str, tuple[str, ...]], ...] = ()  # by the names of values.FILTERS
    excluded_filters: tuple[tuple[str, tuple[str, ...]], ...] = ()
    safe: bool | None = None
    sort: str | None = None  # a field and a direction

    @property
    def text(self) -> str:
        """The words alone, for the text encoder."""
        return " ".join(term.text for term in self.terms)


def parse_query(q: str) -> Query:
    if len(q) > MAX_CHARACTERS:
        raise BadParameter(f"q has {len(q):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    spaced = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in q)
    terms, signs, excluded, safe, sort = [], [], [], None, None
    filters: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for token in _TOKEN.finditer(" ".join(unicodedata.normalize("NFC", storable(spaced)).translate(_QUOTES).split())):
        operator, negated = (token["operator"] or "").lower(), token["sign"] == "-"
        text = (token["word"] or token["phrase"]).strip()
        if operator in ("fq", "collapse"):
            raise BadParameter(f"q uses {operator}:, which passes Solr syntax through. That is not supported here.")
        if operator == "safe":
            safe = text.lower() != "off"
        elif operator == "sort":
            sort = _sort(text)
        elif operator:
            filters[negated][operator] = f"{filters[negated].get(operator, '')},{text}"
        elif negated and _searchable(text):
            excluded.append(text)
        elif _searchable(text):
            terms.append(Term(text, not token["word"], not token["word"] or token["sign"] == "+"))
        elif not negated and text not in ("", "*", "*:*"):
            signs.append(Term(text))
    terms = terms or signs[:1]  # signs alone find nothing, rather than everything
    if (count := len(terms) + len(excluded)) > MAX_TERMS:
        raise BadParameter(f"q has {count} words and phrases, and the limit is {MAX_TERMS}. Shorten it.")
    return Query(tuple(terms), tuple(excluded), _listed(filters[False]), _listed(filters[True]), safe, sort)


def _searchable(text: str) -> bool:
    return any(letter.isalnum() or unicodedata.category(letter) == "So" for letter in text)


def _listed(typed: dict[str, str]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple((_FILTERS[name], values.listed(_FILTERS[name], f"{name}: in q", text)) for name, text in typed.items())


def _sort(text: str) -> str:
    field, _, direction = text.lower().partition(",")
    if field not in _SORTS or direction not in ("asc", "desc", ""):
        raise BadParameter(
            f"sort: in q cannot be {text[:80]!r}. Function sorts and other Solr syntax are not supported here. "
            f"Write sort:FIELD,asc or sort:FIELD,desc with one of: {', '.join(SORT_FIELDS)}."
        )
    return f"{_SORTS[field]} {direction or 'desc'}"

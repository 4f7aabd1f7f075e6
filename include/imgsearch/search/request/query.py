"""What a person types in the search box: words, "phrases", +required, -excluded and operators."""

import re
import unicodedata
from dataclasses import dataclass

from imgsearch.core.text import storable
from imgsearch.search.errors import BadParameter
from imgsearch.search.request import exact_query, values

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
_EITHER_FILTER = re.compile(rf"\b(({'|'.join(_FILTERS)}):[^\s()]+) OR (?=(?i:\2):)")
_FILTER_BRACKET = re.compile(rf"(-?)\(((?:(?:{'|'.join(_FILTERS)}):[^\s()]++ ?)++)\)")
_OPERATORS = "|".join([*_FILTERS, *exact_query.FIELDS])
_TOKEN = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<operator>{_OPERATORS}|safe|sort|fq|collapse):(?=[^\s\x02]))?"
    r'(?:"(?P<phrase>[^"]*)"?|(?P<word>[\x01\x02]|[^\s"\x01\x02]+))',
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
    exact: exact_query.Part | None = None  # what must hold; `terms` then only rank the matches

    @property
    def text(self) -> str:
        """The words alone, for the text encoder."""
        return " ".join(term.text for term in self.terms)


def parse_query(q: str) -> Query:
    if len(q) > MAX_CHARACTERS:
        raise BadParameter(f"q has {len(q):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    spaced = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in q)
    plain = " ".join(unicodedata.normalize("NFC", storable(spaced)).translate(_QUOTES).split())
    if (joined := _EITHER_FILTER.sub(r"\1 ", plain)) != plain:  # two of one filter mean that anyway
        plain = _FILTER_BRACKET.sub(lambda found: " ".join(found[1] + each for each in found[2].split()), joined)
    exact = exact_query.parsed([part for token in _TOKEN.finditer(exact_query.marked(plain)) if (part := _part(token))])
    terms, signs, excluded, safe, sort = [], [], [], None, None
    filters: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for token in _TOKEN.finditer(exact_query.marked(plain) if exact else plain):
        operator, negated = (token["operator"] or "").lower(), token["sign"] == "-"
        text = (token["word"] or token["phrase"]).strip()
        if operator in ("fq", "collapse"):
            raise BadParameter(f"q uses {operator}:, which passes Solr syntax through. That is not supported here.")
        if operator == "safe":
            safe = text.lower() != "off"
        elif operator == "sort":
            sort = _sort(text)
        elif operator in _FILTERS:
            filters[negated][operator] = f"{filters[negated].get(operator, '')},{text}"
        elif exact:
            continue
        elif negated and _searchable(text):
            excluded.append(text)
        elif _searchable(text):
            terms.append(Term(text, not token["word"], not token["word"] or token["sign"] == "+"))
        elif not negated and text not in ("", "*", "*:*"):
            signs.append(Term(text))
    terms = terms or signs[:1]  # signs alone find nothing, rather than everything
    leaves = list(exact.leaves()) if exact else []
    if (count := len(terms) + len(excluded) + len(leaves)) > MAX_TERMS:
        raise BadParameter(f"q has {count} words and phrases, and the limit is {MAX_TERMS}. Shorten it.")
    terms += [Term(leaf.text.rstrip("*"), leaf.quoted) for leaf in leaves if not leaf.negated]
    return Query(tuple(terms), tuple(excluded), _listed(filters[False]), _listed(filters[True]), safe, sort, exact)


def _part(token: re.Match[str]) -> exact_query.Part | None:
    text, field = (token["word"] or token["phrase"]).strip(), (token["operator"] or "").lower()
    if field in ("", *exact_query.FIELDS) and (_searchable(text) or text in (exact_query.OPEN, exact_query.CLOSE)):
        return exact_query.Part(text, field, token["sign"] == "-", not token["word"])
    return None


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

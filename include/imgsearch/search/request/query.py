"""Reads what a person types in the search box into a tree of conditions. docs/api.md describes the syntax."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from imgsearch.core.text import storable
from imgsearch.search.errors import BadParameter
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.nodes import All, Among, Either, Node, Not, Words, walk

MAX_CHARACTERS = 2000
MAX_TERMS = 48  # Solr allows 1,024 clauses, and a word makes one for each field and phrase boost
MAX_PREFIXES = 8
MAX_DEPTH = 4
SORT_FIELDS = (
    *("score", "imgTstamp", "pageTstamp", "imgWidth", "imgHeight", "matchingImages", "matchingPages"),
    *("imagesInOriginalPage", "imageMetadataChanges", "pageMetadataChanges", "imgDigest"),
)
PLACES = {
    "alt": ("imgAlt",),
    "title": ("imgTitle",),
    "caption": ("imgCaption",),
    "url": ("imgUrlTokens", "pageUrlTokens"),
    "page": ("pageTitle",),
    "text": ("drawnWords",),
    "credit": ("creditWords",),
}
_FILTERS = {filter.option: filter for filter in FILTERS.values() if filter.operator}
_SETTINGS = ("safe", "sort", "fq", "collapse")  # operators that say how to search, and are no condition
_SORTS = {name.lower(): name for name in SORT_FIELDS}
_SORTS |= {"imgcrawltimestamp": "imgTstamp", "pagecrawltimestamp": "pageTstamp"}  # Arquivo.pt's names in its index
_QUOTES = str.maketrans(dict.fromkeys("“”„«»", '"'))
_OPEN, _CLOSE = "\1", "\2"  # these stand for balanced brackets; no query has control characters
_TOKEN = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<operator>{'|'.join([*_FILTERS, *PLACES, *_SETTINGS])}):(?=[^\s\x02]))?"
    r'(?:"(?P<phrase>[^"]*)"?|(?P<word>[\x01\x02]|[^\s"\x01\x02]+))',
    re.I | re.A,
)
# A quotation, a bracket within a word such as `photo(1).jpg`, or a bracket that may group.
_BRACKET = re.compile(r'"[^"]*"?|(?<=\w)\([^\s"()]*\)|[()]')


@dataclass(frozen=True)
class Term:
    """Words that rank the matches."""

    text: str
    phrase: bool = False
    required: bool = False  # a phrase always is


@dataclass(frozen=True)
class Query:
    tree: All = field(default_factory=All)
    terms: tuple[Term, ...] = ()
    exact: bool = False  # every node of the tree must hold; otherwise some of the plain words are enough
    safe: bool | None = None
    sort: str | None = None  # a field and a direction

    @property
    def text(self) -> str:
        """Returns the words alone, for the text encoder."""
        return " ".join(term.text for term in self.terms)

    @property
    def filters(self) -> Mapping[str, tuple[str, ...]]:
        """Returns the values of each filter that holds for the whole query, by its parameter."""
        return {node.parameter: node.values for node in self.tree.nodes if isinstance(node, Among) and node.values}

    @property
    def is_url(self) -> bool:
        """Tells whether the words are a pasted address, which says nothing of how a picture looks."""
        return bool(re.match(r"[a-z]+://|www\d*\.|[\w-]+(\.[\w-]+)+/", self.text, re.I))


@dataclass(frozen=True)
class _Token:
    text: str = ""
    sign: str = ""
    operator: str = ""
    quoted: bool = False


def parse_query(q: str) -> Query:
    if len(q) > MAX_CHARACTERS:
        raise _too_long(f"q has {len(q):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    tokens = _tokens(q)
    settings = {token.operator: token.text for token in tokens if token.operator in _SETTINGS}
    if refused := settings.keys() & {"fq", "collapse"}:
        raise BadParameter(f"q uses {min(refused)}:, which passes Solr syntax through. That is not supported here.")
    root = _bracket(iter(tokens), _Token(), depth=0) or All()
    tree = root if isinstance(root, All) else All((root,))
    _check_limits(tree)
    exact = any(_makes_exact(node) for node, _ in walk(tree))
    return Query(
        tree,
        _terms(tree, exact) or _signs(tokens),
        exact,
        safe=settings["safe"].lower() != "off" if "safe" in settings else None,
        sort=_sort(settings["sort"]) if "sort" in settings else None,
    )


def _tokens(q: str) -> list[_Token]:
    spaced = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in q)
    clean = " ".join(unicodedata.normalize("NFC", storable(spaced)).translate(_QUOTES).split())
    return [
        _Token(
            (match["word"] or match["phrase"]).strip(),
            match["sign"],
            (match["operator"] or "").lower(),
            quoted=not match["word"],
        )
        for match in _TOKEN.finditer(_with_brackets_marked(clean))
    ]


def _with_brackets_marked(q: str) -> str:
    """Replaces the brackets that are balanced with marks. The others stay text."""
    letters = list(q)
    opened = []
    for match in _BRACKET.finditer(q):
        if match[0] == "(":
            opened.append(match.start())
        elif match[0] == ")" and opened:
            letters[opened.pop()] = _OPEN
            letters[match.start()] = _CLOSE
    return "".join(letters)


def _bracket(tokens: Iterator[_Token], opening: _Token, depth: int) -> Node | None:
    """Reads up to the closing bracket. OR binds tighter than a space, and `opening` passes its operator on."""
    if depth > MAX_DEPTH:
        raise _too_long(f"q has brackets within brackets over the limit of {MAX_DEPTH} deep. Leave some out.")
    choices: list[list[Node]] = []
    after_or = False
    for token in tokens:
        if token.text == _CLOSE:
            break
        if token == _Token("AND") or (token == _Token("OR") and choices):
            after_or = token.text == "OR"
            continue
        inherited = _Token(token.text, token.sign, token.operator or opening.operator, token.quoted)
        if not (node := _node(tokens, inherited, opening, depth)):
            continue
        if after_or:
            choices[-1].append(node)
        else:
            choices.append([node])
        after_or = False
    if after_or and not depth:  # as in "Portland OR"
        choices.append([Words("OR")])
    return _joined(All, [_joined(Either, nodes) for nodes in choices]) if choices else None


def _node(tokens: Iterator[_Token], token: _Token, opening: _Token, depth: int) -> Node | None:
    node: Node | None = None
    if token.text == _OPEN:
        node = _bracket(tokens, token, depth + 1)
    elif filter := _FILTERS.get(token.operator):
        node = Among(filter.parameter, filter.values(f"{token.operator}: in q", token.text))
    elif token.operator not in _SETTINGS and _is_searchable(token.text):
        node = Words(token.text, token.operator, token.quoted, token.quoted or "+" in (token.sign, opening.sign))
    return Not(node) if node and token.sign == "-" else node


def _joined(kind: type[All] | type[Either], nodes: Sequence[Node]) -> Node:
    """Joins nodes without needless brackets. A filter that stands twice takes either value, as its parameter does."""
    flat = [child for node in nodes for child in (node.nodes if isinstance(node, kind) else [node])]
    joined: dict[object, Node] = {}
    for position, node in enumerate(flat):
        if not isinstance(node, Among):
            joined[position] = node
        elif isinstance(earlier := joined.get(node.parameter), Among):
            joined[node.parameter] = Among(node.parameter, tuple(dict.fromkeys(earlier.values + node.values)))
        else:
            joined[node.parameter] = node
    children = tuple(joined.values())
    return children[0] if len(children) == 1 else kind(children)


def _makes_exact(node: Node) -> bool:
    return isinstance(node, Either) or (isinstance(node, Words) and bool(node.place or node.prefix))


def _terms(tree: All, exact: bool) -> tuple[Term, ...]:
    wanted = [node for node, negated in walk(tree) if isinstance(node, Words) and not negated]
    return tuple(Term(words.prefix or words.text, words.quoted, words.required and not exact) for words in wanted)


def _signs(tokens: Sequence[_Token]) -> tuple[Term, ...]:
    """Returns a term for a query of punctuation alone, so that it finds nothing rather than everything."""
    for token in tokens:
        is_ignored = token.operator or token.sign == "-" or token.text in ("", "*", "*:*", _OPEN, _CLOSE)
        if not is_ignored and not _is_searchable(token.text):
            return (Term(token.text),)
    return ()


def _check_limits(tree: All) -> None:
    words = [node for node, _ in walk(tree) if isinstance(node, Words)]
    if len(words) > MAX_TERMS:
        raise _too_long(f"q has {len(words)} words and phrases, and the limit is {MAX_TERMS}. Shorten it.")
    if (prefixes := sum(bool(node.prefix) for node in words)) > MAX_PREFIXES:
        raise _too_long(f"q has {prefixes} prefixes, and the limit is {MAX_PREFIXES}. Spell some of them out.")


def _too_long(message: str) -> BadParameter:
    return BadParameter(message, "query_too_long")


def _is_searchable(text: str) -> bool:
    return any(letter.isalnum() or unicodedata.category(letter) == "So" for letter in text)


def _sort(text: str) -> str:
    name, _, direction = text.lower().partition(",")
    if name not in _SORTS or direction not in ("asc", "desc", ""):
        raise BadParameter(
            f"sort: in q cannot be {text[:80]!r}. Function sorts and other Solr syntax are not supported here. "
            f"Write sort:FIELD,asc or sort:FIELD,desc with one of: {', '.join(SORT_FIELDS)}."
        )
    return f"{_SORTS[name]} {direction or 'desc'}"

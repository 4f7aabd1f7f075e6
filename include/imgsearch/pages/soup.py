"""Keeps the HTML parser linear.

The standard's tree building searches the open elements at every tag, and copies every unclosed `<font>` or `<b>` into
every later paragraph; lexbor also slows with the number of distinct names. A page on which any of these would run away
is cut between tags, and its pieces are parsed one by one. No image is lost, only the context across a cut.
"""

import re
from collections import Counter
from collections.abc import Iterator

MAX_OPEN_ELEMENTS = 2000
MAX_ATTRIBUTES = 1000
_MAX_ELEMENTS = 120_000
_MAX_NAMES = 4000
_MAX_COPIED_BYTES = 10_000_000
_NODE_BYTES = 250
# A page below all of these is parsed unread, since even its worst case is bearable.
_UNCHECKED_TAGS = 8000
_UNCHECKED_LENGTH = 300_000
_UNCHECKED_COPIED_BYTES = 100_000_000

_FORMATTING = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "image", "img", "input", "link", "meta", "param", "source", "wbr"}
_CONTAINERS = {"table", "tbody", "thead", "tr", "td", "ul", "ol", "dl", "select", "div"}
_CLOSES = {
    "p": ("p",),
    "li": ("p", "li"),
    "dd": ("p", "dd", "dt"),
    "dt": ("p", "dd", "dt"),
    "option": ("option",),
    "td": ("p", "td", "th"),
    "th": ("p", "td", "th"),
    "tr": ("p", "td", "th", "tr"),
}
_NAME = r"[^\s/>][^\s/>=]*+"
_VALUE = r"""(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_ATTRIBUTE = rf"[\s/]*+{_NAME}{_VALUE}"
_NAMES = re.compile(rf"({_NAME}){_VALUE}", re.A)
_TOKEN = re.compile(
    rf"""<(?:!--(?:-?>|.*?(?:--!?>|\Z))
    | (?P<raw>script|style|textarea|title)(?=[\s>])(?![^<>]{{0,200}}/>).*?(?=</(?P=raw)|\Z)
    | (?P<closing>/?)(?P<name>[a-z][^\s/>]*+)
      (?P<attributes>(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}}+)(?P<excess>(?:{_ATTRIBUTE})*+)[\s/]*+>?)""",
    re.I | re.S | re.X | re.A,
)
_FORMATTING_TAG = re.compile(rf"<(?:{'|'.join(sorted(_FORMATTING))})(?=[\s/>])(?:{_ATTRIBUTE})*+", re.I | re.A)
_LONG_TAG = re.compile(r"<[a-zA-Z][^<>]{20000}")
_TAG_START = re.compile(r"<(?=[a-zA-Z])")


class _Piece:
    """A high estimate of what the tags so far cost the parser."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._open: list[tuple[str, str]] = []  # name, and the whole tag of a formatting element
        self._formatting: Counter[str] = Counter()
        self._elements = self._weight = self._copied = 0

    @property
    def full(self) -> bool:
        if len(self._open) > MAX_OPEN_ELEMENTS or self._copied > _MAX_COPIED_BYTES:
            return True
        return self._elements > _MAX_ELEMENTS or len(self.names) > _MAX_NAMES

    def start(self, name: str, tag: str) -> None:
        self._elements += 1
        self._copied += self._weight
        if name in _FORMATTING:
            self._open.append((name, tag))
            self._formatting[tag] += 1
            if self._formatting[tag] <= 3:  # the standard copies three of a kind at most
                self._weight += _NODE_BYTES + len(tag)
        elif name not in _VOID:
            while self._open and self._open[-1][0] in _CLOSES.get(name, ()):
                self._open.pop()
            self._open.append((name, ""))

    def end(self, name: str) -> None:
        """Closes only what is surely closed."""
        while name in _CONTAINERS and self._open and self._open[-1][0] != name and self._open[-1][0] in _CLOSES:
            self._open.pop()
        if self._open and self._open[-1][0] == name and (tag := self._open.pop()[1]):
            if self._formatting[tag] <= 3:
                self._weight -= _NODE_BYTES + len(tag)
            self._formatting[tag] -= 1
        self._copied += self._weight


def pieces(html: str) -> Iterator[str]:
    """`html` whole, unless it must be cut to bound the parser's time and memory."""
    if _is_harmless(html):
        yield html
        return
    piece = _Piece()
    start = 0
    kept: list[str] = []
    for token in _TOKEN.finditer(html):
        raw, closing, name, attributes, excess = token.groups()
        if not closing and piece.full:
            yield "".join(kept) + html[start : token.start()]
            piece = _Piece()
            kept = []
            start = token.start()
        if excess or html.find("<", token.start() + 1, token.end()) > 0:
            # Whatever this scan takes for text must be text to the parser too, or its tags would go uncounted.
            inner = f"{closing}{name}{attributes} >" if excess else token[0][1:]
            escape = "%3C" if raw and raw.lower() in ("script", "style") else "&lt;"
            kept += [html[start : token.start() + 1], _TAG_START.sub(escape, inner)]
            start = token.end()
        if raw:
            piece.start(raw.lower(), "")
        if not name:
            continue
        piece.names.add(name)
        if attributes:
            piece.names.update(_NAMES.findall(attributes))
        if closing:
            piece.end(name.lower())
        else:
            piece.start(name.lower(), token[0])
    yield "".join(kept) + html[start:]


def _is_harmless(html: str) -> bool:
    if len(html) > _UNCHECKED_LENGTH or (tags := html.count("<")) > _UNCHECKED_TAGS:
        return False
    if len(html) > 50_000 and _LONG_TAG.search(html):
        return False
    if tags * (len(html) + tags * _NODE_BYTES // 2) // 2 < _UNCHECKED_COPIED_BYTES:
        return True
    link = others = 0
    for tag in set(_FORMATTING_TAG.findall(html)):
        if tag[1] in "aA":
            link = max(link, len(tag))  # links do not pile up
        else:
            others += 3 * (_NODE_BYTES + len(tag))
    return tags * (link + others) < _UNCHECKED_COPIED_BYTES

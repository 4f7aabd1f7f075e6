"""Keeps the HTML parser linear.

The standard's tree building searches the open elements at every tag, and copies every unclosed `<font>` or `<b>` into
every later paragraph. A page on which either would run away is cut between tags, and its pieces are parsed one by one.
"""

import re
from collections import Counter
from collections.abc import Iterator

MAX_OPEN_ELEMENTS = 2000
MAX_ATTRIBUTES = 1000
_MAX_PIECE_TAGS = 150_000
_UNCHECKED_TAGS = 8000  # so few cannot nest deep enough to matter
_NODE_BYTES = 250
_MAX_COPIED_BYTES = 20_000_000
_UNCHECKED_COPIED_BYTES = 100_000_000  # a worst case, where _MAX_COPIED_BYTES is an estimate

_FORMATTING = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "image", "img", "input", "link", "meta", "param", "source", "wbr"}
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
_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_TOKEN = re.compile(
    rf"""<(?:!--.*?(?:-->|\Z)
    | (script|style|textarea|title)(?=[\s>]).*?(?:</\1|\Z)
    | (/?)([a-z][^\s/>]*+)(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}}+((?:{_ATTRIBUTE})*+)[\s/]*+>?)""",
    re.I | re.S | re.X | re.A,
)
_FORMATTING_TAG = re.compile(rf"<(?:{'|'.join(sorted(_FORMATTING))})(?=[\s/>])(?:{_ATTRIBUTE})*+", re.I | re.A)
_LONG_TAG = re.compile(r"<[a-zA-Z][^<>]{20000}")


def pieces(html: str) -> Iterator[str]:
    """`html` whole, unless it must be cut to bound the parser's time and memory."""
    if _is_harmless(html):
        yield html
        return
    kept: list[str] = []
    start = tags = copied = weight = 0
    stack: list[tuple[str, str]] = []
    formatting: Counter[str] = Counter()
    for token in _TOKEN.finditer(html):
        if len(stack) > MAX_OPEN_ELEMENTS or copied > _MAX_COPIED_BYTES or tags > _MAX_PIECE_TAGS:
            yield "".join(kept) + html[start : token.start()]
            kept, stack, formatting = [], [], Counter()
            start, tags, copied, weight = token.start(), 0, 0, 0
        _, closing, name, excess = token.groups()
        tags += 1
        if not name:
            continue
        if excess:
            kept.append(html[start : token.start(4)])
            start = token.end(4)
        name = name.lower()
        if closing:
            # Closing only what is surely closed errs towards cutting early.
            while stack and stack[-1][0] != name and stack[-1][0] in _CLOSES and name in _CONTAINERS:
                stack.pop()
            if stack and stack[-1][0] == name and (tag := stack.pop()[1]):
                formatting[tag] -= 1
                weight -= _NODE_BYTES + len(tag) if formatting[tag] < 3 else 0
        elif name in _FORMATTING:
            stack.append((name, tag := token[0]))
            weight += _NODE_BYTES + len(tag) if formatting[tag] < 3 else 0  # the standard copies three of a kind
            formatting[tag] += 1
        elif name not in _VOID:
            while stack and stack[-1][0] in _CLOSES.get(name, ()):
                stack.pop()
            stack.append((name, ""))
        copied += weight
    yield "".join(kept) + html[start:]


_CONTAINERS = {"table", "tbody", "thead", "tr", "td", "ul", "ol", "dl", "select", "div"}


def _is_harmless(html: str) -> bool:
    tags = html.count("<")
    if tags > _UNCHECKED_TAGS or (len(html) > 50_000 and _LONG_TAG.search(html)):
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

"""Images and imports in style sheets."""

import re
from collections.abc import Iterator

from imgsearch.core.text import decode
from imgsearch.pages.references import Collector, Page, names_image

_COMMENT_OR_URL = re.compile(
    r"""/\*.*?(?:\*/|\Z)
    | (?P<import>@import\s*+)?
      (?: url\(\s*+(?: "(?P<a>(?:[^"\\]++|\\.)*+)" | '(?P<b>(?:[^'\\]++|\\.)*+)' | (?P<c>(?:[^)\\]++|\\.)*+) )
        | "(?P<d>(?:[^"\\\n]++|\\.)*+)" | '(?P<e>(?:[^'\\\n]++|\\.)*+)' )""",
    re.I | re.S | re.X,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S)
_CHARSET = re.compile(rb'@charset\s+["\']([\w.:-]{1,40})')
_NO_IMAGE = re.compile(r"\.(?:woff2?|[ot]tf|eot|htc|cur|ani|css|xml|js)(?:$|[?#])", re.I)


def parse_stylesheet(url: str, body: bytes, charset: str | None) -> Page:
    label = _CHARSET.match(body)
    text, encoding = decode(body, charset or (label[1].decode() if label else "cp1252"))
    found = Collector(url, encoding)
    for href, kind in css_references(text):
        found.add(href, kind)
    return Page("", found.references, encoding, "", found.cut)


def css_references(css: str) -> Iterator[tuple[str, str]]:
    """Each URL as written, with its kind: `background` or `stylesheet`."""
    for token in _COMMENT_OR_URL.finditer(css):
        if not token.lastgroup or not (href := token[token.lastgroup].strip()):
            continue
        if "\\" in href:
            href = _ESCAPE.sub(_unescape, href)
        if token["import"]:
            yield href, "stylesheet"
        elif token.lastgroup in ("d", "e"):
            # A bare string is an image in image-set() and in Internet Explorer's AlphaImageLoader.
            before = css[max(0, token.start() - 200) : token.start()].rpartition(";")[2].lower()
            if ("image-set(" in before or "alphaimageloader" in before) and names_image(href):
                yield href, "background"
        elif not _NO_IMAGE.search(href):
            yield href, "background"


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"

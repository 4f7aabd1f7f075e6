"""Images and imports in style sheets."""

import re
from collections.abc import Iterator

from imgsearch.core.text import decode
from imgsearch.pages.references import Collector, Page, names_image

_STRING = r"""(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
# Each branch starts with a sign, not a letter, which lets the search skip everything else quickly.
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    | @import\s*+(?:url\(\s*+)?(?P<stylesheet>{_STRING}|[^);]*+)
    | \((?<=url\()\s*+(?P<background>{_STRING}|(?:[^)\\]++|\\.)*+)
    | \((?:(?<=image-set\()|(?<=imageloader\())(?=(?P<strings>[^;}}]{{0,1000}}))""",
    re.I | re.S | re.X,
)
_BARE_STRING = re.compile(r"""(?:^|[,=])\s*+["']([^"']++)["']""")
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S)
_CHARSET = re.compile(rb'@charset\s+["\']([\w.:-]{1,40})')
_VARIABLE = re.compile(rf"(?<![\w-])(--[\w-]{{1,100}})\s*:\s*url\(\s*+({_STRING}|[^)]*+)")
_NO_IMAGE = re.compile(r"\.(?:woff2?|[ot]tf|eot|htc|cur|ani|css|xml|js)(?:$|[?#])", re.I)


def parse_stylesheet(url: str, body: bytes, charset: str | None) -> Page:
    label = _CHARSET.match(body)
    text, encoding = decode(body, charset or (label[1].decode() if label else "cp1252"))
    collector = Collector(url, encoding)
    for href, kind in css_references(text):
        collector.add(href, kind)
    return Page("", collector.references, encoding, "", collector.cut)


def css_references(css: str) -> Iterator[tuple[str, str]]:
    """Yields each URL as written, with its kind: `background` or `stylesheet`."""
    for token in _TOKEN.finditer(css):
        if (kind := token.lastgroup) == "strings":  # image-set(), and Internet Explorer's AlphaImageLoader
            yield from ((href, "background") for href in _BARE_STRING.findall(token[kind]) if names_image(href))
        elif kind and (href := token[kind].strip().strip("\"'")):
            if "\\" in href:
                href = _ESCAPE.sub(_unescape, href)
            if kind == "stylesheet" or href.startswith("data:") or not _NO_IMAGE.search(href):
                yield href, kind


def css_variables(css: str) -> Iterator[tuple[str, str]]:
    """Yields the name and the URL of each variable that holds one."""
    if "--" in css:
        yield from ((name, href.strip("\"' ")) for name, href in _VARIABLE.findall(css))


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"

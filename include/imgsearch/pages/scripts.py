"""Image URLs spelled out in scripts and JSON. Scripts are read, never run."""

import re
from collections.abc import Iterator

from imgsearch.core.text import decode, storable
from imgsearch.pages.references import IMAGE_EXTENSIONS, Collector, Page

# Searching for the extension and looking back for the quote is far quicker than reading every string.
_ENDING = re.compile(rf"""\.(?i:{IMAGE_EXTENSIONS})(?:\?[^\s"'`<>()]{{0,1000}}+)?(?=\\*+["'`)>]|\s|&quot;)""")
_BEGINNING = re.compile(r"""[^"'`<>\n]*+""")  # matched on reversed text
_MAX_LENGTH = 1000
_LEAD_IN = re.compile(
    r".*(?:url\(|&quot;|(?:src|href|background)=(?<![?&]src=)|\s(?=https?:|/)|\d[wx],\s*)", re.I | re.S
)
_NOT_A_URL = re.compile(r"[{}|^*]|^[.,;:=+)(]\w*$|[;=(,+]\s|&&|^[^/?]*[=;]")
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(/))")
_INLINE = re.compile(r"data:image\\?/[\w+.-]{1,20};base64,[A-Za-z0-9+/\\]{100,}+")


def parse_script(url: str, body: bytes, charset: str | None) -> Page:
    """A browser resolves these references against the page that loads the script, so `url` is only a first guess."""
    text, encoding = decode(body, charset or "cp1252")
    found = Collector(url, encoding)
    for href in script_references(text):
        found.add(href, "script")
    return Page("", found.references, encoding, "", found.cut)


def script_references(script: str) -> Iterator[str]:
    done = 0
    for ending in _ENDING.finditer(script):
        before = script[max(done, ending.start() - _MAX_LENGTH) : ending.start()]
        done = ending.end()
        name = _BEGINNING.match(before[::-1])[0][::-1]  # type: ignore[index]
        if lead_in := _LEAD_IN.match(name):
            name = name[lead_in.end() :]
        elif len(name) == len(before) or before[-len(name) - 1] in "\n<>":
            continue  # not inside a string
        href = name + ending[0].partition("&quot;")[0].rstrip("\\")
        if "\\" in href:
            href = storable(_ESCAPE.sub(lambda code: code[3] or chr(int(code[1] or code[2], 16)), href))
        if name.strip() and not name.endswith("/") and not _NOT_A_URL.search(href):
            yield href.replace("&amp;", "&")
    if "data:image" in script:
        for inline in _INLINE.finditer(script):
            yield inline[0].replace("\\", "")

"""Image URLs spelled out in scripts and JSON. Scripts are read, never run."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from selectolax.lexbor import LexborHTMLParser

from imgsearch.core.text import decode, storable
from imgsearch.pages.json_data import described_images
from imgsearch.pages.prose import attribute_text
from imgsearch.pages.references import IMAGE_EXTENSIONS, Collector, Page, Words, names_image

# Searching for the extension and looking back for the quote is far quicker than reading every string.
_ENDING = re.compile(
    rf"""\.(?i:{IMAGE_EXTENSIONS})(?i:;jsessionid=[\w.!-]{{1,200}}+)?(?:\?[^\s"'`<>()]{{0,1000}}+)?(?=\\*+["'`)>]|\s|&quot;)"""
)
_BEGINNING = re.compile(r"""[^"'`<>\n]*+""")  # matched on reversed text
_MAX_LENGTH = 1000
_LEAD_IN = re.compile(
    r".*(?:url\(|&quot;|(?:src|href|background)=(?<![?&]src=)|\s(?=https?:|/)|\d[wx],\s*)", re.I | re.S
)
_NOT_A_URL = re.compile(r"[{}|^*]|^[.,;:=+)(]\w*$|[;=(,+]\s|&&|^[^/?]*[=;]")
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(/))")
_INLINE = re.compile(r"data:image\\?/[\w+.-]{1,20};base64,[A-Za-z0-9+/\\]{100,}+")
_SUM = r"""(?:["']\s*+\+\s*+["'])?"""
_WRITTEN_TAG = re.compile(rf"""(?:<|%3c|\\x3c|\\u003c){_SUM}i{_SUM}m{_SUM}g(?=[\s"'\\])""", re.I)
_MAX_WRITTEN_TAGS = 10_000
_MAX_TAG_LENGTH = 3000
# The end of one string and the start of the next, in a sum or in the next call.
_JOINT = re.compile(r"""(?<!\\)["'](?:\s*+\+|\s*+\)[\s;]*+document\.write(?:ln)?\s*+\()\s*+["']""")
_VARIABLE = re.compile(
    r"""(?<!\\)(["'])\s*+\+(?:(?!\1).){1,200}?\+\s*+\1|\$?\{\{?+[^{}]{0,200}+\}+|<%.{0,200}?%>""", re.S
)
_STRING_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt\n])|(.))")
_UNKNOWN = "\ufffc"


def parse_script(url: str, body: bytes, charset: str | None) -> Page:
    """A browser resolves these references against the page that loads the script, so `url` is only a first guess."""
    text, encoding = decode(body, charset or "cp1252")
    collector = Collector(url, encoding)
    read_script(text, collector)
    return Page("", collector.references, encoding, "", collector.cut)


def read_script(script: str, collector: Collector, known: Iterable[str] = ()) -> None:
    """Adds what a script names to `collector`, apart from the `known` references."""
    described = set(known)
    for href, words in _written_images(script):
        collector.add(href, "script", words)
        described.add(href)
    for href, words in described_images(script):
        if href not in described:
            collector.add(href, "script", words)
            described.add(href)
    for href in script_references(script):
        if href not in described:
            collector.add(href, "script")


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


def _written_images(script: str) -> Iterator[tuple[str, Words]]:
    """Yields the `<img>`s with words in a script's strings, as for `document.write`."""
    if "alt=" not in (lower := script.lower()) and "title=" not in lower:
        return
    starts = (tag.end() for tag in islice(_WRITTEN_TAG.finditer(script), _MAX_WRITTEN_TAGS))
    for start, end in pairwise(chain(starts, [len(script)])):
        tag = _VARIABLE.sub(_UNKNOWN, _JOINT.sub("", script[start : min(end, start + _MAX_TAG_LENGTH)]))
        tag = _STRING_ESCAPE.sub(lambda code: code[4] or (" " if code[3] else chr(int(code[1] or code[2], 16))), tag)
        tag = tag.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JavaScript escapes an emoji as a pair
        if (image := LexborHTMLParser(f"<img{tag}>").css_first("img")) is None:
            continue
        alt, title = (attribute_text((image.attrs.get(name) or "").replace(_UNKNOWN, " ")) for name in ("alt", "title"))
        words = Words(alt, title)
        parts = (image.attrs.get("data-src") or image.attrs.get("src") or "").split(_UNKNOWN)
        if parts[0].startswith("data:") and tag.count("src") > 1:
            continue  # it stands in for a picture that loads later
        for href in parts if any(words) else ():
            if len(parts) == 1 or (names_image(href) and not href.startswith(".")):
                yield href, words

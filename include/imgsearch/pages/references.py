"""What a page, a style sheet or a script refers to."""

import binascii
import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from imgsearch.core.urls import resolve

MAX_REFERENCES = 100_000
MAX_URL_LENGTH = 8192
_MAX_URL_CHARACTERS = 20_000_000  # of one page together: a long <base> is repeated in every URL

IMAGE_EXTENSIONS = "jpe?g|jpe|jfif|a?png|gif|webp|avif|svgz?|bmp|tiff?|ico|jxl|hei[cf]|jp[2xf]|j2k"
EXTENSION_STARTS = (
    ".jp",
    ".jfif",
    "png",
    ".gif",
    ".webp",
    ".avif",
    ".svg",
    ".bmp",
    ".tif",
    ".ico",
    ".jxl",
    ".hei",
    ".j2k",
)
_IMAGE_NAME = re.compile(rf"\.(?:{IMAGE_EXTENSIONS})(?:$|[?#&;:!@/\s])", re.I)
_EMPTY_SVG = re.compile(rb"\s*<svg\s[^<>]*>\s*(?:</svg>\s*)?")  # holds a place for a picture that loads later
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")


@dataclass(frozen=True, slots=True)
class Reference:
    href: str  # as written; "" for inline data
    url: str  # resolved; "" for inline data
    retry_url: str | None  # spelled in the page's encoding, when that differs
    kind: str  # img, link, background, poster, meta, icon, object, script, feed; or no image: stylesheet, script_file
    alt: str = ""
    title: str = ""
    caption: str = ""
    caption_source: str = ""  # figure, wrapper, link, ancestor, sibling or metadata
    data: bytes | None = None  # the bytes of a data: image


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    references: list[Reference]
    encoding: str
    base_href: str = ""
    references_cut: int = 0  # left out by a limit


class Words(NamedTuple):
    alt: str = ""
    title: str = ""
    caption: str = ""
    caption_source: str = ""


NO_WORDS = Words()


def names_image(href: str) -> bool:
    return _IMAGE_NAME.search(href) is not None or href.startswith("data:image/")


class Collector:
    """Resolves references as they are found, keeps each once, and counts those past the limits."""

    def __init__(self, base: str, encoding: str) -> None:
        self.base = base
        self.cut = 0
        self.depth = 0  # of the HTML being read, inside other HTML or a feed
        self._encoding = "utf-8" if encoding.startswith("utf") else encoding
        self._found: dict[tuple[str | bytes, str, Words], Reference] = {}
        self._characters = 0

    @property
    def references(self) -> list[Reference]:
        return list(self._found.values())

    @property
    def full(self) -> bool:
        return len(self._found) >= MAX_REFERENCES or self._characters >= _MAX_URL_CHARACTERS

    def add(self, href: str | None, kind: str, words: Words = NO_WORDS) -> None:
        if not href or not (href := href.strip(" \t\r\n\f")) or href[0] == "#":
            return
        if self.full:
            self.cut += 1
        elif href[:5].lower() == "data:":
            if (
                kind not in ("stylesheet", "script_file")
                and (data := _inline_image(href))
                and not _EMPTY_SVG.fullmatch(data)
            ):
                self._found.setdefault((data, kind, words), Reference("", "", None, kind, *words, data))
        elif len(href) > MAX_URL_LENGTH:
            self.cut += 1
        elif (url := resolve(self.base, href)) and (url, kind, words) not in self._found:
            retry = None if href.isascii() else resolve(self.base, href, self._encoding)
            self._found[url, kind, words] = Reference(href, url, None if retry == url else retry, kind, *words)
            self._characters += len(url)


def _inline_image(href: str) -> bytes | None:
    header, _, content = href.partition(",")
    header = header.lower()
    if "image/" not in header and "octet-stream" not in header and not header.startswith("data:;"):
        return None
    data = unquote_to_bytes(content)
    if not header.rstrip().endswith("base64"):
        return data
    try:
        return binascii.a2b_base64(_NOT_BASE64.sub(b"", data) + b"==")
    except binascii.Error:
        return None

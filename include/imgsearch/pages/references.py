"""What a page, a style sheet or a script refers to."""

import binascii
import re
import zlib
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from imgsearch.core.urls import plain_url, resolve, retry_url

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
# It holds the place of a picture that loads later, or that is its background.
_EMPTY_SVG = re.compile(rb"""\s*<svg\s[^<>]*>\s*(?:<rect\s+fill-opacity=["']0["']\s*/>\s*)?(?:</svg>\s*)?""")
# What differs between the addresses of one picture: WordPress's sizes, an argument that only defeats a cache, and
# the folder of a site's translation.
_VARIANT = re.compile(
    r"/[a-z]{2}(?:[-_][A-Za-z]{2})?(?=/)|-\d{2,4}x\d{2,4}(?=\.\w{3,4}$)|\?(?:v|ver|version|t|ts|itok|_)=[\w.-]*$"
)
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")


@dataclass(frozen=True, slots=True)
class Reference:
    href: str  # as written; "" for inline data
    url: str  # resolved; "" for inline data
    retry_url: str | None  # in the page's encoding, or without a resizer's sizes, when that differs
    # An image: img, link, background, poster, meta, icon, object, script or feed.
    # A link that may lead to an image or to its page: opener. No image: stylesheet or script_file.
    kind: str
    alt: str = ""
    title: str = ""
    caption: str = ""
    caption_source: str = ""  # docs/extraction.md lists them
    data: bytes | None = None  # the bytes of a data: image
    other_captions: tuple[str, ...] = ()  # the next best, for when the site repeats the caption
    context: str = ""
    picture: int | None = None  # the same for all the addresses of one picture, and for the link round it
    in_link: bool = False  # it is a thumbnail in a link, or where that link leads
    page_number: int | None = None  # in a PDF, from 1
    text_layer: str = ""  # of a scanned page

    @property
    def shows_image(self) -> bool:
        return self.kind not in ("stylesheet", "script_file", "opener")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    references: list[Reference]
    encoding: str
    base_href: str = ""
    references_cut: int = 0  # left out by a limit
    main_picture: str = ""  # the URL of the one picture that the page is about, if there is one


class Words(NamedTuple):
    alt: str = ""
    title: str = ""
    caption: str = ""
    caption_source: str = ""
    other_captions: tuple[str, ...] = ()
    context: str = ""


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
        self._references: dict[tuple[object, ...], Reference] = {}
        self._characters = 0

    @property
    def references(self) -> list[Reference]:
        return list(self._references.values())

    @property
    def full(self) -> bool:
        return len(self._references) >= MAX_REFERENCES or self._characters >= _MAX_URL_CHARACTERS

    def add(
        self, href: str | None, kind: str, words: Words = NO_WORDS, *, same_as: str = "", in_link: bool = False
    ) -> None:
        """Adds a reference. `same_as` is the first address of its picture, where that has several."""
        if not href or not (href := href.strip(" \t\r\n\f")) or href[0] == "#":
            return
        if self.full:
            self.cut += 1
            return
        url = ""
        data = None
        if href[:5].lower() == "data:":
            data = _inline_image(href) if kind not in ("stylesheet", "script_file") else None
            if not data or _EMPTY_SVG.fullmatch(data):
                return
        elif len(href) > MAX_URL_LENGTH:
            self.cut += 1
            return
        elif not (url := resolve(self.base, href) or ""):
            return
        key = (url or data, kind, in_link, *words[:4])
        if key not in self._references:
            self._characters += len(url)
            self._references[key] = Reference(
                href if url else "",
                url,
                retry_url(url, self.base, href, self._encoding) if url else None,
                kind,
                *words[:4],
                data,
                words.other_captions,
                words.context,
                self._picture_number(href, url, same_as) if words != NO_WORDS or in_link else None,
                in_link,
            )

    def _picture_number(self, href: str, url: str, same_as: str) -> int:
        if same_as and same_as != href:
            href = same_as
            url = "" if href[:5].lower() == "data:" else resolve(self.base, href[:MAX_URL_LENGTH]) or ""
        name = _VARIANT.sub("", plain_url(url) or url) if url else href
        return zlib.crc32(name.encode(errors="replace"))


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

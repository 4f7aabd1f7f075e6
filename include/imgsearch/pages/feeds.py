"""The pictures of image sitemaps and of RSS and Atom feeds, with their words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from html import escape, unescape
from typing import Any

from imgsearch.core.text import decode
from imgsearch.core.urls import resolve
from imgsearch.pages.html import read_fragment
from imgsearch.pages.prose import plain_text
from imgsearch.pages.references import MAX_URL_LENGTH, Collector, Page, Words, names_image

_ROOT = re.compile(
    r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+(?=<(?:\w+:)?(?:rss|feed|RDF|urlset)[\s>])", re.S
)
_HEAD_BYTES = 4096
# Feeds are full of bare ampersands and HTML's entities. After one, libxml2 recovers but drops every entity.
_LOOSE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:lt|gt|amp|quot|apos);)(?:#?\w{1,32};)?", re.S)
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PREFIXES = {"/mrss": "media:", "/sitemap-image/": "image:", "itunes.com": "itunes:"}
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_MAX_ELEMENTS = 120_000  # held at once
_PIECE = 1 << 16


def looks_like_feed(head: bytes) -> bool:
    return bool(_ROOT.match(head[:_HEAD_BYTES].replace(b"\0", b"").decode("ascii", "ignore")))


def parse_feed(url: str, body: bytes, charset: str | None) -> Page:
    text, encoding = decode(body, charset)
    collector = Collector(url, encoding)
    title = ""
    held = 0
    done = None
    for element in _elements(text):
        name = _name(element)
        parent = element.getparent()
        held += 1
        if parent is None:
            break
        if name == "title" and _name(parent) in ("channel", "feed"):
            title = title or _text(element)
        elif name in ("item", "entry", "url") and len(element):
            held -= sum(1 for _ in element.iter())
            _read_entry(element, url, collector)
            element.clear(keep_tail=True)
            if done is not None and done.getparent() is parent:  # the parser may still be adding text after this one
                parent.remove(done)
            done = element
        elif held > _MAX_ELEMENTS:
            collector.cut += 1
            break
    pictures = [replace(reference, kind="feed") for reference in collector.references if reference.shows_image]
    return Page(title, pictures, encoding, "", collector.cut)


def _elements(text: str) -> Iterator[Any]:
    """Yields each element as it ends, as far as the text can be read."""
    from lxml import etree

    if not (root := _ROOT.match(text)):
        return
    if text.startswith("<urlset", root.end()) and "image" not in text:  # most sitemaps, and they are long
        return
    text = _LOOSE_AMPERSAND.sub(lambda sign: sign[1] or escape(unescape(sign[0])), text[root.end() :])
    text = _CONTROL_CHARACTERS.sub("", text)
    parser = etree.XMLPullParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    with suppress(etree.XMLSyntaxError):
        for at in range(0, len(text), _PIECE):
            parser.feed(text[at : at + _PIECE])
            yield from (element for _, element in parser.read_events())


def _read_entry(entry: Any, url: str, collector: Collector) -> None:
    for ancestor in reversed(list(entry.iterancestors())):
        url = _base(ancestor, url)
    headline = next((_text(child) for child in entry if _name(child) == "title"), "")
    _read(entry, url, Words(), headline, collector)


def _read(element: Any, base: str, words: Words, headline: str, collector: Collector) -> None:
    """Media RSS hands an entry's or a group's words down to the pictures in it."""
    name = _name(element)
    base = collector.base = _base(element, base)
    if name in ("description", "encoded", "content:encoded", "content", "summary"):
        if "<" in (html := _markup(element)):
            read_fragment(html, collector)
        return
    children = {_name(child): child for child in element}
    title = _text(children.get("image:title", children.get("media:title"))) or words.title
    caption = _text(children.get("image:caption", children.get("media:description"))) or words.caption
    href = children["image:loc"].text if "image:loc" in children else _picture(element, name)
    collector.add(href, "feed", Words("", title, caption or headline, "metadata" if caption or headline else ""))
    for child in element:
        _read(child, base, Words("", title, caption), headline, collector)


def _picture(element: Any, name: str) -> str | None:
    href = element.get("url") or element.get("href") or ""
    if name in ("media:thumbnail", "itunes:image"):
        return href
    if name in ("media:content", "enclosure") or (name == "link" and element.get("rel") == "enclosure"):
        kind = element.get("medium") or element.get("type")
        if names_image(href) or (kind.startswith("image") if kind else name == "media:content"):
            return href
    return None


def _name(element: Any) -> str:
    """Returns the name with its customary prefix, whichever one the writer chose."""
    namespace, _, name = str(element.tag).rpartition("}")
    return next((prefix for part, prefix in _PREFIXES.items() if part in namespace), "") + name


def _base(element: Any, base: str) -> str:
    url = element.get(_XML_BASE) and resolve(base, element.get(_XML_BASE))
    return url if url and len(url) <= MAX_URL_LENGTH else base


def _markup(element: Any) -> str:
    """Returns the HTML in an element, whether escaped or, as Atom allows, XHTML."""
    from lxml import etree

    for inner in element.iterdescendants("{*}*"):
        inner.tag = inner.tag.rpartition("}")[2].rpartition(":")[2]
    return "".join(
        [element.text or "", *(etree.tostring(child, encoding="unicode", method="html") for child in element)]
    )


def _text(element: Any) -> str:
    return "" if element is None else plain_text("".join(element.itertext()))

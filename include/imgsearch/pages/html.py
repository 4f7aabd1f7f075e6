"""Every image that an HTML page refers to, with its words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from imgsearch.core.text import decode
from imgsearch.core.urls import resolve
from imgsearch.pages.captions import CAPTION_SELECTOR, Captions
from imgsearch.pages.css import css_references
from imgsearch.pages.jsonld import image_objects
from imgsearch.pages.prose import tidy
from imgsearch.pages.references import EXTENSION_STARTS, MAX_URL_LENGTH, NO_WORDS, Collector, Page, Words, names_image
from imgsearch.pages.scripts import read_script, script_references
from imgsearch.pages.soup import pieces

_HTML_START = re.compile(
    rb"<(?:!doctype\s+html|html|head|body|title|meta|frameset|table|div|img|p|h[1-6]|a|br|center|font|script|link|base)"
    rb"[\s>/]",
    re.I,
)
# Browsers do not build these elements' content into the page, but crawlers fetch what it names.
_INERT_TAGS = ("template", "frameset", "noframes", "noembed")
_INERT = re.compile(rf"<(/?)({'|'.join(_INERT_TAGS)})(?=[\s>])", re.I)
_ATTRIBUTE_NAME = re.compile(r"data-[a-z0-9_-]{1,40}(?=\s*=)")
_IMAGE_ATTRIBUTE = re.compile(r"src|bg|background|im(?:g|age)|original|lazy|thumb|poster|photo|full|large|zoom|hi-?res")
_SOURCE_ATTRIBUTE = re.compile(r"(?:^|[-_])(?:low|lazy)?(?:src|original|lazy|lazyload|echo)(?:-?url)?$")
_MAX_DATA_ATTRIBUTES = 32
_HANDLERS = ("onmouseover", "onmouseout", "onclick", "onload")
_SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)", re.A)
_URL_LIKE = re.compile(r"[^\s{}<>\[\]\"]*[/.?][^\s{}<>\"]*$")
_META_IMAGE = re.compile(r"(?:(?:og|twitter):image(?::(?:url|secure_url|src))?|image|thumbnail(?:url)?|.*-tileimage)$")
_IMAGE_TAGS = ("img", "amp-img", "amp-anim")
_MAX_PICTURE_SIBLINGS = 60
_MAX_DEPTH = 5  # of HTML inside HTML
# In XHTML `<script/>` is empty, where HTML would give it the rest of the page. Real scripts are passed over.
_XHTML = re.compile(r"<\?xml|w3\.org/1999/xhtml|DTD XHTML")
_EMPTY_TAG = re.compile(
    r"<(?:(script|title|style|textarea|iframe|xmp)(?=[\s/])[^<>]*+(?<=/)>|script\b.*?(?:</script|\Z))", re.S
)


def looks_like_html(head: bytes) -> bool:
    """Whether a record's first bytes are a page, whatever its Content-Type says."""
    head = head[:1024].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not head.startswith(b"<") or not (tag := _HTML_START.search(head)):
        return False
    return not re.search(rb"<(?:svg|rss|feed|rdf:)", head[: tag.start()], re.I)


def parse_page(url: str, body: bytes, charset: str | None) -> Page:
    text, encoding = decode(body, charset, html=True)
    # Most pages have none of the rarer tags, and every tag in a selector is tried on every element.
    rare = encoding.startswith(("utf-16", "utf-32")) or bool(_RARE_TAG.search(body.lower()))
    if _XHTML.search(text, 0, 4096):
        text = _EMPTY_TAG.sub(lambda tag: f"{tag[0][:-2]}></{tag[1]}>" if tag[1] else tag[0], text)
    found = Collector(url, encoding)
    title, base_href = _read(text, rare, found)
    return Page(title, found.references, encoding, base_href, found.cut)


def read_fragment(html: str, found: Collector) -> None:
    """Adds to `found` the references of HTML that another document holds as text."""
    if found.depth >= _MAX_DEPTH:
        found.cut += 1
        return
    base, found.depth = found.base, found.depth + 1
    _read(html, True, found)
    found.base, found.depth = base, found.depth - 1


def _read(html: str, rare: bool, found: Collector) -> tuple[str, str]:
    if rare:
        html = _INERT.sub(lambda tag: f"<{tag[1]}{'x-template' if tag[2].lower() == 'template' else 'div'}", html)
    title = base_href = ""
    for piece in pieces(html):
        title, base_href = _read_piece(piece, rare, found, title, base_href)
    return title, base_href


def _read_piece(html: str, rare: bool, found: Collector, title: str, base_href: str) -> tuple[str, str]:
    """Adds the references in `html` to `found`. The page's first title and first base stand."""
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    elements = _select(tree, html, _TAG_SELECTOR if rare else _COMMON_SELECTOR)
    if not base_href and (base_href := _base_href(elements["base"])):
        found.base = resolve(found.base, base_href) or found.base
    captions = Captions((image for tag in _IMAGE_TAGS for image in elements[tag]), tree.css(CAPTION_SELECTOR))
    for tag, finder in _FINDERS.items():
        for element in elements[tag]:
            finder(element, captions, found)
    _metadata(elements["meta"], found)
    return title or _title(elements["title"]), base_href


def _select(tree: LexborHTMLParser, html: str, tags: str) -> defaultdict[str, list[LexborNode]]:
    """The elements that can refer to an image, by tag; under `*`, those that do so through a common attribute."""
    elements: defaultdict[str, list[LexborNode]] = defaultdict(list)
    for element in tree.css(tags):
        elements[element.tag or ""].append(element)
    selector = _ATTRIBUTE_SELECTOR
    if "data-" in html:
        names = sorted(filter(_IMAGE_ATTRIBUTE.search, set(_ATTRIBUTE_NAME.findall(html))))
        selector += "".join(f",[{name}]" for name in sorted(names, key=len)[:_MAX_DATA_ATTRIBUTES])
    elements["*"] = list({element.mem_id: element for element in tree.css(selector)}.values())
    return elements


def _title(titles: list[LexborNode]) -> str:
    return next(
        (tidy(title.text()) for title in titles if title.parent and title.parent.tag not in ("svg", "symbol", "g")), ""
    )


def _base_href(bases: list[LexborNode]) -> str:
    href = next((base.attrs.sget("href") for base in bases if "href" in base.attrs), "").strip()
    return href if len(href) <= MAX_URL_LENGTH else ""


def _words(attributes: dict[str, str | None], caption: tuple[str, str]) -> Words:
    return Words(tidy(attributes.get("alt") or attributes.get("aria-label")), tidy(attributes.get("title")), *caption)


def _sources(attributes: dict[str, str | None]) -> Iterator[str]:
    """`src` whatever it names, each `srcset` candidate, and any other attribute that names an image."""
    for name, value in attributes.items():
        if not value or name in ("alt", "title", "class", "id", "style", "name", "width", "height"):
            continue
        if name == "src":
            yield value
        elif name.endswith(("srcset", "bgset")):
            yield from (candidate.rstrip(",") for candidate in _SRCSET_CANDIDATE.findall(value.rstrip(", \t\r\n\f")))
        elif name.startswith("on") or value[0] in "[{<":
            yield from script_references(value)
        elif "url(" in value[:200]:
            yield from (href for href, _ in css_references(value))
        elif "title" in name or "name" in name or "caption" in name or "alt" in name or name == "longdesc":
            continue
        elif names_image(value) or (_SOURCE_ATTRIBUTE.search(name) and _URL_LIKE.match(value[:200])):
            yield value


def _image(image: LexborNode, captions: Captions, found: Collector) -> None:
    attributes = image.attributes
    if (attributes.get("src") or "").lstrip().startswith("data:") and _loads_later(attributes):
        del attributes["src"]  # a blank or blurred stand-in, which must not take the picture's words
    words = NO_WORDS if found.full else _words(attributes, captions.best(image))
    for href in _sources(attributes):
        found.add(href, "img", words)


def _loads_later(attributes: dict[str, str | None]) -> bool:
    lazy = (
        name for name in attributes if name != "src" and (name.endswith("srcset") or _SOURCE_ATTRIBUTE.search(name))
    )
    return any(not href.startswith("data:") for href in _sources({name: attributes[name] for name in lazy}))


def _picture_source(source: LexborNode, captions: Captions, found: Collector) -> None:
    """A `<source>` shares the words of the `<img>` after it."""
    attributes = source.attributes
    attributes.pop("src", None)  # that of audio and video
    if hrefs := list(_sources(attributes)):
        image = source
        sibling = source.next or (source.parent and source.parent.next)
        for _ in range(_MAX_PICTURE_SIBLINGS):
            if sibling is None or image is not source:
                break
            inner = sibling.first_child if sibling.tag == "noscript" else sibling
            if inner is not None and inner.tag == "img":
                image = inner
            sibling = (
                sibling.next
                or (sibling.parent and sibling.parent.tag in ("video", "audio") and sibling.parent.next)
                or None
            )
        words = _words(image.attributes, captions.best(image))
        for href in hrefs:
            found.add(href, "img", words)


def _link(link: LexborNode, captions: Captions, found: Collector) -> None:
    href = link.attrs.get("href") or ""
    hrefs = list(script_references(href)) if href[:11].lower() == "javascript:" else [href] if names_image(href) else []
    if not hrefs:
        return
    text = captions.text(link)
    words = _words(link.attributes, (text, "link") if text else captions.best(link))
    if not words.alt and (thumbnail := _first_image(link)) is not None:
        words = words._replace(alt=tidy(thumbnail.attrs.get("alt")))
    for href in hrefs:
        found.add(href, "link", words)


def _first_image(link: LexborNode) -> LexborNode | None:
    return next((node for node in islice(link.traverse(), 12) if node.tag == "img"), None)


def _input(field: LexborNode, captions: Captions, found: Collector) -> None:
    if field.attrs.sget("type").lower() == "image":
        _image(field, captions, found)


def _video(video: LexborNode, captions: Captions, found: Collector) -> None:
    if poster := video.attrs.get("poster"):
        found.add(poster, "poster", _words(video.attributes, captions.best(video)))


def _object(element: LexborNode, captions: Captions, found: Collector) -> None:
    """`<object>`, `<embed>`, and SVG's `<image>`."""
    attributes = element.attributes
    href = next(filter(None, map(attributes.get, ("data", "src", "href", "xlink:href"))), "")
    if element.tag == "image" or names_image(href) or (attributes.get("type") or "").startswith("image/"):
        found.add(href, "object", _words(attributes, captions.best(element)))


def _head_link(link: LexborNode, _: Captions, found: Collector) -> None:
    attributes = link.attrs
    relation = attributes.sget("rel").lower()
    if "stylesheet" in relation or (relation == "preload" and attributes.get("as") == "style"):
        found.add(attributes.get("href"), "stylesheet")
    elif "icon" in relation:
        found.add(attributes.get("href"), "icon")
    elif relation == "image_src" or (relation in ("", "preload", "prefetch") and names_image(attributes.sget("href"))):
        found.add(attributes.get("href"), "meta")


def _style(style: LexborNode, _: Captions, found: Collector) -> None:
    for href, kind in css_references(style.text()):
        found.add(href, kind)


def _script(script: LexborNode, _: Captions, found: Collector) -> None:
    found.add(script.attrs.get("src"), "script_file")
    if text := script.text():
        objects = list(image_objects(text)) if "ld+json" in (script.attrs.get("type") or "").lower() else []
        for href, words in objects:
            found.add(href, "meta", words)
        read_script(text, found, (href for href, _ in objects))


def _frame(frame: LexborNode, _: Captions, found: Collector) -> None:
    if html := frame.attrs.get("srcdoc"):
        read_fragment(html, found)


def _any_element(element: LexborNode, captions: Captions, found: Collector) -> None:
    """Backgrounds, lazy-loading attributes and event handlers. The text over a background does not describe it."""
    attributes = element.attributes
    hrefs = [(href, "background") for href, _ in css_references(attributes.get("style") or "")]
    if background := attributes.get("background"):
        hrefs.append((background, "background"))
    if element.tag not in (*_IMAGE_TAGS, "source"):
        hrefs += [(href, "script") for name in _HANDLERS for href in script_references(attributes.get(name) or "")]
        lazy = {name: value for name, value in attributes.items() if name.startswith("data-")}
        embeds = element.tag in ("iframe", "script", "video", "audio")
        hrefs += [(href, "background") for href in _sources(lazy) if not embeds or names_image(href)]
    if hrefs:
        words = _words(attributes, captions.explicit(element))
        for href, kind in hrefs:
            found.add(href, kind, words)


def _metadata(metas: list[LexborNode], found: Collector) -> None:
    """Open Graph and its kin. An `og:image:alt` describes the image before it."""
    images: list[tuple[str, str]] = []
    for meta in metas:
        attributes = meta.attributes
        name = (attributes.get("property") or attributes.get("name") or attributes.get("itemprop") or "").lower()
        if not (content := attributes.get("content")):
            continue
        if _META_IMAGE.match(name) or (name in ("url", "contenturl") and names_image(content)):
            images.append((content, ""))
        elif name.endswith(":image:alt") and images:
            images[-1] = (images[-1][0], tidy(content))
    for href, alt in images:
        found.add(href, "meta", Words(alt))


# In order of worth, since the last found are the first cut.
_FINDERS = {
    **dict.fromkeys(_IMAGE_TAGS, _image),
    "source": _picture_source,
    "iframe": _frame,
    "a": _link,
    "area": _link,
    "input": _input,
    "video": _video,
    **dict.fromkeys(("object", "embed", "image"), _object),
    "*": _any_element,
    "link": _head_link,
    "style": _style,
    "script": _script,
}
# Most elements of a page are links to other pages, and they are far cheaper to leave out here than in Python.
_IMAGE_LINKS = ",".join(f'[href*="{part}" i]' for part in (*EXTENSION_STARTS, "data:"))
_COMMON_TAGS = ("title", "meta", "img", "link", "script")
_RARE_TAGS = ("base", *(tag for tag in _FINDERS if tag not in ("*", "a", *_COMMON_TAGS)))
_RARE_TAG = re.compile(f"<(?:{'|'.join((*_RARE_TAGS, *_INERT_TAGS))})".encode())
_COMMON_SELECTOR = ",".join((*_COMMON_TAGS, f"a:is({_IMAGE_LINKS})"))
_TAG_SELECTOR = ",".join((_COMMON_SELECTOR, *_RARE_TAGS))
_ATTRIBUTE_SELECTOR = ",".join(['[style*="url(" i]', "[background]", *(f'[{name}*="."]' for name in _HANDLERS)])

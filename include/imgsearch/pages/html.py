"""Every image that an HTML page refers to, with its words."""

import re
from collections import defaultdict
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from imgsearch.core.text import decode
from imgsearch.core.urls import resolve
from imgsearch.pages import links
from imgsearch.pages.captions import Captions
from imgsearch.pages.css import css_references, css_variables
from imgsearch.pages.json_data import described_images
from imgsearch.pages.jsonld import image_objects
from imgsearch.pages.pictures import Attributes, Picture, read_pictures, sources
from imgsearch.pages.prose import attribute_text, is_label, plain_text, tidy
from imgsearch.pages.references import MAX_URL_LENGTH, NO_WORDS, Collector, Page, Words, names_image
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
_IMAGE_ATTRIBUTE = re.compile(
    r"src|bg|background|im(?:g|age)|original|lazy|thumb|poster|photo|full|large|zoom|hi-?res|props"
)
_MAX_DATA_ATTRIBUTES = 32
_HANDLERS = ("onmouseover", "onmouseout", "onclick", "onload")
_META_IMAGE = re.compile(r"(?:(?:og|twitter):image(?::(?:url|secure_url|src))?|image|thumbnail(?:url)?|.*-tileimage)$")
_IMAGE_TAGS = ("img", "amp-img", "amp-anim")
_CAPTION_ATTRIBUTES = ("data-caption", "data-title", "data-sub-html", "data-image-caption")  # of lightboxes
_USED_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)")
_WIDEST_THUMBNAIL = 450  # as declared
_MAX_PICTURE_SIBLINGS = 60
_MAX_DEPTH = 5  # of HTML inside HTML
# In XHTML `<script/>` is empty, where HTML would give it the rest of the page. Real scripts are passed over.
_XHTML = re.compile(r"<\?xml|w3\.org/1999/xhtml|DTD XHTML")
_EMPTY_TAG = re.compile(
    r"<(?:(script|title|style|textarea|iframe|xmp)(?=[\s/])[^<>]*+(?<=/)>|script\b.*?(?:</script|\Z))", re.S
)
_PICTURE_KINDS = {
    **dict.fromkeys((*_IMAGE_TAGS, "input"), "img"),
    "video": "poster",
    **dict.fromkeys(("object", "embed", "image"), "object"),
}
_COMMON_TAGS = ("title", "meta", "img", "link", "script")
_RARE_TAGS = ("base", "source", "iframe", "area", "style", *(tag for tag in _PICTURE_KINDS if tag != "img"))
_RARE_TAG = re.compile(f"<(?:{'|'.join((*_RARE_TAGS, *_INERT_TAGS))})".encode())
_COMMON_SELECTOR = ",".join((*_COMMON_TAGS, links.LINK_SELECTOR))
_TAG_SELECTOR = ",".join((_COMMON_SELECTOR, *_RARE_TAGS))
_ATTRIBUTE_SELECTOR = ",".join(
    ['[style*="url(" i]', '[style*="var("]', "[background]", *(f'[{name}*="."]' for name in _HANDLERS)]
)


@dataclass
class _Head:
    """What a page says of itself. Its first title and first base stand."""

    title: str = ""
    base_href: str = ""
    main_picture: str = ""


def looks_like_html(head: bytes) -> bool:
    """Tells whether a record's first bytes are a page, whatever its Content-Type says."""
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
    collector = Collector(url, encoding)
    head = _read(text, rare, collector)
    if names_image(url.partition("?")[0]):  # it may be an error page, which must not take that image's references
        head.main_picture = ""
    return Page(head.title, collector.references, encoding, head.base_href, collector.cut, head.main_picture)


def read_fragment(html: str, collector: Collector) -> None:
    """Collects the references of HTML that another document holds as text."""
    if collector.depth >= _MAX_DEPTH:
        collector.cut += 1
        return
    base = collector.base
    collector.depth += 1
    _read(html, True, collector)
    collector.depth -= 1
    collector.base = base


def _read(html: str, rare: bool, collector: Collector) -> _Head:
    if rare:
        html = _INERT.sub(lambda tag: f"<{tag[1]}{'x-template' if tag[2].lower() == 'template' else 'div'}", html)
    head = _Head()
    for number, piece in enumerate(pieces(html)):
        tree = LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS)
        elements = _select(tree, piece, _TAG_SELECTOR if rare else _COMMON_SELECTOR)
        head.title = head.title or _title(elements["title"])
        if not head.base_href and (base_href := _base_href(elements["base"])):
            head.base_href = base_href
            collector.base = resolve(collector.base, base_href) or collector.base
        main_picture = _Tree(tree, elements, collector, head.title).collect()
        head.main_picture = main_picture if number == 0 else ""
    return head


def _select(tree: LexborHTMLParser, html: str, tags: str) -> defaultdict[str, list[LexborNode]]:
    """Returns by tag the elements that can name an image, and under `*` those that do by a common attribute."""
    elements: defaultdict[str, list[LexborNode]] = defaultdict(list)
    for element in {element.mem_id: element for element in tree.css(tags)}.values():  # one may match twice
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


class _Tree:
    """Collects the references of one parsed piece of a page."""

    def __init__(
        self, tree: LexborHTMLParser, elements: defaultdict[str, list[LexborNode]], collector: Collector, title: str
    ) -> None:
        self._elements = elements
        self._collector = collector
        candidates = (node for tag in _PICTURE_KINDS for node in elements[tag])
        self._pictures = read_pictures(filter(_is_picture, candidates), collector.base)
        self._by_node = {picture.node.mem_id: picture for picture in self._pictures}
        self._thumbnails: dict[int, Picture] = {}  # by their links
        self._icons: dict[int, Picture] = {}
        for picture in self._pictures:
            if picture.link is not None:
                (self._icons if picture.is_icon else self._thumbnails).setdefault(picture.link.mem_id, picture)
        self._text_links = [
            (link, *target)
            for link in (*elements["a"], *elements["area"])
            if link.mem_id not in self._thumbnails and (target := self._target_of_text_link(link))
        ]
        self._captions = Captions(tree, self._pictures, [link for link, _, _ in self._text_links], title)
        self._variables = {name: href for style in elements["style"] for name, href in css_variables(style.text())}

    def collect(self) -> str:
        """Goes in order of worth, since the last found are the first cut. Returns the URL of the main picture."""
        elements = self._elements
        collector = self._collector
        targets = [self._target_of_picture(picture) for picture in self._pictures]
        owners = {self._captions.owner_of(link) for link, _, _ in self._text_links}
        for picture, (hrefs, _) in zip(self._pictures, targets, strict=True):
            self._picture(picture, in_link=bool(hrefs) or picture in owners)
        for source in elements["source"]:
            self._picture_source(source)
        for frame in elements["iframe"]:
            if html := frame.attrs.get("srcdoc"):
                read_fragment(html, collector)
        for picture, (hrefs, kind) in zip(self._pictures, targets, strict=True):
            for href in hrefs:
                collector.add(href, kind, self._words_of_link(picture), same_as=picture.address, in_link=True)
        for link, hrefs, kind in self._text_links:
            self._text_link(link, hrefs, kind)
        for element in elements["*"]:
            self._any_element(element)
        for link in elements["link"]:
            _head_link(link, collector)
        for style in elements["style"]:
            for href, kind in css_references(style.text()):
                collector.add(href, kind)
        for script in elements["script"]:
            _script(script, collector)
        _metadata(elements["meta"], collector)
        main = self._captions.main_picture
        return (main and len(main.address) <= MAX_URL_LENGTH and resolve(collector.base, main.address)) or ""

    def _target_of_picture(self, picture: Picture) -> tuple[list[str], str]:
        """Returns where a click on the picture leads, and the kind of that reference."""
        if picture.is_icon:
            return list(script_references(picture.attributes.get("onclick") or "")), "link"
        clicked = [picture.node] if "onclick" in picture.attributes else []
        if picture.link is not None and self._thumbnails[picture.link.mem_id] is picture:
            clicked.append(picture.link)
        if images := [href for element in clicked for href in links.linked_images(element)]:
            return images, "link"
        base = self._collector.base
        for element in clicked:
            if (href := links.opened(element, base, has_thumbnail=True)) and not self._leads_on(picture, href):
                return [href], "opener"
        return [], ""

    def _leads_on(self, picture: Picture, href: str) -> bool:
        """Tells whether a link on a picture's page leads to another picture, which must not get these words."""
        main = self._captions.main_picture
        if main is None:
            return False
        if links.is_sequel(self._collector.base, href):
            return True
        if picture is main:
            return picture.width > _WIDEST_THUMBNAIL
        return self._captions.of_picture(picture).caption == self._captions.of_picture(main).caption != ""

    def _target_of_text_link(self, link: LexborNode) -> tuple[list[str], str] | None:
        if images := links.linked_images(link):
            return images, "link"
        base = self._collector.base
        href = links.opened(link, base, has_thumbnail=False)
        if href is None or links.is_sequel(base, href):
            return None
        text = link.text().strip()
        return ([href], "opener") if text and not is_label(text) else None

    def _words_of_picture(self, picture: Picture) -> Words:
        if self._collector.full:
            return NO_WORDS
        words = _with_attributes(self._captions.of_picture(picture), picture.attributes)
        return _with_lightbox_caption(words, picture.link.attributes) if picture.link is not None else words

    def _words_of_link(self, thumbnail: Picture) -> Words:
        """The full picture has the words of its thumbnail, unless the link has its own."""
        words = self._words_of_picture(thumbnail)
        title = attribute_text(thumbnail.link.attrs.get("title")) if thumbnail.link is not None else ""
        return words._replace(title=title or words.title)

    def _picture(self, picture: Picture, *, in_link: bool) -> None:
        kind = _PICTURE_KINDS[picture.node.tag or ""]
        words = self._words_of_picture(picture)
        for href in picture.sources:
            self._collector.add(href, kind, words, same_as=picture.address, in_link=in_link)
        for href in picture.wordless:
            self._collector.add(href, kind)

    def _picture_source(self, source: LexborNode) -> None:
        """A `<source>` shares the words of the `<img>` after it."""
        attributes = source.attributes
        attributes.pop("src", None)  # that of audio and video
        if hrefs := list(sources(attributes)):
            image = _image_after(source)
            picture = self._by_node.get(image.mem_id) if image is not None else None
            words = self._words_of_picture(picture) if picture else Words("", "", *self._captions.marked.of(source))
            for href in hrefs:
                self._collector.add(href, "img", words, same_as=picture.address if picture else hrefs[0])

    def _text_link(self, link: LexborNode, hrefs: list[str], kind: str) -> None:
        words = NO_WORDS if self._collector.full else self._captions.of_text_link(link)
        words = _with_attributes(words, link.attributes)
        if not words.alt and (icon := self._icons.get(link.mem_id)):
            words = words._replace(alt=attribute_text(icon.attributes.get("alt")))
        owner = self._captions.owner_of(link)
        for href in hrefs:
            self._collector.add(href, kind, words, same_as=owner.address if owner else href, in_link=bool(owner))

    def _any_element(self, element: LexborNode) -> None:
        """Collects backgrounds, lazy-loading attributes and event handlers.

        The text over a background does not describe it.
        """
        attributes = element.attributes
        picture = self._by_node.get(element.mem_id)
        style = attributes.get("style") or ""
        hrefs = [(href, "background") for href, _ in css_references(style)]
        if background := attributes.get("background"):
            hrefs.append((background, "background"))
        # A page that was saved as one file keeps a picture that it shows twice in a variable.
        for href in filter(None, map(self._variables.get, _USED_VARIABLE.findall(style))):
            if picture:
                self._collector.add(href, "img", self._words_of_picture(picture))
            else:
                hrefs.append((href, "background"))
        if element.tag not in (*_IMAGE_TAGS, "source"):
            handlers = [name for name in _HANDLERS if name != "onclick" or element.tag not in ("a", "area")]
            hrefs += [(href, "script") for name in handlers for href in script_references(attributes.get(name) or "")]
            data = {name: value for name, value in attributes.items() if name.startswith("data-") and value}
            described = {href: words for value in data.values() for href, words in described_images(value)}
            for href, words in described.items():
                self._collector.add(href, "script", words)
            embeds = element.tag in ("iframe", "script", "video", "audio")
            lazy = [href for href in sources({**data}) if href not in described]
            hrefs += [(href, "background") for href in lazy if not embeds or names_image(href)]
        if hrefs:
            words = _with_attributes(Words("", "", *self._captions.marked.of(element)), attributes)
            for href, kind in hrefs:
                self._collector.add(href, kind, words, same_as=hrefs[0][0])


def _is_picture(element: LexborNode) -> bool:
    tag = element.tag
    attributes = element.attrs
    if tag == "input":
        return attributes.sget("type").lower() == "image"
    if tag == "video":
        return bool(attributes.get("poster"))
    if tag in ("object", "embed"):
        href = attributes.get("data") or attributes.get("src") or ""
        return names_image(href) or attributes.sget("type").startswith("image/")
    return True


def _with_attributes(words: Words, attributes: Attributes) -> Words:
    alt = attribute_text(attributes.get("alt") or attributes.get("aria-label"))
    return _with_lightbox_caption(words._replace(alt=alt, title=attribute_text(attributes.get("title"))), attributes)


def _with_lightbox_caption(words: Words, attributes: Attributes) -> Words:
    """A lightbox's caption goes before any that is only near the picture."""
    if words.caption_source in ("figure", "wrapper", "attribute"):
        return words
    for name in _CAPTION_ATTRIBUTES:
        # Some name an element that holds the caption.
        if (value := attributes.get(name)) and value[0] not in ".#{" and (caption := plain_text(value)):
            others = (words.caption, *words.other_captions) if words.caption else ()
            context = "\n".join(filter(None, [words.context, words.caption]))
            return words._replace(caption=caption, caption_source="attribute", other_captions=others, context=context)
    return words


def _image_after(source: LexborNode) -> LexborNode | None:
    sibling = source.next or (source.parent and source.parent.next)
    for _ in range(_MAX_PICTURE_SIBLINGS):
        if sibling is None:
            break
        inner = sibling.first_child if sibling.tag == "noscript" else sibling
        if inner is not None and inner.tag == "img":
            return inner
        parent = sibling.parent
        is_last_for_old_explorer = sibling.next is None and parent is not None and parent.tag in ("video", "audio")
        sibling = parent.next if parent is not None and is_last_for_old_explorer else sibling.next
    return None


def _head_link(link: LexborNode, collector: Collector) -> None:
    attributes = link.attrs
    relation = attributes.sget("rel").lower()
    if "stylesheet" in relation or (relation == "preload" and attributes.get("as") == "style"):
        collector.add(attributes.get("href"), "stylesheet")
    elif "icon" in relation:
        collector.add(attributes.get("href"), "icon")
    elif relation == "image_src" or (relation in ("", "preload", "prefetch") and names_image(attributes.sget("href"))):
        collector.add(attributes.get("href"), "meta")


def _script(script: LexborNode, collector: Collector) -> None:
    collector.add(script.attrs.get("src"), "script_file")
    if text := script.text():
        objects = list(image_objects(text)) if "ld+json" in (script.attrs.get("type") or "").lower() else []
        for href, words in objects:
            collector.add(href, "meta", words)
        read_script(text, collector, (href for href, _ in objects))


def _metadata(metas: list[LexborNode], collector: Collector) -> None:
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
            images[-1] = (images[-1][0], attribute_text(content))
    for href, alt in images:
        collector.add(href, "meta", Words(alt))

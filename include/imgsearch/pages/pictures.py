"""The pictures that a page shows: their addresses, the links round them, and which are only icons."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from imgsearch.core.urls import resolve
from imgsearch.pages.css import css_references
from imgsearch.pages.references import MAX_URL_LENGTH, names_image
from imgsearch.pages.scripts import script_references

Attributes = dict[str, str | None]

_SOURCE_ATTRIBUTE = re.compile(r"(?:^|[-_])(?:low|lazy)?(?:src|original|lazy|lazyload|echo)(?:-?url)?$")
_NO_SOURCE = frozenset(("alt", "title", "class", "id", "style", "name", "width", "height", "longdesc"))
_PLAIN_ATTRIBUTES = _NO_SOURCE | {"src", "border", "align", "hspace", "vspace", "loading"}
_SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)", re.A)
_URL_LIKE = re.compile(r"[^\s{}<>\[\]\"]*[/.?][^\s{}<>\"]*$")
_WIDTH_TEMPLATE = re.compile(r"\{width\}|%7Bwidth%7D", re.I)
_USUAL_WIDTHS = ("180", "360", "540", "720", "900", "1080")  # of the script lazysizes
_MOST_WIDTHS = 16
_PIXELS = re.compile(r"\s*(\d{1,5})\s*(?:px)?\s*$")
_DRAWN = re.compile(r"\.(?:gif|png|svg)$", re.I)
_FRONT_PAGE = re.compile(r"(?://[^/]*/|/(?:index|default)\.\w+)$", re.I)
_MASTHEAD = re.compile(r"logo|banner|header|footer", re.I)
_PHOTO = re.compile(r"\.jpe?g\b", re.I)
_ICON_NAME = re.compile(
    r"(?<![a-z])(?:spacer|blank|clear|pixel|bullet|arrow|icons?|buttons?|btn|prev|previous|next|back|home|up|close"
    r"|smile|smiley|smilies|emoji|divider)(?![a-z])|^(?:note|tip|warning|caution|important)\.",
    re.I,
)
_LEAST_SIDE, _LEAST_THUMBNAIL_SIDE = 51, 30  # as declared; an image with a shorter side is an icon
_LOGOS = 2  # at most, at the top of a page
_LINK_LEVELS = 5
_MOST_ON_PICTURE_PAGE = 8


@dataclass(slots=True, eq=False)
class Picture:
    node: LexborNode
    attributes: Attributes
    sources: list[str]  # the one that names the picture best is first
    wordless: list[str]  # what stands in for it while it loads, or if it fails to
    link: LexborNode | None
    href: str  # of the link
    width: int  # as declared, or 0
    height: int
    is_icon: bool = False

    @property
    def address(self) -> str:
        return self.sources[0] if self.sources else ""


def read_pictures(nodes: Iterable[LexborNode], base: str) -> list[Picture]:
    pictures = [_read(node) for node in nodes]
    loading = defaultdict[str, set[str]](set)
    for picture in pictures:
        loading[picture.attributes.get("src") or ""].add(picture.address)
    uses = Counter(picture.address for picture in pictures)
    for number, picture in enumerate(pictures):
        src = picture.attributes.get("src") or ""
        if len(loading[src]) > 1 and src in picture.sources[1:]:  # a spinner, in the place of several pictures
            picture.sources.remove(src)
            picture.wordless.append(src)
        picture.is_icon = _is_icon(picture, uses[picture.address]) or (number < _LOGOS and _is_logo(picture, base))
    return pictures


def main_picture(pictures: Sequence[Picture]) -> Picture | None:
    """Returns the picture that stands out from a few others: a logo, or thumbnails that lead to other pages."""
    distinct = list({picture.address: picture for picture in reversed(pictures)}.values())
    if not 0 < len(distinct) <= _MOST_ON_PICTURE_PAGE:
        return None
    largest = max(picture.width * picture.height for picture in distinct)
    left = [picture for picture in distinct if not 0 < 3 * picture.width * picture.height < largest]
    left = [picture for picture in left if not _MASTHEAD.search(picture.address.rpartition("/")[2])]
    left = [picture for picture in left if _PHOTO.search(picture.address)] or left
    if len(left) > 1 and len(distinct) <= _MOST_ON_PICTURE_PAGE // 2:
        left = [picture for picture in left if not picture.href]
    return left[0] if len(left) == 1 and left[0].address else None


def sources(attributes: Attributes) -> Iterator[str]:
    """Yields `src` whatever it names, each `srcset` candidate, and any other attribute that names an image."""
    for name, value in attributes.items():
        if not value or name in _NO_SOURCE:
            continue
        if name == "src":
            yield value
        elif name.endswith(("srcset", "bgset")):
            yield from (candidate.rstrip(",") for candidate in _SRCSET_CANDIDATE.findall(value.rstrip(", \t\r\n\f")))
        elif name.startswith("on") or value[0] in "[{<":
            yield from script_references(value)
        elif "url(" in value[:200]:
            yield from (href for href, _ in css_references(value))
        elif "title" in name or "name" in name or "caption" in name or "alt" in name:
            continue
        elif _WIDTH_TEMPLATE.search(value):
            widths = re.findall(r"\d+", attributes.get("data-widths") or "")[:_MOST_WIDTHS] or _USUAL_WIDTHS
            yield from (_WIDTH_TEMPLATE.sub(width, value) for width in widths)
        elif names_image(value) or (_SOURCE_ATTRIBUTE.search(name) and _URL_LIKE.match(value[:200])):
            yield value


def _read(node: LexborNode) -> Picture:
    attributes = node.attributes
    link = _link_round(node)
    href = (link.attrs.get("href") or "") if link is not None else ""
    if node.tag == "img" and attributes.keys() <= _PLAIN_ATTRIBUTES:
        hrefs = list(filter(None, [attributes.get("src")]))
        wordless = list[str]()
    else:
        hrefs, wordless = _addresses(node, attributes)
    width = _pixels(attributes.get("width"))
    height = _pixels(attributes.get("height"))
    return Picture(node, attributes, hrefs, wordless, link, href, width, height)


def _addresses(node: LexborNode, attributes: Attributes) -> tuple[list[str], list[str]]:
    """Returns the picture's own addresses, and those of its stand-ins."""
    shown = {name: value for name, value in attributes.items() if name not in ("onerror", "onclick")}
    if node.tag == "video":
        shown = {"src": attributes.get("poster")}
    elif node.tag in ("object", "embed", "image"):
        shown = {"src": next(filter(None, map(attributes.get, ("data", "src", "href", "xlink:href"))), "")}
    wordless = [href for name in list(shown) if _is_fallback(name) for href in sources({name: shown.pop(name)})]
    wordless += script_references(attributes.get("onerror") or "")
    lazy = {name: value for name, value in shown.items() if _is_lazy(name)}
    later = [href for href in sources(lazy) if not href.startswith("data:")] if lazy else []
    if later and (shown.get("src") or "").lstrip().startswith("data:"):
        del shown["src"]  # a blank or blurred stand-in
    hrefs = list(sources(shown))
    if later and later[0] in hrefs and any(name.startswith("data-") for name in lazy):
        hrefs.insert(0, later[0])
    return list(dict.fromkeys(hrefs)), wordless


def _is_lazy(name: str) -> bool:
    return name != "src" and (name.endswith("srcset") or _SOURCE_ATTRIBUTE.search(name) is not None)


def _is_fallback(name: str) -> bool:
    return "fallback" in name or "error" in name or "placeholder" in name


def _link_round(node: LexborNode) -> LexborNode | None:
    parent = node.parent
    for _ in range(_LINK_LEVELS):
        if parent is None or parent.tag == "a":
            return parent
        parent = parent.parent
    return None


def _pixels(value: str | None) -> int:
    number = _PIXELS.match(value) if value else None
    return int(number[1]) if number else 0


def _is_logo(picture: Picture, base: str) -> bool:
    """Tells whether it is a drawing of no stated size that leads to a front page."""
    if picture.width or not picture.href or not _DRAWN.search(picture.address):
        return False
    return _FRONT_PAGE.search(resolve(base, picture.href[:MAX_URL_LENGTH]) or "") is not None


def _is_icon(picture: Picture, uses: int) -> bool:
    """Icons, spacers and rules stand among the lines, but no caption is theirs."""
    sides = [side for side in (picture.width, picture.height) if side]
    is_drawn = _DRAWN.search(picture.address) is not None
    opens_more = picture.link is not None and (not is_drawn or names_image(picture.href))
    if sides and min(sides) < (_LEAST_THUMBNAIL_SIDE if opens_more or not is_drawn else _LEAST_SIDE):
        # With lazy loading, the size may be that of the stand-in.
        return not any(name.startswith("data-") and _is_lazy(name) for name in picture.attributes)
    if not is_drawn or (opens_more and uses == 1):
        return False
    return uses > 2 or (not sides and _ICON_NAME.search(picture.address.rpartition("/")[2]) is not None)

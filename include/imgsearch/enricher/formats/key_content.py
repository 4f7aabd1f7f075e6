"""Key content extraction: a page without its scripts, menus and advertisements.

Rules on class and id names and on word counts go first. Trafilatura then picks the main text from what is left.
It is made for articles, and takes what is folded away or mostly links for clutter, so those parts are rewritten for it.
"""

import logging
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imgsearch.enricher.config import Job
from imgsearch.enricher.formats.blocks import take_paragraphs

# Found anywhere in a class or id.
_PARTS = (
    "adsense advert banner breadcrumb broodkruimel caption cookie footer kruimelpad menu navbar navigat newsletter "
    "popup promo reclame related sidebar skiplink sponsor subscribe"
)
# Too short to be told from parts of other words, so these must stand alone.
_WORDS = "ad ads nav share sharing social"
_NAMES = re.compile(rf"{_PARTS.replace(' ', '|')}|(?<![a-z])(?:{_WORDS.replace(' ', '|')})(?![a-z])")
_ELEMENTS = ("nav", "menu", "figcaption")
# A wrapper named "with-sidebar" may hold the article itself. It is known by its share of the page's prose.
_ARTICLE_SHARE = 0.4
_ARTICLE_WORDS = 40

_MAIN = "main, [role=main]"
_ASIDE = re.compile(r"aside|banner|comment|complementary|contentinfo|dialog|footer|modal|navigation")
_FOLDED = re.compile(r"accord[ie]on|collaps[ai]ble|faq|uitklap|tabpanel")
_HIDDEN = re.compile(
    r"display:\s*none|visibility:\s*hidden|(?<![\w-])(?:is-)?(?:hidden|hide|d-none|collapsed?)(?![\w-])"
)
_TOGGLES = "[aria-controls], [data-toggle=collapse], [data-bs-toggle=collapse]"
_TARGETS = ("aria-controls", "data-target", "data-bs-target", "href")
_HEADINGS = ("h2", "h3", "h4", "h5", "h6", "dt", "button")
_FORM = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf)\b|formul(?:ier|air|[aá]r)|aanvra|antrag|\bforms\b|\bform(?:/|\s*\(|\s*$)",
    re.IGNORECASE,
)
_SHORT_PAGE = 300  # words outside links. On such a page, a list under a heading is what the reader came for

logging.getLogger("trafilatura").setLevel(logging.CRITICAL)


def prune(page: LexborHTMLParser, job: Job) -> None:
    """Removes the elements whose names say that they are no content, unless they hold the article."""
    page.strip_tags(["script", "style", "template", "svg", "noscript", "iframe"])
    if not page.body:
        return
    prose = _prose_words(page.body)
    article = max(_ARTICLE_WORDS, _ARTICLE_SHARE * prose)
    waiting = list(page.body.iter())
    while waiting:
        element = waiting.pop()
        names = f"{element.attrs.get('class') or ''} {element.id or ''}".lower() if element.is_element_node else ""
        if any(part.lower() in names for part in job.keep_names):
            _forget_names(element)
        elif any(part.lower() in names for part in job.drop_names) or (
            (element.tag in _ELEMENTS or _NAMES.search(names)) and not _holds(element, article, prose)
        ):
            element.decompose()
        else:
            waiting.extend(element.iter())


def _holds(element: LexborNode, article: float, prose: int) -> bool:
    words = _prose_words(element)
    return words >= article or (words == prose > 0)


def _forget_names(element: LexborNode) -> None:
    """Keeps trafilatura's own list of names from dropping it."""
    for name in {"class", "id"} & element.attributes.keys():
        del element.attrs[name]


def _prose_words(element: LexborNode) -> int:
    """Returns the words outside links."""
    return len(element.text(separator=" ").split()) - sum(len(a.text(separator=" ").split()) for a in element.css("a"))


def main_text(page: LexborHTMLParser, job: Job) -> str:
    import trafilatura

    kept = []
    for element in {element.mem_id: element for element in _at_risk(page)}.values():
        lines = take_paragraphs(element)
        for line in lines:
            (paragraph := page.create_node("p")).insert_child(line)
            element.insert_before(paragraph)
        element.decompose()
        kept += lines
    text = trafilatura.extract(page.html or "", include_comments=False, fast=True) or ""
    main = " ".join(text.split())
    lines = [*text.splitlines(), *(line for line in kept if text and line not in main)]
    return "\n\n".join(line for line in lines if len(line.split()) >= job.least_words)


def _at_risk(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """Yields the accordions and lists of forms in the main part. One may come twice, or after a part of it."""
    if not (root := page.css_first(_MAIN) or page.body):
        return
    headed = [part for part in page.css(f"{_MAIN}, #main, #content, article") if part.css_first("h1")][:1]
    lists = {listing.mem_id for part in headed if _prose_words(part) < _SHORT_PAGE for listing in part.css("ul, ol")}
    targets = (toggle.attrs.get(name) or "" for toggle in root.css(_TOGGLES) for name in _TARGETS)
    opened = {name.lstrip("#") for target in targets for name in target.split()}
    waiting = _children(root)
    while waiting:
        element, before = waiting.pop()
        if element.tag == "header" or _ASIDE.search(f"{element.tag} {_names(element)}"):
            continue
        if _is_folded(element, before, opened) and not _is_links(element):
            yield from [before, element] if before and _is_toggle(before) else [element]
        elif element.tag in ("ul", "ol", "dl", "table", "div", "p") and _is_form_list(element, before, lists):
            yield element
        else:
            waiting += _children(element)


def _children(parent: LexborNode) -> list[tuple[LexborNode, LexborNode | None]]:
    """Returns each element with the one before it, last first."""
    elements = [child for child in parent.iter() if child.is_element_node]
    return list(zip(elements, [None, *elements], strict=False))[::-1]


def _names(element: LexborNode) -> str:
    return " ".join(element.attrs.get(name) or "" for name in ("class", "id", "role")).lower()


def _is_toggle(element: LexborNode) -> bool:
    return element.tag in _HEADINGS or "aria-expanded" in element.attrs


def _is_folded(element: LexborNode, before: LexborNode | None, opened: set[str]) -> bool:
    if element.tag == "details" or element.id in opened or _FOLDED.search(_names(element)):
        return True
    attributes = element.attributes
    marked = "hidden" in attributes or attributes.get("aria-hidden") == "true"
    hidden = marked or _HIDDEN.search(f"{_names(element)} {attributes.get('style')}")
    return bool(hidden and element.tag != "button" and before and _is_toggle(before))


def _is_links(element: LexborNode) -> bool:
    return 2 * _prose_words(element) < len(element.text(separator=" ").split())


def _is_form_list(element: LexborNode, before: LexborNode | None, lists: set[int]) -> bool:
    """Mostly links to forms and documents, or one of a short page's `lists` that stands under a heading."""
    links = element.css("a[href]")
    introduced = before and (before.tag in ("h1", *_HEADINGS) or before.text().rstrip().endswith(":"))
    heading = before.text() if before and introduced else ""
    forms = sum(bool(_FORM.search(f"{heading} {link.attrs['href']} {link.text()}")) for link in links)
    listed = heading and element.mem_id in lists
    return bool(links) and (listed or 3 * forms >= 2 * len(links)) and _is_links(element)

"""Key content extraction: a page without its scripts, menus and advertisements.

Rules on class and id names and on word counts go first. Trafilatura then picks the main text from what is left.
"""

import logging
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imgsearch.enricher.config import Job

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
    """The words outside links."""
    return len(element.text(separator=" ").split()) - sum(len(a.text(separator=" ").split()) for a in element.css("a"))


def main_text(page: LexborHTMLParser, job: Job) -> str:
    import trafilatura

    text = trafilatura.extract(page.html or "", include_comments=False, fast=True) or ""
    return "\n\n".join(line for line in text.splitlines() if len(line.split()) >= job.least_words)

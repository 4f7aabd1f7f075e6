"""The text of HTML, RDF and other XML."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from imgsearch.enricher.config import Job
from imgsearch.enricher.document import Extracted, Rejected
from imgsearch.enricher.formats import damage, key_content
from imgsearch.enricher.formats.blocks import take_paragraphs

_UNSEEN = ["script", "style", "template", "svg", "iframe", "noembed", "noframes", "title"]
# XHTML may close an element in its start tag, where HTML would take the rest of the page as its content.
_SELF_CLOSED = re.compile(r"<(?:script|style|title|iframe|textarea)\b[^<>]*/>", re.IGNORECASE)
_ENTITY = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\w+);)", re.DOTALL)
_RDF_SYNTAX = ("{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://www.w3.org/XML/1998/namespace}")
_TITLES = ("{http://purl.org/dc/elements/1.1/}title", "{http://purl.org/dc/terms/}title", "title")


def read_html(html: str, job: Job) -> Extracted:
    page = LexborHTMLParser(_SELF_CLOSED.sub("", _without_pairs(html, job.strip_tags)))
    for name in job.strip_tags:
        for element in reversed(page.tags(name)):
            if element.tag not in ("html", "body"):
                element.decompose()
    heading = page.css_first("head > title, body > title")
    title = heading.text() if heading else ""
    if job.key_content:
        key_content.prune(page, job)
        if text := key_content.main_text(page, job):
            return Extracted(text, title)
    return Extracted(_text(page), title)


def _text(page: LexborHTMLParser) -> str:
    page.strip_tags(_UNSEEN)
    return "\n\n".join(take_paragraphs(page.body)) if page.body else ""


def _without_pairs(markup: str, names: Sequence[str]) -> str:
    """`markup` without what stands between the start and end tags of these names, or between such comments.

    Authors wrap `noindex` round table rows and across paragraphs, where a parser would move it or close it early.
    """
    if not names:
        return markup
    named = "|".join(map(re.escape, names))
    tags = re.compile(rf"<(/?)({named})(?=[\s/>])[^<>]*>|<!--\s*(/?)({named})\s*-->", re.IGNORECASE)
    opened: dict[str, list[int]] = defaultdict(list)
    spans = []
    for tag in tags.finditer(markup):
        starts = opened[(tag[2] or tag[4]).lower()]
        if tag[0].endswith("/>"):
            spans.append(tag.span())
        elif not (tag[1] or tag[3]):
            starts.append(tag.start())
        elif starts:
            spans.append((starts.pop(), tag.end()))
    kept = []
    position = 0
    for start, end in sorted(spans):
        kept.append(markup[position:start])
        position = max(position, end)
    return " ".join([*kept, markup[position:]])


def read_xml(xml: str, job: Job) -> Extracted:
    """Returns the text of each element and, in RDF, the literals that are written as attributes."""
    # libxml2 expands entities in attributes whatever it is told, so each reference becomes plain text first.
    inert = _ENTITY.sub(lambda match: match[1] or "&amp;", _without_pairs(xml, job.strip_tags).lstrip())
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, recover=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(inert.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None or any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Rejected("The document is not readable XML, is cut short, or is nested over 256 elements deep.")
    name = re.split("[}:]", str(root.tag))[-1]
    if parser.error_log.filter_from_fatals() and not re.search(rf"</(?:[\w.-]+:)?{re.escape(name)}\s*>", xml):
        raise damage.cut_short(f"the XML does not close its element {name[:80]}")
    is_rdf = str(root.tag).startswith(_RDF_SYNTAX)
    parts = []
    titles = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "end":
            parts.append(element.tail or "")
            continue
        literals = [(name, value) for name, value in element.items() if is_rdf and not name.startswith(_RDF_SYNTAX)]
        for name, value in (*literals, (element.tag, element.text or "")):
            parts.append(value)
            if name in _TITLES:
                titles.append(value)
    return Extracted("\n\n".join(parts), titles[0] if titles else "")

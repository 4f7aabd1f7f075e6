"""The XML of an import request, read into envelopes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lxml import etree

from imgsearch.enricher.document import Rejected

ACI_NAMESPACE = "http://schemas.autonomy.com/aci/"
MOST_ENVELOPES = 200_000
MOST_TAGS = 10 * MOST_ENVELOPES

_PROLOG = re.compile(r"<\?xml\s[^<>]*\?>", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # pasted into one title, they would cost the whole batch
_SWITCH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Envelope:
    stub: str = ""
    url: str | None = None
    delete_original: bool = False
    encoding: str | None = None
    language: str | None = None
    fault: str | None = None  # why it cannot be used; the rest of its batch can


def switch(written: str) -> bool:
    try:
        return _SWITCH[written.strip().lower()]
    except KeyError:
        raise ValueError("it must be true or false") from None


def read_envelopes(xml: str) -> list[Envelope]:
    envelopes = list(_within(_parse(xml)))
    if not envelopes:
        raise Rejected("The XML holds no <autn:envelope>. docs/enricher.md shows one.")
    if len(envelopes) > MOST_ENVELOPES:
        raise Rejected(f"The request holds over {MOST_ENVELOPES:,} envelopes. Send smaller batches.")
    return envelopes


def _parse(xml: str) -> etree._Element:
    if xml.count("<") > 2 * MOST_TAGS:
        raise Rejected(f"The request holds over {MOST_TAGS:,} XML elements. Send smaller batches.")
    # Inside a root of our own a DOCTYPE is an error, so no entity can be declared. It also declares the prefix,
    # which senders written for Autonomy's connectors leave out, and lets several imports follow each other.
    wrapped = f'<request xmlns:autn="{ACI_NAMESPACE}">{_PROLOG.sub("", _CONTROL.sub(" ", xml))}</request>'
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(wrapped.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        if "<!DOCTYPE" in xml.upper():
            raise Rejected("The XML has a DOCTYPE. Entities are not expanded: leave it out.") from None
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "")
        hint = " Write & as &amp; outside CDATA." if "entity" in cause.lower() else ""
        raise Rejected(f"The XML is not well-formed at line {error.lineno}: {cause}.{hint}") from None


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _inside(element: etree._Element, name: str) -> list[etree._Element]:
    return [child for child in element.iter() if _name(child) == name]


def _within(parent: etree._Element) -> Iterator[Envelope]:
    """Yields the envelopes under an element. A document belongs to the envelope round it or right after it."""
    children = list(parent)
    layout = "".join(map(_kind, children))
    if re.fullmatch("D{3,}E{3,}", layout):
        raise Rejected("All documents come before all envelopes. Put each document right before its envelope.")
    if re.fullmatch("(?:ED)+", layout):
        children = [children[index ^ 1] for index in range(len(children))]
        layout = layout[::-1]
    for part in re.finditer("DE|.", layout):
        elements = children[part.start() : part.end()]
        if part[0] == "-":
            yield from _within(elements[0])
        else:
            yield _envelope(elements)


def _kind(element: etree._Element) -> str:
    """D for a document, E for an envelope without one, W for a whole envelope and - for anything else."""
    if _name(element) in ("document", "fetch"):
        return "W" if _inside(element, "stubidx") else "D"
    if _name(element) in ("envelope", "stubidx"):
        return "W" if _inside(element, "fetch") or _inside(element, "document") else "E"
    return "-"


def _envelope(elements: list[etree._Element]) -> Envelope:
    stubs, documents, fetches = (
        [child for element in elements for child in _inside(element, name)] for name in ("stubidx", "document", "fetch")
    )
    attributes = {
        name.rpartition("}")[2].lower(): value.strip()
        for element in (*elements, *documents, *fetches)
        for name, value in element.items()
    }
    envelope = Envelope(
        stub="".join(stubs[0].itertext()) if stubs else "",
        url=attributes.get("url") or None,
        encoding=attributes.get("encoding") or attributes.get("charset"),
        language=attributes.get("language"),
    )
    where = f"at line {elements[0].sourceline}"
    if not stubs:
        return replace(envelope, fault=f"The {_name(elements[0])} {where} has no envelope with an <autn:stubidx>.")
    if len(stubs) > 1 or len(fetches) > 1:
        return replace(envelope, fault=f"The envelope {where} must hold one <autn:stubidx> and one <autn:fetch>.")
    if (documents or fetches) and not envelope.url:
        return replace(envelope, fault=f'The document {where} has no <autn:fetch url="...">.')
    try:
        return replace(envelope, delete_original=switch(attributes.get("deleteoriginal") or "false"))
    except ValueError as error:
        return replace(envelope, fault=f"deleteoriginal {where} is {attributes['deleteoriginal'][:40]!r}: {error}.")

"""The words in an image's own file: EXIF, IPTC and XMP, and an SVG's text.

Only the fields named here are read, so positions and serial numbers, which can give away a person's home, never are.
"""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from lxml import etree
from PIL import Image

from imgsearch.core.text import decode_typed, storable
from imgsearch.images.png import ancillary_chunks
from imgsearch.images.probe import open_raster, sniff
from imgsearch.images.svg import SVG

MOST_VALUES, MOST_LINES, MOST_CHARACTERS = 100, 300, 2000

_CREATOR, _RIGHTS, _DESCRIPTION, _KEYWORDS = "imgCreator", "imgRights", "imgDescription", "imgKeywords"
_TAKEN, _TEXT = "imgTaken", "imgText"
_DC, _PHOTOSHOP = "{http://purl.org/dc/elements/1.1/}", "{http://ns.adobe.com/photoshop/1.0/}"
_XMP = {
    f"{_DC}creator": _CREATOR,
    f"{_PHOTOSHOP}Credit": _CREATOR,
    f"{_DC}rights": _RIGHTS,
    f"{_DC}subject": _KEYWORDS,
    **dict.fromkeys([f"{_DC}description", f"{_DC}title", f"{_PHOTOSHOP}Headline"], _DESCRIPTION),
    **dict.fromkeys([f"{_PHOTOSHOP}DateCreated", "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal"], _TAKEN),
}
_IPTC = {
    80: _CREATOR,
    110: _CREATOR,
    116: _RIGHTS,
    120: _DESCRIPTION,
    105: _DESCRIPTION,
    5: _DESCRIPTION,
    25: _KEYWORDS,
}
_EXIF = {0x013B: _CREATOR, 0x8298: _RIGHTS, 0x010E: _DESCRIPTION}
_WINDOWS = {0x9C9D: _CREATOR, 0x9C9B: _DESCRIPTION, 0x9C9C: _DESCRIPTION, 0x9C9E: _KEYWORDS}  # in UTF-16
_PNG = {"Author": _CREATOR, "Copyright": _RIGHTS, "Description": _DESCRIPTION, "Title": _DESCRIPTION}
_CAMERA, _ORIGINAL_TIME, _MAKE, _MODEL = 0x8769, 0x9003, 0x010F, 0x0110

_PNG_TEXT = re.compile(rb"eXIf|iTXtXML|[tzi][ET]Xt(?:Author|Copyright|Description|Title)\0")
_MOST_XML_BYTES = 4 << 20
_BOILERPLATE = re.compile(
    r"\W*(?:.{0,20}\bdigital (?:still )?camera|sony dsc|minolta dsc|lead technologies.*|exif_jpeg\w*|created with .*"
    r"|(?:dcim[\\/].*)|<.*(?:samsung|kenox|digimax|vluu).*>|my beautiful picture|(?:x-)?default"
    r"|unknown|untitled(?:-\d+)?|none"
    r"|picasa|camera|copyright(?:\W*\d{4})?|(?:img|dsc[fn]?|p)[_ ]?\d+(?:\.\w+)?|oplus_\d+|[\d\W]*)\W*",
    re.I,
)
_TIME = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)(?:\D?(\d\d)\D?(\d\d)(?::?(\d\d))?)?", re.A)

_Found = Iterator[tuple[str, Any]]


def own_words(payload: bytes) -> dict[str, Any]:
    """The columns of a `metadata` row that it has values for. What is broken is passed over."""
    found = defaultdict[str, list[str]](list)
    with warnings.catch_warnings(action="ignore"):
        for source in _sources(payload):
            with suppress(Exception):  # the parsers raise in every possible way
                for name, value in source:
                    found[name] += [_clean(value)] * (len(found[name]) < MOST_LINES)
    words: dict[str, Any] = {_TAKEN: next(filter(None, map(_time, found.pop(_TAKEN, ()))), None)}
    words[_TEXT] = list(dict.fromkeys(filter(None, found.pop(_TEXT, ()))))
    for name, values in found.items():
        told = (
            value for value in values if not _BOILERPLATE.fullmatch(value) or (name == _KEYWORDS and value.isdigit())
        )
        words[name] = list({value.casefold(): value for value in told}.values())[:MOST_VALUES]
    return {name: value for name, value in words.items() if value}


def _sources(payload: bytes) -> list[_Found]:
    """Most files have no metadata, and a look at their bytes says so sooner than a parser."""
    mime = sniff(payload)
    if mime == SVG:
        return [_of_svg(payload)] if len(payload) <= _MOST_XML_BYTES else []
    if mime == "image/png":
        chunks = [
            payload[start:end] for _, start, end in ancillary_chunks(payload) if _PNG_TEXT.match(payload, start + 4)
        ]
        if not chunks:
            return []
    elif mime == "image/jpeg" and b"Exif\0" not in payload and b"8BIM" not in payload:
        return [_of_packet(payload)]
    with suppress(Exception):
        if mime and mime not in ("image/gif", "image/bmp", "image/x-icon"):
            image = _open_png(payload, chunks) if mime == "image/png" else open_raster(payload, mime)
            return [_of_exif(image), _of_packet(image.info.get("xmp") or payload), _of_iptc(image), _of_png(image)]
    return [_of_packet(payload)]


def _open_png(payload: bytes, chunks: list[bytes]) -> Image.Image:
    """With its pixels left out, so that Pillow also reads the chunks that follow them, and decodes nothing."""
    from PIL.PngImagePlugin import PngImageFile

    return PngImageFile(io.BytesIO(b"".join([payload[:33], *chunks, b"\0\0\0\0IDAT"])))


def _of_exif(image: Image.Image) -> _Found:
    exif = Image.Image.getexif(image)  # PNG's own would decode the pixels
    camera = {_clean(exif.get(tag, "")) for tag in (_MAKE, _MODEL)}
    for tag, name in _EXIF.items():
        value = exif.get(tag, b"")
        value = value.encode("latin-1") if isinstance(value, str) else value  # Pillow takes it for that, whatever it is
        yield from ((name, each) for each in value.split(b"\0") if _clean(each) not in camera)
    for tag, name in _WINDOWS.items():
        text = bytes(exif.get(tag, b"")).decode("utf-16-le", "replace")
        yield from ((name, each) for each in ([text] if name == _DESCRIPTION else text.split(";")))
    yield _TAKEN, exif.get(_ORIGINAL_TIME) or exif.get_ifd(_CAMERA).get(_ORIGINAL_TIME, "")


def _of_iptc(image: Any) -> _Found:
    from PIL.IptcImagePlugin import getiptcinfo

    record: dict[Any, Any] = getiptcinfo(image) or {}
    for number, name in _IPTC.items():
        values = record.get((2, number)) or []
        yield from ((name, value) for value in (values if isinstance(values, list) else [values]) if value)
    yield _TAKEN, (record.get((2, 55)) or b"") + (record.get((2, 60)) or b"")


def _of_png(image: Image.Image) -> _Found:
    yield from ((name, image.info[key]) for key, name in _PNG.items() if key in image.info)


def _of_packet(data: bytes) -> _Found:
    """XMP is made to be found by scanning a file of any format."""
    if (start := data.find(b"<rdf:RDF")) >= 0 and (end := data.find(b"</rdf:RDF>", start, start + _MOST_XML_BYTES)) > 0:
        for description in _parsed(data[start : end + 10]):
            yield from _of_rdf(description)


def _of_rdf(description: Any) -> _Found:
    yield from ((_XMP[name], value) for name, value in description.attrib.items() if name in _XMP)
    for element in description:
        if element.tag in _XMP:
            yield from ((_XMP[element.tag], text) for text in element.itertext())


def _of_svg(payload: bytes) -> _Found:
    root = _parsed(payload)
    for element in root.iter("{*}text", "{*}title", "{*}desc", "{*}flowPara", "{*}RDF"):
        if element.tag.endswith("RDF"):
            yield from (found for work in element for found in _of_rdf(work))
        elif not element.tag.startswith(_DC):
            for span in element.iter("{*}tspan"):
                span.text = " " * bool({"x", "y", "dy"} & {*span.attrib}) + (span.text or "")
            yield _TEXT, "".join(element.itertext())


def _parsed(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True))


def _clean(value: str | bytes) -> str:
    if isinstance(value, bytes):  # EXIF and IPTC seldom name their encoding
        value = decode_typed(value[: 8 * MOST_CHARACTERS]) if value else ""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", storable(value[: 2 * MOST_CHARACTERS])).split())[:MOST_CHARACTERS]


def _time(text: str) -> int | None:
    """The camera's own clock, since few files name a time zone."""
    with suppress(ValueError):
        if found := _TIME.match(text):
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
            if 1800 < year <= datetime.now(UTC).year + 1:
                return int(f"{datetime(year, month, day, hour, minute, second):%Y%m%d%H%M%S}")
    return None

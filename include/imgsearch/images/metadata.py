"""The words in an image's own file: EXIF, IPTC and XMP, and an SVG's text.

Only the fields named here are read, so positions and serial numbers, which can give away a person's home, never are.
"""

import codecs
import io
import re
import struct
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from lxml import etree
from PIL import Image

from imgsearch.core.text import storable
from imgsearch.images import charsets
from imgsearch.images.png import ancillary_chunks
from imgsearch.images.probe import open_raster, sniff
from imgsearch.images.svg import SVG

MOST_VALUES = 100
MOST_LINES = 300
MOST_CHARACTERS = 2000

_CREATOR = "imgCreator"
_RIGHTS = "imgRights"
_DESCRIPTION = "imgDescription"
_KEYWORDS = "imgKeywords"
_TAKEN = "imgTaken"
_TEXT = "imgText"
_DIGITISED = "digitised"  # stands in for imgTaken. A date of modification never does
_COMMENT = "comment"  # joins imgDescription if a person wrote it

_DC = "{http://purl.org/dc/elements/1.1/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_XMP_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_XMP = {
    f"{_DC}creator": _CREATOR,
    f"{_PHOTOSHOP}Credit": _CREATOR,
    f"{_DC}rights": _RIGHTS,
    f"{_DC}subject": _KEYWORDS,
    **dict.fromkeys([f"{_DC}description", f"{_DC}title", f"{_PHOTOSHOP}Headline"], _DESCRIPTION),
    **dict.fromkeys([f"{_PHOTOSHOP}DateCreated", f"{_XMP_EXIF}DateTimeOriginal"], _TAKEN),
    **dict.fromkeys([f"{_XMP_EXIF}DateTimeDigitized", "{http://ns.adobe.com/xap/1.0/}CreateDate"], _DIGITISED),
    f"{_XMP_EXIF}UserComment": _COMMENT,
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
_IPTC_DATE_AND_TIME = {_TAKEN: (55, 60), _DIGITISED: (62, 63)}
_IPTC_START = re.compile(rb"(?:^|(?<=8BIM\x04\x04.{6}))\x1c[\x01\x02]", re.S)
_EXIF = {0x013B: _CREATOR, 0x8298: _RIGHTS, 0x010E: _DESCRIPTION}
_WINDOWS = {0x9C9D: _CREATOR, 0x9C9B: _DESCRIPTION, 0x9C9C: _DESCRIPTION, 0x9C9E: _KEYWORDS}  # in UTF-16
_PNG = {"Author": _CREATOR, "Copyright": _RIGHTS, "Description": _DESCRIPTION, "Title": _DESCRIPTION}
_PNG |= {"Creation Time": _DIGITISED}
_CAMERA = 0x8769  # the directory of the next three tags
_ORIGINAL_TIME = 0x9003
_DIGITISED_TIME = 0x9004
_USER_COMMENT = 0x9286
_MAKE = 0x010F
_MODEL = 0x0110

_PNG_TEXT = re.compile(
    rb"eXIf|iTXtXML|[tzi][ET]Xt(?:Author|Copyright|Description|Title|Creation Time|Raw profile type \w+)\0"
)
_MOST_XML_BYTES = 4 << 20
_BOILERPLATE = re.compile(
    r"\W*(?:.{0,20}\bdigital (?:still )?camera|sony dsc|minolta dsc|lead technologies.*|exif_jpeg\w*|created with .*"
    r"|(?:dcim[\\/].*)|<.*(?:samsung|kenox|digimax|vluu).*>|my beautiful picture|(?:x-)?default"
    r"|unknown|untitled(?:-\d+)?|none"
    r"|picasa|camera|copyright(?:\W*\d{4})?|(?:img|dsc[fn]?|p)[_ ]?\d+(?:\.\w+)?|oplus_\d+|[\d\W]*)\W*",
    re.I,
)
_TIME = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)(?:\D?(\d\d)\D?(\d\d)(?::?(\d\d))?)?", re.A)

_RAW_PROFILE = "Raw profile type "
# Phones and editors keep their settings in UserComment.
_MACHINE_NOTE = re.compile(
    r"^\S*[\d_]\S*$|\w=|[{}]|[:;].*;|^\W*(?:screenshot|user ?comments?|hisilicon|creator: gd|metadata-start|jpeg)", re.I
)

_Values = Iterator[tuple[str, str | bytes]]  # a field's name and one of its values. Bytes are in no stated encoding


def own_words(payload: bytes) -> dict[str, Any]:
    """Returns the columns of a `metadata` row that the file has values for. What is broken is passed over."""
    texts = _texts_by_field(payload)
    times = [*texts.pop(_TAKEN, ()), *texts.pop(_DIGITISED, ())]
    words: dict[str, Any] = {_TAKEN: next(filter(None, map(_time, times)), None)}
    words[_TEXT] = list(dict.fromkeys(filter(None, texts.pop(_TEXT, ()))))
    comments = texts.pop(_COMMENT, ())
    texts[_DESCRIPTION] += [text for text in comments if not _MACHINE_NOTE.search(text) and "\ufffd" not in text]
    for name, values in texts.items():
        meant = [text for text in values if not _BOILERPLATE.fullmatch(text) or (name == _KEYWORDS and text.isdigit())]
        words[name] = list({text.casefold(): text for text in meant}.values())[:MOST_VALUES]
    return {name: value for name, value in words.items() if value}


def _texts_by_field(payload: bytes) -> defaultdict[str, list[str]]:
    fields = defaultdict[str, list[str | bytes]](list)
    with warnings.catch_warnings(action="ignore"):
        for source in _sources(payload):
            with suppress(Exception):  # the parsers raise in every possible way
                for name, value in source:
                    if isinstance(value, str | bytes) and len(fields[name]) < MOST_LINES:
                        fields[name].append(value[: 8 * MOST_CHARACTERS])
    values = [value for values in fields.values() for value in values]
    raw = [value for value in values if isinstance(value, bytes)]
    in_unicode = [value for value in values if isinstance(value, str)]
    text_of: dict[Any, str] = dict(zip(raw, charsets.decoded(raw, in_unicode), strict=True))
    texts = defaultdict[str, list[str]](list)
    for name, values in fields.items():
        texts[name] = [_clean(text_of[value] if isinstance(value, bytes) else value) for value in values]
    return texts


def _sources(payload: bytes) -> list[_Values]:
    """Most files have no metadata, and a look at their bytes says so sooner than a parser."""
    mime = sniff(payload)
    if mime == SVG:
        return [_of_svg(payload)] if len(payload) <= _MOST_XML_BYTES else []
    if mime == "image/jpeg" and b"Exif\0" not in payload and b"8BIM" not in payload:
        return [_of_packet(payload)]
    with suppress(Exception):
        if mime == "image/png":
            return _sources_of_png(payload)
        if mime and mime not in ("image/gif", "image/bmp", "image/x-icon"):
            image = open_raster(payload, mime)
            return [_of_exif(image), _of_packet(image.info.get("xmp") or payload), _of_iptc(image)]
    return [_of_packet(payload)]


def _sources_of_png(payload: bytes) -> list[_Values]:
    from PIL.PngImagePlugin import PngImageFile

    chunks = [payload[start:end] for _, start, end in ancillary_chunks(payload) if _PNG_TEXT.match(payload, start + 4)]
    if not chunks:
        return []
    # With the pixels left out, Pillow also reads the chunks that follow them, and decodes nothing.
    image = PngImageFile(io.BytesIO(b"".join([payload[:33], *chunks, b"\0\0\0\0IDAT"])))
    sources = [_of_packet(image.info.get("xmp") or payload), _of_png(image)]
    for key in list(image.info):
        if isinstance(key, str) and key.startswith(_RAW_PROFILE):
            sources.append(_of_raw_profile(image.info.pop(key)))
    return [_of_exif(image), *sources]


def _of_raw_profile(text: str) -> _Values:
    """ImageMagick and GIMP keep EXIF, IPTC and XMP in a PNG as a name, a length and the bytes in hexadecimal."""
    data = bytes.fromhex("".join(text.split()[2:]))
    if data.startswith((b"Exif\0", b"II*\0", b"MM\0*")):
        holder = Image.Image()
        holder.info["exif"] = data
        yield from _of_exif(holder)
    elif b"<rdf:RDF" in data and b"8BIM" not in data:
        yield from _of_packet(data)
    elif start := _IPTC_START.search(data):
        yield from _of_iptc_fields(_iptc_fields(data, start.start()))


def _iptc_fields(data: bytes, at: int) -> dict[Any, Any]:
    fields = defaultdict[tuple[int, int], list[bytes]](list)
    while data.startswith(b"\x1c", at) and at + 5 <= len(data):
        record, number, length = struct.unpack_from(">BBH", data, at + 1)
        fields[record, number].append(data[at + 5 : at + 5 + length])
        at += 5 + length
    return fields


def _of_exif(image: Image.Image) -> _Values:
    exif = Image.Image.getexif(image)  # PNG's own would decode the pixels
    camera = {_as_bytes(exif.get(tag)).strip(b"\0 ") for tag in (_MAKE, _MODEL)}
    for tag, name in _EXIF.items():
        yield from ((name, value) for value in _as_bytes(exif.get(tag)).split(b"\0") if value.strip() not in camera)
    for tag, name in _WINDOWS.items():
        text = bytes(exif.get(tag, b"")).decode("utf-16-le", "replace")
        yield from ((name, value) for value in ([text] if name == _DESCRIPTION else text.split(";")))
    for tags in (exif, exif.get_ifd(_CAMERA)):
        yield _TAKEN, tags.get(_ORIGINAL_TIME, "")
        yield _DIGITISED, tags.get(_DIGITISED_TIME, "")
        yield _COMMENT, _user_comment(_as_bytes(tags.get(_USER_COMMENT)), exif.endian)


def _as_bytes(value: Any) -> bytes:
    """Pillow takes EXIF's text for Latin-1, whatever it is."""
    if isinstance(value, str):
        return value.encode("latin-1", "replace")
    return value if isinstance(value, bytes) else b""


def _user_comment(value: bytes, endian: str | None) -> str | bytes:
    """Its first eight bytes should name its encoding."""
    code = value[:8].rstrip(b"\0 ").upper()
    text = value[8:] if code in (b"", b"ASCII", b"UNICODE", b"JIS") else value
    if code == b"UNICODE":
        return text.decode(_utf_16_of(text, endian), "replace")
    if code == b"JIS" and b"\x1b" in text:
        return text.decode("iso2022_jp", "replace")
    text = text.strip(b"\0 ")
    return "" if re.search(rb"[\0-\x08\x0e-\x1f]", text) else text  # some cameras keep binary data here


def _utf_16_of(text: bytes, endian: str | None) -> str:
    """Writers disagree on whether the byte order is the file's. A text's high bytes vary less than its low ones."""
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even = len(set(text[::2]))
    odd = len(set(text[1::2]))
    is_clear = 2 * min(even, odd) <= max(even, odd)
    return "utf-16-be" if (even < odd if is_clear else endian == ">") else "utf-16-le"


def _of_iptc(image: Any) -> _Values:
    from PIL.IptcImagePlugin import getiptcinfo

    fields: dict[Any, Any] = getiptcinfo(image) or {}
    yield from _of_iptc_fields({key: value if isinstance(value, list) else [value] for key, value in fields.items()})


def _of_iptc_fields(fields: dict[Any, Any]) -> _Values:
    for number, name in _IPTC.items():
        yield from ((name, value) for value in fields.get((2, number), ()) if value)
    for name, numbers in _IPTC_DATE_AND_TIME.items():
        date, time = (fields.get((2, number), [b""])[0] or b"" for number in numbers)
        yield name, date and date + time


def _of_png(image: Image.Image) -> _Values:
    for key, name in _PNG.items():
        text = image.info.get(key, "")
        # Only an iTXt chunk, which has a language, states its encoding.
        yield name, text if hasattr(text, "lang") else _as_bytes(text)


def _of_packet(data: bytes) -> _Values:
    """XMP is made to be found by scanning a file of any format."""
    if (start := data.find(b"<rdf:RDF")) >= 0 and (end := data.find(b"</rdf:RDF>", start, start + _MOST_XML_BYTES)) > 0:
        for description in _parsed(data[start : end + 10]):
            yield from _of_rdf(description)


def _of_rdf(description: Any) -> _Values:
    yield from ((_XMP[name], value) for name, value in description.attrib.items() if name in _XMP)
    for element in description:
        if element.tag in _XMP:
            yield from ((_XMP[element.tag], text) for text in element.itertext())


def _of_svg(payload: bytes) -> _Values:
    root = _parsed(payload)
    for element in root.iter("{*}text", "{*}title", "{*}desc", "{*}flowPara", "{*}RDF"):
        if element.tag.endswith("RDF"):
            yield from (value for work in element for value in _of_rdf(work))
        elif not element.tag.startswith(_DC):
            for span in element.iter("{*}tspan"):
                if {"x", "y", "dy"}.intersection(span.attrib):  # it starts a new line
                    span.text = f" {span.text or ''}"
            yield _TEXT, "".join(element.itertext())


def _parsed(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True))


def _clean(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", storable(text[: 2 * MOST_CHARACTERS])).split())[:MOST_CHARACTERS]


def _time(text: str) -> int | None:
    """Returns the time on the camera's own clock, since few files name a time zone."""
    with suppress(ValueError, OverflowError):
        if match := _TIME.match(text):
            year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
            time = datetime(year, month, day, hour, minute, second)
        else:
            time = parsedate_to_datetime(text)  # as the PNG standard suggests
        if 1800 < time.year <= datetime.now(UTC).year + 1:
            return int(f"{time:%Y%m%d%H%M%S}")
    return None

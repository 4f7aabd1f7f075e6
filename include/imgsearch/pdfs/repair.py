"""Making a PDF that opens out of what is whole in a cut or damaged one.

A PDF's table of objects, and often its list of pages, stand at its end. PDFium finds the objects again by itself, if
they are not packed and a trailer names the pages.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

_MAX_UNPACKED_BYTES = 32 << 20
_OBJECT = re.compile(rb"(?<!\d)(\d{1,7})\s+\d{1,5}\s+obj\b")
_STREAM = re.compile(rb"stream\r?\n")
_PAGE = re.compile(rb"/Type\s*/Page\b")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_MASK = re.compile(rb"/S?Mask\s+(\d{1,7})\s+\d+\s+R")
_PAGE_TREE = re.compile(rb"/Pages\s+(\d{1,7})\s+\d+\s+R")
_KIDS = re.compile(rb"/Kids\s*\[([^\]]*)\]")
_REFERENCE = re.compile(rb"(\d{1,7})\s+\d+\s+R")
# A PDF that is made for the web has a trailer at its start too, with the key of one that is encrypted.
_KEPT_OF_TRAILER = (
    re.compile(rb"/Info\s+\d{1,7}\s+\d+\s+R"),
    re.compile(rb"/Encrypt\s+\d{1,7}\s+\d+\s+R"),
    re.compile(rb"/ID\s*\[.{0,300}?[>)]\s*\]", re.S),
)
_LETTER = b"/MediaBox [0 0 612 792]"


def is_cut(pdf: bytes) -> bool:
    end = pdf.rfind(b"%%EOF")
    return end < 0 or bool(_OBJECT.search(pdf, end))


def repaired(pdf: bytes) -> tuple[bytes, int]:
    """Returns a new PDF, and how many of its pages are the old one's.

    One more page follows for each whole image, since the page that showed it may be lost.
    """
    objects = dict(_whole_objects(pdf))
    heads = {number: _head(body) for number, body in objects.items()}
    pages = _listed_pages(heads) or [number for number, head in heads.items() if _PAGE.search(head)]
    masks = {int(mask) for head in heads.values() for mask in _MASK.findall(head)}
    images = [number for number, head in heads.items() if _IMAGE.search(head) and number not in masks]
    last_number = max([0, *objects, *(int(number) for head in heads.values() for number in _REFERENCE.findall(head))])

    def add(body: bytes) -> int:
        nonlocal last_number
        last_number += 1
        objects[last_number] = body
        return last_number

    kids = [page if page in objects else add(b"<< /Type /Page %s >>" % _LETTER) for page in pages]
    drawing = add(b"<< /Length 25 >>\nstream\n100 0 0 100 0 0 cm /I Do\n\nendstream")
    for image in images:
        resources = b"/Resources << /XObject << /I %d 0 R >> >>" % image
        kids.append(add(b"<< /Type /Page %s %s /Contents %d 0 R >>" % (_LETTER, resources, drawing)))
    tree = add(b"<< /Type /Pages /Count %d /Kids [%s] >>" % (len(kids), b" ".join(b"%d 0 R" % kid for kid in kids)))
    root = add(b"<< /Type /Catalog /Pages %d 0 R >>" % tree)
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % item for item in objects.items())
    kept = b" ".join(match[0] for pattern in _KEPT_OF_TRAILER if (match := pattern.search(pdf)))
    return b"%%PDF-1.7\n%strailer\n<< /Root %d 0 R %s >>\n%%%%EOF\n" % (body, root, kept), len(pages)


def _whole_objects(pdf: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields each object's number and body. A later one of the same number replaces the earlier."""
    at = 0
    room = _MAX_UNPACKED_BYTES
    while (start := _OBJECT.search(pdf, at)) and (at := pdf.find(b"endobj", start.end())) >= 0:
        body = pdf[start.end() : at].strip()
        head = _head(body)
        if b"/ObjStm" in head:
            for number, packed in _unpacked(head, body, room):
                room -= len(packed)
                yield number, packed
        elif b"/XRef" not in head and b"/Linearized" not in head:
            yield int(start[1]), body


def _unpacked(head: bytes, body: bytes, most_bytes: int) -> Iterator[tuple[int, bytes]]:
    first = re.search(rb"/First\s+(\d{1,9})", head)
    stream = _STREAM.search(body)
    if not (first and stream) or most_bytes <= 0:
        return
    with suppress(zlib.error, ValueError):
        data = body[stream.end() :]
        if b"/FlateDecode" in head:
            data = zlib.decompressobj().decompress(data, most_bytes)
        table = [int(word) for word in data[: int(first[1])].split()]
        data = data[int(first[1]) :]
        for number, start, end in zip(table[::2], table[1::2], [*table[3::2], len(data)], strict=True):
            yield number, data[start:end]


def _head(body: bytes) -> bytes:
    """Returns an object without its stream."""
    return body[: stream.start()] if (stream := _STREAM.search(body)) else body


def _listed_pages(heads: dict[int, bytes]) -> list[int]:
    """Returns the pages in the order of the document's own tree, lost ones too, or nothing if the tree is lost."""
    roots = [int(tree[1]) for head in heads.values() if b"/Catalog" in head and (tree := _PAGE_TREE.search(head))]
    unvisited = [root for root in roots[-1:] if root in heads]
    pages: list[int] = []
    seen: set[int] = set()
    while unvisited:
        if (number := unvisited.pop()) in seen:
            continue
        seen.add(number)
        if kids := _KIDS.search(heads.get(number, b"")):
            unvisited += map(int, reversed(_REFERENCE.findall(kids[1])))
        elif number not in roots:
            pages.append(number)
    return pages

"""Office documents, PDF and the other binary formats, by Apache Tika, with second tries for two kinds it fails on."""

import html
import io
import re
import zipfile
from contextlib import suppress
from functools import cache
from typing import Any

from imgsearch.enricher.config import MEGABYTE
from imgsearch.enricher.document import Extracted, Rejected
from imgsearch.enricher.formats import damage, old_office

_PDF = "application/pdf"
_UNTYPED_OFFICE = "application/x-tika-ooxml"  # a package that lacks its main part
_MARKUP_PER_CHARACTER = 4
_SHORT_LINE = 25
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def read(data: bytes, most_characters: int) -> tuple[str, Extracted]:
    try:
        xhtml, metadata = _parse(data, most_characters)
    except (TypeError, OSError) as error:  # how the binding reports Java's exceptions
        if transitional := _from_strict(data, most_characters):
            return read(transitional, most_characters)
        cause = re.sub(r'^\w+\("|"\)$|@\w+|Parse error occurred : ', "", str(error))
        message = f"Tika cannot read the document. It is damaged, cut short or has a password: {cause}"
        raise damage.Unreadable(message) from error
    if "Encrypted" in _first(metadata, "X-TIKA:warning"):
        raise damage.encrypted()
    mime_type = _first(metadata, "Content-Type").partition(";")[0]
    if mime_type == "application/octet-stream":
        raise Rejected("The document is in no format that Tika knows. A plugin can add its file type.")
    damage.check_picture(data, mime_type)
    if data.startswith(damage.OLE):
        old_office.check(data)
    # The binding can lose a parser's exception, and then just ends its stream.
    if not xhtml.rstrip().endswith("</html>") or mime_type == _UNTYPED_OFFICE:
        raise damage.cut_short("Tika cannot read it to its end")
    body = xhtml[max(xhtml.find("<body"), 0) :]
    text = _pdf_text(body, data) if mime_type == _PDF else _text(body)
    return mime_type, Extracted(text, _first(metadata, "dc:title"))


def _first(metadata: dict[str, list[str]], name: str) -> str:
    return next(iter(metadata.get(name, ())), "")


@cache
def _extractor() -> Any:
    import iscc_tika

    # Without this, the text would depend on whether Tesseract happens to be installed.
    no_ocr = iscc_tika.PdfParserConfig().set_ocr_strategy(iscc_tika.PdfOcrStrategy.NO_OCR)
    extractor = iscc_tika.Extractor().set_xml_output(True).set_pdf_config(no_ocr)
    return extractor.set_ocr_config(iscc_tika.TesseractOcrConfig().set_skip_ocr(True))


def _parse(data: bytes, most_characters: int) -> tuple[str, dict[str, list[str]]]:
    # The binding's string methods garble characters beyond U+FFFF; its stream does not.
    stream, metadata = _extractor().extract_bytes(bytearray(data))
    xhtml = bytearray()
    while chunk := stream.read(MEGABYTE // 16):
        xhtml += chunk
        if len(xhtml) > _MARKUP_PER_CHARACTER * most_characters:
            raise Rejected(f"The text is over {most_characters // MEGABYTE} MB (enricher.limit.text.megabytes).")
    return xhtml.decode(errors="replace"), metadata


def _text(xhtml: str) -> str:
    spaced = re.sub(r"</(?:p|div|h\d|li|tr)>", "\n\n", re.sub(r"</t[dh]>|<br ?/>", " ", xhtml))
    return html.unescape(re.sub(r"<[^<>]*>", "", spaced))


def _pdf_text(xhtml: str, data: bytes) -> str:
    """Tika breaks the words of a rotated page over many short lines. PDFium reads such a page whole."""
    before, *pages = map(_text, xhtml.split('<div class="page">'))
    if not pages:
        raise damage.cut_short("the PDF has no pages")
    if suspects := [number for number, page in enumerate(pages) if _has_short_lines(page)]:
        import pypdfium2

        with suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(data) as pdf:
            for number in suspects:
                second = pdf.get_page(number).get_textpage().get_text_range()
                if _is_less_broken(second.split(), pages[number].split()):
                    pages[number] = second
    return "\n\n".join([before, *pages])


def _has_short_lines(page: str) -> bool:
    lines = [line for line in page.splitlines() if line.strip()]
    return sum(map(len, lines)) < _SHORT_LINE * len(lines)


def _is_less_broken(words: list[str], than: list[str]) -> bool:
    """Tells whether about the same letters make clearly fewer words."""
    return len(words) < 0.85 * len(than) and sum(map(len, words)) >= 0.95 * sum(map(len, than))


def _from_strict(data: bytes, most_bytes: int) -> bytes | None:
    """Returns a "Strict Open XML" file under the usual namespaces, which are the only ones that Tika knows."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as strict, zipfile.ZipFile(packed := io.BytesIO(), "w") as usual:
            parts = [part for part in strict.infolist() if part.filename.endswith((".xml", ".rels"))]
            if sum(part.file_size for part in parts) > _MARKUP_PER_CHARACTER * most_bytes:
                return None
            if not _STRICT.search(strict.read("_rels/.rels")):
                return None
            for part in parts:
                xml = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", strict.read(part))
                usual.writestr(part.filename, xml.replace(b"/extendedProperties", b"/extended-properties"))
    except (zipfile.BadZipFile, KeyError):
        return None
    return packed.getvalue()

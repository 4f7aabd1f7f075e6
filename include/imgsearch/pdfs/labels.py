"""The words that an author gave a PDF outside its pages: its title, and the alt texts in its tags."""

import ctypes
import re
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as api

from imgsearch.pdfs.text import blocks_of

_MAX_TAG_DEPTH = 50
_MAX_HEADLINE = 150  # characters
_PROGRAM = re.compile(r"^\(?Microsoft (?:Word|PowerPoint|Excel|Office \w+) - ")
_FILE_NAME = re.compile(
    r"(?:.*[\\/])?(.*)\.(?:docx?|pptx?|xlsx?|od[tp]|pdf|pub|indd|qx[dp]|p65|pmd|cdr|rtf|txt|html?|dvi|e?ps|ai|psd"
    r"|jpe?g|png|gif|tiff?|bmp|[we]mf)\)?",
    re.I,
)
_DEFAULT = re.compile(
    r"\W*(?:untitled|unbenannt|sin t[ií]tulo|sem t[ií]tulo|sans titre|document[eo]?|dokument|slide|diapositiv[aeo]"
    r"|folie|layout|print|powerpoint.?pr\w+|pr\w+ (?:de |do |di )?powerpoint|picture|imagen?|img|dsc[nf]?|p|)[\W\d_]*",
    re.I,
)
_GENERATED = re.compile(r"\s*(?:Description automatically generated|AI-generated content may be incorrect).*", re.S)


def title_of(document: pdfium.PdfDocument) -> str:
    """Programs fill in the title with a file's name. Then the largest text of the first page says more."""
    try:
        stated = document.get_metadata_value("Title").strip()
    except UnicodeError:
        stated = ""
    name = _without_file_parts(stated)
    return stated if name and name == stated else _headline(document) or name


def alt_texts(page: pdfium.PdfPage) -> dict[int, str]:
    """Returns the alt text of each piece of marked content, by its id."""
    texts: dict[int, str] = {}
    if tree := api.FPDF_StructTree_GetForPage(page):
        for at in range(api.FPDF_StructTree_CountChildren(tree)):
            _collect(api.FPDF_StructTree_GetChildAtIndex(tree, at), "", texts, 0)
        api.FPDF_StructTree_Close(tree)
    return texts


def _collect(element: Any, outer_alt: str, texts: dict[int, str], depth: int) -> None:
    if not element or depth > _MAX_TAG_DEPTH:
        return
    buffer = ctypes.create_string_buffer(api.FPDF_StructElement_GetAltText(element, None, 0))
    api.FPDF_StructElement_GetAltText(element, buffer, len(buffer))
    own = _GENERATED.sub("", buffer.raw.decode("utf-16-le", "ignore")[:2000]).strip("\0 \r\n")
    alt = _without_file_parts(own) or outer_alt
    for at in range(api.FPDF_StructElement_CountChildren(element)):
        if alt and (mark := api.FPDF_StructElement_GetChildMarkedContentID(element, at)) >= 0:
            texts[mark] = alt
        _collect(api.FPDF_StructElement_GetChildAtIndex(element, at), alt, texts, depth + 1)


def _without_file_parts(text: str) -> str:
    """Removes a file's folder, which often names its owner, and its extension. Returns "" for a program's default."""
    text = _PROGRAM.sub("", text[:2000])
    if name := _FILE_NAME.fullmatch(text):
        text = name[1]
    return "" if _DEFAULT.fullmatch(text) else text


def _headline(document: pdfium.PdfDocument) -> str:
    try:
        blocks = blocks_of(document[0], [])
    except pdfium.PdfiumError:
        return ""
    short = [block for block in blocks if len(block.text) <= _MAX_HEADLINE and sum(map(str.isalpha, block.text)) > 3]
    if not short:
        return ""
    largest = max(block.style.size for block in short)
    return min((block.box.top, block.text) for block in short if block.style.size > 0.85 * largest)[1]

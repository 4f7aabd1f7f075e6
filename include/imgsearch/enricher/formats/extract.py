"""The choice of a reader. Text formats are decoded here, under the job's rules; Tika reads the rest."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import chardet
from bs4.dammit import EncodingDetector

from imgsearch.core.text import decode
from imgsearch.enricher import plugins
from imgsearch.enricher.config import MEGABYTE, Job
from imgsearch.enricher.document import Content, Extracted, FileType, Rejected
from imgsearch.enricher.formats import damage, markup, tika

HTML = "text/html"
XHTML = "application/xhtml+xml"
RDF = "application/rdf+xml"
XML = "application/xml"
PLAIN = "text/plain"

_HEAD = 4096
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_BINARY = re.compile(rb"[\x00-\x08\x10-\x19]")
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml")
_BY_SUFFIX = {
    ".htm": HTML,
    ".html": HTML,
    ".xhtml": XHTML,
    ".csv": "text/csv",
    ".ttl": "text/turtle",
    **dict.fromkeys((".xml", ".rdf", ".owl"), XML),
    **dict.fromkeys((".txt", ".text", ".log", ".md", ".tsv", ".json"), PLAIN),
}
_ROOT = re.compile(r"(?:\s|<\?[^>]*>|<!--.*?-->|<!(?!--)[^<>]*>?|\]>)*+<([\w:.-]+)", re.DOTALL)
_HTML_DOCTYPE = re.compile(r"\s*<!doctype\s+html", re.IGNORECASE)
_HTML_ROOT = re.compile(r"html|head|body|meta|title|script|style|div|p|h[1-6]|table|ul|a|b|br|main|article|section")


def extract(content: Content, job: Job, encodings: Sequence[str], text_megabytes: int) -> tuple[str, Extracted]:
    """The MIME type and the text. `encodings` narrows detection."""
    damage.check_not_empty(content.data)
    if file_type := _plugged_in(content, job):
        return file_type.mime_type, file_type.read(content)
    damage.check_container(content.data)
    if not _is_text(content):
        return tika.read(content.data, text_megabytes * MEGABYTE)
    text = _decoded(content, encodings)
    named = _BY_SUFFIX.get(PurePosixPath(content.name).suffix.lower(), PLAIN if content.mime_type == PLAIN else "")
    mime_type = job.default_format.partition(";")[0].strip()
    # The job's default is for files that do not say what they are: read as HTML, a text loses what looks like a tag.
    if named not in ("", mime_type) or not (mime_type.startswith("text/") or mime_type.endswith(("/xml", "+xml"))):
        mime_type = _text_type(text, named, content.mime_type)
    if mime_type in (HTML, XHTML):
        page = markup.read_html(text, job)
        return mime_type, replace(page, warning=damage.check_page(text, page.text, strict=mime_type == XHTML))
    return mime_type, markup.read_xml(text, job) if mime_type.endswith("xml") else Extracted(text)


def _plugged_in(content: Content, job: Job) -> FileType | None:
    for file_type in plugins.file_types():
        if (
            (file_type.magic and content.data.startswith(file_type.magic))
            or content.name.lower().endswith(tuple(file_type.suffixes))
            or file_type.mime_type in (job.default_format, content.mime_type)
        ):
            return file_type
    return None


def _is_text(content: Content) -> bool:
    head = content.data[:_HEAD]
    if content.name.lower().endswith(_MAIL_SUFFIXES) or head.lstrip().startswith(damage.SIGNATURES):
        return False
    if head.lstrip().startswith((*_BOMS, b"<")) or not _BINARY.search(head):
        return True
    # UTF-16 and UTF-32 without a byte-order mark are full of NULs too.
    return b"\0" in head and (chardet.detect(head)["encoding"] or "").lower().startswith(("utf-16", "utf-32"))


def _decoded(content: Content, encodings: Sequence[str]) -> str:
    if content.encoding:
        try:
            # What Windows calls Latin-1 has curly quotes and the euro sign.
            stated = "cp1252" if codecs.lookup(content.encoding).name == "iso8859-1" else content.encoding
            return content.data.decode(stated, "replace").lstrip("\ufeff")
        except (LookupError, ValueError):
            raise Rejected(f"{content.encoding[:40]!r} is not a known encoding. Use a name such as UTF-8.") from None
    label = EncodingDetector.find_declared_encoding(content.data[:_HEAD], is_html=True, search_entire_document=True)
    return decode(content.data, content.served_encoding or label, html=bool(label), among=encodings)[0]


def _text_type(text: str, named: str, served: str) -> str:
    head = text[: 16 * _HEAD]
    root = match[1].lower() if (match := _ROOT.match(head)) else ""
    has_prolog = head.lstrip().startswith("<?xml")
    if root.rpartition(":")[2] == "rdf":
        return RDF
    if root == "html" and (has_prolog or named == XHTML) and "http://www.w3.org/1999/xhtml" in head:
        return XHTML
    if root == "html" or _HTML_DOCTYPE.match(head) or HTML in (named, served):
        return HTML
    if has_prolog or (root and named == XML):
        return XML
    if named.startswith("text/"):
        return named
    if root and not _HTML_ROOT.fullmatch(root):
        return XML if f"</{match[1] if match else root}" in text[-_HEAD:] else PLAIN
    return HTML if root else XHTML if named == XHTML else PLAIN

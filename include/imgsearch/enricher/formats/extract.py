"""The choice of a reader. Text formats are decoded here, under the job's rules; Tika reads the rest."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from imgsearch.core.text import decode
from imgsearch.enricher import plugins
from imgsearch.enricher.config import MEGABYTE, Job
from imgsearch.enricher.document import Content, Extracted, FileType, Rejected, one_line
from imgsearch.enricher.formats import containers, damage, markup, tika

HTML = "text/html"
XHTML = "application/xhtml+xml"
RDF = "application/rdf+xml"
XML = "application/xml"
PLAIN = "text/plain"

_MOST_DEPTH = 8  # of containers within containers
_MOST_PART_BYTES = 256 * MEGABYTE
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


def extract(
    content: Content, job: Job, encodings: Sequence[str], text_megabytes: int, depth: int = 0
) -> tuple[str, Extracted]:
    """Returns the MIME type and the text. `encodings` narrows detection."""
    damage.check_not_empty(content.data)
    if file_type := _plugged_in(content, job):
        return file_type.mime_type, file_type.read(content)
    damage.check_container(content.data)
    if not _is_text(content):
        mime_type, extracted = tika.read(content.data, text_megabytes * MEGABYTE)
        return mime_type, replace(extracted, unread=_unread_part(content.data, mime_type, text_megabytes, depth))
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


def _unread_part(data: bytes, mime_type: str, text_megabytes: int, depth: int) -> str:
    """Reads each part on its own. A damaged or locked one is refused, and any other failure is returned."""
    if depth > _MOST_DEPTH:
        return f"It has containers within containers over {_MOST_DEPTH} deep."
    unread = ""
    try:
        for name, part in containers.parts(data, mime_type, _MOST_PART_BYTES):
            content = Content(part, name)
            if not part or (_is_text(content) and not part.startswith(b"-----BEGIN PGP MESSAGE")):
                continue  # Tika takes any text as it is
            try:
                unread = extract(content, Job(""), (), text_megabytes, depth + 1)[1].unread or unread
            except damage.Unreadable as error:
                raise damage.Unreadable(f"In {one_line(name)[:200]}: {error}") from error
            except Rejected as error:
                unread = f"In {one_line(name)[:200]}: {error}"
    except containers.Unchecked as error:
        return str(error)
    return unread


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
    return b"\0" in head and decode(head)[1].startswith(("utf-16", "utf-32"))


def _decoded(content: Content, encodings: Sequence[str]) -> str:
    if content.encoding:
        try:
            # What Windows calls Latin-1 has curly quotes and the euro sign.
            stated = "cp1252" if codecs.lookup(content.encoding).name == "iso8859-1" else content.encoding
            return content.data.decode(stated, "replace").lstrip("\ufeff")
        except (LookupError, ValueError):
            raise Rejected(f"{content.encoding[:40]!r} is not a known encoding. Use a name such as UTF-8.") from None
    return decode(content.data, content.served_encoding, html=True, among=encodings)[0]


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

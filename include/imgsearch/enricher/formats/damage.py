"""Signs that a file is empty, cut short or encrypted. Parsers make what they can of such a file, and do not tell."""

import email
import email.errors
import io
import re
import tarfile
import zipfile
import zlib
from contextlib import suppress

from imgsearch.enricher.document import Rejected

_ZIP = b"PK\3\4"
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Office before 2007
_PDF = b"%PDF-"
_RTF = b"{\\rtf"
SIGNATURES = (_ZIP, _OLE, _PDF, _RTF, b"\x89PNG\r\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*")

_OLE_SECTOR = 512
_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+")
_PICTURES = ("image/bmp", "image/gif", "image/jpeg", "image/png", "image/tiff", "image/webp")
_NEEDS_END = (("<!--", "-->"), ("<script", "</script"), ("<style", "</style"), ("<title", "</title"))
_TARS = ("application/x-tar", "application/x-gtar")
_MAIL = ("message/rfc822", "multipart/related")


def cut_short(sign: str) -> Rejected:
    return Rejected(f"The document is cut short or damaged: {sign}. Send a whole copy.")


def encrypted() -> Rejected:
    return Rejected("The document is encrypted. Send a copy that opens without a password.")


def check_not_empty(data: bytes) -> None:
    if _BLANK.fullmatch(data):
        raise Rejected("The document is empty. Send it again once it is written, or use Delete to remove it.")


def check_container(data: bytes) -> None:
    """The formats that their first bytes give away."""
    start = data[:1024].lstrip()
    if any(signature.startswith(data) for signature in SIGNATURES):
        raise cut_short("it ends within its first bytes")
    if start.startswith(_ZIP):
        _check_zip(data)
    elif start.startswith(_PDF):
        # Each saved revision ends in this mark, so no object may follow the last one. Other bytes often do.
        _, mark, rest = data.rpartition(b"%%EOF")
        if not mark or re.match(rb"\s*(?:\d+\s*\Z|xref)", rest) or re.search(rb"\d\s+\d+\s+obj\b", rest):
            raise cut_short("the PDF does not end in %%EOF")
    elif start.startswith(_RTF):
        bare = re.sub(rb"\\[\\{}]", b"", data)
        # Raw bytes after \bin may hold any braces.
        if not (bare.rstrip(b"\0 \r\n").endswith(b"}") if b"\\bin" in bare else bare.count(b"{") <= bare.count(b"}")):
            raise cut_short("the RTF lacks its closing brace")
    elif start.startswith(_OLE) and data[len(data) - len(data) % _OLE_SECTOR :].strip():
        raise cut_short("the Office file ends within a sector")


def _check_zip(data: bytes) -> None:
    try:
        entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except zipfile.BadZipFile:
        entries = []
    # A directory that leaves out the first entry is that of a zip inside this one.
    if not any(entry.header_offset == 0 for entry in entries):
        raise cut_short("its zip container has no directory at the end")
    if any(entry.flag_bits & 1 for entry in entries):
        raise encrypted()


def check_detected(data: bytes, mime_type: str) -> None:
    """What Tika passes over. This unpacks the file, so it comes after Tika has held it to the limit on text."""
    if data.startswith(_ZIP) or mime_type in _TARS:
        _check_entries(data)
    elif mime_type in _PICTURES:
        _check_picture(data)
    elif mime_type in _MAIL:
        mail = email.message_from_bytes(data)
        if mail.get_content_type() == "multipart/encrypted" or mail.get_param("smime-type") == "enveloped-data":
            raise encrypted()
        unfinished = (email.errors.StartBoundaryNotFoundDefect, email.errors.CloseBoundaryNotFoundDefect)
        if any(isinstance(defect, unfinished) for defect in mail.defects):
            raise cut_short("the mail lacks its closing boundary")


def check_page(html: str, text: str, *, strict: bool) -> str:
    """Refuses HTML that is surely cut short, and warns of the rest: outside `strict` XHTML, end tags are optional."""
    html = html.lower()
    if "</html" in html or "</body" in html:
        return ""
    inside = any(html.rfind(start) > html.rfind(end) for start, end in _NEEDS_END)
    if inside or re.fullmatch(r"<(?:[a-z/!][^>]*)?", html[html.rfind("<") :]):
        raise cut_short("the page ends within a tag, a comment or a script")
    if strict or (not text.strip() and re.search("<(?:html|head|!doctype)", html)):
        raise cut_short("the page lacks </html>")
    return "The page has no </body> or </html>, so it may be cut short." if "</head>" in html else ""


def _check_entries(data: bytes) -> None:
    try:
        if not data.startswith(_ZIP):
            tarfile.TarFile(fileobj=io.BytesIO(data)).getmembers()
        elif name := zipfile.ZipFile(io.BytesIO(data)).testzip():
            raise cut_short(f"its part {name[:200]} fails its checksum")
    except NotImplementedError:
        pass  # Tika knows more ways of packing than Python does
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise cut_short("a part of it cannot be unpacked") from error


def _check_picture(data: bytes) -> None:
    from PIL import Image, ImageSequence

    try:
        with suppress(Image.DecompressionBombError), Image.open(io.BytesIO(data)) as picture:
            for page in ImageSequence.Iterator(picture):
                page.load()
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        raise cut_short("the picture cannot be decoded") from error

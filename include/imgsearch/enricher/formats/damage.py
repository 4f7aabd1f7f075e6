"""Signs that a file is empty, cut short or encrypted. Parsers make what they can of such a file, and do not tell."""

import email.errors
import io
import re
import zipfile
from contextlib import suppress
from email.message import Message

from imgsearch.enricher.document import Rejected

ZIP = b"PK\3\4"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Office before 2007
_PDF = b"%PDF-"
_RTF = b"{\\rtf"
SIGNATURES = (ZIP, OLE, _PDF, _RTF, b"\x89PNG\r\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*")

_OLE_SECTOR = 512
_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+")
_PICTURES = ("image/bmp", "image/gif", "image/jpeg", "image/png", "image/tiff", "image/webp")
_NEEDS_END = (("<!--", "-->"), ("<script", "</script"), ("<style", "</style"), ("<title", "</title"))
_PGP = re.compile(rb"^-----BEGIN PGP MESSAGE-----", re.MULTILINE)


class Unreadable(Rejected):
    """The document is damaged or encrypted."""


def cut_short(sign: str) -> Unreadable:
    return Unreadable(f"The document is cut short or damaged: {sign}. Send a whole copy.")


def encrypted() -> Unreadable:
    return Unreadable("The document is encrypted. Send a copy that opens without a password.")


def check_not_empty(data: bytes) -> None:
    if _BLANK.fullmatch(data):
        raise Rejected("The document is empty. Send it again once it is written, or use Delete to remove it.")


def check_container(data: bytes) -> None:
    """Checks the formats that their first bytes give away."""
    start = data[:1024].lstrip()
    if any(signature.startswith(data) for signature in SIGNATURES):
        raise cut_short("it ends within its first bytes")
    if _PGP.match(start):
        raise encrypted()
    if start.startswith(ZIP):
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
    elif start.startswith(OLE) and data[len(data) - len(data) % _OLE_SECTOR :].strip():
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


def check_mail_part(part: Message) -> None:
    """Refuses a mail, or a part of one, that is encrypted or lacks its end."""
    is_sealed = part.get_content_type() == "multipart/encrypted" or part.get_param("smime-type") == "enveloped-data"
    payload = part.get_payload(decode=True)
    if is_sealed or (isinstance(payload, bytes) and _PGP.search(payload)):
        raise encrypted()
    unfinished = (email.errors.StartBoundaryNotFoundDefect, email.errors.CloseBoundaryNotFoundDefect)
    if any(isinstance(defect, unfinished) for defect in part.defects):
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


def check_picture(data: bytes, mime_type: str) -> None:
    """Refuses a picture that cannot be decoded. Tika reads only its header."""
    from PIL import Image, ImageSequence

    if mime_type not in _PICTURES:
        return
    try:
        with suppress(Image.DecompressionBombError), Image.open(io.BytesIO(data)) as picture:
            for page in ImageSequence.Iterator(picture):
                page.load()
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        raise cut_short("the picture cannot be decoded") from error

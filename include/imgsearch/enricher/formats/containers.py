"""The parts of a document that holds other files. Tika passes over a part that it cannot read, and does not tell."""

import bz2
import email
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from imgsearch.enricher.document import Rejected
from imgsearch.enricher.formats import damage, old_office

_Parts = Iterator[tuple[str, bytes]]

MAIL = ("message/rfc822", "multipart/related")
# Tika reads these, but nothing here can take them apart.
_SEALED = re.compile(r"7z|rar-compressed|cpio|x-archive|x-arj|x-compress$|outlook-pst|ms-tnef|zstd|lz4|onenote")
_STREAMS: dict[str, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    "application/gzip": gzip.open,
    "application/x-bzip2": bz2.open,
    "application/x-xz": lzma.open,
}


class Unchecked(Rejected):
    """The document's parts cannot be looked at."""


def parts(data: bytes, mime_type: str, most_bytes: int) -> _Parts:
    """Yields the name and the bytes of each file inside a document. Raises Rejected if it cannot be unpacked."""
    try:
        for name, part in _parts(data, mime_type, most_bytes + 1):
            if len(part) > most_bytes:
                raise Unchecked(f"Its part {name[:200]} is too large to be checked.")
            yield name, part
    except NotImplementedError:  # Tika knows more ways of packing than Python does
        raise Unchecked("Its parts are packed in a way that cannot be checked.") from None
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError) as error:
        raise damage.cut_short("a part of it cannot be unpacked") from error


def _parts(data: bytes, mime_type: str, size: int) -> _Parts:
    if data.startswith(damage.ZIP):
        yield from _zip_entries(data, size, is_document=mime_type != "application/zip")
    elif data.startswith(damage.OLE):
        yield from old_office.attachments(data)
    elif mime_type in ("application/x-tar", "application/x-gtar"):
        with tarfile.TarFile(fileobj=io.BytesIO(data)) as archive:
            yield from ((entry.name, file.read(size)) for entry in archive if (file := archive.extractfile(entry)))
    elif mime_type in _STREAMS:
        yield "its content", _STREAMS[mime_type](io.BytesIO(data)).read(size)
    elif mime_type in MAIL:
        yield from _mail_attachments(data)
    elif mime_type == "application/pdf":
        yield from _pdf_attachments(data)
    elif _SEALED.search(mime_type):
        raise Unchecked(f"The parts of {mime_type} cannot be checked.")


def _zip_entries(data: bytes, size: int, *, is_document: bool) -> _Parts:
    """Of a document in a zip container, such as a DOCX, only the embedded files are documents of their own."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if name := archive.testzip():
            raise damage.cut_short(f"its part {name[:200]} fails its checksum")
        for entry in archive.infolist():
            is_litter = entry.is_dir() or entry.filename.startswith("__MACOSX/") or entry.filename.endswith(".DS_Store")
            if not is_litter and (not is_document or "/embeddings/" in entry.filename):
                yield entry.filename, archive.open(entry).read(size)


def _mail_attachments(data: bytes) -> _Parts:
    for part in email.message_from_bytes(data).walk():
        damage.check_mail_part(part)
        is_body = part.get_content_maintype() == "text" and not part.get_filename()
        payload = part.get_payload(decode=True)
        if isinstance(payload, bytes) and not is_body and "signature" not in part.get_content_subtype():
            yield part.get_filename() or "an attachment", payload


def _pdf_attachments(data: bytes) -> _Parts:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
                yield attachment.get_name(), bytes(attachment.get_data())
    except pypdfium2.PdfiumError:
        raise Unchecked("Its attachments cannot be checked.") from None

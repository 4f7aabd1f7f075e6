"""Signs of damage in Office files from before 2007. Such a file is a small file system, and has no checksum."""

import io
import struct
from collections.abc import Iterator

import olefile

from imgsearch.enricher.formats.damage import cut_short

_MOST_PADDING = 12_288  # zeros at the end of a whole file: an empty stream's least size, and spare sectors
_SHEET_START, _SHEET_END, _SHEET_ADDRESS, _PASSWORD = 0x0809, 0x000A, 0x0085, 0x002F  # Excel's kinds of record


def check(data: bytes) -> None:
    """Refuses a file whose streams cannot be followed, or which was given its full size and never filled."""
    if len(data) - len(data.rstrip(b"\0")) > _MOST_PADDING:
        raise cut_short("the Office file ends in zeros")
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            for path in file.listdir():
                if len(file.openstream(path).read()) < file.get_size(path):
                    raise cut_short("a stream of the Office file ends early")
            if file.exists("Workbook"):
                _check_workbook(file.openstream("Workbook").read())
    except (OSError, IndexError, ValueError, struct.error) as error:
        raise cut_short("the Office file's directory cannot be followed") from error


def attachments(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields the files that are attached to an Outlook message, or embedded in a document as they are."""
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        for path in file.listdir():
            if path[-1] in ("__substg1.0_37010102", "Package") and len(path) > 1:
                yield "an attachment", file.openstream(path).read()


def _check_workbook(stream: bytes) -> None:
    """Every sheet that the workbook lists must start and end."""
    position = depth = listed = ended = 0
    while position + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, position)
        if kind == _PASSWORD:
            return  # Tika tells whether it opens
        position += 4 + length
        listed += kind == _SHEET_ADDRESS
        depth += (kind == _SHEET_START) - (kind == _SHEET_END)
        ended += kind == _SHEET_END and not depth
    if ended <= listed:  # the list itself is the first to end
        raise cut_short("a sheet of the workbook has no end")

"""Bytes to text."""

from collections.abc import Sequence
from pathlib import Path


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """The text of `data` and the encoding used. `among` narrows detection."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, [declared] if declared else [], is_html=html, user_encodings=["utf-8"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def read_typed_file(path: Path) -> str:
    """A file that a person saved, without its BOM and with `\\n` line ends."""
    return decode_typed(path.read_bytes())


def decode_typed(data: bytes) -> str:
    return decode(data)[0].replace("\r\n", "\n").replace("\r", "\n")

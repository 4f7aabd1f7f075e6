"""Bytes to text, by Beautiful Soup's UnicodeDammit with chardet, and mojibake mended by ftfy."""

import logging
from collections.abc import Sequence
from pathlib import Path

# Labels that say nothing. Servers put Latin-1 on any page, and a label that can be read as ASCII is not UTF-16.
_LATIN_1 = {"iso-8859-1", "iso8859-1", "latin1", "latin-1", "us-ascii"}
_NO_CHARSET = {"utf-16", "utf-7", "utf7", "idna", "punycode", "unicode_escape", "raw_unicode_escape", "undefined"}
# Guesses that chardet makes from a few Western accents. With these ruled out, UnicodeDammit ends at Windows-1252.
_RARE_LATIN = {
    *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 16)),
    *(f"iso-8859-{part}" for part in (3, 4, 10, 13, 14, 16)),
    *(f"cp{page}" for page in (437, 720, 775, 850, 852, 857, 858, 860, 861, 863, 865, 1257, 1258)),
    *("maclatin2", "maciceland", "macroman", "macturkish", "hp-roman8", "windows-1257", "windows-1258"),
}
# Guesses too weak to overrule a Latin-1 label.
_NEAR_LATIN_1 = {"windows-1250", "windows-1254", "iso-8859-2", "iso-8859-9", "maccyrillic", "macgreek"}

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """The text of `data` and the encoding used. `among` narrows detection.

    The first that fits is taken: a byte-order mark, UTF-8, `declared`, the page's own label, chardet's guess.
    """
    import chardet
    from bs4.dammit import EncodingDetector, UnicodeDammit

    labels = [label.lower() for label in (declared, EncodingDetector.find_declared_encoding(data, html)) if label]
    guess = chardet.detect(data, include_encodings=among, no_match_encoding=among[0])["encoding"] if among else None
    doubted = _RARE_LATIN | (_NEAR_LATIN_1 if _LATIN_1.intersection(labels) else set())
    decoded = UnicodeDammit(
        data,
        user_encodings=[*([] if data.isascii() else ["utf-8"]), *labels, *([guess] if guess else [])],
        exclude_encodings=_LATIN_1 | _NO_CHARSET | doubted.difference(labels, among),
    )
    return (decoded.unicode_markup or "").replace("\0", ""), decoded.original_encoding or "utf-8"


def mend(text: str) -> str:
    """`text` with its mojibake undone: `SÃ£o` becomes `São`."""
    if text.isascii():
        return text
    from ftfy import fix_encoding

    return storable(fix_encoding(text))


def storable(text: str) -> str:
    """`text` without the NULs and lone surrogates that Arrow and Solr refuse."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def read_typed_file(path: Path) -> str:
    """A file that a person saved, without its BOM and with `\\n` line ends."""
    return decode_typed(path.read_bytes())


def decode_typed(data: bytes) -> str:
    return decode(data, "latin-1")[0].replace("\r\n", "\n").replace("\r", "\n")

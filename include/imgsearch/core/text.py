"""Bytes to text, by Beautiful Soup's UnicodeDammit with chardet, and mojibake mended by ftfy."""

import codecs
import logging
import re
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
# What writers mean by these labels, and browsers read.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "shift-jis": "cp932", "euc-kr": "cp949", "tis-620": "cp874"}
_LABEL_WEIGHT = 1.2  # how much surer of its own guess chardet must be, to overrule a label that nearly fits
_LETTERS_PER_STRAY = 10
_UNDECLARED_UTF8 = 4  # letters for each stray byte. Other encodings spell UTF-8 by chance, but seldom this well
# A stray byte in UTF-8 is mostly pasted Latin-1, but after another letter it is the half of one that was cut off.
_PASTED = re.compile("(?<![^\0-\x7f])[\udc80-\udcff]++(?![^\0-\x7f])")
_STRAY = re.compile("[\udc80-\udcff]+")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """The text of `data` and the encoding used. `among` narrows detection.

    The first that fits is taken: a byte-order mark, UTF-8, `declared`, the page's own label, chardet's guess.
    All but the guess fit in spite of a few stray bytes.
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
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    marked = decoded.detector.sniffed_encoding
    lossy = decoded.contains_replacement_characters
    if lossy or (encoding != (marked or "utf-8") and not data.isascii()):
        for label in dict.fromkeys([marked or "utf-8", *labels]):
            if label == encoding and not lossy:
                break
            codec = _codec(decoded.find_codec(label))
            if codec and _nearly_fits(decoded.markup, codec, label in (marked, *labels), has_rival=not lossy):
                text, encoding = _forgiving(decoded.markup, codec), codec
                break
    return text.replace("\0", ""), encoding


def _codec(label: str | None) -> str | None:
    """The name that Python and chardet both know for a label, if it says anything."""
    from chardet.registry import lookup_encoding

    try:
        name = codecs.lookup(label or "").name.replace("_", "-")
    except (LookupError, ValueError):
        return None
    return _WIDER.get(name, name) if lookup_encoding(name) and name not in {"ascii", *_LATIN_1, *_NO_CHARSET} else None


def _nearly_fits(data: bytes, codec: str, declared: bool, *, has_rival: bool) -> bool:
    import chardet

    text = data.decode(codec, "ignore")
    letters, strays = len(text) - len(text.encode("ascii", "ignore")), len(data.decode(codec, "replace")) - len(text)
    if codec.startswith("utf"):
        return letters >= strays * (1 if declared else _UNDECLARED_UTF8)
    if strays > 1 + letters / _LETTERS_PER_STRAY:
        return False
    if not has_rival:
        return True
    # Legacy encodings accept most of each other's bytes, so what is left must also read as a language.
    sound = text.lower().encode(codec, "ignore")  # chardet knows a language by its small letters
    rest = chardet.detect(sound, include_encodings=[codec, "utf-8"], no_match_encoding="utf-8")
    return rest["encoding"] != "utf-8" and _LABEL_WEIGHT * rest["confidence"] >= chardet.detect(data)["confidence"]


def _forgiving(data: bytes, codec: str) -> str:
    if codec != "utf-8":
        return data.decode(codec, "replace")
    text = data.decode(codec, "surrogateescape")
    text = _PASTED.sub(lambda run: run[0].encode(codec, "surrogateescape").decode("cp1252", "replace"), text)
    return _STRAY.sub("\ufffd", text)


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

"""Bytes to text. UnicodeDammit and chardet do the work; this module says which labels to believe."""

import codecs
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

_WESTERN = "cp1252"
# Pages use the vendors' extensions under the older name, and browsers read them so (WHATWG Encoding Standard).
_READ_AS = {
    "ascii": _WESTERN,
    "iso8859-1": _WESTERN,
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "windows-874": "cp874",
    "iso-8859-8-i": "iso8859-8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "sjis": "cp932",
    "windows-31j": "cp932",
    "utf-8-sig": "utf-8",
}
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "charmap", "utf-7"}
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_LABEL = re.compile(rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,40}?encoding)\s*=[\s"']*([\w.:-]+)""", re.I)
_LABEL_WINDOW = 8192
_HIGH_BYTES = re.compile(rb"[\x80-\xff][^<>\"\n]{0,400}")
_SAMPLE_BYTES = 8192
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Servers and editors write a Western label by default, so a confident detection overrules it.
_OVERRULING_CONFIDENCE = 0.2


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """The text of `data` and the encoding used. `among` narrows detection.

    A byte-order mark wins, then UTF-8 if the bytes are UTF-8, then a label that fits, then detection.
    """
    if not data.startswith(_BOMS) and b"\0" not in data[:256] and b"\x1b$" not in data:
        if data.isascii():
            labels = _labels(data, declared, html)
            return data.decode().replace("\0", ""), next((name for name in labels if "utf" not in name), "utf-8")
        if (text := _as_utf8(data)) is not None:
            return text.replace("\0", ""), "utf-8"

    from bs4 import UnicodeDammit

    encodings = [] if data.startswith(_BOMS) else [_choose(data, _labels(data, declared, html), among)]
    if encodings:
        return storable(data.decode(encodings[0], "replace")), encodings[0]
    marked = UnicodeDammit(data[:4] + b"    ").detector.sniffed_encoding or "utf-8"
    return storable(data.decode(marked, "replace").lstrip("\ufeff")), _codec(marked) or marked


def mend(text: str) -> str:
    """`text` with its mojibake undone: `SÃ£o` becomes `São`."""
    if text.isascii():
        return text
    from ftfy import fix_encoding

    return storable(fix_encoding(text))


def storable(text: str) -> str:
    """`text` without the NULs and lone surrogates that Arrow and Solr refuse."""
    return _UNSTORABLE.sub(lambda found: "" if found[0] == "\0" else "\ufffd", text)


def read_typed_file(path: Path) -> str:
    """A file that a person saved, without its BOM and with `\\n` line ends."""
    return decode_typed(path.read_bytes())


def decode_typed(data: bytes) -> str:
    # A few accents in a path are too little to detect from, and Windows saves them in its Western code page.
    return decode(data, _WESTERN)[0].replace("\r\n", "\n").replace("\r", "\n")


def _as_utf8(data: bytes) -> str | None:
    """The text, if it is UTF-8 but for stray bytes. Those are read as Western, which is where they come from."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        valid = data.decode("utf-8", "ignore")
    accents, strays = len(valid) - len(valid.encode("ascii", "ignore")), len(data) - len(valid.encode())
    if accents < 2 * strays - 1:
        return None
    escaped = data.decode("utf-8", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: bytes([ord(byte[0]) & 0xFF]).decode(_WESTERN, "ignore"), escaped)


def _labels(data: bytes, declared: str | None, html: bool) -> list[str]:
    inner = _LABEL.search(data, 0, _LABEL_WINDOW) if html or data.startswith(b"<?xml") else None
    names = (_codec(declared or ""), inner and _codec(inner[1].decode()))
    return list(dict.fromkeys(name for name in names if name))


@lru_cache(maxsize=256)
def _codec(label: str) -> str | None:
    label = label.strip("\"' \t;").lower().removeprefix("x-")
    try:
        name = codecs.lookup(_READ_AS.get(label, label)).name
        b"    ".decode(name, "replace")  # refuses codecs that are no charsets, such as zlib
    except (LookupError, ValueError):
        return None
    return None if name in _NOT_CHARSETS else _READ_AS.get(name, name)


def _fits(data: bytes, encoding: str) -> bool:
    """Whether `data` reads in `encoding`, but for a cut or stray byte in a hundred."""
    if encoding.startswith(("utf-16", "utf-32")) and b"\0" not in data:
        return False
    text = data.decode(encoding, "replace")
    return text.count("\ufffd") * 100 <= len(text) - len(text.encode("ascii", "ignore"))


def _choose(data: bytes, labels: list[str], among: Sequence[str]) -> str:
    import chardet

    labels = [label for label in labels if _fits(data, label)]
    specific = [label for label in labels if label != _WESTERN]
    if len(specific) == 1:
        return specific[0]
    found = chardet.detect(_sample(data), include_encodings=among or None, prefer_superset=True, compat_names=False)
    detected = _codec(found["encoding"] or "")
    if specific:
        return detected if detected in specific else specific[0]
    if labels and found["confidence"] < _OVERRULING_CONFIDENCE:
        return _WESTERN
    return detected or _WESTERN


def _sample(data: bytes) -> bytes:
    """The passages with accents, so that neither markup nor a wrong label in it sways detection."""
    if b"\0" in data[:256] or data.isascii():
        return data
    sample, end = bytearray(), 0
    for passage in _HIGH_BYTES.finditer(data):
        before = data[max(end, passage.start() - 80) : passage.start()]
        sample += re.split(rb'[>"\n]', before)[-1] + passage[0]
        end = passage.end()
        if len(passage[0]) <= 400:
            sample += b" "
        if len(sample) > _SAMPLE_BYTES:
            break
    return bytes(sample)

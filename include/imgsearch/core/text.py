"""Bytes to text. Beautiful Soup finds the labels, chardet detects and ftfy mends; this module says which to believe."""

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
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis_2004": "shift_jis",
    "windows-31j": "cp932",
    "utf-8-sig": "utf-8",
}
# These map a few signs differently from the standard that they extend, so they are read only where it fails.
_EXTENDED = {"gb2312": "gb18030", "big5": "cp950", "shift_jis": "cp932"}
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "charmap", "utf-7"}
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_LABEL_WINDOW = 8192
_HIGH_BYTES = re.compile(rb"[\x80-\xff][^<>\"\n]{0,400}")
_SAMPLE_BYTES = 8192
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# chardet guesses wildly from a few accents, and most such text is Western. Another encoding must beat that reading by a
# margin, and an unsure guess must also be one that the web used. bench/encodings.py measures the outcome.
_SURE = 0.3
_ACCENTS_UNSURE, _ACCENTS = 5, 3  # distinct ones, at least
_MARGIN_UNSURE, _MARGIN_OVER_LABEL, _MARGIN = 1.5, 1.1, 1.01
_COMMON = re.compile(r"cp(125.|874|932|949|950)|gb|big5|shift|euc|koi8-[ru]|iso8859-[257]$")


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """The text of `data` and the encoding used. `among` narrows detection.

    A byte-order mark wins, then UTF-8 if the bytes are UTF-8, then a label that fits, then detection.
    """
    if data.startswith(_BOMS):
        from bs4.dammit import EncodingDetector

        content, marked = EncodingDetector.strip_byte_order_mark(data)
        encoding = _codec(marked or "") or "utf-16"
        return storable(content.decode(encoding, "replace")), encoding
    if not _is_wide(data) and b"\x1b$" not in data:  # ISO 2022 is ASCII with escapes
        if data.isascii():
            labels = _labels(data, declared, html)
            return data.decode().replace("\0", ""), next((name for name in labels if "utf" not in name), "utf-8")
        if (text := _as_utf8(data)) is not None:
            return text.replace("\0", ""), "utf-8"
    encoding = _choose(data, _labels(data, declared, html), among)
    text = data.decode(encoding, "replace")
    if encoding in _EXTENDED and "\ufffd" in text:
        text = data.decode(encoding := _EXTENDED[encoding], "replace")
    return storable(text), encoding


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
    return decode(data)[0].replace("\r\n", "\n").replace("\r", "\n")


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
    labels = [declared]
    if html or data.startswith(b"<?xml"):
        from bs4.dammit import EncodingDetector

        labels.append(EncodingDetector.find_declared_encoding(data[:_LABEL_WINDOW], html, search_entire_document=True))
    return list(dict.fromkeys(name for label in labels if label and (name := _codec(label))))


def _is_wide(data: bytes) -> bool:
    """Whether `data` may be UTF-16 or UTF-32."""
    return data.count(0, 0, 1024) > min(len(data), 1024) // 20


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
    if encoding.startswith(("utf-16", "utf-32")) != _is_wide(data):
        return False
    if data.isascii() and not _is_wide(data):
        return encoding.startswith("iso2022")
    text = data.decode(_EXTENDED.get(encoding, encoding), "replace")
    return text.count("\ufffd") * 100 <= len(text) - len(text.encode("ascii", "ignore"))


def _choose(data: bytes, labels: list[str], among: Sequence[str]) -> str:
    import chardet

    labels = [label for label in labels if _fits(data, label)]
    specific = [label for label in labels if label != _WESTERN]
    if len(specific) == 1:
        return specific[0]
    sample = _sample(data)
    results = chardet.detect_all(
        sample, ignore_threshold=True, prefer_superset=False, include_encodings=among or None, compat_names=False
    )
    scores: dict[str, float] = {}  # best first
    for result in results:
        if name := _codec(result["encoding"] or ""):
            scores.setdefault("shift_jis" if name == "cp932" and not among else name, result["confidence"])
    if specific:
        return max(specific, key=lambda label: scores.get(label) or scores.get(_EXTENDED.get(label, ""), 0))
    best = next(iter(scores), _WESTERN)
    if sample is data or (among and _WESTERN not in scores):
        return best
    margin, accents = _MARGIN_OVER_LABEL if labels else _MARGIN, _ACCENTS
    if scores.get(best, 0) < _SURE:
        best, margin, accents = next(filter(_COMMON.match, scores), best), _MARGIN_UNSURE, _ACCENTS_UNSURE
    evidence = sum(byte > 0x7F for byte in set(sample)) >= accents
    return best if evidence and scores.get(best, 0) > margin * scores.get(_WESTERN, 0) else _WESTERN


def _sample(data: bytes) -> bytes:
    """The passages with accents, so that neither markup nor a wrong label in it sways detection."""
    if _is_wide(data) or data.isascii():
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

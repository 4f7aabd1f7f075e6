"""Turns bytes into text, and mends text that was decoded wrongly before it was archived."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import webencodings

_LATIN_1 = ("iso-8859-1", "iso8859-1", "latin1", "latin-1", "us-ascii")  # which servers put on any page
_LATIN = ("cp1252", "cp1250", "iso8859-2", "cp1254")  # a few accents fit many rare encodings as well as these
_TYPED = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")
_NO_LABELS = ("utf-16", "x-user-defined", "replacement")
_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe\0\0": "utf-32-le", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
_OWN_LABEL = re.compile(rb"(?:charset|encoding)\s*=", re.IGNORECASE)
_UNDECLARED_UTF8 = 4  # letters for each stray byte. Other encodings spell UTF-8 by chance, but seldom this well
_LETTERS_PER_STRAY = 10
_SURE_GUESS = 0.4  # chardet's confidence, from which it overrules a label that fits all but a few bytes


def decode(
    data: bytes, declared: str | None = None, *, html: bool = False, among: Sequence[str] = ()
) -> tuple[str, str]:
    """Returns the text of a page and its encoding: that of its mark, UTF-8, that of its label, or else one guess.

    `declared` is the server's label, which goes before the page's own. `among` narrows the guess.
    """
    from bs4.dammit import EncodingDetector

    labels = [label.lower() for label in (declared, EncodingDetector.find_declared_encoding(data, html)) if label]
    marked = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), None)
    encoding = marked or _unmarked_encoding(data, labels, among)
    return data.decode(encoding, "replace").removeprefix("\ufeff").replace("\0", ""), encoding


def _unmarked_encoding(data: bytes, labels: Sequence[str], among: Sequence[str]) -> str:
    import chardet

    known = {label: webencodings.lookup(label) for label in labels if label not in _LATIN_1}
    # Browsers read many labels as a wider encoding. A label that could be read at all is not that of UTF-16.
    wide = {label: web.codec_info.name for label, web in known.items() if web and not web.name.startswith(_NO_LABELS)}
    letters, strays = _letters_and_strays(data, "utf-8")
    if letters and letters >= strays * (1 if "utf-8" in wide.values() else _UNDECLARED_UTF8):
        return "utf-8"
    if data.isascii() and b"\x1b$" in data:  # ISO 2022, which any label would fit
        wide = {}
    nearly_fitting = None
    for label, codec in wide.items():
        with suppress(LookupError, UnicodeError):
            data.decode(label)
            return label
        letters, strays = _letters_and_strays(data, codec)
        if codec != "utf-8" and strays <= 1 + letters / _LETTERS_PER_STRAY:
            nearly_fitting = codec
    if not _is_other_script(data):
        if nearly_fitting or data.isascii() or set(labels) & set(_LATIN_1):
            return nearly_fitting or ("utf-8" if data.isascii() else "cp1252")
        among = among or _LATIN
    unlabelled = _OWN_LABEL.sub(b"", data)  # or chardet would believe the label that has just been doubted
    guess = chardet.detect(unlabelled, include_encodings=among or None, no_match_encoding=(among or _LATIN)[0])
    encoding = (guess["encoding"] or "cp1252").lower()
    # The rare encodings leave no byte undefined, so they fit any damaged text.
    is_sure = guess["confidence"] >= _SURE_GUESS and not encoding.startswith(("mac", "ibm", "cp7", "cp8"))
    return nearly_fitting if nearly_fitting and not is_sure else encoding


def _is_other_script(data: bytes) -> bool:
    """Tells whole words of bytes beyond ASCII from Western accents, which come one or two at a time."""
    runs = re.findall(rb"[\x80-\xff]+", data)
    in_words = sum(len(run) for run in runs if len(set(run)) > 3)
    return 4 * in_words > sum(map(len, runs)) or b"\x1b$" in data or b"\0" in data[:100]


def _letters_and_strays(data: bytes, codec: str) -> tuple[int, int]:
    """Counts the characters beyond ASCII that the codec finds, and the places at which it fails."""
    text = data.decode(codec, "ignore")
    return len(text) - len(text.encode("ascii", "ignore")), len(data.decode(codec, "replace")) - len(text)


def mend(text: str) -> str:
    """Undoes mojibake: `SÃ£o` becomes `São`."""
    if text.isascii():
        return text
    from ftfy import fix_encoding

    return storable(fix_encoding(text))


def storable(text: str) -> str:
    """Returns the text without the NULs and lone surrogates that Arrow and Solr refuse."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def read_typed_file(path: Path) -> str:
    return decode_typed(path.read_bytes())


def decode_typed(data: bytes) -> str:
    """Returns the text of a file that a person saved, without its BOM and with `\\n` line ends."""
    import chardet

    encoding = chardet.detect(data, include_encodings=_TYPED, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")

"""The one encoding of the texts in an image's file. EXIF and IPTC seldom state theirs."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import chardet

_WESTERN = ("cp1252", "mac_roman")  # what Photoshop wrote on Windows and on a Macintosh
_OTHER_LATIN = ("cp1250", "cp1254", "cp1257")
_OTHER_SCRIPTS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "big5hkscs")
_MOST_BYTES = 8000
_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûü"  # the common ones in Western Europe
_SMALL = f"[a-z{_LETTERS}ß]"
_CAPITAL = f"[A-Z{_LETTERS.upper()}]"
_LETTER = f"(?:{_SMALL}|{_CAPITAL})"
# What a wrong encoding makes of Western text: a rare sign, punctuation inside a word, or a change of case there.
_ODD = re.compile(
    rf"[^\0-\x7f{_LETTERS}{_LETTERS.upper()}ß’‘“”„«»–—…©®™°ºª€£¿¡·•\xa0]"
    rf"|(?<={_LETTER})[‘“”„«»–—©®°€£¿¡•](?={_LETTER})|(?<={_SMALL})[{_LETTERS.upper()}]"
    rf"|(?<={_CAPITAL}{_CAPITAL})[{_LETTERS}]|(?<=[A-Z])[{_LETTERS.upper()}](?={_SMALL})"
)
# In Latin script, letters outside ASCII seldom come this close together.
_CLOSE = re.compile(rb"[\x80-\xff]{2}.?[\x80-\xff]")
_CROWDED = re.compile(rb"[\x80-\xff]{4}|(?<![A-Za-z])[\xc0-\xff]{3}(?![A-Za-z])")


def decoded(values: Sequence[bytes], known_texts: Iterable[str]) -> list[str]:
    """Decodes each value as UTF-8 if it is that, and all the others in one encoding.

    `known_texts` are the file's texts in Unicode. Editors write the same words to XMP, which then shows the encoding.
    """
    legacy = [value for value in values if _read(value, "utf-8") is None]
    encoding = _encoding_of(legacy, "\n".join(known_texts)) if legacy else "utf-8"
    return [_read(value, "utf-8") or value.decode(encoding, "replace") for value in values]


def _encoding_of(values: list[bytes], known_text: str) -> str:
    for encoding in (*_WESTERN, *_OTHER_LATIN, *_OTHER_SCRIPTS):
        texts = (_read(value.strip(b"\0 "), encoding) for value in values)
        if any(text and text in known_text for text in texts):
            return encoding
    sample = b"\n".join(values)[:_MOST_BYTES]
    oddities = {encoding: len(_ODD.findall(sample.decode(encoding, "replace"))) for encoding in _WESTERN}
    western = min(oddities, key=oddities.__getitem__)
    rivals: tuple[str, ...]
    if _CROWDED.search(sample) or (oddities[western] and _CLOSE.search(sample)) or _is_mostly_high(sample):
        rivals = (*_OTHER_LATIN, *_OTHER_SCRIPTS)
    elif oddities[western] or len(sample) > 40:  # a few ordinary letters say too little for a guess
        rivals = _OTHER_LATIN
    else:
        return western
    guess = chardet.detect(sample, include_encodings=(western, *rivals), no_match_encoding=western, compat_names=False)
    return guess["encoding"] or western


def _is_mostly_high(sample: bytes) -> bool:
    return len(sample) > 5 and sum(byte > 127 for byte in sample) > len(sample) / 2


def _read(value: bytes, encoding: str) -> str | None:
    with suppress(UnicodeDecodeError):
        return value.decode(encoding)
    return None

"""Language codes, the encodings that go with them, and detection."""

import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from babel import Locale
from babel.core import get_global

if TYPE_CHECKING:
    from lingua import Language, LanguageDetector

_UNICODE = ("utf-8", "utf-16")
_LEGACY_ENCODINGS = {
    "af ca cy da de en es eu fi fr fy ga gl id is it la ms nb nl nn no pt sq sv sw tl": (
        "windows-1252 iso-8859-1 iso-8859-15"
    ),
    "bs cs hr hu pl ro sk sl sr": "windows-1250 iso-8859-2",
    "be bg mk ru sr uk": "windows-1251 koi8-r koi8-u iso-8859-5 cp866 cp855 mac-cyrillic",
    "et lt lv": "windows-1257 iso-8859-13 iso-8859-4",
    "ar fa ur": "windows-1256 iso-8859-6",
    "el": "windows-1253 iso-8859-7",
    "he": "windows-1255 iso-8859-8",
    "ja": "shift_jis iso-2022-jp euc-jp",
    "ko": "euc-kr cp949 iso-2022-kr johab",
    "th": "tis-620 cp874",
    "tr": "windows-1254 iso-8859-9",
    "vi": "windows-1258",
    "zh": "gb18030 big5",
}
_SHORT_TEXT = 120  # letters; below this, lingua needs more than its trigram models
_CLOSE_SECOND = 0.5


def code_of(written: str) -> str | None:
    """Returns the ISO 639 code for `nl`, `NL`, `nl-NL`, `nld`, `dut` or `Dutch`."""
    name = written.strip().lower()
    return _codes().get(name) or _codes().get(re.split(r"[-_]|utf-?8$", name)[0])


@cache
def _codes() -> dict[str, str]:
    names = {
        code: name
        for code, name in Locale("en").languages.items()
        if code.isalpha() and code not in ("und", "mul", "zxx", "root")
    }
    aliases = {old: new for old, new in get_global("language_aliases").items() if new in names}
    return aliases | {name.lower(): code for code, name in names.items()} | {code: code for code in names}


def encodings_of(languages: Collection[str]) -> list[str]:
    """Returns the encodings in which these languages are written; empty when that does not narrow anything."""
    encodings = []
    for language in languages:
        legacy = [names for group, names in _LEGACY_ENCODINGS.items() if language in group.split()]
        if not legacy:
            return []
        encodings += " ".join(legacy).split()
    return list(dict.fromkeys([*_UNICODE, *encodings])) if encodings else []


def detect(text: str, supported: Collection[str] = ()) -> str | None:
    """Returns the language of `text`, among all that are known. A supported language wins a close call."""
    scores = _trigram_detector().compute_language_confidence_values(text)
    if not scores[0].value:
        return None
    if len(text) < 4 * _SHORT_TEXT and sum(map(str.isalpha, text)) < _SHORT_TEXT and scores[1].value:
        # The full models of all languages take 1 GB, so only those in the running are asked.
        running = [score.language for score in scores[:3]]
        running += [score.language for score in scores[3:] if _code(score.language, supported) in (*supported, "en")]
        scores = _full_detector(running).compute_language_confidence_values(text)
    close = [_code(score.language, supported) for score in scores if score.value >= _CLOSE_SECOND * scores[0].value]
    return next((code for code in close if code in supported), close[0])


def _code(language: "Language", supported: Collection[str]) -> str:
    code = language.iso_code_639_1.name.lower()
    return "no" if code in ("nb", "nn") and code not in supported else code


@cache
def _trigram_detector() -> "LanguageDetector":
    from lingua import LanguageDetectorBuilder

    return LanguageDetectorBuilder.from_all_languages().with_low_accuracy_mode().build()


def _full_detector(languages: list["Language"]) -> "LanguageDetector":
    from lingua import LanguageDetectorBuilder

    return LanguageDetectorBuilder.from_languages(*languages).build()

"""The page's texts. Each language has a file here, and a file in the home adds a language or replaces texts."""

import json
import re
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.progress import warn
from imgsearch.core.settings import Settings
from imgsearch.core.text import read_typed_file

_FALLBACK = "en"
_SHIPPED = Path(__file__).with_name("languages")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


class Texts:
    def __init__(self, settings: Settings) -> None:
        self._texts = {_language_of(file): _read(file) for file in _files(_SHIPPED)}
        for file in _files(settings.home / "languages"):
            usable = _usable_texts(file, self._texts[_FALLBACK])
            self._texts.setdefault(_language_of(file), {}).update(usable)
        self._default = settings.site.language or _FALLBACK
        self.names = {code: texts.get("_name", code) for code, texts in sorted(self._texts.items())}
        if self._default not in self._texts:
            raise UserError(
                f"Setting site.language is {self._default!r}, and the page has texts only for {', '.join(self.names)}. "
                f"Put its own in {settings.home / 'languages' / self._default}.json."
            )

    def choose_language(self, asked: str, accept_language: str) -> str:
        """Returns the language that was asked for, else the browser's, else the archive's.

        A browser's English does not count, since most browsers offer it whoever uses them.
        """
        offered = re.findall(r"(?:^|,)\s*([a-z-]+)", accept_language.lower())
        preferred = takewhile(lambda tag: _without_region(tag) != _FALLBACK, offered)
        for tag in (asked.lower().replace("_", "-"), *preferred):
            for code in (tag, _without_region(tag)):
                if code in self._texts:
                    return code
        return self._default

    def of(self, language: str) -> dict[str, str]:
        """Returns every text. One that pt-BR lacks comes from pt, and one that pt lacks is in English."""
        return self._texts[_FALLBACK] | self._texts.get(_without_region(language), {}) | self._texts[language]


def _without_region(tag: str) -> str:
    return tag.partition("-")[0]


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]"))


def _language_of(file: Path) -> str:
    code = file.stem.lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z]{2}|-[a-z]{4})?", code):
        raise UserError(f"{file} must be named after its language's code, such as da.json or pt-BR.json.")
    return code


def _read(file: Path) -> dict[str, str]:
    try:
        texts = json.loads(read_typed_file(file))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not valid JSON: {error}.") from error
    if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
        raise UserError(f'{file} must give a text for each key, such as {{"search": "Søg"}}.')
    return texts


def _usable_texts(file: Path, english: dict[str, str]) -> dict[str, str]:
    """Reads an archive's own file, and warns of each text that the page cannot use."""
    usable = {}
    for key, text in _read(file).items():
        if problem := _problem_with(key, text, english):
            warn(f"{file}: {problem}")
        else:
            usable[key] = text
    return usable


def _problem_with(key: str, text: str, english: dict[str, str]) -> str | None:
    if key not in english:
        similar = get_close_matches(key.lower(), english, n=1)
        if key.startswith("_") and similar != ["_name"]:  # a note, since JSON has no comments
            return None
        advice = f"Did you mean {similar[0]!r}?" if similar else f"{_SHIPPED / 'en.json'} has every key."
        return f"the page has no text {key!r}. {advice}"
    known = set(_PLACEHOLDER.findall(english[key]))
    if unknown := set(_PLACEHOLDER.findall(text)) - known:
        allowed = f"Its placeholders are {', '.join(sorted(known))}." if known else "It has no placeholders."
        return f"the text {key!r} is not used, since nothing fills {', '.join(sorted(unknown))}. {allowed}"
    return None

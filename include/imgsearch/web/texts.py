"""The page's texts: a file for each language, here and in the home, whose texts go before these."""

import json
import re
from itertools import takewhile
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.core.text import read_typed_file

_FALLBACK = "en"


class Texts:
    def __init__(self, settings: Settings) -> None:
        self._texts: dict[str, dict[str, str]] = {}
        for folder in (Path(__file__).with_name("languages"), settings.home / "languages"):
            for file in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")):
                self._texts.setdefault(_code(file), {}).update(_read(file))
        self._default = settings.site.language or _FALLBACK
        self.names = {code: texts.get("_name", code) for code, texts in sorted(self._texts.items())}
        if self._default not in self._texts:
            raise UserError(
                f"Setting site.language is {self._default!r}, and the page has texts only for {', '.join(self.names)}. "
                f"Put its own in {settings.home / 'languages' / self._default}.json."
            )

    def chosen(self, asked: str, accepted: str) -> str:
        """The one asked for, the browser's, or the archive's. Browsers offer English whoever uses them."""
        offered = re.findall(r"(?:^|,)\s*([a-z-]+)", accepted.lower())
        tags = [asked.lower().replace("_", "-"), *takewhile(lambda tag: tag.partition("-")[0] != _FALLBACK, offered)]
        return next(
            (code for tag in tags for code in (tag, tag.partition("-")[0]) if code in self._texts), self._default
        )

    def of(self, language: str) -> dict[str, str]:
        return self._texts[_FALLBACK] | self._texts.get(language.partition("-")[0], {}) | self._texts[language]


def _code(file: Path) -> str:
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z]{2}|-[a-z]{4})?", code := file.stem.lower().replace("_", "-")):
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

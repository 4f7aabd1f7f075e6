"""The language files: those that ship, and an archive's own."""

import json
import re
from pathlib import Path

import pytest

from imgsearch import web
from imgsearch.core.settings import Settings
from imgsearch.search.errors import CODES
from imgsearch.web.texts import Texts

WEB = Path(web.__file__).parent
SHIPPED = {file.stem: json.loads(file.read_bytes()) for file in (WEB / "languages").iterdir()}


def with_danish(home, texts):
    (home / "languages").mkdir()
    (home / "languages/da.json").write_text(json.dumps(texts))
    return Texts(Settings(home=home))


def test_every_language_has_every_text_with_its_placeholders():
    def placeholders(texts):
        return {key: {*re.findall(r"\{\w+\}", text)} for key, text in texts.items() if not key.startswith("_")}

    by_language = {language: placeholders(texts) for language, texts in SHIPPED.items()}
    assert by_language == dict.fromkeys(("en", "pt", "es", "fr", "de"), by_language["en"])


def test_every_text_that_the_page_names_exists():
    source = "".join(file.read_text() for file in (*WEB.glob("static/*.js"), WEB / "templates/index.html"))
    named = set(re.findall(r'(?:\bt\(|data-text=|data-label=)"([^"]+)"', source))
    assert len(named) > 100
    assert named - SHIPPED["en"].keys() == set()


def test_every_error_that_the_page_can_meet_is_translated():
    translated = {key.removeprefix("error.") for key in SHIPPED["en"] if key.startswith("error.")}
    assert translated == set(CODES) - {"token_needed", "no_route", "bad_method"}


@pytest.mark.parametrize(
    ("key", "text", "warning"),
    [
        ("serach", "Søg", "no text 'serach'. Did you mean 'search'?"),
        ("Search", "Søg", "no text 'Search'. Did you mean 'search'?"),
        ("_Name", "Dansk", "Did you mean '_name'?"),
        ("qqq", "Søg", "en.json has every key"),
        ("images", "{antal} billeder", "nothing fills {antal}. Its placeholders are {n}."),
        ("images", "{ n } billeder", "nothing fills { n }."),
        ("search", "Søg i {name}", "It has no placeholders."),
    ],
)
def test_a_text_that_the_page_cannot_use_gets_a_warning(tmp_path, capsys, key, text, warning):
    danish = with_danish(tmp_path, {key: text, "close": "Luk"}).of("da")
    printed = " ".join(capsys.readouterr().err.split())
    assert "da.json" in printed and warning in printed
    assert danish == SHIPPED["en"] | {"close": "Luk"}


def test_a_right_file_gets_no_warning(tmp_path, capsys):
    texts = with_danish(tmp_path, SHIPPED["de"] | {"_comment": "En note", "images": "Ét billede|{n} billeder"})
    assert capsys.readouterr().err == ""
    assert texts.of("da")["images"] == "Ét billede|{n} billeder"

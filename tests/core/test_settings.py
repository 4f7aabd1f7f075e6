from pathlib import Path

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))

    def load(text, encoding="utf-8"):
        (tmp_path / "imgsearch.toml").write_bytes(text.encode(encoding))
        return load_settings()

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_file_as_people_save_it(load, encoding, end):
    settings = load(
        end.join(["", ' Language = " EN" ', "", 'model-dir = "/dados/coleções"', "vectors = false"]), encoding
    )
    assert (settings.language, settings.model_dir, settings.vectors) == ("en", Path("/dados/coleções"), "off")


def test_a_variable_wins_over_the_file(load, monkeypatch):
    monkeypatch.setenv("IMGSEARCH_EMBARGO_DAYS", "7")
    assert load("embargo_days = 1").embargo_days == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("embargo_day = 1", "Did you mean embargo_days"),
        ("unsafe_threshold = 2", "unsafe_threshold in .* is 2"),
        ('\nmodel_dir = "C:\\Users"', "line 2.*single quotes"),
        ("port = 1\nPORT = 2", "sets port twice"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []

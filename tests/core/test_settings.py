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


def test_spark_properties_may_be_numbers_and_have_unquoted_names(load):
    text = '[spark_conf]\n"spark.executor.cores" = 4\nspark.executor.memory = "8g"\nspark.ui.enabled = false'
    expected = {"spark.executor.cores": "4", "spark.executor.memory": "8g", "spark.ui.enabled": "false"}
    assert load(text).spark_conf == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("embargo_day = 1", "Did you mean embargo_days"),
        ("unsafe_threshold = 2", "unsafe_threshold in .* is 2"),
        ('\nmodel_dir = "C:\\Users"', "line 2.*single quotes"),
        ('[spark_conf]\n"spark.a" = "b"\nembargo_days = "365"', r"embargo_days below \[spark_conf\].*Move it above"),
        ('[site]\nname = "A"\nReplay-URL = "https://a.example/"', r"Replay-URL below \[site\]"),
        ("[rankings.mine]\nembargo_days = 365", r"embargo_days below \[rankings.mine\]"),
        ('[spark_conf]\n"executor.cores" = 4', "executor.cores is no property of Spark"),
        *((f"embargo_days = {days}", "a whole number") for days in ("true", "1.000", '"1.000"', '"1,000"')),
        ("unsafe_threshold = true", "give a number"),
        ("port = 1\nPORT = 2", "sets port twice"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []

"""Homes of older formats, with their indexes. `screenshots-1` is one in which format 1's release blocked c.pt."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from imgsearch import migrations
from imgsearch.cli.main import app
from imgsearch.core.errors import UserError
from imgsearch.index import collections
from imgsearch.index.solr import configset_files
from imgsearch.operations.maintenance import too_old
from imgsearch.operations.maintenance.upgrade import upgrade
from imgsearch.operations.maintenance.verify import verify
from imgsearch.operations.runs import outdated
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import checksums, meta, parts
from imgsearch.web.app import create_app
from tests.homes import Home
from tests.two_crawls import call
from tests.warcs import digest, picture

HERE = Path(__file__).parent
NAMES = ["photo", "view", "screenshot", "wpull", "of_b", "of_c", "uuid", "blob", "on_odd_page"]
DIGESTS = {name: digest(picture(seed)) for seed, name in enumerate(NAMES, 1)}
UNBLOCKED = set(NAMES) - {"of_c"}


@pytest.fixture
def old_home(tmp_path, solr_url, spark, monkeypatch, request):
    """Gives a kept home an index of an older format, and then puts its ledger back as that release left it."""

    def make(name, number):
        home = Home(shutil.copytree(HERE / name, tmp_path / "home"), solr_url)
        request.addfinalizer(home.drop_index)
        for variable, value in home.env.items():
            monkeypatch.setenv(variable, value)
        schema = {"schema.xml": (HERE / "solr-2/schema.xml").read_bytes()}
        index = f"{home.settings.solr_alias}_f{number}_20260101000000_ab12"
        with monkeypatch.context() as old:
            old.setattr(collections, "new_name", lambda _: index)
            old.setattr(collections, "configset_files", lambda folder: configset_files(folder) | schema)
            old.setattr(collections, "INDEX_FORMAT", number + 1)
            home.run("index")
        state = meta.read(home.store.ledger, meta.INDEX)
        home.store.ledger.close()
        with closing(sqlite3.connect(shutil.copy(HERE / name / "ledger.db", tmp_path))) as kept:
            with kept:
                kept.execute("UPDATE imgsearch_meta SET value = ? WHERE key = 'index'", [state])
            with closing(sqlite3.connect(home.settings.home / "ledger.db")) as ledger:
                kept.backup(ledger)
        return home

    return make


def command(*arguments):
    app([str(argument) for argument in arguments], standalone_mode=False)


def shown(client):
    """The images that every route agrees may be shown."""
    answers = [client.get(path, params={"q": "safe:off"}).text for path in ("/imagesearch", "/export")]
    names = {name for name, key in DIGESTS.items() if key in answers[0]}
    for name, key in DIGESTS.items():
        routes = [client.get(f"/images/{key}{path}").is_success for path in ("", "/thumbnail", "/history")]
        assert {*routes, key in answers[1]} == {name in names}, name
    assert client.get("/about").json()["images"] == len(names)
    return names


def test_format_2_answers_as_it_is_and_an_upgrade_that_is_cut_short_goes_on(old_home, monkeypatch):
    home = old_home("format-2", 2)
    client = TestClient(create_app(home.settings, home.solr_url))
    expected = [json.loads(line) for line in (HERE / "format-2/export.jsonl").read_text().splitlines()]
    queries = [
        {"q": "shared"},
        {"q": '"shared on" -late shar* url:b.pt'},
        {"q": "sort:imgTstamp,asc", "siteSearch": "b.pt", "from": "2005", "to": "2005"},
    ]

    def answers():
        for query in queries:
            reply = client.get("/imagesearch", params=query | {"safeSearch": "off"})
            assert reply.is_success, (query, reply.text)
            assert digest(picture(2)) in reply.text, query
        assert client.get("/facets", params={"q": "http://b.pt/shared.png", "foundIn": "web"}).is_success
        image = f"/images/{digest(picture(2))}"
        for path in ("/health", "/metrics", "/about", "/trends?q=shared", image, f"{image}/history"):
            assert client.get(path).is_success, path
        rows = map(json.loads, client.get("/export", params={"q": "safe:off", "format": "jsonl"}).text.splitlines())
        assert sorted(row["imgSrc"] for row in rows) == sorted(row["imgSrc"] for row in expected)

    answers()
    assert meta.LEDGER_FORMAT.get(home.store.ledger) == 2  # searching wrote nothing
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(collections, "point_alias", lambda *_: 1 / 0)
        call(home, upgrade)
    answers()
    command("upgrade")
    answers()
    ledger = home.store.ledger
    assert [collections.format_of(name) for name in collections.owned(home.solr, home.settings)] == [2, 3]
    assert not migrations.is_due(ledger) and not call(home, upgrade)
    assert checksums.by_path(ledger).keys() >= {part.path for part in parts.live(ledger, *STORED)}
    assert call(home, verify, mend=False).sound
    steps = {entry.step for entry in outdated.survey(ledger, home.settings)}
    assert steps >= {"extract", "dedup", "thumbnail"} and not steps & {"merge", "index"}


def test_format_1_is_upgraded_by_the_first_command_and_its_blocks_hide_screenshots(old_home, monkeypatch, capsys):
    home = old_home("screenshots-1", 1)
    client = TestClient(create_app(home.settings, home.solr_url))
    assert client.get("/imagesearch", params={"q": "safe:off"}).status_code == 503
    with monkeypatch.context() as search_machine, pytest.raises(UserError, match="on a full installation"):
        search_machine.setattr(too_old, "find_spec", lambda _: None)
        command("search", "safe:off")

    command("export", "safe:off")
    exported = capsys.readouterr().out
    assert {name for name, key in DIGESTS.items() if key in exported} == UNBLOCKED
    assert shown(client) == UNBLOCKED
    reply = client.get("/imagesearch", params={"q": "site:a.pt safe:off"}).json()
    assert {item["imgDigest"]: item.get("screenshotOf") for item in reply["responseItems"]} == {
        **{DIGESTS[name]: None for name in ("photo", "blob", "on_odd_page")},
        DIGESTS["view"]: "https://www.a.pt/",
        DIGESTS["screenshot"]: "http://a.pt/news",
        DIGESTS["wpull"]: "http://a.pt/news?id=1",
    }

    command("block", "a.pt/news*", "--reason", "a request", "--defer")
    assert shown(client) == {"of_b", "uuid"}
    command("block", "urn:uuid:7f3a", "--reason", "a request")
    assert shown(client) == {"photo", "view", "blob", "of_b"}

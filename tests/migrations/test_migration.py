"""`screenshots-1` is a home that format 1's release made, and in which it blocked c.pt. It must never be made anew."""

import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from imgsearch.cli.takedown import block, unblock
from imgsearch.index import collections
from imgsearch.search import unkeyed
from imgsearch.store.ledger import meta
from imgsearch.web.app import create_app
from tests.homes import Home
from tests.warcs import digest, picture

NAMES = ["photo", "view", "screenshot", "wpull", "of_b", "of_c", "uuid", "blob", "on_odd_page"]
DIGESTS = {name: digest(picture(seed)) for seed, name in enumerate(NAMES, 1)}
UNBLOCKED = set(NAMES) - {"of_c"}


@pytest.fixture
def home(tmp_path, solr_url, spark, monkeypatch):
    home = Home(shutil.copytree(Path(__file__).with_name("screenshots-1"), tmp_path / "home"), solr_url)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    with monkeypatch.context() as old:
        old.setattr(collections, "INDEX_FORMAT", 1)
        home.run("index")
    yield home
    home.drop_index()


def shown(client):
    """The images that every route agrees may be shown."""
    answers = [client.get(path, params={"q": "safe:off"}).text for path in ("/imagesearch", "/export")]
    found = {name for name, key in DIGESTS.items() if key in answers[0]}
    for name, key in DIGESTS.items():
        routes = [client.get(f"/images/{key}{path}").is_success for path in ("", "/thumbnail", "/history")]
        assert {*routes, key in answers[1]} == {name in found}, name
    assert client.get("/about").json()["images"] == len(found)
    return found


def test_blocks_hide_screenshots_before_and_after_the_migration(home, monkeypatch):
    def found(q):
        reply = client.get("/imagesearch", params={"q": f"{q} safe:off"}).json()
        return {item["imgDigest"]: item.get("screenshotOf") for item in reply["responseItems"]}

    client = TestClient(create_app(home.settings, home.solr_url))
    assert shown(client) == UNBLOCKED
    block("a request", "a.pt", defer=True)
    assert shown(client) == {"of_b", "uuid"}
    with monkeypatch.context() as crowded:
        crowded.setattr(unkeyed, "_MOST_JUDGED", 1)
        unblock("a.pt", defer=True)
        assert shown(client) == {"photo"}
    assert meta.STORE_FORMAT.get(home.store.ledger) == 1

    assert home.run("merge", "index")["merge"] == {"documents": 7, "removed": 1}
    old = collections.current(home.solr, home.settings)
    assert "_f1_" in old
    with monkeypatch.context() as failing:
        failing.setattr(collections, "point_alias", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            home.ingest("shots")
    assert shown(client) == UNBLOCKED
    assert meta.STORE_FORMAT.get(home.store.ledger) == 2
    assert list(home.ingest("shots")) == ["discover", "index"]
    assert set(collections.owned(home.solr, home.settings)) == {old, collections.current(home.solr, home.settings)}
    assert "_f2_" in collections.current(home.solr, home.settings)
    assert shown(client) == UNBLOCKED
    assert found("site:a.pt") == {DIGESTS[name]: None for name in ("photo", "blob", "on_odd_page")} | {
        DIGESTS["view"]: "https://www.a.pt/",
        DIGESTS["screenshot"]: "http://a.pt/news",
        DIGESTS["wpull"]: "http://a.pt/news?id=1",
    }
    assert home.documents()[DIGESTS["of_b"]]["screenshotOf"] == "https://b.pt/"
    assert "screenshotOf" not in home.documents()[DIGESTS["photo"]]

    block("a request", "a.pt/news*", defer=True)
    assert shown(client) == {"of_b", "uuid"}
    block("a request", "urn:uuid:7f3a")
    assert shown(client) == {"photo", "view", "blob", "of_b"}

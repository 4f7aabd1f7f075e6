import io
import json

import pytest
from fastapi.testclient import TestClient

from imgsearch.cli.takedown import block, blocks, embargo, unblock, verdict
from imgsearch.core.errors import UserError
from imgsearch.core.policy import NO_EMBARGO, Rule, embargo_limit
from imgsearch.core.settings import Settings
from imgsearch.operations.runs.context import open_run
from imgsearch.search.guard import Guards
from imgsearch.steps import flow
from imgsearch.store.ledger import takedown
from imgsearch.store.store import open_store
from imgsearch.web.app import create_app
from tests import two_crawls, warcs
from tests.images.edits import scene
from tests.operations.takedown.stocked import Stocked
from tests.two_crawls import DIGESTS

crawls = two_crawls.crawls
SHARED, OWN = warcs.picture("shared"), warcs.picture("own")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def listed(capsys):
    def run(**options):
        capsys.readouterr()
        blocks(as_json=True, **options)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_a_blocked_pages_words_go_and_its_image_returns(new_home, tmp_path, monkeypatch):
    home = new_home()
    pages = [
        warcs.page(
            "http://a.pt/", '<img src="//cdn.pt/1.png" alt="secret"><img src="//cdn.pt/2.png">', "2001-01-01T00:00:00Z"
        ),
        warcs.page("http://b.pt/", '<img src="//cdn.pt/1.png" alt="public">'),
    ]
    pictures = [warcs.response("http://cdn.pt/1.png", SHARED), warcs.response("http://cdn.pt/2.png", OWN)]
    home.ingest("main", warcs.write_warc(tmp_path / "a.warc.gz", *pages, *pictures))
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    client, shared = TestClient(create_app(home.settings, home.solr_url)), f"/images/{warcs.digest(SHARED)}"

    def total(q):
        return client.get("/imagesearch", params={"q": q}).json()["totalItems"]

    assert (total("secret safe:off"), total("public")) == (1, 0)
    block("asked by the author", "a.pt", defer=True)
    assert (total("secret safe:off"), client.get(f"{shared}/original").status_code) == (0, 404)
    block("asked too", "http://cdn.pt/2.png", defer=True)
    verdict(warcs.digest(SHARED), "SAFE")
    assert (total("secret"), total("public"), total("safe:off")) == (0, 1, 1)
    assert client.get(f"{shared}/original").content == SHARED
    assert "secret" not in client.get(f"{shared}/history").text + client.get(shared).text + client.get("/export").text
    unblock("www.A.pt")
    assert (total("secret"), total("safe:off")) == (1, 1)


def test_a_block_says_what_it_hides(crawls, new_home, monkeypatch, capsys, listed):
    home = crawls.both.copy_to(new_home(), index=False)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)

    def told(command, target, **options):
        capsys.readouterr()
        command(reason="a request", target=target, defer=True, **options)
        return capsys.readouterr().err

    whole_site = "the host b.pt and its subdomains.\nIt hides 3 images, and what 1 page said. It also changes 2 images"
    assert whole_site in told(block, "https://b.pt", dry_run=True)
    assert "home page https://b.pt/ alone" in told(block, "https://b.pt/", dry_run=True)
    assert "Warning: It hides no image" in told(block, "bb.pt", dry_run=True)
    assert listed() == []
    link = f"https://images.example/?q=a&image={DIGESTS['only_a']}"
    assert "It hides 1 image," in told(block, link, exact=True, dry_run=True)
    assert "go 1 other version.\nIt hides 2 images" in told(block, link, versions=True)
    assert {row["relation"]: row["target"] for row in listed()} == {
        "named": DIGESTS["only_a"],
        "version": DIGESTS["larger"],
    }
    assert "Nothing else hides it." in told(unblock, link, versions=True)
    told(block, "https://b.pt", kind="url")
    told(unblock, "https://b.pt")
    assert listed() == []


def test_a_later_version_never_shows_and_one_ingest_cannot_lift_the_embargo(crawls, new_home, monkeypatch):
    home = crawls.only_a.copy_to(new_home())
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    block("the owner asked", "http://a.pt/only_a.png", defer=True)
    home.register("b", crawls.b)
    home.configure(embargo_days=365)
    home.run("discover", "extract", "dedup", collection="b")
    with open_run(home.settings, "b") as run:  # a DAG may merge before there is a thumbnail, and index before group
        for step in ("merge", "thumbnail", "index"):
            flow.definition(step).work(run)
    public = {DIGESTS[name] for name in ("shared", "only_b", "lent", "late")}
    assert home.documents().keys() == public
    home.configure(embargo_days=0)
    home.run("merge", "index")
    guard = home.searcher().guard()
    assert (guard.is_behind, guard.indexed.newest) == (False, embargo_limit(365))
    assert home.solr.count(home.settings.solr_alias) == len(public)


def test_only_the_command_shortens_the_embargo(tmp_path, monkeypatch, listed):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    ledger = open_store(Settings(home=tmp_path)).ledger

    def limit(days):
        return Guards(ledger, Settings(home=tmp_path, embargo_days=days)).current().policy.newest

    embargo(30, defer=True)
    assert [limit(0), limit(7), limit(90)] == [embargo_limit(30), embargo_limit(30), embargo_limit(90)]
    with monkeypatch.context() as patch:
        patch.setenv("IMGSEARCH_EMBARGO_DAYS", "365")
        with pytest.raises(UserError, match="would lengthen the embargo again"):
            embargo(7, defer=True)
    assert limit(0) == embargo_limit(365)
    embargo(0, "the law changed", defer=True)
    assert limit(0) == NO_EMBARGO
    assert [(row["target"], row["reason"]) for row in listed(audit=True)] == [
        ("30 days (was 0)", ""),
        ("365 days (was 30)", "the setting embargo_days"),
        ("0 days (was 365)", "the law changed"),
    ]


def test_unblock_ends_one_request_and_asks_which_if_several_fit(tmp_path, monkeypatch, listed, capsys):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    for reason, target in [("order", "a.pt/f/"), ("folder", "a.pt/f/*"), ("author", "a.pt/f"), ("editor", "a.pt/f")]:
        block(reason, target, defer=True)
    unblock("a.pt/f/*", defer=True)
    assert "Request 1 still hides it, or part of it: a.pt/f/ (order)." in capsys.readouterr().err
    with pytest.raises(UserError, match="3 requests fit"):
        unblock("a.pt/f", defer=True)
    unblock("3", defer=True)
    monkeypatch.setattr("sys.stdin", Terminal("2\n4\n"))
    unblock("a.pt/f", defer=True)
    assert [(row["request"], row["reason"]) for row in listed()] == [(1, "order")]
    with pytest.raises(UserError, match=r"no block of the host a\.pt.*Request 1 still hides"):
        unblock("a.pt", defer=True)


def test_the_list_and_the_audit_trail(tmp_path, monkeypatch, listed, capsys):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    digest = Stocked(tmp_path).add("photo", scene(1))
    (access_list := tmp_path / "list.ACLJ").write_text('pt,b)/x - {"access": "block"}\n')
    block("court order", "a.pt/fotos/*", defer=True)
    block("from replay", str(access_list), defer=True)
    verdict(digest, "unsafe", "looked at it", defer=True)
    assert {(row["target"], row["reason"]) for row in listed()} == {
        ("a.pt/fotos/*", "court order"),
        ("pt,b)/x", "from replay"),
        (digest, "looked at it"),
    }
    blocks()
    assert "court order" in capsys.readouterr().out
    unblock("https://a.pt/fotos/*", "lifted", defer=True)
    unblock(aclj=access_list, defer=True)
    verdict(digest, "clear", defer=True)
    assert listed() == []
    actions = [row["action"] for row in listed(audit=True)]
    assert actions == ["block", "block", "unsafe", "unblock", "unblock", "no verdict"]
    with pytest.raises(UserError, match="no block of"):
        unblock("c.pt")
    with pytest.raises(UserError, match="reason"):
        block(" ", "c.pt")


def test_a_list_can_replace_earlier_ones(tmp_path, monkeypatch, listed):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    block("by hand", "c.pt", defer=True)
    for keys in (["pt,a)/", "pt,b)/"], ["pt,b)/", "pt,d)/"]):
        (tmp_path / "list.aclj").write_text("".join(f'{key} - {{"access": "block"}}\n' for key in keys))
        block("from replay", aclj=tmp_path / "list.aclj", replace_lists=True, defer=True)
    assert {row["target"] for row in listed()} == {"c.pt", "pt,b)/", "pt,d)/"}


def test_a_stored_block_with_a_session_in_its_key_can_be_taken_back(tmp_path, monkeypatch, listed):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    ledger = open_store(Settings(home=tmp_path)).ledger
    takedown.add_rules(ledger, {Rule("url", "pt,a)/i.png;jsessionid=0a"): "a.pt/i.png;jsessionid=0A"}, "by hand")
    unblock("a.pt/i.png", defer=True)
    assert listed() == []

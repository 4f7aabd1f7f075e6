import json

import pytest
from fastapi.testclient import TestClient

from imgsearch.cli.takedown import block, blocks, unblock, verdict
from imgsearch.core.errors import UserError
from imgsearch.web.app import create_app
from tests import two_crawls, warcs
from tests.two_crawls import DIGESTS

crawls = two_crawls.crawls
SHARED, OWN = warcs.picture("shared"), warcs.picture("own")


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
    assert "and its 1 other version.\nIt hides 2 images" in told(block, link, versions=True)
    assert {row["target"] for row in listed()} == {DIGESTS["only_a"], DIGESTS["larger"]}
    told(unblock, link, versions=True)
    told(block, "https://b.pt", kind="url")
    told(unblock, "https://b.pt")
    assert listed() == []


def test_the_list_and_the_audit_trail(tmp_path, monkeypatch, listed, capsys):
    monkeypatch.setenv("IMGSEARCH_HOME", str(tmp_path))
    (access_list := tmp_path / "list.ACLJ").write_text('pt,b)/x - {"access": "block"}\n')
    block("court order", "a.pt/fotos/*", defer=True)
    block("from replay", str(access_list), defer=True)
    verdict("ab" * 32, "unsafe", "looked at it", defer=True)
    assert {(row["target"], row["reason"]) for row in listed()} == {
        ("a.pt/fotos/*", "court order"),
        ("pt,b)/x", "from replay"),
        ("ab" * 32, "looked at it"),
    }
    blocks()
    assert "court order" in capsys.readouterr().out
    unblock("https://a.pt/fotos/*", "lifted", defer=True)
    unblock(aclj=access_list, defer=True)
    verdict("ab" * 32, "clear", defer=True)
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
    with monkeypatch.context() as patch:
        patch.setattr("imgsearch.operations.takedown.targets.surt_key", lambda url: "pt,a)/i.png;jsessionid=0a")
        block("by hand", "a.pt/i.png;jsessionid=0A", defer=True)
    unblock("a.pt/i.png;jsessionid=0A", defer=True)
    assert listed() == []

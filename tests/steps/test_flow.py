"""Whole ingests on real Spark and Solr. One pair of collections holds every case, since each ingest takes seconds."""

import base64
import io
import json
import subprocess
import sys

import pytest
from PIL import Image

from imgsearch.core.errors import UserError
from imgsearch.index import collections
from imgsearch.operations.runs.context import open_run
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.steps import flow
from imgsearch.store.ledger import catalog
from imgsearch.store.ledger.report import collection_report
from tests import warcs
from tests.warcs import digest, http, page, picture, record, redirect, response, revisit

NAMES = "plain lonely old new exact folded chain loop sheet imported scripted inline latin small moved late cut kept"
P = {name: picture(seed) for seed, name in enumerate(NAMES.split())}
Image.open(io.BytesIO(P["plain"])).resize((192, 128)).save(_larger := io.BytesIO(), "JPEG")
LARGER = _larger.getvalue()
LENT_PAGE = warcs.html('<img src="i.png" alt="Emprestada">')


def at(year):
    return f"{year}-01-01T00:00:00Z"


def first_collection():
    inline = base64.b64encode(P["inline"]).decode()
    latin = '<meta charset=iso-8859-1><img alt=Nau src="ação.png">'.encode("latin-1")
    return [
        page(
            "http://plain.example/",
            '<p><img src=TorreDeBelem_2004.png alt="Eleições" title="Faróis">great</p>',
            at(2008),
        ),
        response("http://plain.example/TorreDeBelem_2004.png", P["plain"], date=at(2008)),
        response("http://lonely.example/castelo.png", P["lonely"]),
        response("http://time.example/i.png", P["old"], date=at(2004)),
        response("http://time.example/i.png", P["new"], date=at(2015)),
        page("http://time.example/", "<img src=i.png alt=Antigo>", at(2006)),
        page("http://time.example/", "<img src=i.png alt=Novo>", at(2013)),
        response("http://case.example/A.png", P["exact"], date=at(1999)),
        response("http://case.example/a.png", P["folded"]),
        page("http://case.example/", "<img src=https://www.case.example/A.png alt=Exact><img src=a.PNG alt=Folded>"),
        page("http://hops.example/", "<img src=1 alt=Hops><img src=round alt=Round>"),
        *(
            redirect(f"http://hops.example/{a}", b)
            for a, b in [("1", "2"), ("2", "/end"), ("round", "x"), ("x", "round")]
        ),
        response("http://hops.example/end", P["chain"]),
        page("http://style.example/dir/", "<link rel=stylesheet href=/css/a.css><script src=/js/a.js></script>"),
        response("http://style.example/css/a.css", b"@import 'b.css'; p{background:url(i.png)}", "text/css"),
        response("http://style.example/css/b.css", b"@import 'a.css'; p{background:url(j.png)}", "text/css"),
        response("http://style.example/js/a.js", b"logo.src = 'img/k.png';", "text/javascript"),
        response("http://style.example/css/i.png", P["sheet"]),
        response("http://style.example/css/j.png", P["imported"]),
        response("http://style.example/dir/img/k.png", P["scripted"]),
        page("http://inline.example/", f'<img alt=Selo src="data:image/png;base64,{inline}">'),
        response("http://latin.example/", latin, "text/html"),
        response("http://latin.example/a%E7%E3o.png", P["latin"]),
        response("http://small.example/i.png", P["small"], date=at(2000)),
        response("http://small.example/i.png", picture(99, (10, 10))),
        page("http://small.example/", "<img src=i.png alt=Placeholder>"),
        revisit("http://moved.example/here/", LENT_PAGE, at(2012)),
        response("http://moved.example/here/i.png", P["moved"]),
        page("http://late.example/", "<img src=again.png alt=Repetida>"),
        revisit("http://late.example/again.png", P["late"]),
        response("http://cut.example/i.png", P["cut"][:-300]),
        response("http://kept.example/i.png", P["kept"], date=at(2001)),
        record("response", "http://kept.example/i.png", http(b"", status=304), at(2011)),
        response("http://kept.example/i.png", P["loop"], date=at(2012)),
    ]


def second_collection():
    return [
        page("http://b.example/", "<p><img src=i.png>fantastic</p>", at(2004), "Older"),
        response("http://b.example/i.png", P["plain"], date=at(2009)),
        response("http://b.example/larger.jpg", LARGER),
        response("http://b.example/first.png", P["late"], date=at(2009)),
        response("http://b.example/lent/", LENT_PAGE, "text/html"),
    ]


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home()
    folder = home.settings.home / "crawls"
    records = first_collection()
    warcs.write_warc(folder / "a" / "1.warc.gz", *records[::2])
    warcs.write_warc(folder / "a" / "2.warc", *records[1::2], records[0][:-60])
    (folder / "a" / "3.warc.gz").write_text("not one")
    home.ingest("a", folder / "a")
    home.before = home.documents()
    home.second = home.ingest("b", warcs.write_warc(folder / "b.warc.gz", *second_collection()))
    home.after = home.documents()
    return home


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # The older page is five years from its capture, so its words come last.
        ("plain", {"collection": ["a", "b"], "imgCaption": ["great", "fantastic"], "imgAlt": ["Eleições"]}),
        ("plain", {"pageTitle": "Older", "pageTstamp": "20040101000000", "imgTstamp": "20090101000000"}),
        ("plain", {"matchingImages": 2, "matchingPages": 2, "imageMetadataChanges": 1, "pageMetadataChanges": 1}),
        ("lonely", {"imgSrc": "http://lonely.example/castelo.png", "matchingPages": 0, "pageURL": None}),
        ("old", {"imgAlt": ["Antigo"]}),
        ("new", {"imgAlt": ["Novo"]}),
        ("exact", {"imgAlt": ["Exact"], "imagesInOriginalPage": 2}),
        ("folded", {"imgAlt": ["Folded"]}),
        ("chain", {"imgAlt": ["Hops"], "imgSrc": "http://hops.example/end", "matchingImages": 1}),
        ("sheet", {"pageURL": "http://style.example/dir/", "matchingPages": 1}),
        ("imported", {"pageURL": "http://style.example/dir/", "matchingPages": 1}),
        ("scripted", {"pageURL": "http://style.example/dir/"}),
        ("inline", {"imgAlt": ["Selo"], "pageURL": "http://inline.example/", "matchingImages": 1}),
        ("latin", {"imgAlt": ["Nau"]}),
        ("small", {"imgAlt": []}),
        ("moved", {"imgAlt": ["Emprestada"], "pageURL": "http://moved.example/here/", "pageTstamp": "20120101000000"}),
        ("late", {"imgAlt": ["Repetida"], "collection": ["a", "b"], "matchingImages": 2}),
        ("kept", {"matchingImages": 2}),
        ("loop", {"matchingImages": 1, "imgAlt": []}),
    ],
)
def test_documents(home, name, expected):
    document = home.after[digest(P[name])]
    assert {field: document[field] for field in expected} == expected


def test_nothing_else_is_indexed(home):
    assert set(home.after) == {digest(data) for name, data in P.items() if name != "cut"} | {digest(LARGER)}


def test_a_later_collection_touches_only_the_images_it_changes(home):
    assert digest(P["late"]) not in home.before
    assert home.second["thumbnail"] == {"thumbnails": 2}
    assert home.second["index"]["sent"] == 4


def test_a_larger_copy_joins_its_original(home):
    found = home.solr.select(home.settings.solr_alias, {"q": "group:*", "fl": "imgDigest,group"})["response"]["docs"]
    pair = [digest(P["plain"]), digest(LARGER)]
    assert {each["imgDigest"]: each["group"] for each in found} == dict.fromkeys(pair, min(pair))


@pytest.mark.parametrize("query", ["eleição", "ELEICOES", "farol", "fantastic great"])
def test_search_is_stemmed_and_blind_to_accents(home, query):
    found = home.searcher().search(SearchRequest(q=query, safe=False)).documents
    assert [each["imgDigest"] for each in found] == [digest(P["plain"])]


def test_the_ledger_accounts_for_every_file(home):
    report = collection_report(home.store.ledger, "a")
    assert [file["state"] for file in report["archives"]] == ["done", "partial", "failed"]
    assert "cut record at offset" in report["archives"][1]["error"]
    assert report["records"]["read"] == len(first_collection()) + 1
    assert 0.8 < report["shares"]["references_captured"] < 1
    shown = home.command("status", "a").stdout
    assert f"{report['records']['read']} read = " in shown
    assert "3.warc.gz: is not an ARC" in shown


def test_running_again_does_nothing(home):
    assert list(home.ingest("b")) == ["discover"]
    assert home.documents() == home.after


def test_a_lost_index_is_filled_again_and_warmed(home):
    home.solr.delete(home.settings.solr_alias, query="*:*")
    home.solr.commit(home.settings.solr_alias)
    assert home.run("index", "warm_up")["warm_up"] == {"cores_touched": 1, "queries": 50}
    assert home.documents() == home.after


def test_many_unreadable_files_stop_the_run_before_indexing(new_home, tmp_path):
    home = new_home(failed_minimum=2)
    warcs.write_warc(tmp_path / "good.warc", response("http://a.example/i.png", P["plain"]))
    (tmp_path / "list").write_text("good.warc\ngone-1.warc\ngone-2.warc\n")
    with pytest.raises(UserError, match="2 of the 3 files of a cannot be read"):
        home.ingest("a", tmp_path / "list")
    assert [file.attempts for file in catalog.files(home.store.ledger, "a", "failed")] == [3, 3]
    with home.store.ledger.transaction() as change:
        catalog.update_collection(change, "a", stale=True)
    home.run("dedup", "merge", "index")  # as the run of another collection, or the daily one
    assert home.export() == []


def test_a_collection_that_yields_nothing_is_warned_of(new_home, tmp_path):
    home = new_home()
    home.register("a", warcs.write_warc(tmp_path / "a.warc", response("http://a.example/", b"x", status=404)))
    home.run("discover", "extract", "dedup", collection="a")
    assert "yields no images" in collection_report(home.store.ledger, "a")["warnings"][0]


@pytest.mark.parametrize(("status", "documents"), [(200, 1), (404, None)])
def test_overlapped_steps_make_an_index_only_for_images(new_home, tmp_path, status, documents):
    home = new_home()
    record = response("http://a.example/i.png", P["plain"], status=status)
    home.register("a", warcs.write_warc(tmp_path / "a.warc", record))
    home.run("discover", "extract", collection="a")
    with open_run(home.settings, "a") as run:
        flow.run_overlapped(run, ["dedup", "thumbnail", "merge", "index"])
    assert home.searcher().size() == documents
    assert len(collections.owned(home.solr, home.settings)) == (documents or 0)


def test_flagged_and_unscored_images_are_hidden(sample_home, home):
    def total(settings, source):
        return type(source.searcher())(settings, source.store, source.solr).search(SearchRequest(limit=0)).total

    scores = sorted(round(row["porn"] + row["hentai"], 4) for row in sample_home.export())
    lowered = sample_home.settings.model_copy(update={"unsafe_threshold": scores[-1] - 0.00005})
    assert total(sample_home.settings, sample_home) == sum(score < 0.5 for score in scores) > 20
    assert total(lowered, sample_home) == len(scores) - scores.count(scores[-1])
    assert total(home.settings, home) == 0


def test_the_known_answers_hold(new_home, shared_data):
    home = new_home()
    home.ingest("b", shared_data / "cases" / "b")
    home.ingest("a", shared_data / "cases" / "a")
    home.ingest("public", shared_data / "archives")
    exported = "".join(json.dumps(row) + "\n" for row in home.export())
    for answers in ("cases", "archives"):
        check = [
            sys.executable,
            shared_data.parent / "tools" / "check-export",
            shared_data / answers / "expected.jsonl",
        ]
        checked = subprocess.run(check, input=exported, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout

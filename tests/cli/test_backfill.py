import pytest

from imgsearch.cli.backfill import backfill
from imgsearch.core.errors import UserError
from imgsearch.operations.runs.backfill import Request, plan, prepare
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import flow
from imgsearch.store.ledger import catalog
from tests import warcs


def _write(folder, year):
    date, image = f"{year}-06-01T12:00:00Z", f"http://example.pt/{year}.png"
    page = warcs.page(f"http://example.pt/{year}", f'<img src="{image}" alt="Praia {year}">', date)
    return warcs.write_warc(folder / f"{year}.warc.gz", page, warcs.response(image, warcs.picture(year), date=date))


def _use(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def crawl(module_home, tmp_path_factory):
    """Two files were read, and one failed."""
    home, folder = module_home(), tmp_path_factory.mktemp("crawl")
    _write(folder, 2009)
    _write(folder, 2012)
    (folder / "2015.warc.gz").write_bytes(b"no archive")
    home.ingest("crawl", folder)
    return home, folder


@pytest.fixture
def home(crawl, monkeypatch):
    _use(crawl[0], monkeypatch)
    return crawl[0]


@pytest.mark.parametrize(
    ("options", "years"),
    [
        ({}, [2009, 2012, 2015]),
        ({"failed": True}, [2015]),
        ({"crawled_from": "2010"}, [2012]),
        ({"crawled_to": "2009"}, [2009]),
        ({"crawled_from": "2009-06-01", "crawled_to": " 2012/06/01 "}, [2009, 2012]),
        ({"crawled_from": "20090602", "crawled_to": "2012-05"}, []),
    ],
)
def test_a_dry_run_lists_the_files_and_changes_nothing(home, capsys, options, years):
    before = catalog.files(home.store.ledger, "crawl")
    backfill(["crawl"], dry_run=True, **options)
    summary, *files = capsys.readouterr().out.splitlines()
    assert summary.startswith(f"crawl: read {len(years)} of its 3 files")
    assert ("leaving out 1 whose crawl dates are unknown" in summary) == any("crawled" in name for name in options)
    assert [file.rpartition("/")[2] for file in files] == [f"{year}.warc.gz" for year in years]
    assert catalog.files(home.store.ledger, "crawl") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"collections": None}, "or give --all"),
        ({"every": True}, "not both"),
        ({"collections": ["crawl", "other"]}, "no collection 'other'"),
        ({"step": "indexing"}, "no step 'indexing'"),
        ({"crawled_from": "01/02/2009"}, "no date"),
        ({"crawled_from": "2012", "crawled_to": "2009"}, "run backwards"),
        ({"failed": True, "step": "merge"}, "merge takes neither"),
        ({"outdated": True, "failed": True}, "chooses its own"),
        ({"step": "classify", "classify": False}, "cannot both"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_changes(home, options, message):
    with pytest.raises(UserError, match=message):
        backfill(**{"collections": ["crawl"], **options})
    assert not catalog.files(home.store.ledger, "crawl", "pending")


@pytest.mark.parametrize(
    ("step", "following"),
    [("dedup", ["merge", "group"]), ("thumbnail", ["group"]), ("merge", []), ("group", []), ("index", [])],
)
def test_a_step_is_done_again_and_the_export_stays(home, step, following):
    before, request = home.export(), Request(step, skip_classification=True)
    with open_run(home.settings, "crawl") as run:
        prepare(run, request)
    done = home.run(*flow.STEPS[1:5], "index", collection="crawl")
    assert next(iter(done)) == step
    assert request.steps == [*dict.fromkeys([step, *following, "index"]), *["keys"] * (step != "index"), "warm_up"]
    assert home.export() == before
    if step == "index":
        assert done["index"]["sent"] == 2


def test_a_range_of_dates_reads_only_its_files_and_doubles_nothing(home):
    before = home.export()
    backfill(every=True, crawled_from="2012", classify=False)
    assert catalog.last_runs(home.store.ledger, "crawl")["extract"].counters == {"done": 1, "records": 2}
    assert home.export() == before


def test_failed_files_are_tried_again_until_they_are_mended(home, crawl):
    with pytest.raises(UserError, match="backfill of crawl did not finish"):
        backfill(["crawl"], failed=True, classify=False)
    _write(crawl[1], 2015)
    new = _write(crawl[1], 2018)
    backfill(["crawl"], failed=True, classify=False)
    assert sorted(row["imgAlt"][0] for row in home.export()) == ["Praia 2009", "Praia 2012", "Praia 2015"]
    assert plan(home.store.ledger, home.settings, "crawl", Request(only_failed_files=True)).is_empty
    assert str(new) in plan(home.store.ledger, home.settings, "crawl", Request("extract")).files


def test_a_retry_forgets_a_failed_file_that_was_deleted_and_reads_a_partial_one_again(home, crawl):
    ledger, bad = home.store.ledger, str(crawl[1] / "deleted.warc.gz")
    partial = catalog.files(ledger, "crawl")[0]
    with ledger.transaction() as change:
        catalog.add_files(change, "crawl", [{"url": bad, "size": 1, "version": "1", "state": "failed", "error": "bad"}])
        catalog.update_file(change, partial.id, state="partial", error="a record crashed a decoder")
    backfill(["crawl"], failed=True, classify=False)
    assert [file.state for file in catalog.files(ledger, "crawl")] == ["done"] * 3

"""What the operators decide, without Airflow or Spark."""

import pytest

from imgsearch.cli.status import status
from imgsearch.core.errors import UserError
from imgsearch.operations.runs import backfill, tasks
from imgsearch.operations.runs.context import open_run
from imgsearch.store.ledger import catalog, report
from tests import warcs
from tests.homes import Home

NEW = backfill.Request(skip_classification=True)


@pytest.fixture
def home(tmp_path, solr_url):
    """Its one file has failed."""
    home = Home(tmp_path / "home", solr_url)
    home.register("crawl", warcs.write_warc(tmp_path / "in" / "a.warc.gz", warcs.page("http://example.pt/", "")).parent)
    home.run("discover", collection="crawl")
    [file] = catalog.files(home.store.ledger, "crawl")
    with home.store.ledger.transaction() as change:
        catalog.update_file(change, file.id, state="failed", error="cannot be read", unreadable=True)
    return home


def _begin(home, request=NEW, *, manual):
    with open_run(home.settings, "crawl", retry_failed=manual) as run:
        return tasks.begin(run, request)


def test_only_a_manual_run_tries_a_failed_file(home):
    assert _begin(home, manual=False) == ({}, [])
    assert _begin(home, manual=True) == ({"retried": 1}, NEW.steps[1:])


def test_only_failed_files_looks_for_no_new_ones(home, tmp_path):
    warcs.write_warc(tmp_path / "in" / "b.warc.gz", warcs.page("http://example.pt/b", ""))
    assert _begin(home, backfill.Request(only_failed_files=True), manual=True)[1][0] == "extract"
    assert [file.state for file in catalog.files(home.store.ledger, "crawl")] == ["pending"]


def test_a_source_that_has_gone_is_not_taken_for_nothing_new(home, tmp_path):
    with home.store.ledger.transaction() as change:
        catalog.update_file(change, catalog.files(home.store.ledger, "crawl")[0].id, state="done")
    (tmp_path / "in").rename(tmp_path / "unmounted")
    assert _begin(home, manual=False) == ({"bad_sources": 1, "gone": 1}, NEW.steps[1:])
    assert "source of crawl cannot be read" in backfill.problem(home.store.ledger, "crawl", NEW)


def test_a_run_answers_for_failed_files_only_if_it_was_to_read_them(home):
    assert "a.warc.gz: cannot be read" in backfill.problem(home.store.ledger, "crawl", NEW)
    assert backfill.problem(home.store.ledger, "crawl", backfill.Request("merge")) is None


@pytest.mark.parametrize("through_airflow", [True, False])
def test_a_refused_form_is_shown_until_the_next_run_of_any_kind(home, through_airflow):
    with open_run(home.settings, "crawl") as run:
        tasks.refuse(run, "no such day")
    assert report.problems_of(home.store.ledger, "crawl") == ["The last run was refused: no such day"]
    if through_airflow:
        _begin(home, backfill.Request(crawled_from="2009-02-28", skip_classification=True), manual=True)
    else:
        home.run("discover", collection="crawl")
    assert report.problems_of(home.store.ledger, "crawl") == []


def test_no_report_shows_the_password_or_signature_of_a_source(home, capsys, monkeypatch):
    url = "http://ana:SECRET@127.0.0.1:1/a.warc?s=SECRET"
    with home.store.ledger.transaction() as change:
        catalog.update_collection(change, "crawl", sources=[url])
        file = catalog.files(home.store.ledger, "crawl")[0]
        catalog.update_file(change, file.id, url=url, error=f"403 for {url}")
    failure = {"step": "extract", "started": 0, "seconds": 0, "counters": {}, "error": url}
    catalog.record_run(home.store.ledger, collection="crawl", **failure)
    monkeypatch.setenv("IMGSEARCH_HOME", str(home.settings.home))
    status("crawl", files=True)
    status("crawl", as_json=True)
    with open_run(home.settings, "crawl") as run:
        shown = capsys.readouterr().out + repr(tasks.summary(run))
    assert "SECRET" not in shown and "http://ana:***@127.0.0.1:1/a.warc?s=***" in shown


def test_an_error_under_spark_submit_reaches_the_task_as_one_line(home, tmp_path, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.path", list(tasks.sys.path))
    assert tasks._main("discover", str(tmp_path / "outcome"), "gone") == 1
    with pytest.raises(UserError, match="no collection 'gone'"):
        tasks.read_outcome(tmp_path / "outcome")

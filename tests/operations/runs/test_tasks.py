"""What the operators decide, without Airflow or Spark."""

import pytest

from imgsearch.core.errors import UserError
from imgsearch.operations.runs import backfill, tasks
from imgsearch.operations.runs.context import open_run
from imgsearch.store.ledger import catalog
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


def test_an_error_under_spark_submit_reaches_the_task_as_one_line(home, tmp_path, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.path", list(tasks.sys.path))
    assert tasks._main("discover", str(tmp_path / "outcome"), "gone") == 1
    with pytest.raises(UserError, match="no collection 'gone'"):
        tasks.read_outcome(tmp_path / "outcome")

import csv
import io
import json

import pytest

from imgsearch.cli.export import export
from imgsearch.index.documents import EXPORT_FIELDS
from tests.search.corpus import CROWD, HOSTILE, corpus
from tests.search.indexed import names


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with corpus(tmp_path_factory.mktemp("export"), solr_url) as made:
        yield made


@pytest.fixture
def exported(index, monkeypatch, capsys):
    for name, value in index.env.items():
        monkeypatch.setenv(name, value)

    def run(*arguments, **options):
        export(*arguments, **options)
        return capsys.readouterr()

    return run


def test_without_a_query_everything_comes(exported):
    out, err = exported()
    rows = [json.loads(line) for line in out.splitlines()]
    assert (len(rows), tuple(rows[0])[: len(EXPORT_FIELDS)], err) == (CROWD + 10, EXPORT_FIELDS, "")
    assert [rows[1][name] for name in ("rank", "archiveFile", "archiveOffset")] == [2, "a.warc.gz", 1234]
    assert len(exported(safe=True).out.splitlines()) == CROWD + 8


def test_a_query_gives_what_search_shows(index, exported):
    out, err = exported(["tram"])
    assert names(map(json.loads, out.splitlines())) == index.found("tram")
    assert "safe:off" in err


def test_csv_is_safe_in_a_spreadsheet(exported):
    (row,) = csv.DictReader(io.StringIO(exported(["tricky"], format="CSV").out))
    assert (row["pageTitle"], row["imgWidth"]) == (f"'{HOSTILE}", "600")

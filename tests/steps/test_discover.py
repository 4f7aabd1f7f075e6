"""Archive files that move or go."""

import shutil

import pytest
from fastapi.testclient import TestClient

from imgsearch.cli.ingest import register
from imgsearch.cli.status import status
from imgsearch.core.errors import UserError
from imgsearch.store.ledger import catalog, meta
from imgsearch.store.ledger.report import collection_report
from imgsearch.web.app import create_app
from tests.warcs import digest, page, picture, response, write_warc

PICTURE = picture(1, format="BMP")  # as long as that of any other seed


def crawl(path, image=PICTURE):
    return write_warc(path, page("http://a.pt/", "<img src=i.bmp>"), response("http://a.pt/i.bmp", image))


def files(home):
    archives = collection_report(home.store.ledger, "a")["archives"]
    return {file["url"].rpartition("/")[2]: "gone" if file["gone"] else file["state"] for file in archives}


@pytest.fixture
def home(new_home, tmp_path, monkeypatch):
    home = new_home()
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    home.register("a", crawl(tmp_path / "crawl" / "1.warc").parent)
    home.run("discover", "extract", collection="a")
    home.discover = lambda: home.run("discover", collection="a")["discover"]
    return home


def test_a_moved_file_is_the_same_file(home, tmp_path, capsys):
    def assert_served_from(path):
        assert client.get(f"{image}/original").content == PICTURE
        assert client.get(image).json()["source"]["file"] == path.name
        assert client.get(f"{image}/history").json()["totalItems"] == 2

    client, image = TestClient(create_app(home.settings, home.solr_url)), f"/images/{digest(PICTURE)}"
    folder = tmp_path / "crawl"
    (folder / "1.warc").rename(folder / "renamed.warc")  # before it has its thumbnails
    done = home.ingest("a")
    assert (done["discover"], "extract" in done) == ({"moved": 1}, False)
    assert_served_from(folder / "renamed.warc")

    copy = shutil.copytree(folder, tmp_path / "new disk", copy_function=shutil.copy)
    register("a", move=(f"{folder}/", str(copy)))
    assert list(home.ingest("a")) == ["discover"]
    assert_served_from(copy / "renamed.warc")

    register("a", remove=[str(copy)])
    status("a")
    assert "gone      " + str(copy / "renamed.warc") in capsys.readouterr().out
    assert (catalog.collection(home.store.ledger, "a").sources, len(home.export())) == ([], 1)
    with pytest.raises(UserError, match="is no source of a"):
        register("a", remove=[str(copy)])


def test_another_file_of_the_same_size_is_new_and_one_that_returns_is_not(home, tmp_path):
    (tmp_path / "crawl" / "1.warc").rename(tmp_path / "away")
    assert (
        crawl(tmp_path / "crawl" / "2.warc", picture(2, format="BMP")).stat().st_size
        == (tmp_path / "away").stat().st_size
    )
    assert home.discover() == {"gone": 1, "new": 1}
    assert files(home) == {"1.warc": "gone", "2.warc": "pending"}
    (tmp_path / "away").rename(tmp_path / "crawl" / "1.warc")
    assert (home.discover(), files(home)["1.warc"]) == ({}, "done")


def test_a_file_that_was_read_at_both_places_counts_once(home, tmp_path):
    crawl(tmp_path / "crawl" / "2.warc")
    home.run("discover", "extract", collection="a")
    (tmp_path / "crawl" / "1.warc").unlink()
    assert (home.discover(), files(home)) == ({"moved": 1}, {"2.warc": "done"})
    assert catalog.collection(home.store.ledger, "a").stale


def test_a_failed_file_is_forgotten_once_its_source_lacks_it(home, tmp_path):
    (tmp_path / "crawl" / "junk.warc").write_text("not one")
    (tmp_path / "crawl" / "1.warc").write_text("spoilt since")
    home.run("discover", "extract", collection="a")
    (tmp_path / "crawl").rename(tmp_path / "unmounted")
    assert home.discover() == {"bad_sources": 1, "retried": 2}
    (tmp_path / "crawl").mkdir()
    assert (home.discover(), len(files(home))) == ({"bad_sources": 1}, 2)  # an empty mount point
    assert "is it mounted?" in meta.bad_sources("a").get(home.store.ledger)[0]
    crawl(tmp_path / "crawl" / "2.warc", picture(2))
    assert home.discover() == {"forgotten": 1, "gone": 1, "new": 1}
    home.run("extract", collection="a")
    assert (files(home), catalog.files(home.store.ledger, "a", "pending", "failed")) == (
        {"1.warc": "gone", "2.warc": "done"},
        [],
    )


@pytest.mark.parametrize("line", ["disk", "disk/*.warc", "disk/junk.warc"])
def test_a_list_whose_disk_is_not_mounted_is_a_bad_source(new_home, tmp_path, line):
    home = new_home()
    crawl(tmp_path / "disk" / "junk.warc")
    (tmp_path / "list.txt").write_text(line)
    home.register("a", tmp_path / "list.txt")
    home.run("discover", collection="a")
    (tmp_path / "disk" / "junk.warc").unlink()
    assert (home.run("discover", collection="a")["discover"]["bad_sources"], len(files(home))) == (1, 1)


def test_the_lines_of_a_cdx_that_was_once_taken_for_a_list_are_forgotten(home, tmp_path):
    (index := tmp_path / "index.cdx").write_text(" CDX N b a\n")
    catalog.register(home.store.ledger, "a", [str(index)])
    with home.store.ledger.transaction() as change:
        catalog.add_files(change, "a", [{"url": f"{tmp_path}/pt,a) 2010 1.warc", "size": None, "version": ""}])
    assert (home.discover(), files(home)) == ({"bad_sources": 1, "forgotten": 1}, {"1.warc": "done"})

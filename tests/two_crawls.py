"""Two small collections that depend on each other, ingested once, and homes that start as copies of the result.

They share a picture, `b` has a near-duplicate of one in `a`, and `a` revisits one that only `b` holds.
"""

import shutil
import sqlite3
from contextlib import closing
from functools import cached_property

import pytest

from imgsearch.operations.runs.context import open_run
from imgsearch.store.files.packs import read_thumbnail
from tests.homes import Home
from tests.nsfw_weights import nsfw_model_dir
from tests.warcs import digest, page, picture, response, revisit, write_warc

PICTURES = {"only_a": picture(1), "shared": picture(2), "only_b": picture(3), "lent": picture(4), "late": picture(5)}
PICTURES["larger"] = picture(1, (192, 128))
DIGESTS = {name: digest(data) for name, data in PICTURES.items()}
_OLDER = "2005-03-01T08:00:00Z"


def _page(host, *names, date):
    images = "".join(f'<img src="{name}.png" alt="{name} on {host}">' for name in names)
    return page(f"http://{host}/", images, date, title=f"Home of {host}")


def _images(host, *names, date):
    return [response(f"http://{host}/{name}.png", PICTURES[name], date=date) for name in names]


def everything_indexed(home):
    """More than the export: every field that Solr gives back, and the thumbnail's bytes in place of its address."""
    found = list(home.solr.scroll(home.settings.solr_alias, {"q": "*:*", "sort": "imgDigest asc"}))
    for document in found:
        del document["_version_"]
        document.pop("textModel", None)  # which only a home with OCR has
        document["thumbnail"] = digest(read_thumbnail(home.store.folder, document["thumbnail"]))
    return found


def call(home, function, *arguments, **options):
    with open_run(home.settings) as run:
        return function(run, *arguments, **options)


def flip_a_bit(file):
    """In a Parquet file, it is one of the first column's values."""
    data = bytearray(file.read_bytes())
    data[40] ^= 1
    file.write_bytes(data)


def copy_home(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("ledger.db*"), dirs_exist_ok=True)
    with closing(sqlite3.connect(source / "ledger.db")) as old, closing(sqlite3.connect(target / "ledger.db")) as new:
        old.backup(new)


class Stage:
    """What an undisturbed home held at some point."""

    def __init__(self, home, folder):
        self.export, self.indexed, self.folder = home.export(), everything_indexed(home), folder
        copy_home(home.settings.home, folder)

    def copy_to(self, home, *, index=True):
        copy_home(self.folder, home.settings.home)
        if index:
            home.run("index")
        return home

    def assert_same(self, home):
        assert home.export() == self.export
        assert everything_indexed(home) == self.indexed


class Crawls:
    def __init__(self, folders, solr_url):
        self._folders, self._solr_url, self.archives = folders, solr_url, folders.mktemp("archives")
        date = "2010-06-01T12:00:00Z"
        self.a = write_warc(
            self.archives / "a.warc.gz",
            _page("a.pt", "only_a", "shared", "lent", date=date),
            *_images("a.pt", "only_a", "shared", date=date),
            revisit("http://a.pt/lent.png", PICTURES["lent"], date),
        )
        self.b_pages = write_warc(
            self.archives / "b" / "1.warc.gz",
            _page("b.pt", "shared", "only_b", "larger", "late", date=_OLDER),
            *_images("b.pt", "shared", "only_b", date=_OLDER),
        )
        self.b_images = write_warc(
            self.archives / "b" / "2.warc.gz", *_images("b.pt", "lent", "larger", "late", date=_OLDER)
        )
        self.b = self.archives / "b"
        home = Home(folders.mktemp("home"), solr_url)
        try:
            home.ingest("a", self.a)
            self.only_a = Stage(home, folders.mktemp("stage"))
            home.ingest("b", self.b)
            self.both = Stage(home, folders.mktemp("stage"))
        finally:
            home.drop_index()

    @cached_property
    def scored(self):
        home = Home(self._folders.mktemp("home"), self._solr_url, model_dir=nsfw_model_dir())
        try:
            self.both.copy_to(home, index=False).run("classify", "index")
            return Stage(home, self._folders.mktemp("stage"))
        finally:
            home.drop_index()


_made = []  # each file that takes up the fixture gets its own, and they must share


@pytest.fixture(scope="session")
def crawls(tmp_path_factory, solr_url, spark):
    if not _made:
        _made.append(Crawls(tmp_path_factory, solr_url))
    return _made[0]

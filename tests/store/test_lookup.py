from contextlib import ExitStack

import pyarrow as pa
import pytest

from imgsearch.core.settings import Settings
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import Listing, look_up
from imgsearch.store.store import open_store

A, B, C = (letter * 64 for letter in "abc")


@pytest.fixture
def store(tmp_path):
    return open_store(Settings(home=tmp_path))


def add(store, table, scope, rows):
    with store.ledger.transaction() as change:
        return parts.add(change, parquet.write_sorted(store.folder, table, scope, rows))


def old_part(store, table, rows):
    with ExitStack() as files:
        writer = parquet.PartWriter(files, store.folder, table, "")
        writer.add_table(pa.Table.from_pylist(rows))
        return writer.finish(A, C)[0]


def test_the_store_and_a_listing_give_the_row_that_counts(store):
    live = add(store, "documents", "", [{"digest": A, "generation": 2, "pageTitle": "new"}])
    live += add(store, "documents", "", [{"digest": key, "generation": 1, "pageTitle": "old"} for key in (A, B)])
    for source in (store, Listing(store.folder, live)):
        matches = look_up(source, "documents", [C, B, A])
        assert matches.digests() == {A, B}
        assert len(list(matches.rows(["pageTitle"]))) == 3
        for columns in (None, ["pageTitle"]):
            assert {key: row["pageTitle"] for key, row in matches.current(columns).items()} == {A: "new", B: "old"}
    assert look_up(store, "documents", [A], scopes=["other"]).current() == {}
    assert look_up(store, "documents", []).current() == {}


def test_a_column_that_an_old_part_lacks_is_null(store):
    part = old_part(store, "thumbnails", [{"digest": A, "pdq": "f"}])
    assert next(parquet.scan(store.folder, part)).schema == SCHEMAS["thumbnails"]
    assert next(parquet.scan(store.folder, part, ["color"])).to_pylist() == [{"color": None}]
    matches = look_up(Listing(store.folder, [part]), "thumbnails", [A])
    assert list(matches.rows(["color", "pdq"])) == [{"digest": A, "color": None, "pdq": "f"}]

    part = old_part(store, "references", [{"source": 1, "inline": {"digest": A}}])
    (row,) = next(parquet.scan(store.folder, part)).to_pylist()
    assert (row["inline"]["digest"], row["inline"]["width"]) == (A, None)

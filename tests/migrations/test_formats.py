"""Homes that earlier releases wrote. Their archive files are gone, and their folders must never be made anew."""

import json
import shutil
from pathlib import Path

import pytest

from imgsearch.operations.maintenance.verify import repair
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.ledger import catalog, parts
from imgsearch.store.ledger.report import collection_report
from tests.homes import Home
from tests.two_crawls import call


@pytest.mark.parametrize("kept", sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def test_it_opens_indexes_and_recomputes_to_the_same_export(kept, tmp_path, solr_url, spark, request):
    expected = [json.loads(line) for line in (kept / "export.jsonl").read_text().splitlines()]
    home = Home(shutil.copytree(kept, tmp_path / "home"), solr_url)
    request.addfinalizer(home.drop_index)

    def exported():
        """A later release may add fields."""
        return [{name: row[name] for name in then} for row, then in zip(home.export(), expected, strict=True)]

    assert collection_report(home.store.ledger, "b")["files"]["done"] == 2
    assert call(home, repair.lost_parts) == []
    home.run("index")
    assert exported() == expected
    address = home.searcher().image(expected[0]["imgDigest"])["thumbnail"]
    assert read_thumbnail(home.store.folder, address).startswith(b"\xff\xd8")

    derived = parts.live(home.store.ledger, "sightings", "documents")
    with home.store.ledger.transaction() as change:
        parts.retire(change, [part for part in derived if part.scope != "b"])
        parts.unmark_table(change, "merge", "sightings")
        catalog.update_collection(change, "a", stale=True)
    assert home.run("dedup", "merge", "index")["index"]["sent"] == len(expected)
    assert exported() == expected

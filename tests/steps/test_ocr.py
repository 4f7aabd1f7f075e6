"""OCR on the backlog, with a reader that tells the size of what it was given."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from PIL import Image
from sqlalchemy import delete

from imgsearch.core.settings import Settings
from imgsearch.images.thumbnail import render
from imgsearch.models import ocr as ocr_model
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import ocr
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import packs, parquet
from imgsearch.store.ledger import parts, schema
from imgsearch.store.lookup import look_up
from tests import warcs
from tests.images import edits

PICTURE = edits.saved(Image.new("RGB", (600, 400), "teal"))
DIGEST = warcs.digest(PICTURE)


@pytest.fixture
def reader(monkeypatch):
    reader = SimpleNamespace(finds_text=lambda frames: True, lines=lambda frames: [f"{frames[0].width} wide"])
    monkeypatch.setattr(ocr_model, "Reader", lambda settings: reader)
    return reader


@pytest.fixture
def run(tmp_path, reader):
    """Its store has one classified image."""
    file = warcs.write_warc(tmp_path / "a.warc", warcs.response("http://a.pt/a", PICTURE))
    place = {"file": str(file), "member": "", "offset": 0, "skip": 0, "img_time": 2010, "width": 600, "height": 400}
    with open_run(Settings(home=tmp_path / "home", vectors="off", read_backoff_seconds=0)) as run:
        folder = run.store.folder
        with ExitStack() as files:
            pack = packs.PackWriter(files, folder)
            thumbnail = {"digest": DIGEST, **pack.add([render(PICTURE).thumbnail])}
        with run.store.ledger.transaction() as change:
            parts.add(
                change, pack.finish() + parquet.write_sorted(folder, "sightings", "a", [{"digest": DIGEST} | place])
            )
            thumbnails = parts.add(change, parquet.write_sorted(folder, "thumbnails", "", [thumbnail]))
            parts.mark(change, backlog_queue.mark_of("scores", ""), thumbnails)
        yield run


def lines(run):
    return [row["imgText"] for row in look_up(run.store, "texts", [DIGEST]).rows()]


def backfill(run):
    with run.store.ledger.transaction() as change:
        ocr.DEFINITION.redo(change, None)
    return ocr.work(run)


def test_a_backfill_reads_an_original_that_could_not_be_reached_before(run, tmp_path):
    away = (tmp_path / "a.warc").rename(tmp_path / "away")
    assert ocr.work(run)["from_thumbnails"] == backfill(run)["from_thumbnails"] == 1
    assert lines(run) == [["256 wide"]] and not ocr.has_work(run)
    assert backlog_queue.report(run.store.ledger)["read_from_thumbnails"] == 1
    away.rename(tmp_path / "a.warc")
    assert backfill(run) == {"images": 1, "with_text": 1}
    assert lines(run) == [["600 wide"]] and backfill(run) == {}
    assert backlog_queue.report(run.store.ledger)["read_from_thumbnails"] == 0


def test_a_worker_that_has_lost_its_lease_takes_a_new_one(run, reader):
    holders = []

    def lose_the_first_lease(frames):
        (piece,) = run.store.ledger.rows(schema.pieces.select())
        holders.append(piece.worker)
        with run.store.ledger.transaction() as change:
            change.execute(delete(schema.leases).filter_by(name=holders[0]))
            change.execute(schema.pieces.update().filter_by(worker=holders[0]).values(worker=None))
        assert len(holders) < 3
        return True

    reader.finds_text = lose_the_first_lease
    assert ocr.work(run)["images"] == 1
    assert len(set(holders)) == 2 and lines(run) == [["600 wide"]]


def test_another_threshold_has_the_images_read_again(run, monkeypatch):
    ocr.work(run)
    monkeypatch.setattr(ocr_model, "_SURE", 0.7)
    assert ocr.has_work(run) and ocr.work(run)["images"] == 1

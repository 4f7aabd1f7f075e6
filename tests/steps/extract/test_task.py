import base64
import functools
import http.server
import threading
from collections import Counter

import pyarrow.parquet as pq
import pytest

from imgsearch.archive.captures import accounting as module
from imgsearch.archive.captures.originals import Wanted, original_of
from imgsearch.archive.retries import Retries
from imgsearch.core.records import Location
from imgsearch.steps.extract.task import Job, Split, extract_file
from imgsearch.steps.thumbnail import task as thumbnail
from imgsearch.store.files.folder import Folder
from imgsearch.store.ledger.report import accounting
from imgsearch.store.lookup import Listing
from tests import warcs
from tests.warcs import picture, response

URL = "http://a.example/i.png"
IMAGE, JPEG = picture(1), picture(2, format="JPEG")


@pytest.fixture
def extract(tmp_path):
    folder = Folder(str(tmp_path / "store"))

    def extract(*records, url=None):
        url = url or str(warcs.write_warc(tmp_path / "a.warc.gz", *records))
        result = extract_file(Job(folder, "c", Retries(2, 0)), Split(7, url))
        return result, {part.table: pq.read_table(folder.at(part.path)).to_pylist() for part in result.parts}

    extract.folder = folder
    return extract


@pytest.mark.parametrize(
    ("record", "counter"),
    [
        (response(URL, IMAGE, "text/html"), "kept.image"),
        (warcs.record("resource", URL, IMAGE, content_type="image/png"), "kept.image"),
        (response(URL, IMAGE, headers={"Content-Length": 999_999}), "kept.image"),
        (response(URL, warcs.html("x"), "image/jpeg"), "kept.page"),
        (response(URL, picture(1, (50, 400))), "skipped.too_small"),
        (response(URL, IMAGE, status=404), "skipped.http_status"),
        (response(URL, IMAGE, status=206, headers={"Content-Range": "bytes 0-9/99"}), "skipped.partial_response"),
        (response(URL, b"%PDF-1.4", "application/pdf"), "failed.pdf_cut"),
        (response(URL, b"{\\rtf1", "application/rtf"), "skipped.other_type"),
        (warcs.redirect(URL, "https://www.a.example/i.png"), "skipped.redirect_to_itself"),
        (warcs.record("request", URL, b"GET / HTTP/1.1\r\n\r\n"), "skipped.not_a_capture"),
        (response(URL, JPEG[:-99], truncated="length"), "failed.cut_payload"),
        (response(URL, JPEG[:-99], headers={"Content-Length": len(JPEG)}), "failed.cut_payload"),
        (response(URL, b"GIF89a"), "failed.bad_image"),
        (response(URL, IMAGE, date="never"), "failed.bad_date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_record_is_counted_once(extract, record, counter):
    assert extract(record)[0].counters == Counter({"records": 1, counter: 1})


def test_a_fault_in_one_record_costs_no_other(extract, monkeypatch):
    real = module.interpret
    monkeypatch.setattr(module, "interpret", lambda record, **_: real(record) if record.location.offset else 1 / 0)
    result, _ = extract(response(URL, IMAGE), response(URL, JPEG))
    assert accounting(result.counters) == {"read": 2, "kept": {"image": 1}, "skipped": {}, "failed": {"error": 1}}
    assert "offset 0 (ZeroDivisionError" in result.flaws[0]


def test_an_inline_image_can_be_read_back_from_its_page(extract):
    _, tables = extract(
        warcs.page("http://a.example/", f'<img src="data:image/png;base64,{base64.b64encode(IMAGE).decode()}">')
    )
    inline = tables["references"][0]["inline"]
    place = Location(*(inline[key] for key in ("file", "member", "offset", "skip")))
    assert original_of(Wanted(inline["digest"], [place])).data == IMAGE


def test_a_read_error_is_retried_and_then_fails_the_file(extract, tmp_path):
    result, _ = extract(url=str(tmp_path / "gone.warc"))
    assert (result.error, result.attempts, result.unreadable) == ("does not exist", 2, True)


def test_a_server_that_cannot_seek_is_read_once(extract, tmp_path):
    warcs.write_warc(tmp_path / "web.warc.gz", response(URL, IMAGE), response(URL, JPEG))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/web.warc.gz"
        result, tables = extract(url=url)
        assert (
            original_of(Wanted(warcs.digest(JPEG), [Location(url, "", tables["captures"][1]["offset"])])).data == JPEG
        )
        server.shutdown()
    aside = [part for part in result.parts if part.table == "aside"]
    job = thumbnail.Job(Listing(extract.folder, []), aside, {7: url}, Retries(1, 0))
    made = thumbnail.make_thumbnails(job, (row | {"file_id": 7} for row in tables["captures"]))
    assert (made.counters, made.errors) == ({"thumbnails": 2}, {})


def test_no_public_archive_breaks_the_books(extract, shared_data):
    files = [file for file in (shared_data / "archives").glob("*/*") if file.is_file()]
    assert len(files) > 100
    for file in files:
        result, _ = extract(url=str(file))
        counts = accounting(result.counters)
        assert (result.error, counts["failed"].get("error")) == (None, None), (file, result.flaws)
        assert counts["read"] == sum(sum(counts[outcome].values()) for outcome in ("kept", "skipped", "failed"))

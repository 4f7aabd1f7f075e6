"""A researcher's desk on a real ingest with the models: copies, drawn words, data sets and trends, by every way in."""

import csv
import io
import json
import random
import zipfile

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect
from warcio import ArchiveIterator

import imgsearch
from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.operations.runs import backfill
from imgsearch.operations.runs.context import open_run
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.ledger import parts, takedown
from imgsearch.web import searches
from tests import warcs
from tests.images import edits
from tests.images.test_metadata import exif
from tests.web import browsing
from tests.web.browsing import PHONE, button, downloaded, serious_findings
from tests.web.serving import serving

browser, visit = browsing.browser, browsing.visit

PHOTO = edits.scene(1)
_FRAMES = [
    edits.write(Image.new("RGB", (234, 60), "navy"), text, (0.5, 0.5), 30, "white") for text in ("Saldos", "<b>amanhã")
]
FILES = {  # with the year of each
    "first": (edits.saved(PHOTO, exif=exif(Artist="Agência Tejo".encode())), 2005),
    "smaller": (edits.saved(PHOTO.reduce(2)), 2008),
    "cropped": (edits.saved(edits.cropped(PHOTO, 0.6, random.Random(1))), 2012),
    "mirrored": (edits.saved(PHOTO.transpose(Image.Transpose.FLIP_LEFT_RIGHT)), 2016),
    "alike": (edits.saved(edits.scene(2)), 2001),
    "banner": (edits.saved(_FRAMES[0], "GIF", save_all=True, append_images=_FRAMES[1:]), 2001),
    "button": (
        edits.saved(edits.write(Image.new("RGB", (300, 80), "red"), "Guestbook", (0.5, 0.5), 40, "white"), "PNG"),
        2001,
    ),
}
DIGESTS = {name: warcs.digest(data) for name, (data, _) in FILES.items()}
COPIES = ["first", "smaller", "cropped", "mirrored"]


def names(digests):
    return [next(name for name, its in DIGESTS.items() if its == digest) for digest in digests]


@pytest.fixture(scope="module")
def home(module_home, tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("desk"), module_home()
    for name, (data, year) in FILES.items():
        date, url = f"{year}-06-01T12:00:00Z", f"http://{name}.example/"
        page = warcs.page(url, f'<img src="p" alt="{"Harbour" * (name in COPIES)}">', date)
        warcs.write_warc(folder / f"{name}.warc.gz", page, warcs.response(f"{url}p", data, date=date))
    home.ingest("main", folder, classify=True)
    assert not any(row["imgText"] for row in home.export())
    (folder / "button.warc.gz").unlink()
    home.configure(ocr="on")
    home.read = home.ingest("main", classify=True)
    return home


@pytest.fixture(scope="module")
def site(home):
    with serving(home.settings, home.solr_url) as url:
        yield url


def test_the_next_run_reads_every_frame_and_the_thumbnail_of_a_lost_original(home):
    documents = home.documents()
    assert {name: its for name in FILES if (its := documents[DIGESTS[name]]["imgText"])} == {
        "banner": ["Saldos", "<b>amanhã"],
        "button": ["Guestbook"],
    }
    assert home.read["ocr"]["from_thumbnails"] == 1 and backlog_queue.report(home.store.ledger)["unread"] == 0
    assert home.run("ocr", "index") == {}


def test_a_backfill_reads_the_metadata_that_a_store_lacks(new_home, tmp_path):
    (home := new_home()).ingest(
        "main", warcs.write_warc(tmp_path / "a.warc", warcs.response("http://a.pt/a", FILES["first"][0]))
    )
    with home.store.ledger.transaction() as change:
        parts.retire_table(change, "metadata")
        parts.unmark_table(change, "index", "documents")
    assert home.run("index") and home.export()[0]["imgCreator"] == []
    with open_run(home.settings, "main") as run:
        backfill.prepare(run, backfill.Request("thumbnail"))
    home.run("thumbnail", "index", collection="main")
    assert [(row["imgCreator"], row["imgTaken"]) for row in home.export()] == [(["Agência Tejo"], "20040612103005")]
    assert sum(part.rows for part in parts.live(home.store.ledger, "thumbnails")) == 1


def test_copies_come_oldest_first_and_filters_and_blocks_apply(home, site):
    archive, shot = imgsearch.open(site), edits.saved(edits.on_a_page(PHOTO), "PNG")

    def found(**asked):
        return names(each.digest for each in archive.search(match="copies", safe=False, **asked))

    assert (
        found(similar=DIGESTS["mirrored"])
        == found(image=shot)
        == found(image=shot, crop=(380, 190, 440, 330))
        == COPIES
    )
    assert found(image=FILES["cropped"][0], from_=2010) == COPIES[2:]
    assert found(image=shot, crop=(0, 0, 300, 700)) == []
    history = archive.image(DIGESTS["mirrored"]).history(versions="copies", safe=False)
    assert [(each.captured.year, each.edited) for each in history if each.page_url] == [
        (2005, False),
        (2008, False),
        (2012, True),
        (2016, True),
    ]
    token = httpx.post(f"{site}/imagesearch", content=shot, timeout=60).json()["example"]
    request = takedown.add_rules(home.store.ledger, {Rule("host", "example,first"): ""}, "")
    try:
        assert found(similar=DIGESTS["mirrored"]) == COPIES[1:]
        assert (
            httpx.get(f"{site}/imagesearch", params={"example": token, "match": "copies", "safeSearch": "off"}).json()[
                "totalItems"
            ]
            == 3
        )
        assert not archive.search("credit:tejo", safe=False).total
        assert DIGESTS["first"].encode() not in httpx.get(f"{site}/export?q=harbour&format=dataset").content
    finally:
        takedown.end_request(home.store.ledger, request, "")


def test_a_data_set_resumes_lists_what_is_lost_and_equals_the_zip(home, site, tmp_path, monkeypatch):
    command = ["export", "--format", "dataset", "--to", "2010", "--to", folder := tmp_path / "set"]
    assert "1 originals cannot be read" in home.command(*command).stderr
    kept, lost = (folder / f"images/{DIGESTS[name]}.jpg" for name in ("first", "smaller"))
    lost.unlink()
    before = kept.stat().st_mtime_ns
    assert home.command(*command).returncode == 0 and kept.stat().st_mtime_ns == before
    manifest, rows = (
        json.loads((folder / "manifest.json").read_text()),
        list(csv.DictReader((folder / "metadata.csv").open())),
    )
    assert (manifest["count"], manifest["filters"], [each["archiveFile"] for each in manifest["unreadable"]]) == (
        4,
        {"to": "2010"},
        ["button.warc.gz"],
    )
    assert [warcs.digest((folder / row["file_name"]).read_bytes()) for row in rows] == [
        row["imgDigest"] for row in rows
    ]
    assert "another search" in home.command(*command, "harbour").stderr
    found = imgsearch.open(site).search(to=2010, safe=False)
    with pytest.warns(UserWarning, match="lacks 1 pictures"):
        assert found.to_dataset(tmp_path / "served")["count"] == 4
    assert found.to_dataset(tmp_path / "small", thumbnails=True)["count"] == 5
    assert {file.name for file in (tmp_path / "served/images").iterdir()} == {
        file.name for file in (folder / "images").iterdir()
    }
    monkeypatch.setattr(searches, "MOST_PICTURES", 4)
    with pytest.raises(UserError, match="limit with pictures is 4"):
        found.to_warc(tmp_path / "many.warc.gz")


def test_a_warc_has_the_results_own_records(site, tmp_path):
    imgsearch.open(site).search("harbour sort:imgTstamp,asc", safe=False).to_warc(file := tmp_path / "a.warc.gz")
    with file.open("rb") as stream:
        read = ArchiveIterator(stream, check_digests="raise")
        found = [
            (each.rec_headers["WARC-Date"][:4], each.content_stream().read())
            for each in read
            if each.rec_type == "response"
        ]
    assert found == [(str(FILES[name][1]), FILES[name][0]) for name in COPIES]


def test_trends_from_the_command_line_and_python(home, site):
    def printed(*arguments):
        return home.command("trends", "harbour", "text:saldos", "--no-safe", *arguments).stdout.splitlines()

    assert printed()[1].split() == ["2001", "3", "0.00%", "(0)", "33.33%", "(1)"]
    assert printed("--format", "csv")[2] == "2005,1,1,1.0,0,0.0"
    assert imgsearch.open(site).trends("harbour", "text:saldos", safe=False).iloc[1].tolist()[1:] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("device", [{}, PHONE])
def test_the_page_shows_this_picture_its_first_sighting_and_two_versions(visit, device):
    page = visit(f"?similar={DIGESTS['mirrored']}&safeSearch=off&fold=false", **device)
    expect(page.locator("#grid h2")).to_contain_text(["This picture", "Similar pictures"])
    assert names(tile.get_attribute("data-digest") for tile in page.locator(".tile").all())[:5] == [*COPIES, "alike"]
    page.locator(".tile > a").nth(3).click()
    page.get_by_role("tab", name="History").click()
    expect(page.locator(".lead")).to_have_text(
        "First seen in this archive on 1 June 2005, on first.example. Seen on 4 sites."
    )
    expect(page.locator(".timeline .tag")).to_have_text(["First seen", "Differs", "Differs"])
    button(page, "Compare").first.click()
    expect(page.locator("#beside .chip")).to_contain_text("first.example")
    expect(page.locator("#stage .original")).to_have_count(2)
    assert serious_findings(page) == {}


def test_an_uploads_crop_box_starts_on_the_picture_and_can_be_drawn(visit):
    page = visit("?safeSearch=off")
    button(page, "Search by image").click()
    page.locator("#file").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": edits.saved(edits.on_a_page(PHOTO), "PNG")}
    )
    expect(page.locator("#grid h2").first).to_have_text("This picture")
    whole, box = (page.locator(f"#crop {part}").bounding_box() for part in ("img", ".box"))
    assert box["width"] / whole["width"] == pytest.approx(440 / 1280, abs=0.02)
    page.mouse.move(whole["x"] + 2, whole["y"] + 2)
    page.mouse.down()
    page.mouse.move(whole["x"] + 60, whole["y"] + 150)
    page.mouse.up()
    expect(page.get_by_role("heading", name="This picture")).to_have_count(0)


def test_the_page_offers_a_spelling_fields_own_words_trends_and_a_zip(visit):
    page = visit("?q=Harbourr&safeSearch=off&mode=text")
    page.get_by_role("link", name="Harbour", exact=True).click()
    button(page, "Trends").click()
    page.get_by_label("Query 2").fill("text:saldos")
    page.keyboard.press("Enter")
    expect(page.locator("#trend tbody tr").first).to_have_text("200130% (0)33.3% (1)")
    assert downloaded(page, page.locator("#trend footer a")).splitlines()[2] == "2005,1,1,1.0,0,0.0"
    assert serious_findings(page) == {}
    page.keyboard.press("Escape")
    button(page, "Advanced search").click()
    page.get_by_label("Words", exact=True).fill("")
    page.get_by_label("At least one of these words").fill("tejo amanha")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search words")).to_have_value("(tejo OR amanha)")
    expect(page.locator(".tile:not(.nearest ~ .tile)")).to_have_count(2)
    button(page, "Export").click()
    zipped = browsing.download_bytes(page, page.get_by_text("Data set with the originals"))
    assert len(zipfile.ZipFile(io.BytesIO(zipped)).namelist()) == 4
    for name, told in (("banner", "<b>amanhã"), ("first", "By Agência Tejo.")):
        expect(visit(f"?image={DIGESTS[name]}").locator(".details")).to_contain_text(told)

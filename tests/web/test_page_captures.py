"""The page on the demo's sample: a tile, its link, its citation and its export all name one capture."""

import csv
import io
import json
import re
import zipfile

import pytest
from playwright.sync_api import expect
from warcio import ArchiveIterator

from tests.web import browsing
from tests.web.browsing import button, download_bytes, downloaded, serious_findings, titles
from tests.web.serving import serving

CLASSROOM = "?siteSearch=classroom.science.example&from=2020&to=2020&mode=text&fold=false&safeSearch=off"

browser, visit = browsing.browser, browsing.visit


@pytest.fixture(scope="module")
def site(sample_home):
    with serving(sample_home.settings, sample_home.solr_url) as url:
        yield url


@pytest.fixture(scope="module")
def tower(sample_home):
    """The digest of a picture from 1998 that the classroom showed again in 2020."""
    rows = sample_home.export()
    return next(
        row["imgDigest"] for row in rows if "Torre de Belém" in row["imgAlt"] and "1998" in str(row["imgTstamp"])
    )


def tile(page, digest):
    return page.locator(f'.tile[data-digest="{digest}"]')


def test_a_citations_link_opens_the_capture_that_it_cites(visit, tower):
    page = visit(CLASSROOM)
    tile(page, tower).locator("a").click()
    citation = page.locator(".details blockquote")
    expect(citation).to_contain_text("Archived 5 November 2020")
    expect(citation).to_contain_text("collection science-2016.")
    link = re.search(r"Available at (\S+)", citation.inner_text())[1]
    page.goto(f"{link}&lang=de")
    expect(page.locator("#panel > .origin")).to_have_text("classroom.science.example · 5. November 2020")
    page.goto(f"{link}&safeSearch=off")
    page.get_by_role("tab", name="History").click()
    first_seen = page.locator(".timeline li", has_text="First seen")
    first_seen.get_by_role("link", name="10 June 1998").click()
    expect(citation).to_contain_text("Archived 10 June 1998")
    expect(citation).to_contain_text("collection lisboa-2009.")


def test_more_from_this_page(visit, tower):
    page = visit(f"{CLASSROOM}&image={tower}")
    strip = page.locator("section", has_text="More from this page")
    expect(strip.locator("img").first).to_be_visible()
    others = strip.locator("img").count()
    strip.get_by_role("link").click()
    expect(page.locator("#filters")).to_contain_text("Page: classroom.science.example")
    expect(titles(page)).to_have_count(others + 1)
    expect(page.locator(".tile .origin .name")).to_have_text(["classroom.science.example"] * (others + 1))


def test_a_picture_in_a_pdf_is_found_and_cited_with_its_page(visit):
    page = visit("?q=planta+do+percurso&mode=text&safeSearch=off")
    button(page, "Found in").click()
    button(page, re.compile("PDF documents")).click()
    expect(page).to_have_url(re.compile("foundIn=pdf"))
    page.keyboard.press("Escape")
    titles(page).first.click()
    expect(page.locator("#panel > .origin")).to_contain_text("PDF, page 2")
    expect(page.locator(".details blockquote")).to_contain_text("passeio.pdf, page 2.")


def test_the_selection_survives_searches_and_exports_the_captures_that_were_ticked(visit, tower):
    page = visit(CLASSROOM)
    tile(page, tower).get_by_role("checkbox").click()
    page.goto("/?q=cavalo&mode=text&safeSearch=off")
    page.locator(".tile > a").first.press("x")
    horse = page.locator(".tile").first.get_attribute("data-digest")
    button(page, "2 selected images").click()
    expect(page.locator(".tile .origin")).to_have_text(["classroom.science.example2020", re.compile("2001$")])
    assert serious_findings(page) == {}

    def link(name):
        button(page, "Export").click()
        return page.get_by_role("link", name=name)

    rows = {row["imgDigest"]: row for row in csv.DictReader(io.StringIO(downloaded(page, link("CSV"))))}
    assert rows.keys() == {tower, horse}
    assert "classroom.science.example" in rows[tower]["pageURL"]
    assert {json.loads(line)["imgDigest"] for line in downloaded(page, link("JSON Lines")).splitlines()} == rows.keys()
    for name in ("with the originals", "with thumbnails"):
        names = zipfile.ZipFile(io.BytesIO(download_bytes(page, link(name)))).namelist()
        assert {name[7:71] for name in names if name.startswith("images/")} == rows.keys()
    records = ArchiveIterator(io.BytesIO(download_bytes(page, link("WARC"))))
    assert {"2001", "2020"} <= {record.rec_headers["WARC-Date"][:4] for record in records}
    tile(page, horse).get_by_role("checkbox").click()
    expect(page.locator("#count")).to_have_text("1 selected image")
    button(page, "Clear").click()
    button(page.get_by_role("dialog"), "Clear").click()
    expect(page.get_by_label("Search words")).to_have_value("cavalo")
    expect(page.locator("#open-selection")).to_be_hidden()

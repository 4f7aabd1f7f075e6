"""The search page in Chromium, against real Solr."""

import base64
import csv
import io
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from imgsearch.core.policy import Rule
from imgsearch.store.ledger import takedown
from tests import warcs
from tests.search.corpus import CROWD, HOSTILE, corpus
from tests.search.indexed import digest, image, jpeg, sighting
from tests.web import browsing
from tests.web.browsing import PHONE, button, download_bytes, downloaded, serious_findings, titles
from tests.web.serving import serving

SCRIPTED_SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200" onload="window.hacked=1">
<script>window.hacked=1</script><rect width="300" height="200" fill="red"/></svg>"""
JPEG_2000 = warcs.picture(1, (900, 600), "JPEG2000")

browser, visit = browsing.browser, browsing.visit


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    home = tmp_path_factory.mktemp("page")
    archive = warcs.write_warc(home / "svg.warc", warcs.response("http://a.pt/a.svg", SCRIPTED_SVG, "text/html"))
    facts = {"digest": warcs.digest(SCRIPTED_SVG), "imgMimeType": "image/svg+xml", "file": str(archive), "offset": 0}
    with corpus(home, solr_url, replay_url="https://replay.example/{timestamp}/{url}") as index:
        index.add([image("svg", "scripted", **facts)])
        archive = warcs.write_warc(home / "jp2.warc", warcs.response("http://a.pt/a.jp2", JPEG_2000))
        facts = {"digest": warcs.digest(JPEG_2000), "imgMimeType": "image/jp2", "file": str(archive), "offset": 0}
        index.add([image("jp2", "unshowable", None, imgSrc="urn:view:https://www.shot.pt/", **facts)])
        yield index


@pytest.fixture(scope="module")
def site(index, solr_url):
    with serving(index.settings, solr_url) as url:
        yield url


@contextmanager
def blocked(index, name):
    request = takedown.add_rules(index.store.ledger, {Rule("digest", digest(name)): ""}, "")
    try:
        yield
    finally:
        takedown.end_request(index.store.ledger, request, "")


def test_search_filters_and_the_address(visit):
    page = visit("?q=eleicoes")
    expect(titles(page)).to_have_text(["Eleições em São Tomé"])
    page.get_by_label("Search words").fill("tram")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("3 images · 4 with their versions")
    expect(page.locator("#grid")).to_contain_text("2 versions")
    button(page, "Site").click()
    button(page, "blog.sapo.pt 2").click()
    expect(page.locator("#count")).to_have_text("2 images")
    page.keyboard.press("Escape")
    button(page, "2015: 1 image").click()
    expect(titles(page)).to_have_text(["A secret remark"])  # the tram's words on that site
    assert page.url.endswith("?q=tram&siteSearch=blog.sapo.pt&from=2015&to=2015")
    page.reload()
    expect(titles(page)).to_have_text(["A secret remark"])
    page.go_back()
    expect(titles(page)).to_have_count(2)
    button(page, "Clear filters").press("Enter")
    expect(button(page, "Site")).to_be_focused()
    expect(page.locator("#notice")).to_contain_text("hid 1 matching image")
    button(page, "Turn safe search off").press("Enter")
    expect(titles(page)).to_have_count(5)
    expect(page.locator("#count")).to_be_focused()
    expect(page.locator('.year:not([tabindex="-1"]) .label')).to_have_text(["1999", "2001", "2010", "2015"])
    page.get_by_label("Search words").fill("hound")
    button(page, re.compile("^2010")).click()
    expect(titles(page)).to_have_text(["hound"])
    button(page, "2010").press("Enter")
    expect(button(page, "Site")).to_be_focused()


def test_matches_say_why_and_the_nearest_stand_apart(visit):
    page = visit("?q=tram&fold=false")
    reasons = {name: page.locator(f'[data-digest="{digest(name)}"] .reason') for name in ("tram", "ticket", "wordless")}
    expect(reasons["tram"]).to_have_text("Words and appearance")
    expect(reasons["ticket"]).to_have_text("By its words")
    expect(reasons["wordless"]).to_have_text("By appearance")
    reasons["wordless"].click()
    expect(page.locator("#panel .note")).to_contain_text("Found by appearance alone")
    page.goto("/?q=yellow+submarine")
    expect(page.locator("#message h2")).to_have_text("No images match")
    expect(page.locator("#grid > li").first).to_contain_text("Nearest, not matches")
    expect(page.locator("#count")).to_be_empty()
    expect(button(page, "Export")).to_be_hidden()
    page.get_by_text("Missing: submarine").first.click()
    expect(page.locator("#panel .note")).to_have_text("This image does not match your search. Missing: submarine")
    expect(page.locator("#viewer-title mark")).to_have_text("yellow")
    assert serious_findings(page) == {}


def test_estimates_and_a_cut_are_named(visit):
    def add_to_reply(pattern, **fields):
        page.route(pattern, lambda route: route.fulfill(json=route.fetch().json() | fields))

    page = visit()
    add_to_reply("**/imagesearch?*", totalIsEstimate=True, totalItems=52_000, cutAt=10_000, copiesAreComplete=False)
    add_to_reply("**/facets?*", totalIsEstimate=True)
    page.goto("/?q=hound&mode=text")
    expect(page.locator("#count")).to_have_text("About 52,000 images")
    expect(button(page, "2010: About 1 image")).to_be_visible()
    expect(page.locator("#message")).to_contain_text("Only the best 10,000 matches")
    expect(page.locator("#notice")).to_contain_text("there may be older copies")


def test_trends_count_as_their_search_does_and_are_in_the_address(visit):
    page = visit("?q=tram")
    expect(button(page, "2010: 2 images")).to_be_visible()
    button(page, "Trends").click()
    page.get_by_label("Query 2").fill("hound")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("trend=tram&trend=hound$"))
    page.reload()
    cell = page.locator("#trend tr", has_text="2010").get_by_role("link").nth(1)
    expect(cell).to_contain_text("(2)")
    cell.click()
    expect(page.locator("#count")).to_have_text("2 images")
    page.go_back()
    expect(page.get_by_label("Query 2")).to_have_value("hound")


def test_the_querys_words_are_marked_in_their_forms(visit):
    page = visit()
    marked = """async ([query, text]) => {
        const { marker } = await import("./static/marks.js");
        return marker(query)(text).filter((node) => node.localName).map((node) => node.textContent);
    }"""
    for query, text, expected in (
        ("eleicao", "As Eleições e a eleição", ["Eleições", "eleição"]),
        ("cat", "Cats in a catalogue", ["Cats"]),
        ('alt:"torre de belém" site:belem.pt', "Torre de Belem, pt", ["Torre", "Belem"]),
        ("gorba* -(cat dog) -bus", "Gorbachev's cat, dog and bus", ["Gorbachev"]),
        ("(alvorada OR 1974)", "Rua d'Alvorada_1974, 19745", ["Alvorada", "1974"]),
        ("東京", "新しい東京タワー", ["東京"]),
    ):
        assert page.evaluate(marked, [query, text]) == expected


def test_dragging_over_years_and_the_advanced_form(visit):
    page = visit("?q=tram+type:jpg&fold=false")
    button(page, "2001: 1 image").drag_to(button(page, "2010: 1 image"))
    expect(titles(page)).to_have_count(2)
    page.locator("#open-advanced").click()
    page.get_by_label("None of these words").fill("yellow")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text(["tram ticket"])
    expect(page.get_by_label("Search words")).to_have_value("tram -yellow type:jpg")
    assert page.url.endswith("from=2001&to=2010")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_the_grid_is_justified_and_loads_as_it_scrolls(visit, device):
    page = visit("?q=crowd&fold=false", **device)
    expect(titles(page).nth(59)).to_be_attached()
    for last in (119, CROWD - 1):
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(titles(page).nth(last)).to_be_attached()
    expect(titles(page)).to_have_count(CROWD)
    boxes = page.eval_on_selector_all(".tile", "tiles => tiles.map(tile => tile.getBoundingClientRect().toJSON())")
    row_ends = list({round(box["top"]): box["right"] for box in boxes}.values())[:-1]
    assert max(row_ends) - min(row_ends) < 2
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    scrolled = page.evaluate("scrollY")
    page.keyboard.type("/typed")
    expect(page.get_by_label("Search words")).to_have_value(re.compile("typed"))
    assert page.evaluate("scrollY") == scrolled


def test_the_viewer_by_keyboard_with_versions_and_history(visit):
    page = visit("?q=tram&mode=text&sort=imgTstamp,desc", permissions=["clipboard-read", "clipboard-write"])
    expect(titles(page)).to_have_text(["tram ticket", "yellow tram"])
    for key in ("ArrowRight", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    viewer = page.get_by_role("dialog", name="yellow tram")
    expect(viewer).to_contain_text(re.compile(r"Filea\.warc\.gzOffset1234"))
    expect(viewer).to_contain_text("This is its thumbnail")
    replay = "https://replay.example/20010310093000/http://www.example.pt/"
    expect(viewer.get_by_role("link", name="Page in the archive")).to_have_attribute("href", replay)
    page.keyboard.press("c")
    expect(page.locator("#toast")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("“yellow tram” [image]. http://img.example.net/")
    page.keyboard.press("h")
    expect(page.locator(".timeline blockquote")).to_have_text(["First sight of it", "Our new tram", "A secret remark"])
    expect(page.locator(".timeline li")).to_have_count(3)
    button(page, re.compile("256 × 256")).click()
    expect(page).to_have_url(re.compile(digest("tram-small")))
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile("desc$"))
    expect(page.locator(".tile a").nth(1)).to_be_focused()


def test_a_page_long_before_the_capture_is_uncertain_and_not_first_seen(visit, index):
    early, captured = 19990305000000, 20110601000000
    mayor = {"page_time": early, "alt": "The mayor"}
    sightings = [sighting("sign", None, captured), sighting("sign", "http://town.example/", captured, **mayor)]
    index.add([image("sign", "stop sign", None, captured)], sightings)
    page = visit(f"?image={digest('sign')}&tab=history")
    expect(page.locator(".lead")).to_have_text("First seen in this archive on 1 June 2011, at img.example.net.")
    expect(page.locator(".timeline .tag")).to_have_text(["Uncertain", "First seen"])
    page.get_by_role("link", name="5 March 1999").click()
    expect(page.locator("#panel .note")).to_contain_text("captured on 5 March 1999, and the image on 1 June 2011")
    expect(page.locator(".details blockquote")).to_contain_text("5 March 1999, which may have shown another picture")
    page.goto(f"/?image={digest('sign')}&capture=20000101000000-0123456789")
    expect(page.locator("#panel .note")).to_contain_text("The capture that the link names is not available")


def test_permanent_links(visit):
    page = visit(f"?image={digest('unsafe')}")
    expect(page.locator("#picture")).to_contain_text("Safe search hides this image")
    expect(page.locator("#picture img")).to_have_count(0)
    page.goto(f"/?image={'0' * 64}")
    expect(page.get_by_role("dialog")).to_contain_text("not available")


def test_archived_text_and_svg_run_nothing(visit):
    page = visit(f"?q=tricky&image={digest('hostile')}&tab=history")
    expect(page.locator(".timeline blockquote")).to_have_text(HOSTILE)
    expect(page.locator("img[src=x]")).to_have_count(0)
    page.goto(f"/?q=scripted&image={warcs.digest(SCRIPTED_SVG)}")
    expect(page.locator(".shown.loaded")).to_be_visible()
    assert page.goto(f"/images/{warcs.digest(SCRIPTED_SVG)}/original").body() == SCRIPTED_SVG
    assert page.evaluate("[window.hacked ?? null, origin]") == [None, "null"]


def test_a_format_that_the_browser_lacks_is_offered_as_a_file(visit):
    page = visit(f"?q=unshowable&image={warcs.digest(JPEG_2000)}", **PHONE)
    with page.expect_download() as download:
        page.locator("#picture").get_by_role("link", name="Download the file").click()
    assert download.value.suggested_filename.endswith(".jp2")
    assert Path(download.value.path()).read_bytes() == JPEG_2000
    expect(page.locator(".shown .preview")).to_be_visible()
    expect(page.locator("#panel .origin")).to_contain_text("Screenshot · shot.pt")


def test_export_holds_what_the_page_shows(visit):
    page = visit("?q=tram")
    expect(titles(page)).to_have_count(3)
    button(page, "Export").click()
    rows = csv.DictReader(io.StringIO(downloaded(page, page.get_by_role("link", name="CSV"))))
    assert [row["imgDigest"] for row in rows] == [
        tile.get_attribute("data-digest") for tile in page.locator(".tile").all()
    ]


def test_an_export_says_first_that_it_lacks_originals(visit):
    page = visit("?q=(hound+OR+scripted)&mode=text")
    expect(titles(page)).to_have_count(2)
    button(page, "Export").click()
    page.get_by_role("link", name="with the originals").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 of 2 originals cannot be read now")
    assert download_bytes(page, button(page, "Export anyway")).startswith(b"PK")


def test_search_by_a_chosen_pasted_dropped_or_indexed_image(visit):
    page = visit("?q=hound")
    button(page, "Search by image").click()
    page.locator("#file").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"})
    expect(page.locator("#upload")).to_contain_text("cannot be read as a picture")
    page.locator("#file").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg("yellow")})
    expect(titles(page)).to_have_text(["yellow tram", "wordless"])
    give = """([how, data]) => {
        const files = new DataTransfer();
        files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "a.jpg", {type: "image/jpeg"}));
        const Kind = how == "paste" ? ClipboardEvent : DragEvent;
        dispatchEvent(new Kind(how, {clipboardData: files, dataTransfer: files}));
    }"""
    page.evaluate(give, ["paste", base64.b64encode(jpeg("blue")).decode()])
    expect(page.locator("#message")).to_contain_text("Nothing in this archive looks like")
    page.evaluate(give, ["drop", base64.b64encode(jpeg("yellow")).decode()])
    titles(page).nth(1).click()
    button(page, "More like this").click()
    expect(page.locator("#grid > li")).to_have_class(["heading", "tile", "heading", "tile"])
    assert page.url.endswith(f"?similar={digest('wordless')}")
    page.get_by_label("Search words").fill("hound")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("No image both looks like that picture and has these words")
    page.goto(f"/?image={digest('votes')}")
    expect(page.locator("#panel")).to_contain_text("SHA-256")
    expect(button(page, "More like this")).to_have_count(0)


def test_marks_survive_a_reload_and_a_round_trip(visit):
    page = visit("?q=tram&mode=text&sort=imgTstamp,desc")
    button(page, "More options").click()
    button(page, "Annotation mode").click()
    expect(titles(page)).to_have_count(3)
    page.locator(".tile a").first.focus()
    page.keyboard.type("02")
    button(page, "Partly relevant").nth(2).click()
    page.reload()
    expect(page.locator(".tile [aria-pressed=true]")).to_have_text(["Not", "Highly", "Partly"])
    qrels, topics = downloaded(page, button(page, "Export qrels")), downloaded(page, button(page, "Export topics"))
    topic = re.fullmatch(r"<top>\n<num> Number: (\d+)\n<title> tram\n</top>\n", topics)[1]
    grades = {"ticket": 0, "tram": 2, "tram-small": 1}
    assert qrels.splitlines() == [f"{topic} 0 {digest(name)} {grade}" for name, grade in grades.items()]

    def bring(**contents):
        files = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in contents.items()]
        other.locator("#annotation input").set_input_files(files)

    other = visit("?q=tram&mode=text&sort=imgTstamp,desc&fold=false&annotate=on")
    expect(titles(other)).to_have_count(3)
    expect(button(other, "Search by image")).to_be_visible()
    bring(topics=topics.encode(), qrels=f"{qrels}1 0 oops".encode())
    expect(other.locator("#toast")).to_contain_text("qrels, line 4")
    expect(other.locator("#annotation")).to_contain_text("0 topics")
    bring(topics=topics.encode("utf-16"), qrels=qrels.replace(" ", "\t").replace("\n", "\r\n").encode("utf-8-sig"))
    expect(other.locator(".tile [aria-pressed=true]")).to_have_text(["Not", "Highly", "Partly"])
    bring(qrels=f"7 0 {digest('ticket')} 2".encode())
    expect(other.locator("#toast")).to_contain_text("Marks: 1")
    bring(topics=b"7\tTram")
    expect(other.locator(".conflicts li")).to_have_text("TramHere: Not relevant. Imported: Highly relevant.")
    button(other, "Keep mine").click()
    expect(other.locator("#toast")).to_contain_text("Topics: 1")
    other.goto(other.url.replace("tram", "TRAM"))
    expect(other.locator(".tile [aria-pressed=true]")).to_have_text(["Not", "Highly", "Partly"])
    expect(button(other, "1 topic")).to_be_visible()


def test_portuguese_empty_and_error_states(visit):
    page = visit("?q=qwzx", locale="pt-BR", **PHONE)
    expect(page.locator("#message")).to_contain_text("Nenhuma imagem encontrada")
    page.goto("/?from=ontem&lang=en")
    expect(page.locator("#message")).to_contain_text("from is 'ontem'")
    page.goto("/?from=ontem")
    expect(page.locator("#message p")).to_have_text("Uma data não é válida, ou a primeira é posterior à segunda.")
    page.route("**/imagesearch?*", lambda route: route.fulfill(status=429, body="A proxy's own page"), times=1)
    page.goto("/?q=tram")
    expect(page.locator("#message h2")).to_have_text("Um momento, por favor")
    expect(page.locator("#message button")).to_have_text(["Tentar de novo"])
    page.route("**/imagesearch?*", lambda route: route.abort(), times=1)
    page.goto("/?q=hound")
    button(page, "Tentar de novo").click()
    expect(page.locator("#count")).to_have_text("1 imagem")
    unnamed = "all => all.filter(each => !(each.ariaLabel || each.textContent.trim() || each.labels?.length))"
    assert page.eval_on_selector_all("button, input, a", f"all => ({unnamed})(all).map(each => each.outerHTML)") == []


def test_the_api_page_tries_a_route(visit):
    page = visit("docs")
    page.get_by_text("GET /health").click()
    page.locator("details[open]").get_by_role("button", name="Send").click()
    expect(page.locator("details[open] output")).to_contain_text('"status": "ok"')
    trends, export = (page.locator("details", has_text=f"GET /{name}") for name in ("trends", "export"))
    trends.locator("summary").click()
    trends.get_by_label("q", exact=True).nth(0).fill("tram")
    trends.get_by_label("q", exact=True).nth(3).fill("hound")
    button(trends, "Send").click()
    expect(trends.locator("output")).to_contain_text("trends?q=tram&q=hound")
    export.locator("summary").click()
    export.get_by_label("q", exact=True).fill("scripted")
    export.get_by_label("format").select_option("dataset")
    button(export, "Send").click()
    expect(export.locator("output pre")).to_have_text("Download the file (application/zip)")


def test_results_that_change_between_pages_say_so(visit, index):
    page = visit("?q=crowd&fold=false&mode=text", viewport={"width": 500, "height": 400})
    expect(titles(page)).to_have_count(60)
    takedown.set_verdict(index.store.ledger, digest("crowd3"), "safe", "any change makes a new generation")
    titles(page).nth(59).click()
    expect(page.locator("#message")).to_contain_text("The results have changed")
    expect(page.locator("#position")).to_have_text(f"60 of {CROWD}")
    expect(page.locator("#next")).to_be_hidden()
    page.keyboard.press("Escape")
    button(page, "Export").click()
    page.get_by_role("link", name="CSV").click()
    expect(page.get_by_role("dialog")).to_contain_text("an export would not hold what you see")
    button(page.get_by_role("dialog"), "Refresh").click()
    expect(page.locator("#message")).to_be_hidden()
    page.keyboard.press("End")
    expect(titles(page).nth(60)).to_be_attached()


def test_a_tile_goes_when_its_viewer_finds_it_withdrawn(visit, index):
    page = visit("?q=tram&mode=text&sort=imgTstamp,desc")
    expect(titles(page)).to_have_text(["tram ticket", "yellow tram"])
    with blocked(index, "ticket"):
        titles(page).first.click()
        expect(page.get_by_role("dialog")).to_contain_text("withdrawn")
        expect(titles(page)).to_have_text(["yellow tram"])
        expect(page.locator("#count")).to_contain_text("1 image")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#viewer-title")).to_have_text("yellow tram")


def test_the_advanced_form_leaves_words_as_typed_and_swaps_dates(visit):
    page = visit("?q=-bus++dog")
    page.locator("#open-advanced").click()
    page.get_by_label("Captured from").fill("2012-01-01")
    page.get_by_label("Captured until").fill("2009-01-01")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"q=-bus\+\+dog&from=20090101&to=20120101$"))
    expect(titles(page)).to_have_text(["hound"])
    page.goto("/?q=hound&from=2012&to=2009")
    button(page, "Swap the dates").click()
    expect(titles(page)).to_have_text(["hound"])


def test_failures_leave_nothing_stale_and_can_be_tried_again(visit):
    def fail(pattern):
        page.route(pattern, lambda route: route.fulfill(status=503, json={"code": "index_unavailable"}), times=1)

    page = visit("?q=tram+safe:off")
    expect(page.get_by_role("switch", name="Safe search")).not_to_be_checked()
    expect(page.locator("#years")).to_be_visible()
    fail("**/facets?*")
    page.get_by_role("switch", name="Safe search").click()
    expect(page.get_by_label("Search words")).to_have_value("tram")
    button(page, "Site").click()
    expect(page.locator("#menu")).to_contain_text("The counts are unavailable")
    page.keyboard.press("Tab")
    page.get_by_label("Another site").press("Tab")
    expect(page.locator("#menu")).to_be_hidden()
    expect(button(page, "Collection")).to_be_focused()
    fail("**/export")
    button(page, "Export").click()
    page.get_by_role("link", name="CSV").click()
    expect(page.locator("#toast")).to_contain_text("The export failed. The archive cannot be searched just now.")
    fail(re.compile(r"/images/\w+(\?|$)"))
    titles(page).first.click()
    button(page, "Try again").click()
    expect(page.locator("#panel")).to_contain_text("SHA-256")


def test_a_key_marks_only_the_tile_that_is_visibly_chosen(visit):
    def marked():
        return page.evaluate("Object.values(JSON.parse(localStorage['imgsearch.judgements']).marks)")

    page = visit("?q=crowd&annotate=on&mode=text")
    page.locator(".tile").nth(1).hover()
    first = page.locator(".tile.chosen").get_attribute("data-digest")
    page.keyboard.press("2")
    page.mouse.wheel(0, 520)
    expect(page.locator(".tile.chosen")).not_to_have_attribute("data-digest", first)
    page.keyboard.press("0")
    assert marked() == [{first: 2, page.locator(".tile.chosen").get_attribute("data-digest"): 0}]
    page.keyboard.press("/")
    page.keyboard.press("Control+a")
    page.keyboard.type("tram\n2")
    expect(titles(page)).to_have_count(3)
    assert len(marked()) == 1
    page.locator("#home").click()
    expect(page.locator("#count")).not_to_contain_text("versions")
    expect(page.locator(".badge:not(.pixels)")).to_have_count(0)

    topic = page.evaluate("Object.keys(JSON.parse(localStorage['imgsearch.judgements']).topics)[0]")
    for choice, grade in (("Keep mine", 2), ("Take the imported", 1)):
        theirs = {"name": "qrels", "mimeType": "text/plain", "buffer": f"{topic} 0 {first} 1".encode()}
        page.locator("#annotation input").set_input_files(theirs)
        expect(page.locator(".conflicts li")).to_have_text("crowdHere: Highly relevant. Imported: Partly relevant.")
        with page.expect_event("console", lambda said: said.text == "saved"):
            page.evaluate("document.getElementById('question').onclose = () => setTimeout(console.log, 50, 'saved'); 0")
            button(page, choice).click()
        assert marked()[0][first] == grade
    page.on("dialog", lambda asked: asked.accept())
    button(page, "1 topic").click()
    button(page, "Remove the topic “crowd”").click()
    expect(page.locator("#annotation")).to_contain_text("0 topics")
    assert marked() == []


def test_the_place_survives_a_reload_and_going_back(visit):
    page = visit("?q=crowd&fold=false&mode=text", viewport={"width": 1100, "height": 500})
    expect(titles(page).first).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_contain_text("SHA-256")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => document.getElementById('panel').scrollTop > 0")
    page.keyboard.press("Escape")
    titles(page).nth(57).click()
    for place in range(59, 71):
        page.keyboard.press("ArrowRight")
        expect(page.locator("#position")).to_have_text(f"{place} of {CROWD}")
    page.reload()
    expect(page.locator("#position")).to_have_text(f"70 of {CROWD}")
    page.locator(".from-page a").click()
    page.go_back()
    expect(page.locator("#position")).to_have_text(f"70 of {CROWD}")
    page.keyboard.press("Escape")
    expect(page.locator(".tile > a").nth(69)).to_be_focused()
    expect(page.locator(".tile").nth(69)).to_be_in_viewport()


def test_a_small_phone(visit):
    small = PHONE | {"viewport": {"width": 320, "height": 600}}
    page = visit(f"?similar={digest('wordless')}&color=yellow&type=jpeg&size=md&from=2001", **small)
    expect(titles(page)).to_have_count(1)
    for chip in page.locator("#top .chip.active").all():
        expect(chip).to_be_in_viewport(ratio=1)
    assert page.locator("#q").bounding_box()["width"] > 120
    bar = button(page, "2015: 1 image")
    assert bar.bounding_box()["width"] >= 44
    expect(bar.locator(".tally")).to_have_css("opacity", "1")
    titles(page).click()
    page.get_by_text("SHA-256").scroll_into_view_if_needed()
    expect(page.locator("#viewer [data-close]")).to_be_in_viewport()


def test_a_phone_shows_that_years_are_hidden_and_two_taps_choose_a_range(visit):
    page = visit("?q=tram&annotate=on", **PHONE | {"viewport": {"width": 280, "height": 600}})
    expect(page.locator("#years .arrow.right")).to_be_visible()
    done, topics = (button(page, name).bounding_box() for name in ("Done", "0 topics"))
    assert done["y"] + done["height"] <= topics["y"]
    button(page, "2001: 1 image").tap()
    expect(page.locator("#years .hint")).to_be_visible()
    button(page, "2010: 2 images").tap()
    expect(page).to_have_url(re.compile("from=2001&to=2010$"))
    page.goto(f"/?image={digest('tram')}&beside={digest('tram-small')}")
    expect(page.locator("#beside").get_by_text("5 May 1999")).to_be_in_viewport(ratio=1)
    expect(page.locator("#beside .icon-close")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("device", [{"color_scheme": "dark"}, PHONE], ids=["dark", "phone"])
def test_axe_finds_nothing_serious(visit, device):
    page = visit("?q=tram&annotate=on&from=2001", **device)
    expect(titles(page)).to_have_count(3)
    assert serious_findings(page) == {}
    button(page, "More options").click()
    assert serious_findings(page) == {}
    page.locator("#menu").get_by_role("button", name="Advanced search").click()
    assert serious_findings(page) == {}
    page.goto(f"/?q=tram&image={digest('tram')}")
    expect(page.locator("#panel")).to_contain_text("SHA-256")
    assert serious_findings(page) == {}
    page.keyboard.press("h")
    (year := button(page, "2015: 1 page capture")).press("Enter")
    expect(year).to_have_attribute("aria-pressed", "true")
    expect(year).to_be_focused()
    assert serious_findings(page) == {}

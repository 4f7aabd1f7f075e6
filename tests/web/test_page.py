"""The search page in Chromium, against real Solr."""

import base64
import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import warcs
from tests.search.corpus import CROWD, HOSTILE, corpus
from tests.search.indexed import digest, image, jpeg
from tests.web.serving import serving

SCRIPTED_SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200" onload="window.hacked=1">
<script>window.hacked=1</script><rect width="300" height="200" fill="red"/></svg>"""
JPEG_2000 = warcs.picture(1, (900, 600), "JPEG2000")
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = (shutil.which(name) for name in ("chromium", "chromium-browser", playwright.chromium.executable_path))
        if not (program := next(filter(None, found), None)):
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def site(tmp_path_factory, solr_url):
    home = tmp_path_factory.mktemp("page")
    archive = warcs.write_warc(home / "svg.warc", warcs.response("http://a.pt/a.svg", SCRIPTED_SVG, "text/html"))
    facts = {"digest": warcs.digest(SCRIPTED_SVG), "imgMimeType": "image/svg+xml", "file": str(archive), "offset": 0}
    with corpus(home, solr_url, replay_url="https://replay.example/{timestamp}/{url}") as index:
        index.add([image("svg", "scripted", **facts)])
        archive = warcs.write_warc(home / "jp2.warc", warcs.response("http://a.pt/a.jp2", JPEG_2000))
        facts = {"digest": warcs.digest(JPEG_2000), "imgMimeType": "image/jp2", "file": str(archive), "offset": 0}
        index.add([image("jp2", "unshowable", None, imgSrc="urn:view:https://www.shot.pt/", **facts)])
        with serving(index.settings, solr_url) as url:
            yield url


@pytest.fixture
def visit(browser, site):
    """Fails the test on any script error, and on any request to another server."""
    problems, contexts = [], []

    def open_page(path="", **device):
        contexts.append(browser.new_context(base_url=site, reduced_motion="reduce", **{"locale": "en-GB", **device}))
        contexts[-1].set_default_timeout(60_000)
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda request: site in request.url or problems.append(request.url))
        page.goto(f"/{path}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def titles(page):
    return page.locator(".tile .title")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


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
    expect(titles(page)).to_have_text(["yellow tram"])
    assert page.url.endswith("?q=tram&siteSearch=blog.sapo.pt&from=2015&to=2015")
    page.reload()
    expect(titles(page)).to_have_text(["yellow tram"])
    page.go_back()
    expect(titles(page)).to_have_count(2)
    button(page, "Clear filters").click()
    expect(page.locator("#notice")).to_contain_text("hid 1 matching image")
    button(page, "Turn safe search off").click()
    expect(titles(page)).to_have_count(5)


def test_dragging_over_years_and_the_advanced_form(visit):
    page = visit("?q=tram+type:jpg&fold=false")
    button(page, "2001: 1 image").drag_to(button(page, "2010: 1 image"))
    expect(titles(page)).to_have_count(2)
    page.locator("#open-advanced").click()
    page.get_by_label("None of these words").fill("yellow")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text(["tram ticket"])
    expect(page.get_by_label("Search words")).to_have_value("+tram -yellow type:jpg")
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


def test_the_viewer_by_keyboard_with_versions_and_history(visit):
    page = visit("?q=tram&mode=text&sort=imgTstamp,desc", permissions=["clipboard-read", "clipboard-write"])
    expect(titles(page)).to_have_text(["tram ticket", "yellow tram"])
    for key in ("ArrowRight", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    viewer = page.get_by_role("dialog", name="yellow tram")
    expect(viewer).to_contain_text(re.compile(r"/archive/a\.warc\.gzOffset1234"))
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


def test_search_by_a_chosen_pasted_dropped_or_indexed_image(visit):
    page = visit("?q=hound")
    button(page, "Search by image").click()
    page.locator("#file").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"})
    expect(page.locator("#upload")).to_contain_text("could not be read")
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
    expect(titles(page)).to_have_count(1)
    assert page.url.endswith(f"?similar={digest('wordless')}")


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


def test_portuguese_empty_and_error_states(visit):
    page = visit("?q=qwzx", locale="pt-BR", **PHONE)
    expect(page.locator("#message")).to_contain_text("Nenhuma imagem encontrada")
    page.goto("/?from=ontem&lang=en")
    expect(page.locator("#message")).to_contain_text("from is 'ontem'")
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

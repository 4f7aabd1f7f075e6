"""The desk on its own. tests/dags/test_running.py has it behind Airflow's login."""

import base64
import socket
import threading

import pytest
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from imgsearch.operations.takedown.desk import OWN_HEADER, create_desk
from imgsearch.store.ledger import takedown
from tests.images.edits import saved, scene
from tests.operations.takedown.stocked import Stocked
from tests.web import browsing
from tests.web.browsing import PHONE, button, serious_findings

browser = browsing.browser
visit = browsing.visit

PHOTO = scene(1)
# unsafe, overruled, pages
SCORES = {"photo": (0.7, None, 2), "smaller": (0.9, None, 9), "other": (0.1, 0.8, 1), "elsewhere": (0.3, None, 1)}


def curator(request: Request):
    if request.headers.get("X-User") == "guest":
        raise HTTPException(403, "The desk is for curators.")
    return "ana"


@pytest.fixture
def home(tmp_path, solr_url):
    home = Stocked(tmp_path, solr_url=solr_url)
    home.add("photo", PHOTO, page="http://a.pt/ana")
    home.add("smaller", PHOTO.resize((200, 150)), url="http://b.pt/s.jpg", page="http://b.pt/")
    home.add("other", scene(2), page="http://a.pt/news")
    home.add("elsewhere", scene(3), url="http://c.pt/e.jpg")
    home.caught_up = []
    return home


@pytest.fixture
def desk(home):
    def catch_up(user):
        home.caught_up.append(user)
        return True

    return create_desk(home.office.settings, curator, catch_up)


@pytest.fixture
def site(desk):
    outer = FastAPI()
    outer.mount("/desk", desk)
    server = uvicorn.Server(uvicorn.Config(outer, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join(30)


@pytest.fixture
def scored(home):
    rows, documents = [], []
    for image, (unsafe, overruled, pages) in SCORES.items():
        digest = home.digests[image]
        rows.append({"digest": digest, "generation": 1, "porn": unsafe, "hentai": 0.0, "overruled": overruled})
        document = {"imgDigest": digest, "imgAlt": [image], "unsafe": unsafe, "matchingPages": pages}
        documents.append(document | {"imgWidth": 1, "imgHeight": 1} | ({"overruled": overruled} if overruled else {}))
    home.write("scores", "model", rows)
    with home.indexed(documents):
        yield


def test_a_user_without_the_right_or_a_page_of_another_site_gets_nothing(home, desk):
    home.block("photo", "court order")
    revision = takedown.revision(home.store.ledger)
    form = {"target": "a.pt", "reason": "asked", "verdict": "safe"}
    for route in desk.routes:
        (method,) = route.methods
        path = route.path.format(digest=home.digests["photo"], number=1, name="desk.js")
        reply = TestClient(desk).request(method, path, json=form, headers={"X-User": "guest", OWN_HEADER: "1"})
        assert (reply.status_code, reply.json()) == (403, {"detail": "The desk is for curators."})
        if method != "GET":
            assert TestClient(desk).request(method, path, json=form).status_code == 403
    assert takedown.revision(home.store.ledger) == revision


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"reason": "asked"}, "Paste a link"),
        ({"target": "two words", "reason": "asked"}, "is no digest"),
        ({"target": "a.pt", "reason": " "}, "needs a reason"),
        ({"upload": base64.b64encode(b"%PDF-1.4").decode(), "reason": "asked"}, "cannot be read as a picture"),
        ({"target": "a.pt/ana", "reason": "asked", "spared_pages": ["pt,a)/ana"]}, "the target itself"),
    ],
)
def test_a_bad_form_is_explained_and_blocks_nothing(home, desk, form, cause):
    reply = TestClient(desk).post("/requests", json=form, headers={OWN_HEADER: "1"})
    assert reply.status_code == 400 and cause in reply.json()["detail"]
    assert takedown.requests(home.store.ledger) == []


def test_a_curator_blocks_what_stays_ticked_finds_the_request_and_ends_it(home, visit):
    page = visit("desk/", **PHONE)
    page.get_by_label("A link from the viewer").fill("a.pt")
    button(page, "Show what would go").click()
    expect(page.locator(".tiles img")).to_have_count(2)
    page.get_by_label("<b>http://a.pt/news").uncheck()
    expect(page.locator(".tiles input:checked")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert serious_findings(page) == {}
    page.get_by_label("Reason").fill("the site's owner")
    button(page, "Block").click()
    expect(page.get_by_role("status")).to_contain_text("Request 1 is in force. It newly hides 1 image")

    picture = {"name": "complaint.png", "mimeType": "image/png", "buffer": saved(PHOTO, "PNG")}
    page.get_by_label("Or the picture").set_input_files(picture)
    page.get_by_label("Version, 200").uncheck()
    page.get_by_label("Reason").fill("a complaint")
    button(page, "Block").click()
    expect(page.get_by_role("status")).to_contain_text("Request 2 is in force")
    assert home.hidden() == {"photo"}

    page.get_by_role("link", name="Requests").click()
    expect(page.locator("#request-list tbody tr")).to_have_count(2)
    page.get_by_label("Search the requests").fill("http://a.pt/ana")
    button(page, "Search").click()
    expect(page.locator("#request-list tbody tr")).to_have_count(1)
    page.locator("#request-list a").click()
    expect(page.locator("#request .tiles img")).to_have_js_property("naturalWidth", 256)
    page.get_by_label("Why it ends").fill("withdrawn")
    button(page, "End the request").click()
    expect(page.get_by_role("status")).to_contain_text("Request 2 still hides it")
    expect(page.locator("#request tbody tr").last).to_contain_text("anaendeda.ptwithdrawn")
    assert [request.id for request in takedown.requests(home.store.ledger)] == [2]
    assert home.caught_up == ["ana"] * 3


def test_one_key_gives_a_verdict_and_one_undoes_it(home, scored, visit):
    page = visit("desk/#review")
    words, image = page.locator(".facts b"), page.get_by_alt_text("The image to judge")
    expect(page.locator("#queues a")).to_have_text(["Flagged (2)", "Overruled (1)", "Borderline (1)"])
    expect(words).to_have_text("smaller")
    page.keyboard.press("r")
    expect(image).to_have_css("filter", "none")
    page.keyboard.press("u")
    expect(words).to_have_text("photo")
    expect(image).not_to_have_css("filter", "none")
    page.keyboard.press("z")
    expect(words).to_have_text("smaller")
    assert takedown.verdicts(home.store.ledger) == {home.digests["smaller"]: None}
    page.keyboard.press("s")
    expect(words).to_have_text("photo")
    page.keyboard.press("u")
    expect(page.get_by_text("Nothing more is waiting")).to_be_visible()
    home.block("elsewhere")
    page.get_by_role("link", name="Overruled").click()
    expect(words).to_have_text("other")
    expect(page.locator("#queues a")).to_have_text(["Flagged (0)", "Overruled (1)", "Borderline (0)"])
    expect(page.locator("#agreement tbody tr").first.locator("td")).to_have_text(["Flagged", "2", "1 (50%)"])
    assert serious_findings(page) == {}

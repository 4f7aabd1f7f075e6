import asyncio
import base64
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from imgsearch.core.policy import Rule
from imgsearch.search.errors import CODES, HINTS, failure
from imgsearch.search.service import Searcher
from imgsearch.search.visual.vectors import MAX_UPLOAD_BYTES
from imgsearch.store.ledger import takedown
from imgsearch.web import limits
from imgsearch.web.app import create_app
from tests.search.corpus import CROWD, corpus
from tests.search.indexed import digest, jpeg, names
from tests.web.serving import serving

TRAM = digest("tram")


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with corpus(tmp_path_factory.mktemp("api"), solr_url, replay_url="https://replay.example/wb/") as made:
        yield made


@pytest.fixture(scope="module")
def client(index):
    with serving(index.settings, index.solr.url) as url, httpx.Client(base_url=url, timeout=60) as made:
        yield made


def test_the_reply_is_arquivos(client):
    response = client.get("/imagesearch", params={"q": "ticket"})
    assert response.headers["access-control-allow-origin"] == "*"
    reply = response.json()
    assert set(reply) == {
        *("serviceName", "linkToService", "linkToMoreFields", "nextPage", "previousPage", "totalItems"),
        *("numberOfResponseItems", "offset", "responseItems", "generation"),
    }
    reply["responseItems"][0].pop("matchedBy", None)
    assert reply["responseItems"] == [
        {
            "imgDigest": digest("ticket"),
            "imgSrc": "http://img.example.net/ticket",
            "imgMimeType": "image/jpeg",
            "imgHeight": 400,
            "imgWidth": 600,
            "imgTstamp": "20100615120000",
            "imgAlt": ["tram ticket"],
            "pageURL": "http://blog.sapo.pt/post",
            "pageTstamp": "20100615120000",
            "collection": ["main"],
            "imgLinkToArchive": "https://replay.example/wb/20100615120000im_/http://img.example.net/ticket",
            "pageLinkToArchive": "https://replay.example/wb/20100615120000/http://blog.sapo.pt/post",
            "imgLinkToThumbnail": f"{client.base_url}/images/{digest('ticket')}/thumbnail",
        }
    ]
    (more,) = client.get(reply["linkToMoreFields"]).json()["responseItems"]
    assert (more["pageHost"], more["matchingImages"], more["pageImages"], more["safe"]) == ("blog.sapo.pt", 1, 1, 1)
    assert base64.b64decode(more["imgThumbnailBase64"]) == jpeg()


def test_fields_and_pretty_print(client):
    response = client.get("/imagesearch?q=ticket&fields=imgWidth,gone&more=kind&prettyPrint=true")
    assert response.json()["responseItems"] == [{"imgWidth": 600, "kind": "drawing"}]
    assert '\n  "linkToDocumentation"' in response.text


def test_next_page_walks_through_the_export(client):
    seen, url = [], "/imagesearch?q=crowd"
    while items := (reply := client.get(url).json())["responseItems"]:
        seen, url = seen + names(items), reply["nextPage"]
    assert len(seen) == CROWD
    assert seen == names(map(json.loads, client.get("/export?q=crowd").text.splitlines()))


@pytest.mark.parametrize(
    ("path", "status", "code", "said"),
    [
        ("/imagesearch?offset=10001", 400, "bad_parameter", "10,000 at most. Use /export"),
        ("/imagesearch?q=fq:a", 400, "bad_parameter", "Solr syntax"),
        ("/imagesearch?from=2010&to=2001", 400, "bad_date", "from (2010)"),
        ("/imagesearch?ranking=none", 400, "bad_parameter", "ranking"),
        ("/export?format=xls", 400, "bad_parameter", "format"),
        ("/export?q=collapse:a", 400, "bad_parameter", "collapse"),
        ("/images/abc/thumbnail", 400, "bad_parameter", "digest"),
        (f"/images/{'0' * 64}", 404, "not_found", "no such image"),
        ("/absent", 404, "no_route", "nothing"),
        ("/export?generation=old", 409, "out_of_date", "has changed"),
        (f"/images/{TRAM}/original", 503, "original_unavailable", "archive file"),
    ],
)
def test_refusals_say_why(client, path, status, code, said):
    response = client.get(path)
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, "*")
    assert said in response.json()["error"] and response.json()["code"] == code


def test_uploads(client):
    raw = client.post("/imagesearch?maxItems=2", content=jpeg("yellow")).json()
    assert names(raw["responseItems"]) == ["tram", "tram-small"]
    assert names(client.get(raw["nextPage"]).json()["responseItems"]) == ["wordless"]
    assert client.post("/imagesearch", files={"image": jpeg("yellow")}).json()["example"] == raw["example"]
    assert client.post("/imagesearch", content=b"no picture").status_code == 400
    assert client.post("/imagesearch", content=iter([bytes(MAX_UPLOAD_BYTES + 1)])).status_code == 413


@pytest.mark.parametrize("kind", [b"image/jpeg", b"multipart/form-data; boundary=x"])
def test_an_abandoned_upload_is_no_error_of_the_server(index, kind):
    events, sent = [{"type": "http.disconnect"}, {"type": "http.request", "body": b"--x\r\n", "more_body": True}], []

    async def receive():
        return events.pop()

    async def send(message):
        sent.append(message.get("status"))

    request = {"type": "http", "method": "POST", "path": "/imagesearch", "query_string": b""}
    asyncio.run(
        create_app(index.settings, index.solr.url)(request | {"headers": [(b"content-type", kind)]}, receive, send)
    )
    assert sent[0] == 400


def test_history_spans_versions(client):
    def sites(**parameters):
        return [each["site"] for each in client.get(f"/images/{TRAM}/history", params=parameters).json()["sites"]]

    assert sites() == ["news.example.org", "example.pt", "blog.sapo.pt"]
    assert sites(versions="false") == ["example.pt", "blog.sapo.pt"]


def test_a_block_reaches_every_route_and_cached_thumbnails(index, tmp_path):
    own = index.with_own_ledger(tmp_path)
    with serving(own.settings, own.solr.url) as url, httpx.Client(base_url=url, timeout=60) as client:
        first = client.get(f"/images/{TRAM}/thumbnail")
        assert "max-age=60" in first.headers["cache-control"]
        client.headers["If-None-Match"] = first.headers["etag"]
        assert client.get(f"/images/{TRAM}/thumbnail").status_code == 304
        assert "secret" in client.get(f"/images/{digest('tram-small')}/history").text
        takedown.add_rules(own.store.ledger, {Rule("host", "pt,sapo"): "sapo.pt"}, "asked")
        for path in ("", "/thumbnail", "/original", "/history"):
            assert client.get(f"/images/{TRAM}{path}").status_code == 404
        assert client.get(f"/replay/{TRAM}/2001im_/http://img.example.net/tram").status_code == 404
        assert "secret" not in client.get(f"/images/{digest('tram-small')}/history").text
        assert client.get(f"/images/{digest('tram-small')}").json()["versions"] == 1
        assert "imgsearch_takedown_behind 1.0" in client.get("/metrics").text


def test_health_and_metrics(client):
    assert client.get("/health").json() == {"status": "ok", "images": CROWD + 10}
    client.get(f"/images/{TRAM}/thumbnail")
    assert 'imgsearch_requests_total{route="/images/{digest}/thumbnail",status="200"}' in client.get("/metrics").text


def test_the_server_stays_up_without_solr(index):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with serving(index.settings, f"http://127.0.0.1:{closed.getsockname()[1]}/solr") as url:
            for path in ("/imagesearch", "/facets", "/export", "/health", f"/images/{TRAM}/thumbnail"):
                response = httpx.get(url + path, timeout=60)
                assert (response.status_code, response.json()) == (503, failure("index_unavailable").as_json())
            assert httpx.get(url, timeout=60).status_code == 200
            assert "imgsearch_up 0.0" in httpx.get(f"{url}/metrics", timeout=60).text


def test_schemathesis_finds_no_server_error(client):
    schema = schemathesis.openapi.from_url(f"{client.base_url}/openapi.json")
    statuses = set()
    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

        @settings(max_examples=25, phases=[Phase.generate])
        @given(cases)
        def check(case):
            if "original" not in case.path and len(str(case.query)) % 2 and "digest" in (case.path_parameters or {}):
                case.path_parameters["digest"] = TRAM  # a made-up digest gets no further than a 404
            response = case.call(timeout=60)
            statuses.add(response.status_code)
            case.validate_response(response, checks=[schemathesis.checks.not_a_server_error])

        check()
    assert statuses >= {200, 400, 404}


def test_an_unknown_size_means_every_size(client):
    totals = [client.get("/imagesearch", params={"size": size}).json()["totalItems"] for size in ("", "huge", "sm")]
    assert totals[0] == totals[1] > totals[2]


def test_the_manual_lists_every_code():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    assert [code for code in (*CODES, *HINTS) if f"`{code}`" not in manual] == []


def test_an_unforeseen_exception_tells_the_public_nothing(client, monkeypatch):
    monkeypatch.setattr(Searcher, "facets", lambda *_: {}["/srv/secret"])
    response = client.get("/facets", headers={"Connection": "close"})
    assert (response.status_code, response.json()) == (500, failure("internal").as_json())


def test_a_group_is_not_named_by_a_members_digest(client):
    items = client.get("/imagesearch?q=tram&fields=imgSrc,group").json()["responseItems"]
    rows = map(json.loads, client.get("/export?q=tram").text.splitlines())
    details = client.get(f"/images/{TRAM}").json()
    (name,) = {image["group"] for image in (*items, *rows, details) if image.get("group")}
    assert name[:8] not in TRAM


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", None), ("0.0.0.0", "right"), ("127.0.0.1", "right")])
def test_metrics_want_a_token_unless_the_server_is_private(index, host, token):
    with serving(index.settings.model_copy(update={"host": host, "metrics_token": token}), index.solr.url) as url:
        sent = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer right"}]
        statuses = [httpx.get(f"{url}/metrics", headers=headers, timeout=60).status_code for headers in sent]
    assert statuses == [401, 401, 200 if token else 401]


@pytest.mark.parametrize(
    ("kind", "method", "path"),
    [
        ("upload", "POST", "/imagesearch"),
        ("copies", "GET", f"/imagesearch?similar={TRAM}&match=copies"),
        ("copies", "GET", f"/images/{TRAM}/history?versions=copies"),
        ("export", "GET", "/export?q=tram"),
    ],
)
def test_a_heavy_request_past_its_bound_is_refused_at_once(client, monkeypatch, kind, method, path):
    has_entered, may_go_on, guard = threading.Event(), threading.Event(), Searcher.guard

    def held_up(searcher):
        if not has_entered.is_set():
            has_entered.set()
            may_go_on.wait(60)
        return guard(searcher)

    def ask():
        return client.request(method, path, content=jpeg("yellow") if method == "POST" else None)

    monkeypatch.setitem(limits.MOST_IN_FLIGHT, kind, 1)
    monkeypatch.setattr(Searcher, "guard", held_up)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(ask)
        has_entered.wait(60)
        refused, light = ask(), client.get("/imagesearch?q=tram")
        may_go_on.set()
    assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (429, "busy", "5")
    assert light.status_code == first.result().status_code == 200


def test_a_long_selection_is_exported_by_a_form(client):
    digests = ",".join([TRAM, *(digest(f"crowd{number}") for number in range(1500))])
    form = {"digests": digests, "generation": client.get("/imagesearch").json()["generation"]}
    assert len(client.post("/export", data=form | {"format": "csv"}).text.splitlines()) == 1 + CROWD + 1
    checked = client.post("/export", data={"digests": TRAM, "format": "warc", "check": "true"}).json()
    assert (checked["count"], checked["unreadable"]) == (1, 1)

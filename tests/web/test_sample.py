"""The demo's sample against its own sightings, in Chromium, and through a real pywb."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import imgsearch
from imgsearch import sample
from imgsearch.core.settings import Settings
from imgsearch.core.urls import site_of
from imgsearch.models.cache import cached_folder
from imgsearch.services import processes
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from tests import warcs
from tests.web import browsing
from tests.web.serving import serving

browser, visit = browsing.browser, browsing.visit

_PYWB = ("pywb==2.9.1", "setuptools<81")


@pytest.fixture(scope="module")
def pywb(tmp_path_factory):
    """Adds a collection of WARC files to a running pywb, and gives its address."""

    def install(folder):
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "pip", "install", "-q", "--python", sys.executable, "--target", folder, *_PYWB], check=True)

    folder = tmp_path_factory.mktemp("pywb")
    env = {"PYTHONPATH": str(cached_folder(Settings().cache_dir, "pywb", _PYWB, install))}

    def command(module, function, *arguments):
        program = f"from pywb.{module} import {function} as run; run()"
        return [sys.executable, "-S", "-W", "ignore", "-c", program, *map(str, arguments)]

    def add(name, *files):
        for arguments in (["init", name], ["add", name, *files]):
            subprocess.run(command("manager.manager", "main", *arguments), cwd=folder, env=env, check=True)
        return f"http://127.0.0.1:{port}/{name}/"

    (folder / "collections").mkdir()
    (folder / "config.yaml").write_text("framed_replay: false\n")
    port = processes.claim_port(folder, "pywb")
    processes.start(folder, "pywb", command("apps.cli", "wayback", "-b", "127.0.0.1", "-p", port), env, folder)
    processes.wait_until(folder, "pywb", lambda: not processes.port_is_free(port))
    yield add
    processes.stop(folder, "pywb")


@pytest.fixture(scope="module")
def replay(pywb):
    return pywb("all", *(file for each in sample.COLLECTIONS.values() for file in each.iterdir()))


@pytest.fixture(scope="module")
def site(sample_home, replay):
    with serving(sample_home.settings.model_copy(update={"replay_url": replay}), sample_home.solr_url) as url:
        yield url


@pytest.fixture(scope="module")
def get(site):
    with httpx.Client(base_url=site, params={"safeSearch": "off", "maxItems": 200}, timeout=60) as client:
        yield lambda path, **parameters: client.get(path, params=parameters).raise_for_status().json()


def test_site_collection_and_year_hold_for_one_sighting_in_results_and_counts(sample_home, get):
    stored = parts.live(sample_home.store.ledger, "sightings")
    rows = [row for part in stored for its in parquet.scan(sample_home.store.folder, part) for row in its.to_pylist()]
    on_pages = {row["digest"] for row in rows if row["page_host"]}
    seen = {
        (
            row["digest"],
            site_of(row["page_host" if row["digest"] in on_pages else "img_host"] or ""),
            row["collection"],
            str(row["img_time"])[:4],
        )
        for row in rows
    }

    def expected(*asked):
        return {
            digest for digest, *its in seen if all(value in ("", own) for value, own in zip(asked, its, strict=True))
        }

    years = sorted({year for *_, year in seen})
    for host, collection in product({"", *(each[1] for each in seen)}, ["", *sample.COLLECTIONS]):
        chosen = {"siteSearch": host, "collection": collection}
        counts = {year: len(found) for year in years if (found := expected(host, collection, year))}
        assert {each["value"]: each["count"] for each in get("/facets", **chosen)["facets"]["year"]} == counts
        for year in years[::3]:
            found = get("/imagesearch", **chosen, **{"from": year, "to": year}, more="match")["responseItems"]
            assert {item["imgDigest"] for item in found} == expected(host, collection, year)
            for item in found:
                site = item["match"]["site"] if "pageURL" in item or item["imgDigest"] not in on_pages else ""
                assert (item["imgDigest"], site, item["match"]["collection"], item["imgTstamp"][:4]) in seen
                assert item["imgTstamp"][:4] == item["match"]["year"] == year


def test_details_and_history_count_the_same_captures(get):
    for item in get("/imagesearch", more="matchingPages")["responseItems"]:
        history = get(f"/images/{item['imgDigest']}/history", versions="false")
        assert history["totalPages"] == item["matchingPages"]
        assert not item["matchingPages"] or sum(year["count"] for year in history["years"]) == item["matchingPages"]


def test_tiles_and_the_viewer_show_the_capture_that_matches(visit, get, replay):
    reused = next(
        item
        for item in get("/imagesearch", **{"from": "2020", "to": "2020"}, more="firstCapture")["responseItems"]
        if item["firstCapture"] < "2020"
    )
    page = visit("?from=2020&to=2020&fold=false&safeSearch=off")
    (tile := page.locator(f'.tile[data-digest="{reused["imgDigest"]}"]')).wait_for()
    assert {text[-4:] for text in page.locator(".tile .origin").all_inner_texts()} == {"2020"}
    host = tile.locator(".origin .name").inner_text()
    tile.locator("a").click()
    link = page.get_by_role("link", name="Page in the archive").get_attribute("href")
    assert link.startswith(f"{replay}2020") and host in link
    expect(page.locator("#panel .origin")).to_contain_text(host)


def test_both_links_of_each_result_replay_the_archived_bytes(get):
    for item in get("/imagesearch")["responseItems"]:
        image = httpx.get(item["imgLinkToArchive"], timeout=60, trust_env=False)
        assert warcs.digest(image.content) == item["imgDigest"], item["imgLinkToArchive"]
        if "pageNumber" in item:
            assert item["pageLinkToArchive"].endswith(f".pdf#page={item['pageNumber']}")
            assert httpx.get(item["pageLinkToArchive"], timeout=60, trust_env=False).content.startswith(b"%PDF")
        elif "pageURL" in item:
            page = httpx.get(item["pageLinkToArchive"], timeout=60, trust_env=False)
            assert item.get("pageTitle", "") in page.text and f'timestamp = "{item["pageTstamp"]}"' in page.text


def test_an_exported_warc_replays_each_result(site, get, pywb, tmp_path):
    imgsearch.open(site).search(safe=False).to_warc(file := tmp_path / "export.warc.gz")
    exported = pywb("exported", file)
    for item in get("/imagesearch")["responseItems"]:
        image = httpx.get(f"{exported}{item['imgTstamp']}id_/{item['imgSrc']}", timeout=60, trust_env=False)
        assert warcs.digest(image.content) == item["imgDigest"], item["imgSrc"]

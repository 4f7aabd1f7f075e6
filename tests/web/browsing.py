"""Chromium, for the modules that have a fixture `site` with a server's address."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from imgsearch.core.settings import Settings
from imgsearch.models.cache import cached_folder

_AXE = "axe-core@4.10.3"

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", playwright.chromium.executable_path)
        program = next(filter(None, map(shutil.which, names)), None)
        if not program:
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, site):
    """Fails the test on any script error, and on any request to another server."""
    problems = []
    contexts = []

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
    assert problems == [], problems


def titles(page):
    return page.locator(".tile .title")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def download_bytes(page, control):
    with page.expect_download() as download:
        control.click()
    return Path(download.value.path()).read_bytes()


def downloaded(page, control):
    return download_bytes(page, control).decode("utf-8-sig")


def serious_findings(page):
    """Returns, by rule, the first elements in which axe-core finds a serious fault."""

    def fetch(folder):
        subprocess.run(["npm", "pack", "--silent", _AXE], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(folder.glob("*.tgz"))) as tar:
            tar.extract("package/axe.min.js", folder, filter="data")

    if not shutil.which("npm"):
        pytest.skip("npm is needed to fetch axe-core")
    page.evaluate((cached_folder(Settings().cache_dir, "axe", _AXE, fetch) / "package/axe.min.js").read_text())
    serious = [rule for rule in page.evaluate("axe.run()")["violations"] if rule["impact"] in ("serious", "critical")]
    return {rule["id"]: [node["html"] for node in rule["nodes"]][:3] for rule in serious}

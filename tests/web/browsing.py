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
        found = (shutil.which(name) for name in ("chromium", "chromium-browser", playwright.chromium.executable_path))
        if not (program := next(filter(None, found), None)):
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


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
    assert problems == [], problems


def titles(page):
    return page.locator(".tile .title")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def serious_findings(page):
    """What axe-core finds, by rule."""

    def fetch(folder):
        subprocess.run(["npm", "pack", "--silent", _AXE], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(folder.glob("*.tgz"))) as tar:
            tar.extract("package/axe.min.js", folder, filter="data")

    if not shutil.which("npm"):
        pytest.skip("npm is needed to fetch axe-core")
    page.evaluate((cached_folder(Settings().cache_dir, "axe", _AXE, fetch) / "package/axe.min.js").read_text())
    found = (each for each in page.evaluate("axe.run()")["violations"] if each["impact"] in ("serious", "critical"))
    return {each["id"]: [node["html"] for node in each["nodes"]][:3] for each in found}

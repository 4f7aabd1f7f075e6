from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from lxml import etree

from imgsearch.enricher import plugins
from imgsearch.enricher.actions import Actions
from imgsearch.enricher.app import create_app
from imgsearch.enricher.properties import load_config
from tests.enricher.samples import batch

ENTRY_POINTS = """
[imgsearch.enricher.filters]
label = tests.enricher.plugin:label
[imgsearch.enricher.file_types]
note = tests.enricher.plugin:NOTE
"""


@dataclass
class Service:
    client: TestClient
    folder: Path

    def file(self, name, content):
        path = self.folder / "content" / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def call(self, action, job, content=None, **parameters):
        return self.client.post("/", params={"action": action, "JobName": job, **parameters}, content=content)

    def send(self, job, *envelopes, **parameters):
        """The HTTP status, and for each envelope None or the reason why it failed."""
        response = self.call("ImportEnvelope", job, batch(*envelopes).encode(), **parameters)
        outcomes = etree.fromstring(response.content).findall(".//{*}envelope")
        for outcome in outcomes:
            assert (outcome.findtext("{*}status") == "SUCCESS") == (outcome.find("error") is None)
        return response.status_code, [outcome.findtext("error/errorstring") for outcome in outcomes]


@pytest.fixture(scope="module")
def installed_plugin(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (info := site / "notes-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: notes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield
    plugins.file_types.cache_clear()


@pytest.fixture(scope="module")
def start_service(tmp_path_factory):
    """Runs the app with real worker processes. The keys are given without `enricher.`."""

    @contextmanager
    def start(keys):
        folder = tmp_path_factory.mktemp("enricher").resolve()
        (folder / "content").mkdir()
        lines = ["fetch.roots = content", "workers = 1", *filter(None, map(str.strip, keys.splitlines()))]
        (folder / "enricher.properties").write_text("".join(f"enricher.{line}\n" for line in lines))
        config = load_config(folder / "enricher.properties")
        with TestClient(create_app(Actions(config), config), base_url="http://127.0.0.1") as client:
            yield Service(client, folder)

    return start

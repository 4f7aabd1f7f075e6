"""`imgsearch enricher` as a user starts it."""

import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import pytest

from imgsearch.core.errors import UserError
from imgsearch.enricher import app
from imgsearch.index.solr import Solr

EXAMPLE = Path(__file__).parents[2] / "examples/enricher"


def test_the_quick_start(solr_url, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    name, solr = f"Enricher{uuid.uuid4().hex[:8]}", Solr(solr_url)
    with (folder / "enricher.properties").open("a") as properties:
        properties.write(f"enricher.envelope.job.documents.db.name = {name}\nenricher.workers = 1\n")
    command = [sys.executable, "-m", "imgsearch", "enricher", "--config", folder / "enricher.properties", "--port", "0"]
    environment = os.environ | {"IMGSEARCH_HOME": str(tmp_path / "home"), "IMGSEARCH_SOLR_URL": solr_url}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(match[1] for line in process.stderr if (match := re.search(r"listens at (\S+)", line)))
            url += "?action=ImportEnvelope&JobName=documents&Commit=true"
            reply = httpx.post(url, content=(folder / "envelope.xml").read_bytes(), timeout=300, trust_env=False)
        finally:
            process.terminate()
            process.communicate()
    assert reply.status_code == 200, reply.text
    try:
        assert solr.count(name, "content-nl:dijk AND PUBDATE:1267574400") == 1
    finally:
        solr.admin("DELETE", name=name)


def test_it_is_not_exposed_without_a_token():
    with pytest.raises(UserError, match=r"enricher\.token"):
        app.listen("0.0.0.0", 0, "")


def test_a_port_that_is_taken():
    with app.listen("127.0.0.1", 0, "") as first, pytest.raises(UserError, match="another --port"):
        app.listen("127.0.0.1", first.getsockname()[1], "")

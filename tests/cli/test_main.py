"""The command as a user meets it, short of Spark."""

import json
import socket

import pytest

from tests import warcs
from tests.homes import Home

PAGE = """<!DOCTYPE html>
<meta charset=utf-8><title>Página</title>
<p><img src="ação.png" alt="Torre de
Belém">
O rio
"""


@pytest.fixture
def home(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/solr"
    return Home(tmp_path / "home", url)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("gone", "does not exist"),
        ("empty", "holds no ARC"),
        ("i.png", "is not an ARC"),
        ("i.warc.gz", "is not an ARC"),
        ("a.warc", "cannot be reached"),
    ],
)
def test_bad_input_gets_one_line(home, tmp_path, source, cause):
    (tmp_path / "empty").mkdir()
    for name in ("i.png", "i.warc.gz"):
        (tmp_path / name).write_bytes(warcs.picture(1))
    warcs.write_warc(tmp_path / "a.warc", warcs.page("http://a.example/", "x"))
    done = home.command("ingest", "c", tmp_path / source, "--no-classify")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_inspect_reads_a_page_however_it_was_saved(home, tmp_path):
    saved = [PAGE.encode(), PAGE.replace("\n", "\r\n").encode("utf-8-sig"), f"\n\n {PAGE}".encode("utf-16")]
    for number, data in enumerate(saved):
        (tmp_path / f"página {number}.html").write_bytes(data)
    lines = home.command("inspect", *sorted(tmp_path.glob("*.html"))).stdout.splitlines()
    assert (len(lines), len(set(lines))) == (3, 1)
    found = json.loads(lines[0])
    assert (found["url"], found["alt"], found["caption"]) == (
        "http://localhost/a%C3%A7%C3%A3o.png",
        "Torre de Belém",
        "O rio",
    )


def test_inspect_goes_on_after_a_bad_file(home, tmp_path):
    image = warcs.picture(1)
    warcs.write_warc(tmp_path / "a.warc.gz", warcs.response("http://a.example/i", image))
    done = home.command("inspect", tmp_path / "gone", tmp_path / "a.warc.gz")
    assert (done.returncode, json.loads(done.stdout)["imgDigest"]) == (1, warcs.digest(image))
    assert "gone does not exist" in done.stderr

import json
import os
import socket
import subprocess
import sys

import pytest

from imgsearch.cli.search import search
from imgsearch.cli.serve import run_server
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from tests.search.corpus import corpus
from tests.search.indexed import digest, jpeg, names


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with corpus(tmp_path_factory.mktemp("cli"), solr_url) as made:
        yield made


def test_json_is_the_apis_reply(index):
    options = ["yellow", "tram", "--json", "--no-safe", "--site", "www.example.pt", "--site", "a.pt", "--to", "2005"]
    command = [sys.executable, "-m", "imgsearch", "search", *options]
    done = subprocess.run(command, env=os.environ | index.env, capture_output=True, check=True)
    reply = json.loads(done.stdout)
    assert (reply["totalItems"], names(reply["responseItems"])) == (1, ["tram"])


def test_the_terminal_is_told_what_safe_search_hid(index, monkeypatch, capsys):
    for name, value in index.env.items():
        monkeypatch.setenv(name, value)
    search(["tram"], limit=2)
    out, err = capsys.readouterr()
    assert sum(digest(name) in out for name in ("tram", "tram-small", "ticket")) == 2
    assert "2 of 3 images. --offset 2" in err
    assert "safe:off" in err


def test_the_nearest_stand_apart_and_are_not_counted(index, monkeypatch, capsys):
    for name, value in index.env.items():
        monkeypatch.setenv(name, value)
    search(["ticket", "giraffe"], mode="hybrid")
    assert "No images match.\n--nearest shows" in capsys.readouterr().err
    search(["ticket", "giraffe"], mode="hybrid", nearest=True)
    out, err = capsys.readouterr()
    assert out.startswith("The nearest, which do not match:") and f"lacks giraffe, {digest('ticket')}" in out
    assert "No images match. 1 of the 1 nearest." in err


def test_a_taken_port_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match=r"already in use.*--port"):
        run_server(Settings(home=tmp_path, port=taken.getsockname()[1]), open_browser=False)


def test_a_picture_can_be_the_query(index, monkeypatch, capsys, tmp_path):
    for name, value in index.env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=r"mine.jpg cannot be read"):
        search(image=tmp_path / "mine.jpg")
    (tmp_path / "mine.jpg").write_bytes(jpeg("yellow"))
    search(image=tmp_path / "mine.jpg", as_json=True)
    assert names(json.loads(capsys.readouterr().out)["responseItems"]) == ["tram", "tram-small", "wordless"]

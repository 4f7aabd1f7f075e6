"""The Solr client against loopback servers that are slow, busy or out of reach."""

import json
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from imgsearch.core.errors import SolrDown, SolrRefused
from imgsearch.index import solr as client
from imgsearch.index.solr import Solr

UPDATES = {
    "add": lambda solr: solr.add("images", [{"id": "a"}]),
    "delete": lambda solr: solr.delete("images", ["a"]),
    "commit": lambda solr: solr.commit("images"),
}


@contextmanager
def mock_solr(*statuses, pause=0):
    """Yields a client and the bodies that were read, each after `pause` seconds. After `statuses` it answers 200."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            threading.Event().wait(pause)
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(statuses[len(bodies) - 1] if len(bodies) <= len(statuses) else 200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        threading.Thread(target=server.handle_request, daemon=True).start()  # one connection, kept alive
        yield Solr(f"127.0.0.1:{server.server_port}", timeout=30), bodies


@pytest.fixture
def waits(monkeypatch):
    waits, sleep, ours = [], time.sleep, threading.current_thread()
    monkeypatch.setattr(
        time, "sleep", lambda seconds: (waits.append if threading.current_thread() is ours else sleep)(seconds)
    )
    return waits


def test_a_body_may_take_longer_than_the_connection(monkeypatch):
    monkeypatch.setattr(client, "_CONNECT_SECONDS", 0.1)
    documents = [{"id": "a", "text": "word " * 2_000_000}]  # more than the sockets' buffers hold
    with mock_solr(pause=0.4) as (solr, bodies):
        solr.add("images", documents)
        solr.add("images", documents)
    assert [json.loads(body) == documents for body in bodies] == [True, True]


def test_a_solr_that_takes_no_connection_gets_only_the_short_wait(monkeypatch, waits):
    monkeypatch.setattr(client, "_CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, ExitStack() as queue:
        for _ in range(4):
            (waiting := queue.enter_context(socket.socket())).setblocking(False)
            waiting.connect_ex(full.getsockname())
        with pytest.raises(SolrDown) as failure:
            Solr(f"127.0.0.1:{full.getsockname()[1]}", timeout=5).commit("images")
    assert "connect timeout=0.1" in str(failure.value.__cause__) and not waits


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
def test_an_update_is_sent_again_while_solr_is_busy(update, waits):
    with mock_solr(429, 503, 503) as (solr, bodies):
        update(solr)
    assert bodies == [bodies[0]] * 4 and waits[0] < waits[1] < waits[2]


def test_a_solr_that_stays_busy_is_given_up(waits):
    with mock_solr(*[503] * 20) as (solr, bodies), pytest.raises(SolrDown, match="503"):
        solr.commit("images")
    assert len(bodies) == 8


def test_searches_and_refused_updates_are_sent_once(waits):
    with mock_solr(503, 400) as (solr, bodies):
        with pytest.raises(SolrDown):
            solr.count("images")
        with pytest.raises(SolrRefused):
            solr.commit("images")
    assert (len(bodies), waits) == (2, [])

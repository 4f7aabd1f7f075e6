"""Whatever cuts a run short, the next one gives what an undisturbed run gives."""

import errno
import json
import os
import re
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from imgsearch.core.errors import SolrDown, UserError
from imgsearch.core.policy import Rule
from imgsearch.index.solr import Solr
from imgsearch.operations.maintenance import clean
from imgsearch.steps import flow, warm_up
from imgsearch.store.ledger import catalog, parts, takedown
from imgsearch.store.store import open_store
from tests import two_crawls
from tests.doomed import kill_during
from tests.nsfw_weights import nsfw_model_dir
from tests.two_crawls import DIGESTS, call
from tests.warcs import page, picture, response, write_warc

crawls = two_crawls.crawls

# Each has its files written and its transaction open, or its documents sent and not yet committed.
LAST_CALLS = dict.fromkeys(flow.STEPS, "store.ledger.parts.add") | {
    "discover": "store.ledger.catalog.add_files",
    "classify": "store.files.parquet.write_sorted",
    "index": "steps.index.rows.send",
    "warm_up": "steps.warm_up.warm",
}
WITH_FAULTS = os.pathsep.join([str(Path(__file__).with_name("faults")), *sys.path])


@contextmanager
def serving(answer):
    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = do_HEAD = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def reply(handler, status, body, headers=(), cut=None):
    handler.send_response(status)
    for name, value in (("Content-Length", len(body)), *headers):
        handler.send_header(name, value)
    handler.end_headers()
    if handler.command != "HEAD":
        handler.wfile.write(body[:cut])


def unnamed_files(home):
    stored = home.store.folder.sizes("")
    return {path for path in stored if not path.startswith("ledgers/")} - parts.paths(home.store.ledger)


def test_kill_9_during_each_step(crawls, new_home, spark):
    home = crawls.only_a.copy_to(new_home(model_dir=nsfw_model_dir(), ocr="on"))
    home.register("b", crawls.b)
    for step, last_call in LAST_CALLS.items():
        kill_during(home, spark, step, last_call, "b")

    assert set(home.run(*flow.STEPS, collection="b")) == {"discover", "warm_up"}
    left = {path.partition("/")[0] for path in unnamed_files(home)}
    assert left >= {"captures", "packs", "documents", "scores"}
    call(home, clean.sweep)
    assert not unnamed_files(home)
    crawls.scored.assert_same(home)


def test_records_that_crash_a_decoder_are_found_and_the_rest_kept(new_home, spark, tmp_path, monkeypatch):
    for name, value in (("PYTHONPATH", WITH_FAULTS), ("KILLED", str(tmp_path / "killed"))):
        monkeypatch.setitem(spark.sparkContext.environment, name, value)
    marks = [b"", b"crash in probe", b"crash in render", b"killed once", b""]
    records = [response(f"http://a.pt/{seed}.png", picture(seed) + mark) for seed, mark in enumerate(marks)]
    home = new_home()
    home.register("a", write_warc(tmp_path / "a.warc", *records))
    done = home.run("discover", "extract", "thumbnail", collection="a")
    assert done["thumbnail"] == {"thumbnails": 3, "failed.crashed": 1}
    (file,) = catalog.files(home.store.ledger, "a", "partial")
    assert file.error == "; ".join(f"crashed at offset {len(b''.join(records[:number]))}" for number in (1, 2))
    assert file.counters == {"records": 5, "kept.image": 4, "failed.crashed": 1}


def test_kill_9_of_the_jvm(new_home, tmp_path):
    home = new_home(spark_master="local[1]")
    archive = write_warc(tmp_path / "a.warc", response("http://a.pt/i.png", picture(1) + b"kill the JVM"))
    ended = home.command("ingest", "a", archive, "--no-classify", PYTHONPATH=WITH_FAULTS)
    assert ended.returncode == 1
    assert re.fullmatch(r"discover .*\nError: Spark died in extract, .* running again goes on .*\n", ended.stderr)
    assert home.run("extract", collection="a") == {"extract": {"done": 1, "records": 1}}


def test_solr_stops_during_indexing(crawls, new_home, solr_url):
    """It stops with the first documents taken and not committed, and one of them is blocked before it is back."""
    stopped, taken = threading.Event(), []

    def relay(handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        if stopped.is_set():
            return
        headers = {"Content-Type": handler.headers.get("Content-Type", "")}
        url = solr_url.removesuffix("/solr") + handler.path
        answer = requests.request(handler.command, url, data=body, headers=headers, timeout=600)
        if "/update" in handler.path and b"imgDigest" in body:
            taken.extend(re.findall(r'"imgDigest": ?"(\w+)', body.decode()))
            stopped.set()
        else:
            reply(handler, answer.status_code, answer.content)

    home = crawls.both.copy_to(new_home(), index=False)
    with serving(relay) as address:
        home.configure(solr_url=f"{address}/solr")
        with pytest.raises(SolrDown, match="cannot be reached"):
            home.run("index")
    home.configure(solr_url=solr_url)
    block = {Rule("digest", taken[0]): taken[0]}
    complaint = takedown.add_rules(home.store.ledger, block, "a complaint")
    home.run("merge", "index")
    assert home.export() == [row for row in crawls.both.export if row["imgDigest"] != taken[0]]

    takedown.end_request(home.store.ledger, complaint, "settled")
    home.run("merge", "index")
    crawls.both.assert_same(home)


def test_warm_up_gives_each_node_the_password():
    def node(handler):
        allowed = handler.headers.get("Authorization") == "Basic dXNlcjpwQHNz"
        replicas = {"r": {"base_url": f"{address}/solr", "core": "core"}}
        cluster = {"collections": {"images": {"shards": {"s": {"replicas": replicas}}}}}
        body = {"cluster": cluster, "status": {"core": {"dataDir": "/data"}}} if allowed else {}
        reply(handler, 200 if allowed else 401, json.dumps(body).encode())

    with serving(node) as address:
        solr = Solr(address.replace("//", "//user:p%40ss@"))
        assert warm_up._index_folders(solr, "images") == [("127.0.0.1", "/data")]


def test_a_read_error_in_the_middle_of_a_file(crawls, new_home):
    data, broken = crawls.b_images.read_bytes(), threading.Event()

    def archive(handler):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers.get("Range", ""))
        start, end = (int(asked[1]), min(int(asked[2]) + 1, len(data))) if asked else (0, len(data))
        headers = [("Content-Range", f"bytes {start}-{end - 1}/{len(data)}")] if asked else []
        cut = max(0, len(data) // 2 - start) if broken.is_set() else None
        reply(handler, 206 if asked else 200, data[start:end], headers, cut)

    home = crawls.only_a.copy_to(new_home(), index=False)
    with serving(archive) as address:
        home.register("b", crawls.b_pages, f"{address}/2.warc.gz")
        broken.set()
        home.ingest("b")
        (failed,) = catalog.files(home.store.ledger, "b", "failed")
        assert (failed.unreadable, failed.attempts) == (True, home.settings.read_attempts)
        assert set(home.documents()) == {DIGESTS[name] for name in ("only_a", "shared", "only_b")}

        broken.clear()
        home.ingest("b")
    assert home.export() == crawls.both.export


def test_a_full_disk_is_named_and_nothing_is_lost(crawls, new_home, monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    home = crawls.only_a.copy_to(new_home(), index=False)
    records = page("http://c.pt/", "<img src=c.png>"), response("http://c.pt/c.png", picture(9))
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        with pytest.raises(UserError, match=r"The disk is full.*Free some space"):
            home.ingest("c", write_warc(tmp_path / "c.warc", *records))
    assert [each.name for each in catalog.collections(open_store(home.settings).ledger)] == ["a", "c"]

    home.ingest("c")
    assert [row for row in home.export() if row["collection"] != ["c"]] == crawls.only_a.export
    assert len(home.export()) == len(crawls.only_a.export) + 1

import gzip
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from imgsearch.archive.containers.reader import Archive
from tests import warcs

BLOCKS = [warcs.picture(seed) for seed in range(3)]
RECORDS = [warcs.record("resource", "http://a.example/", block) for block in BLOCKS]


@contextmanager
def serving(data, habit, ranges):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, asked = data, ranges and self.headers["Range"]
            self.send_response(206 if asked else 200)
            if asked:
                start, end = map(int, asked.removeprefix("bytes=").split("-"))
                body = data[start : end + 1]
                self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(data)}")
            if habit != "compresses if asked" or "gzip" in self.headers.get("Accept-Encoding", ""):
                self.send_header("Content-Encoding", "gzip")
                body = body if habit == "labels" else gzip.compress(body)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/a.warc.gz"
        server.shutdown()


@pytest.mark.parametrize("habit", ["labels", "compresses if asked", "always compresses"])
@pytest.mark.parametrize("ranges", [True, False])
def test_a_server_that_answers_with_content_encoding_gzip(habit, ranges):
    with serving(b"".join(map(gzip.compress, RECORDS)), habit, ranges) as url:
        with closing(Archive(url)) as archive:
            records = list(archive.records())
        assert [record.block for record in records] == BLOCKS
        with closing(Archive(url)) as archive:
            assert archive.can_seek == ranges
            assert list(archive.records_at([records[2].location])) == records[2:]

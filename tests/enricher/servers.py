"""Loopback servers: a web site, and a stand-in for IDOL's index port that holds requests to the published protocol."""

import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


@contextmanager
def serving(answer):
    """`answer(request, body)` gives the status, the headers and the body. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def parse_idx(idx):
    """The sections in an IDX file. Anything that starts with #DRE is a command, wherever it stands."""
    assert idx.startswith("#DREREFERENCE ") and idx.endswith("\n#DREENDDOC\n")
    sections = []
    for command, value in re.findall(r"#(DRE[A-Z]+)(.*?)(?=#DRE|\Z)", idx, re.DOTALL):
        if command == "DREREFERENCE":
            sections.append({"fields": []})
        section = sections[-1]
        assert "DREENDDOC" not in section and command not in section, f"stray #{command}"
        if command == "DREFIELD":
            section["fields"].append(re.fullmatch(r' (\S+?)="(.*)"\n', value).groups())
        else:
            section[command] = value.strip()
    assert all("DREENDDOC" in section for section in sections)
    return sections


class RecordingIdol:
    def __init__(self):
        self.reset()

    def reset(self):
        self.requests = []  # (action, options, user agent)
        self.documents = {}  # (database, reference) -> sections
        self.files = []
        self.statuses = {}  # by INDEXID
        self.replies = []  # (status, text) to give in place of the next answers; None answers as usual

    def __call__(self, request, body):
        if self.replies and (reply := self.replies.pop(0)):
            return reply[0], {}, reply[1].encode()
        action, _, query = request.path[1:].partition("?")
        options = dict(part.split("=") for part in query.split("&") if "=" in part)
        if options.get("action") == "IndexerGetStatus":
            items = (f"<item><id>{job}</id><status>{status}</status></item>" for job, status in self.statuses.items())
            return 200, {}, "".join(items).encode()
        self.requests.append((action, options, request.headers["User-Agent"]))
        if action == "DREADD":
            self.files.append(Path(unquote(query.split("&")[0])))
            assert self.files[-1].is_absolute()
            self._add(self.files[-1].read_bytes().decode(), options)
        elif action == "DREADDDATA":
            assert request.command == "POST"
            self._add(re.fullmatch(r"(.*)#DREENDDATA[A-Z]*\n\n", body.decode(), re.DOTALL)[1], options)
        elif action == "DREDELETEREF":
            self._delete(options)
        else:
            assert action == "DRESYNC"
        return 200, {}, f"INDEXID={len(self.requests)}\n".encode()

    def _add(self, idx, options):
        for section in parse_idx(idx):
            sections = self.documents.setdefault((options["DREDbName"], section["DREREFERENCE"]), [])
            if section["DRESECTION"] == "0" and options.get("KillDuplicates") == "REFERENCE":
                sections.clear()
            assert section["DRESECTION"] == str(len(sections)) and section["DREDBNAME"] == options["DREDbName"]
            assert not sections or sections[0]["fields"] == section["fields"]
            sections.append(section)

    def _delete(self, options):
        wanted = {unquote(value) for value in options["Docs"].split("+")}
        for (database, reference), sections in list(self.documents.items()):
            fields = [("DREREFERENCE", reference), *sections[0]["fields"]]
            values = {value for name, value in fields if name == options.get("Field", "DREREFERENCE")}
            if database == options["DREDbName"] and values & wanted:
                del self.documents[database, reference]


class Proxy:
    """Stands before a Solr, and breaks off an update after `cut` bytes. After that it answers only if `recovers`."""

    def __init__(self, solr_url):
        self.solr, self.cut, self.recovers, self.down = urlsplit(solr_url), None, True, False
        self.held = None  # an empty list takes the next update in place of Solr

    def __call__(self, request, body):
        if self.held == [] and "/update" in request.path:
            self.held.append((request.path, body))
            return 504, {}, b""
        if self.down:
            return 502, {}, b""
        broken = self.cut is not None and "/update" in request.path and len(body) > self.cut
        with closing(HTTPConnection(self.solr.netloc)) as solr:
            headers = {"Content-Type": request.headers.get("Content-Type", "")}
            solr.request(request.command, request.path, body[: self.cut] if broken else body, headers)
            reply = solr.getresponse()
            self.down = broken and not self.recovers
            return 504 if broken else reply.status, {}, reply.read()

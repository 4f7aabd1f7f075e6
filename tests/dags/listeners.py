"""A webhook and a mail server, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from imgsearch.services import processes


@contextmanager
def listening(folder):
    told = SimpleNamespace(posted=[], mailed=[])

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            told.posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            told.mailed.append(envelope)
            return "250 OK"

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        (mail := Controller(Mailbox(), "127.0.0.1", processes.claim_port(folder, "mail"))).start()
        told.settings = {
            "notify_url": f"http://127.0.0.1:{hook.server_port}/",
            "notify_email": "keeper@archive.example",
            "smtp_url": f"smtp://127.0.0.1:{mail.port}?disable_ssl=true&disable_tls=true",
        }
        try:
            yield told
        finally:
            mail.stop()
            hook.shutdown()

"""A failed DAG run calls the webhook and sends the mail."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from imgsearch.services import processes
from tests import warcs


def test_a_failed_run_tells_a_webhook_and_a_mailbox(new_home, tmp_path):
    posted, mailed = [], []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mailed.append(envelope)
            return "250 OK"

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        (mail := Controller(Mailbox(), "127.0.0.1", processes.claim_port(tmp_path, "mail"))).start()
        home = new_home(
            notify_url=f"http://127.0.0.1:{hook.server_port}/",
            notify_email="keeper@archive.example",
            smtp_url=f"smtp://127.0.0.1:{mail.port}?disable_ssl=true&disable_tls=true",
        )
        home.register("crawl", warcs.write_warc(tmp_path / "a.warc", warcs.page("http://a.pt/", "")))
        done = home.command("airflow", "dags", "test", "imgsearch_crawl", "--conf", '{"no_such_option": 1}')
        mail.stop()
        hook.shutdown()
    assert [each["dag"] for each in posted] == ["imgsearch_crawl"], done.stdout[-3000:]
    assert [each.rcpt_tos for each in mailed] == [["keeper@archive.example"]] and b"imgsearch_crawl" in mailed[
        0
    ].content

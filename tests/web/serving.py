"""The app on a port of its own, for a browser or a fuzzer."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from imgsearch.web.app import create_app


@contextmanager
def serving(settings, solr_url):
    server = uvicorn.Server(uvicorn.Config(create_app(settings, solr_url), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)

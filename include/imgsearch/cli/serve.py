"""`imgsearch serve`."""

import socket
from typing import TYPE_CHECKING, Annotated

import typer

from imgsearch.core.errors import UserError

if TYPE_CHECKING:
    from imgsearch.core.settings import Settings


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 8080, or a free one.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on. By default 127.0.0.1.")] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the search page in a browser.")] = False,
) -> None:
    """Serve the search page and the API."""
    from imgsearch.core.settings import load_settings

    settings = load_settings()
    chosen = {"port": port or settings.port, "host": host or settings.host}
    run_server(settings.model_copy(update=chosen), open_browser=open_browser)


def run_server(settings: "Settings", *, open_browser: bool) -> None:
    """Returns when the process is interrupted."""
    import threading
    import webbrowser
    from contextlib import suppress

    import uvicorn

    from imgsearch.core.progress import say
    from imgsearch.services.processes import claim_port
    from imgsearch.services.solr import solr_url
    from imgsearch.web.app import create_app

    port = settings.port or claim_port(settings.home, "web", 8080)
    with _listen(settings.host, port) as listener:
        app = create_app(settings, solr_url(settings))
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        say(f"Search at {url} (the API is described at {url}docs). Ctrl-C stops it.", "bold")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise UserError(f"Cannot listen on port {port} of {host}: {cause}. Choose another --port or --host.") from error
    # asyncio sets this only on sockets that it made; without it each small reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

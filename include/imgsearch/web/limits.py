"""Bounds on the heavy requests in flight. One more is refused at once, so that it does not wait behind the others."""

from collections import Counter

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from imgsearch.search.errors import failure
from imgsearch.web.replies import error_reply

MOST_IN_FLIGHT = {"upload": 4, "copies": 8, "export": 8}


class Bounded:
    """A request counts until its reply has been sent or its client has gone. Only the event loop runs this."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight = Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = _kind_of(Request(scope)) if scope["type"] == "http" else None
        if kind is None:
            await self._app(scope, receive, send)
        elif self._in_flight[kind] >= MOST_IN_FLIGHT[kind]:
            await error_reply(failure("busy"))(scope, receive, send)
        else:
            self._in_flight[kind] += 1
            try:
                await self._app(scope, receive, send)
            finally:
                self._in_flight[kind] -= 1


def _kind_of(request: Request) -> str | None:
    path = request.scope["path"]
    given = {name: value.strip().lower() for name, value in request.query_params.items()}
    if path == "/export":
        return "export"
    if path == "/imagesearch" and request.method == "POST":
        return "upload"
    # An upload's copies were found when it was sent, so a search by its `example` is light.
    if given.get("versions") == "copies" or (given.get("similar") and given.get("match") in ("copies", "both")):
        return "copies"
    return None

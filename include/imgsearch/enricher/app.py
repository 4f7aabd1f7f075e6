"""The HTTP server: who may call, and how much they may send."""

import hmac
import ipaddress
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

import uvicorn
from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from imgsearch.core.errors import UserError
from imgsearch.enricher import replies
from imgsearch.enricher.actions import Actions
from imgsearch.enricher.config import MEGABYTE, Config
from imgsearch.enricher.document import Rejected
from imgsearch.enricher.parameters import read_parameters
from imgsearch.enricher.replies import Reply

TOKEN_VARIABLE = "IMGSEARCH_ENRICHER_TOKEN"

_SPARE_THREADS = 16
_EXTRA_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "30"},
}


def listen(host: str, port: int, token: str) -> socket.socket:
    if not token and not _is_loopback(host):
        raise UserError(
            f"--host {host} lets other machines add and delete documents. Set enricher.token or {TOKEN_VARIABLE}."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error


def serve(config: Config, listener: socket.socket) -> None:
    app = create_app(Actions(config), config)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def create_app(actions: Actions, config: Config) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Threads beyond those that the two engines may hold, to answer GetStatus and to refuse.
        current_default_thread_limiter().total_tokens = 2 * config.engine_requests + _SPARE_THREADS
        yield
        actions.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    async def aci(request: Request) -> Response:
        reply = _refusal(request, config.token) or await _answer(request, actions, config)
        headers = {"X-Content-Type-Options": "nosniff", **_EXTRA_HEADERS.get(reply.status, {})}
        return Response(reply.xml, reply.status, headers, "text/xml; charset=UTF-8")

    return app


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _refusal(request: Request, token: str) -> Reply | None:
    if token:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
            return None
        reason = "Send the token in the header Authorization: Bearer TOKEN."
        return replies.failed("", Rejected(reason), HTTPStatus.UNAUTHORIZED)
    # A web page in the operator's browser reaches loopback too, by address or by a name of its own.
    from_page = "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none"
    if from_page or not _is_loopback(request.url.hostname or ""):
        reason = "Without enricher.token, only programs that call 127.0.0.1 or localhost are served, and no web pages."
        return replies.failed("", Rejected(reason), HTTPStatus.FORBIDDEN)
    return None


async def _answer(request: Request, actions: Actions, config: Config) -> Reply:
    try:
        body = await _body(request, config.request_megabytes * MEGABYTE)
    except ClientDisconnect:
        return replies.failed("", Rejected("The request was cut off."))
    if body is None:
        reason = f"The request is over {config.request_megabytes} MB (enricher.limit.request.megabytes). Split it."
        return replies.failed("", Rejected(reason), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)

    def work() -> Reply:
        scope = request.scope
        try:
            parameters = read_parameters(scope["raw_path"], scope["query_string"], request.headers, body)
        except Rejected as error:
            return replies.failed("", error)
        return actions.answer(parameters)

    return await run_in_threadpool(work)


async def _body(request: Request, most: int) -> bytes | None:
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > most:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            return None
    return bytes(body)

"""The health check and Prometheus metrics."""

import time
from contextlib import suppress
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.process_collector import ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imgsearch.core.errors import UserError
from imgsearch.web.replies import FAILURES, TheSearcher, json_reply

router = APIRouter(tags=["Operations"])


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("imgsearch_requests", "Requests answered", ["route", "status"], registry=registry)
        self.seconds = Histogram("imgsearch_request_seconds", "Time to answer", ["route"], registry=registry)
        self.up = Gauge("imgsearch_up", "Whether Solr and the ledger answer", registry=registry)
        self.images = Gauge("imgsearch_images", "Images that may be shown", registry=registry)
        self.behind = Gauge("imgsearch_takedown_behind", "Whether the index lags behind a block", registry=registry)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")  # the pattern, since each label is kept for good
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)


@router.get("/health", responses={503: FAILURES[503]})
def health(searcher: TheSearcher) -> Response:
    """200 while Solr and the ledger answer."""
    return json_reply({"status": "ok", "images": searcher.size() or 0})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, searcher: TheSearcher) -> Response:
    """Requests, their times and the state of the index, for Prometheus."""
    kept: Metrics = request.app.state.metrics
    up = False
    with suppress(UserError):
        guard = searcher.guard()
        indexed = guard.indexed if guard.policy.has_url_rules else replace(guard.indexed, keyed=True)
        kept.behind.set(guard.policy != indexed or bool(guard.verdicts))
        kept.images.set(searcher.size() or 0)
        up = True
    kept.up.set(up)
    return Response(generate_latest(kept.registry), media_type=CONTENT_TYPE_LATEST)

"""The health check and Prometheus metrics."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.process_collector import ProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.errors import CodedError
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.ledger import parts, report
from imgsearch.store.ledger.database import Ledger
from imgsearch.web.replies import FAILURES, TheSearcher, json_reply, log

router = APIRouter(tags=["Operations"])

_WAITING_FOR = {
    **dict.fromkeys(("dedup", "thumbnail"), ("captures",)),
    "merge": ("sightings", "touched"),
    "index": ("documents", "scores"),
}


@dataclass(frozen=True, eq=False)
class _Ingests(Collector):
    """These figures are read from the ledger at each scrape, so they cover every machine's work."""

    ledger: Ledger

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(UserError):  # imgsearch_up says so
            collections = report.summary(self.ledger)
            files = {(row["name"], state): count for row in collections for state, count in row["files"].items()}
            yield _gauge("files", "Archive files", ["collection", "state"], files)
            problems = {(row["name"],): len(row["problems"]) for row in collections}
            problems["",] = len(report.problems_of(self.ledger, ""))
            yield _gauge("problems", "Sources and steps that fail", ["collection"], problems)
            outcomes = report.last_outcomes(self.ledger)
            for name, failed in (("success", False), ("failure", True)):
                times = {(run.collection, run.step): run.ended for run in outcomes if bool(run.failed) == failed}
                yield _gauge(f"step_last_{name}_timestamp_seconds", f"Its last {name}", ["collection", "step"], times)
            backlogs = {(step,): count for step, count in self._backlogs(collections).items()}
            yield _gauge("backlog", "Files, images or rows that wait", ["step"], backlogs)

    def _backlogs(self, collections: list[dict[str, Any]]) -> dict[str, int]:
        for_models = backlog_queue.report(self.ledger)
        backlogs = {
            "extract": sum(row["files"]["pending"] for row in collections),
            "classify": for_models["unscored"],
            "ocr": for_models["unread"],
        }
        for step, tables in _WAITING_FOR.items():
            backlogs[step] = sum(part.rows for part in parts.live(self.ledger, *tables, left_for=step))
        return backlogs


def _gauge(name: str, text: str, labels: list[str], values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"imgsearch_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


class Metrics:
    def __init__(self, ledger: Ledger | None = None) -> None:
        registry = self.registry = CollectorRegistry()
        if ledger:
            registry.register(_Ingests(ledger))
        ProcessCollector(registry=registry)
        self.requests = Counter("imgsearch_requests", "Requests answered", ["route", "status"], registry=registry)
        self.seconds = Histogram("imgsearch_request_seconds", "Time to answer", ["route"], registry=registry)
        self.up = Gauge("imgsearch_up", "Whether Solr and the ledger answer", registry=registry)
        self.images = Gauge("imgsearch_images", "Images that may be shown", registry=registry)
        self.behind = Gauge("imgsearch_takedown_behind", "Whether the index lags behind a block", registry=registry)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        status = 500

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
    """200 while Solr and the ledger answer. `needsAttention` is there while a file, a source or a step fails."""
    ledger = searcher.store.ledger
    failing = report.problems_of(ledger, "") or any(
        row["problems"] or row["files"]["failed"] for row in report.summary(ledger)
    )
    return json_reply({"status": "ok", "images": searcher.size() or 0} | ({"needsAttention": True} if failing else {}))


@router.get("/imagesearch/healthcheck", responses={503: FAILURES[503]})
def healthcheck(searcher: TheSearcher) -> Response:
    """Arquivo.pt's form of the health check."""
    with suppress(UserError):
        searcher.size()
        return json_reply({"solr": "ok"})
    return json_reply({"solr": "unreachable"}, 503)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, searcher: TheSearcher) -> Response:
    """Requests, their times and the state of the index, for Prometheus. A public server wants `metrics_token`."""
    _need_token(request, searcher.settings)
    kept: Metrics = request.app.state.metrics
    up = False
    with suppress(UserError):
        kept.behind.set(searcher.guard().is_behind)
        kept.images.set(searcher.size() or 0)
        up = True
    kept.up.set(up)
    return Response(generate_latest(kept.registry), media_type=CONTENT_TYPE_LATEST)


def _need_token(request: Request, settings: Settings) -> None:
    """The metrics name every collection, even one that is wholly blocked."""
    if settings.metrics_token:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_right = compare_digest(token.strip().encode("latin-1"), settings.metrics_token.encode())
        if scheme.lower() != "bearer" or not is_right:
            raise CodedError("The request for /metrics lacks the token.", "token_needed")
    elif settings.site.public_url or not _is_loopback(settings.host):
        log.warning("/metrics is closed, since this server is public. Set metrics_token to open it.")
        raise CodedError("The setting metrics_token is not set.", "token_needed")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

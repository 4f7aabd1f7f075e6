"""The search page and its API. They need only Solr and the store."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.index import down
from imgsearch.index.solr import Solr
from imgsearch.search.errors import BadParameter, NotFound
from imgsearch.search.export.export_rows import without_paths
from imgsearch.search.matching.ranking import ranking_named
from imgsearch.search.results.history import Histories
from imgsearch.search.service import Searcher
from imgsearch.store.store import open_store
from imgsearch.web import images, monitoring, pages, searches
from imgsearch.web.headers import DefaultHeaders
from imgsearch.web.replies import json_reply

_STATIC = Path(__file__).with_name("static")
_SOLR_SECONDS = 15
_DESCRIPTION = "Image search for web archives. `/imagesearch` speaks Arquivo.pt's ImageSearch API, version 1."

_log = logging.getLogger("uvicorn.error")


def create_app(settings: Settings, solr_url: str) -> FastAPI:
    """Asks nothing of Solr, so that the server starts while it is down."""
    for name in (settings.ranking, *settings.rankings):
        ranking_named(settings, name)
    store = open_store(settings)
    app = FastAPI(
        title=settings.site.name or "imgsearch",
        servers=[{"url": settings.site.public_url}] if settings.site.public_url else None,
        version=version("imgsearch"),
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.searcher = Searcher(settings, store, Solr(solr_url, timeout=_SOLR_SECONDS))
    app.state.pages = pages.Pages(settings)
    app.state.histories = Histories(store)
    app.state.metrics = monitoring.Metrics(store.ledger)
    for module in (searches, images, monitoring, pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for failure in (UserError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(failure, _explain)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"])
    app.add_middleware(DefaultHeaders)
    app.add_middleware(monitoring.Measured, metrics=app.state.metrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    def load_model() -> None:
        try:
            app.state.searcher.load_model()
        except UserError as error:
            _log.warning("%s", error)

    threading.Thread(target=load_model, daemon=True).start()
    yield
    app.state.searcher.store.ledger.close()


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_reply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return json_reply({"error": f"{problem['loc'][-1]}: {problem['msg']}."}, 400)
    if isinstance(error, BadParameter | NotFound):
        return json_reply({"error": str(error)}, 400 if isinstance(error, BadParameter) else 404)
    if isinstance(error, UserError):
        error = down.explained(request.app.state.searcher.settings, error)
    _log.warning("%s: %s", request.url.path, error)
    message = (
        without_paths(str(error))
        if isinstance(error, UserError)
        else "The store cannot be read. Run `imgsearch verify`."
    )
    return json_reply({"error": message}, 503, {"Retry-After": "5"})

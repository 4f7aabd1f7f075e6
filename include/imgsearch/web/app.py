"""The search page and its API. They need only Solr and the store."""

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
from imgsearch.core.masking import mask_logs
from imgsearch.core.settings import Settings
from imgsearch.index import down
from imgsearch.index.solr import Solr
from imgsearch.search.errors import BadParameter, failure, for_public
from imgsearch.search.matching.ranking import ranking_named
from imgsearch.search.results.history import Histories
from imgsearch.search.service import Searcher
from imgsearch.store.store import open_store
from imgsearch.web import images, monitoring, pages, searches
from imgsearch.web.headers import DefaultHeaders
from imgsearch.web.limits import Bounded
from imgsearch.web.replies import error_reply, log

_STATIC = Path(__file__).with_name("static")
_SOLR_SECONDS = 15
_DESCRIPTION = "Image search for web archives. `/imagesearch` speaks Arquivo.pt's ImageSearch API, version 1."


def create_app(settings: Settings, solr_url: str) -> FastAPI:
    """Makes the app. It asks nothing of Solr, so that the server starts while it is down."""
    mask_logs()
    for name in (settings.ranking, *settings.rankings):
        ranking_named(settings, name)
    store = open_store(settings, only_searching=True)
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
    for kind in (UserError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Bounded)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], expose_headers=["*"])
    app.add_middleware(DefaultHeaders)
    app.add_middleware(monitoring.Measured, metrics=app.state.metrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    def load_model() -> None:
        try:
            app.state.searcher.load_model()
        except UserError as error:
            log.warning("%s", error)

    threading.Thread(target=load_model, daemon=True).start()
    yield
    app.state.searcher.store.ledger.close()


def _explain(request: Request, error: Exception) -> Response:
    """Answers with an error of the public list. What else the exception says goes to the log."""
    if isinstance(error, HTTPException):
        return error_reply(failure("bad_method" if error.status_code == 405 else "no_route"), error.headers)
    if isinstance(error, RequestValidationError):
        error = BadParameter(f"{error.errors()[0]['loc'][-1]} cannot be read.")
    public = for_public(error)
    if public.status == 503 or public.code == "no_vectors":
        if isinstance(error, UserError):
            error = down.explained(request.app.state.searcher.settings, error)
        log.warning("%s: %s", request.url.path, error)
    return error_reply(public)

"""What the routes share."""

import logging
from collections.abc import Mapping
from typing import Annotated, Any

import orjson
from fastapi import Depends, Request, Response

from imgsearch.search.errors import PublicError
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.web.parameters import NAMES

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "`error` says what is wrong with the request, and `code` names its kind."},
    503: {"description": "The index, the store, an archive file or the model cannot be reached. `code` says which."},
}
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}

log = logging.getLogger("uvicorn.error")


async def _searcher(request: Request) -> Searcher:
    searcher: Searcher = request.app.state.searcher
    return searcher


async def _links(request: Request) -> Links:
    return Links.of(request.app.state.searcher.settings, str(request.base_url))


TheSearcher = Annotated[Searcher, Depends(_searcher)]
TheLinks = Annotated[Links, Depends(_links)]


def json_reply(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None, *, pretty: bool = False
) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_INDENT_2 if pretty else None)
    return Response(body, status, headers, "application/json")


def error_reply(error: PublicError, headers: Mapping[str, str] | None = None) -> Response:
    """The sentence of a caller's mistake starts with the parameter, which a page needs to translate it."""
    content = error.as_json()
    if (first_word := error.sentence.partition(" ")[0]) in NAMES:
        content["parameter"] = first_word
    all_headers = {"Access-Control-Allow-Origin": "*", **_HEADERS_BY_STATUS.get(error.status, {}), **(headers or {})}
    return json_reply(content, error.status, all_headers)

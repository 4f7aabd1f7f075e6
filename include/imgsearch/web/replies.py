"""What the routes share."""

from collections.abc import Mapping
from typing import Annotated, Any

import orjson
from fastapi import Depends, Request, Response

from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "`error` names the parameter that is wrong (400) or the image that is not there (404)."},
    503: {"description": "Solr, the store or the model cannot be reached. `error` says which."},
}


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

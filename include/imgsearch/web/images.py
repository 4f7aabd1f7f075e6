"""Routes for one image. Each first asks whether the image may be shown."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse

from imgsearch.search.request import values
from imgsearch.search.results import originals, reply
from imgsearch.web.parameters import DETAILS, HISTORY, described
from imgsearch.web.replies import FAILURES, TheLinks, TheSearcher, json_reply

router = APIRouter(tags=["One image"], responses=FAILURES)

_Digest = Annotated[str, Path(description="The image's imgDigest.", json_schema_extra={"pattern": "^[0-9a-f]{64}$"})]
_PICTURE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/*": {}}}}}
_CACHE_SECONDS = 60  # also how long a browser may go on showing a blocked picture
# Opened on its own, an SVG is a document. This gives it an origin of its own, no scripts and no network.
SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@router.get("/images/{digest}", openapi_extra=described(DETAILS))
def details(digest: _Digest, request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """All that is known of an image, where its record is, and its near-duplicates, oldest first.

    Its addresses, times and record are those of the sighting that `capture` names, or that the filters match.
    """
    return json_reply(reply.details(searcher, digest, request.query_params, links))


@router.get("/images/{digest}/thumbnail", **_PICTURE)
def thumbnail(digest: _Digest, request: Request, searcher: TheSearcher) -> Response:
    """A JPEG of at most 256 px on a side."""
    document = searcher.image(digest)
    folder = searcher.store.folder
    return _picture(request, document["imgDigest"], "image/jpeg", lambda: originals.thumbnail(folder, document))


@router.get("/images/{digest}/original", **_PICTURE)
def original(digest: _Digest, request: Request, searcher: TheSearcher) -> Response:
    """The archived bytes, read from the archive file."""
    document = searcher.image(digest)
    ledger = searcher.store.ledger
    mime_type = document["imgMimeType"]
    return _picture(request, document["imgDigest"], mime_type, lambda: originals.original(ledger, document).data)


@router.get("/images/{digest}/history", openapi_extra=described(HISTORY))
def history(digest: _Digest, request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Every capture of the image and of each page that showed it, oldest first, with the words used there.

    `next` holds the parameters of the following page.
    """
    return json_reply(request.app.state.histories.answer(searcher, digest, request.query_params, links))


@router.get("/replay/{digest}/{timestamp}/{url:path}", include_in_schema=False)
def replay(digest: str, timestamp: str, request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Stands in for the archive's replay when the settings name none."""
    if timestamp.endswith("im_"):
        return original(digest, request, searcher)
    return RedirectResponse(f"{links.permanent(values.digest('digest', digest))}&tab=history")


def _picture(request: Request, digest: str, mime_type: str, read: Callable[[], bytes]) -> Response:
    headers = {
        "ETag": f'"{digest}"',
        "Cache-Control": f"public, max-age={_CACHE_SECONDS}, must-revalidate",
        "Content-Security-Policy": SANDBOX,
        "Content-Disposition": f'inline; filename="{digest[:16]}.{originals.extension(mime_type)}"',
    }
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(read(), headers=headers, media_type=mime_type)

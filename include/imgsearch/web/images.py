"""Routes for one image. Each first asks whether the image may be shown."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse

from imgsearch.search.errors import NotFound
from imgsearch.search.export import export_rows
from imgsearch.search.export.datasets import EXTENSIONS
from imgsearch.search.reader import Document
from imgsearch.search.request import values
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.results import originals, reply
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.web.parameters import described
from imgsearch.web.replies import FAILURES, TheLinks, TheSearcher, json_reply

router = APIRouter(tags=["One image"], responses=FAILURES)

_Digest = Annotated[str, Path(description="The image's imgDigest.", json_schema_extra={"pattern": "^[0-9a-f]{64}$"})]
_PICTURE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/*": {}}}}}
_DETAILS = [name for name in reply.FIELDS if name != "imgThumbnailBase64"]
_CACHE_SECONDS = 60  # also how long a browser may go on showing a blocked picture
# Opened on its own, an SVG is a document. This gives it an origin of its own, no scripts and no network.
SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@router.get("/images/{digest}", openapi_extra=described("safeSearch", "q", "from", "to", "siteSearch", "collection"))
def details(digest: _Digest, request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """All that is known of an image, where its record is, and its near-duplicates, oldest first.

    With a site, a collection or dates, `match` is the oldest entry of its history that has them.
    """
    document, asked = searcher.image(digest), parse_request(request.query_params)
    versions, total = searcher.versions(document, safe=asked.safe)
    document["match"] = request.app.state.histories.match(document, asked, searcher.guard().policy, links)
    source = asdict(originals.locations(searcher.store.ledger, document)[0])
    source["file"] = export_rows.file_name(source["file"])
    unsafe = document["unsafe"]
    return json_reply(
        reply.item(searcher, document, links, _DETAILS)
        | {"imgLinkToOriginal": links.original(document["imgDigest"]), "source": source, "versions": total}
        | {"permanentLink": links.permanent(document["imgDigest"])}
        | {"flagged": unsafe is not None and unsafe >= searcher.settings.unsafe_threshold}
        | {"versionItems": [reply.item(searcher, version, links, reply.DEFAULT_FIELDS) for version in versions]}
    )


@router.get("/images/{digest}/thumbnail", **_PICTURE)
def thumbnail(digest: _Digest, request: Request, searcher: TheSearcher) -> Response:
    """A JPEG of at most 256 px on a side."""
    document = searcher.image(digest)
    if "thumbnail" not in document:
        raise NotFound(f"The image {digest} has no thumbnail.")
    return _picture(
        request, document, "image/jpeg", lambda: read_thumbnail(searcher.store.folder, document["thumbnail"])
    )


@router.get("/images/{digest}/original", **_PICTURE)
def original(digest: _Digest, request: Request, searcher: TheSearcher) -> Response:
    """The archived bytes, read from the archive file."""
    document = searcher.image(digest)
    return _picture(
        request, document, document["imgMimeType"], lambda: originals.original(searcher.store.ledger, document)
    )


@router.get("/images/{digest}/history", openapi_extra=described("from", "offset", "maxItems", "safeSearch", "versions"))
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


def _picture(request: Request, document: Document, mime: str, read: Callable[[], bytes]) -> Response:
    subtype = mime.removeprefix("image/")
    headers = {
        "ETag": f'"{document["imgDigest"]}"',
        "Cache-Control": f"public, max-age={_CACHE_SECONDS}, must-revalidate",
        "Content-Security-Policy": SANDBOX,
        "Content-Disposition": f'inline; filename="{document["imgDigest"][:16]}.{EXTENSIONS.get(subtype, subtype)}"',
    }
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(read(), headers=headers, media_type=mime)

"""Routes that run a search."""

from collections.abc import AsyncGenerator, Iterator
from itertools import chain, islice
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from imgsearch.search.errors import BadParameter
from imgsearch.search.export import datasets, export_rows
from imgsearch.search.export.formats import FORMATS
from imgsearch.search.request import values
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.parameters import MAX_OFFSET, parse_request
from imgsearch.search.results import reply, trend_counts
from imgsearch.search.results.links import Links
from imgsearch.search.visual.vectors import MAX_UPLOAD_BYTES
from imgsearch.web.parameters import MATCHING, SEARCH, described
from imgsearch.web.replies import FAILURES, TheLinks, TheSearcher, json_reply

router = APIRouter(tags=["Search"], responses=FAILURES)

_MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv; charset=utf-8"}
_MEDIA_TYPES |= {"dataset": "application/zip", "warc": "application/gzip"}
_FILE_NAMES = {"jsonl": "images.jsonl", "csv": "images.csv", "dataset": "images.zip", "warc": "images.warc.gz"}
_BY_PICTURE = ("similar", "example", "match")
_LINES_AT_ONCE = 200
_FORM_OVERHEAD = 4096
_FILE = {"type": "string", "format": "binary"}
_UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}, "required": ["image"]}},
    },
}


@router.get("/imagesearch", openapi_extra=described(*SEARCH))
def search(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Find images. Arquivo.pt's clients work unchanged."""
    parameters = _parameters(request)
    return _found(reply.answer(searcher, parameters, links.base), parameters)


@router.post(
    "/imagesearch",
    openapi_extra=described(*(name for name in SEARCH if name not in ("similar", "example", "mode")), "crop")
    | {"requestBody": _UPLOAD},
)
async def search_by_image(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Find images that look like the one in the body, of up to 20 MiB. It is not kept.

    The reply's `example` stands for it in further requests, as in `nextPage`, and its `crop` is the box that was used.
    """
    parameters = _parameters(request)
    parameters["example"], crop = await run_in_threadpool(
        searcher.example, await _upload(request), parameters.pop("crop", None)
    )
    found = await run_in_threadpool(reply.answer, searcher, parameters, links.base)
    return _found(found | ({"crop": crop} if crop else {}), parameters)


@router.get("/facets", openapi_extra=described(*MATCHING))
def facets(request: Request, searcher: TheSearcher) -> Response:
    """Count a search's images by year and by the values of each filter. A filter does not narrow its own counts."""
    return json_reply(searcher.facets(parse_request(_parameters(request))))


@router.get("/trends", openapi_extra=described(*(name for name in MATCHING if name not in _BY_PICTURE), "table"))
def trends(request: Request, searcher: TheSearcher) -> Response:
    """For each year, the count and the share of its images that a query matches. Give `q` up to four times."""
    parameters = _parameters(request)
    name = values.choice("format", parameters.get("format") or "json", ("json", "csv"))
    told = trend_counts.trends(searcher, request.query_params.getlist("q"), parameters)
    if name == "json":
        return json_reply(told)
    return Response(
        b"".join(trend_counts.as_csv(told)), headers=_attachment("trends.csv"), media_type=_MEDIA_TYPES[name]
    )


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {kind.partition(";")[0]: {} for kind in _MEDIA_TYPES.values()}}},
    openapi_extra=described(*MATCHING, "fold", "format", "thumbnails"),
)
def export(request: Request, searcher: TheSearcher) -> Response:
    """Download all of a search's results, in its order. With their pictures, as a ZIP or a WARC, up to 2,000."""
    parameters, links = _parameters(request), Links.of(searcher.settings, str(request.base_url))
    name = (parameters.get("format") or "jsonl").lower()
    name, asked = values.choice("format", "dataset" if name == "zip" else name, _MEDIA_TYPES), parse_request(parameters)
    if name in FORMATS:
        found = searcher.with_rows(asked, links, scored=name == "jsonl" and parameters.get("more") == "score")
        first = list(islice(found, 1))  # while a failure can still set the status
        body = _joined(FORMATS[name](row for row, _ in chain(first, found)))
    else:
        thumbnails = name == "dataset" and values.switch("thumbnails", parameters.get("thumbnails") or "false")
        (dataset := datasets.Dataset(searcher, parameters, asked, links, thumbnails)).refuse_many()
        body = dataset.zipped() if name == "dataset" else dataset.as_warc()
    return StreamingResponse(body, headers=_attachment(_FILE_NAMES[name]), media_type=_MEDIA_TYPES[name])


@router.get("/about")
def about(searcher: TheSearcher) -> Response:
    """What this server holds and can do. `images` is null before the first is indexed."""
    limits = {"maxOffset": MAX_OFFSET, "maxUploadBytes": MAX_UPLOAD_BYTES, "maxZipped": datasets.MOST_SERVED}
    abilities = {"vectors": searcher.has_vectors(), "replay": bool(searcher.settings.replay_url)}
    return json_reply({"images": searcher.size(), **abilities, **limits})


def _found(found: dict[str, Any], parameters: dict[str, str]) -> Response:
    hint = {"hint": export_rows.without_paths(found["hint"])} if "hint" in found else {}
    return json_reply(found | hint, pretty=reply.is_pretty(parameters))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _parameters(request: Request) -> dict[str, str]:
    """A filter that is given twice has both values. An unknown size means every size, as at Arquivo.pt."""
    given = request.query_params
    parameters = {name: ",".join(given.getlist(name)) if name in FILTERS else given[name] for name in given}
    try:
        FILTERS["size"].values("size", parameters.get("size", ""))
    except BadParameter:
        parameters["size"] = ""
    return parameters


def _joined(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Each piece of a stream costs a trip to a worker thread."""
    while piece := b"".join(islice(lines, _LINES_AT_ONCE)):
        yield piece


async def _upload(request: Request) -> bytes:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return b"".join([chunk async for chunk in _limited(request, MAX_UPLOAD_BYTES)])
    try:
        body = _limited(request, MAX_UPLOAD_BYTES + _FORM_OVERHEAD)
        form = await MultiPartParser(request.headers, body, max_files=1).parse()
    except (MultiPartException, ValueError) as error:
        raise BadParameter("The form cannot be read. Send one file, named image.") from error
    try:
        files = [field for field in form.values() if isinstance(field, UploadFile)]
        return await files[0].read() if files else b""
    finally:
        await form.close()


async def _limited(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    too_large = HTTPException(413, f"The uploaded image is over the limit of {MAX_UPLOAD_BYTES >> 20} MiB. Shrink it.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    try:
        async for chunk in request.stream():
            if (most := most - len(chunk)) < 0:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise BadParameter("The upload was cut short. Send it again.") from None

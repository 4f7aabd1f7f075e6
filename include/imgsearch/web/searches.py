"""Routes that run a search."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from itertools import chain
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.datastructures import QueryParams, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from imgsearch.search.errors import BadParameter, CodedError
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.writers import WRITERS, Writer
from imgsearch.search.request import values
from imgsearch.search.request.filter_table import FILTERS, MAX_DIGESTS
from imgsearch.search.request.parameters import MAX_OFFSET, parse_request
from imgsearch.search.results import reply, trend_counts
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.search.visual.vectors import MAX_UPLOAD_BYTES
from imgsearch.web.parameters import EXPORT, FACETS, SEARCH, TRENDS, UPLOAD, as_form, described
from imgsearch.web.replies import FAILURES, TheLinks, TheSearcher, json_reply, log

router = APIRouter(tags=["Search"], responses=FAILURES)

MOST_PICTURES = 2000  # in a ZIP or a WARC

_LONGEST_PAUSE_SECONDS = 30  # or a stalled upload would keep its place among those in flight
_FORM_OVERHEAD = 4096
_MAX_FORM_BYTES = 1 << 20
_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}, "required": ["image"]}},
    },
}
_DOWNLOAD: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {writer.media_type.partition(";")[0]: {} for writer in WRITERS.values()}}},
}


@router.get("/imagesearch", openapi_extra=described(SEARCH))
def search(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Find images. Arquivo.pt's clients work unchanged."""
    parameters = _parameters(request.query_params)
    return json_reply(reply.answer(searcher, parameters, links.base, public=True), pretty=reply.is_pretty(parameters))


@router.post("/imagesearch", openapi_extra=described(UPLOAD) | {"requestBody": _UPLOAD_BODY})
async def search_by_image(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Find images that look like the one in the body, of up to 20 MiB. It is not kept.

    The reply's `example` stands for it in further requests, as in `nextPage`, and its `crop` is the box that was used.
    """
    parameters = _parameters(request.query_params)
    picture = await _upload(request)
    parameters["example"], crop = await run_in_threadpool(searcher.example, picture, parameters.pop("crop", None))
    answer = await run_in_threadpool(reply.answer, searcher, parameters, links.base, public=True)
    if crop:
        answer["crop"] = crop
    return json_reply(answer, pretty=reply.is_pretty(parameters))


@router.get("/facets", openapi_extra=described(FACETS))
def facets(request: Request, searcher: TheSearcher) -> Response:
    """Count a search's images by year and by the values of each filter. A filter does not narrow its own counts."""
    return json_reply(searcher.facets(parse_request(_parameters(request.query_params))))


@router.get("/trends", openapi_extra=described(TRENDS))
def trends(request: Request, searcher: TheSearcher) -> Response:
    """For each year, the count and the share of its images that a query matches. Give `q` up to four times."""
    parameters = _parameters(request.query_params)
    format = values.choice("format", parameters.get("format") or "json", ("json", "csv"))
    counts = trend_counts.trends(searcher, request.query_params.getlist("q"), parameters)
    if format == "json":
        return json_reply(counts)
    table = b"".join(trend_counts.as_csv(counts))
    return Response(table, headers=_attachment("trends.csv"), media_type=WRITERS["csv"].media_type)


@router.get("/export", openapi_extra=described(EXPORT), **_DOWNLOAD)
def export(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """Download all of a search's matches, in its order. With their pictures, as a ZIP or a WARC, up to 2,000."""
    return _exported(searcher, _parameters(request.query_params), links)


@router.post("/export", openapi_extra=as_form(EXPORT), **_DOWNLOAD)
async def export_by_form(request: Request, searcher: TheSearcher, links: TheLinks) -> Response:
    """The same with the parameters in a form, for a selection of `digests` that is too long for an address."""
    if not request.headers.get("content-type", "").lower().startswith("application/x-www-form-urlencoded"):
        raise BadParameter("The body must be a form, of the type application/x-www-form-urlencoded.")
    too_long = BadParameter(f"The form is over the limit of {_MAX_FORM_BYTES >> 20} MiB. Select fewer images.")
    form = QueryParams(b"".join([chunk async for chunk in _body(request, _MAX_FORM_BYTES, too_long)]))
    parameters = _parameters(QueryParams([*request.query_params.multi_items(), *form.multi_items()]))
    return await run_in_threadpool(_exported, searcher, parameters, links)


@router.get("/about")
def about(searcher: TheSearcher) -> Response:
    """What this server holds and can do. `images` is null before the first is indexed."""
    return json_reply(
        {
            "images": searcher.size(),
            "vectors": searcher.has_vectors(),
            "replay": bool(searcher.settings.replay_url),
            "maxOffset": MAX_OFFSET,
            "maxUploadBytes": MAX_UPLOAD_BYTES,
            "maxZipped": MOST_PICTURES,
            "maxSelected": MAX_DIGESTS,
        }
    )


def _exported(searcher: Searcher, parameters: dict[str, str], links: Links) -> Response:
    format = (parameters.get("format") or "jsonl").lower()
    format = values.choice("format", "dataset" if format == "zip" else format, WRITERS)
    if format != "dataset":
        parameters.pop("thumbnails", None)
    writer = WRITERS[format]
    export = Export(searcher, parameters, links)
    _refuse_unfit(export, writer, parameters.get("generation"))
    results = export.results
    if values.switch("check", parameters.get("check") or "false"):
        unreadable = export.count_unreadable() if writer.has_pictures else 0
        return json_reply({"count": results.total, "unreadable": unreadable, "cutAt": results.cut_at})
    headers = _attachment(writer.file_name)
    if results.cut_at:
        headers["X-Cut-At"] = str(results.cut_at)
    body = _logged(export, writer)
    first = next(body, b"")  # while a failure can still set the status
    return StreamingResponse(chain([first], body), headers=headers, media_type=writer.media_type)


def _refuse_unfit(export: Export, writer: Writer, generation: str | None) -> None:
    if generation and generation != export.results.generation:
        raise CodedError("The index has changed since that search.", "out_of_date")
    if writer.has_pictures:
        export.need_index()
        if export.results.total > MOST_PICTURES:
            raise BadParameter(
                f"That is {export.results.total:,} images, and the limit with pictures is {MOST_PICTURES:,}. "
                "Narrow the search, or ask the archive for `imgsearch export`.",
                "too_many_images",
            )


def _logged(export: Export, writer: Writer) -> Iterator[bytes]:
    yield from writer.write(export)
    for cause in export.causes.values():
        log.warning("/export: %s", cause)


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _parameters(given: QueryParams) -> dict[str, str]:
    """A list that is given twice has the values of both. An unknown size means every size, as at Arquivo.pt."""
    lists = {"capture", *(name for name, filter in FILTERS.items() if filter.most_values > 1)}
    parameters = {name: ",".join(given.getlist(name)) if name in lists else given[name] for name in given}
    try:
        FILTERS["size"].values("size", parameters.get("size", ""))
    except BadParameter:
        parameters["size"] = ""
    return parameters


async def _upload(request: Request) -> bytes:
    limit = f"{MAX_UPLOAD_BYTES >> 20} MiB"
    too_large = BadParameter(f"The uploaded image is over the limit of {limit}. Shrink it.", "upload_too_large")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return b"".join([chunk async for chunk in _body(request, MAX_UPLOAD_BYTES, too_large)])
    try:
        body = _body(request, MAX_UPLOAD_BYTES + _FORM_OVERHEAD, too_large)
        form = await MultiPartParser(request.headers, body, max_files=1).parse()
    except (MultiPartException, ValueError) as error:
        raise BadParameter("The form cannot be read. Send one file, named image.", "bad_upload") from error
    try:
        files = [field for field in form.values() if isinstance(field, UploadFile)]
        return await files[0].read() if files else b""
    finally:
        await form.close()


async def _body(request: Request, most_bytes: int, too_large: BadParameter) -> AsyncGenerator[bytes, None]:
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received = 0
    chunks = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks, b""), _LONGEST_PAUSE_SECONDS):
            received += len(chunk)
            if received > most_bytes:
                raise too_large
            yield chunk
    except (ClientDisconnect, TimeoutError):
        raise BadParameter("The upload was cut short. Send it again.", "bad_upload") from None

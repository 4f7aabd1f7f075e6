"""An image's own bytes, read back from the archive."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, suppress

from imgsearch.archive.captures.responses import Payload, Response, decode_payload, parse_response
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.headers import charset, target_url
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord, UserError
from imgsearch.core.records import Location
from imgsearch.images.probe import sniff
from imgsearch.pages.css import parse_stylesheet
from imgsearch.pages.feeds import looks_like_feed, parse_feed
from imgsearch.pages.html import looks_like_html, parse_page
from imgsearch.pages.scripts import parse_script


def read_original(location: Location, digest: str) -> bytes:
    try:
        with closing(Archive(location.file)) as archive:
            for record in archive.records_at([location]):
                for found, data in images_in(record):
                    if found == digest:
                        return data
    except ReadError as error:
        raise UserError(f"The archive file {error}.") from error
    raise UserError("The archive file has changed since it was indexed. Ingest its collection again.")


def response_of(record: Record) -> Response:
    return parse_response(record.block or b"", record.fields.get("content-type", ""))


def payload_of(response: Response) -> Payload:
    return decode_payload(response, lambda data: bool(sniff(data[:1024])) or looks_like_html(data[:1024]))


def images_in(record: Record) -> Iterator[tuple[str, bytes]]:
    """With their digests: the record's payload, then any `data:` images in it."""
    response = response_of(record)
    with suppress(BadRecord):
        data = payload_of(response).data
        yield hashlib.sha256(data).hexdigest(), data
        url, label = target_url(record.fields), response.headers.get("content-type", "")
        for parse in [parse_feed] * looks_like_feed(data) + [parse_page, parse_stylesheet, parse_script]:
            for reference in parse(url, data, charset(label)).references:
                if reference.data:
                    yield hashlib.sha256(reference.data).hexdigest(), reference.data

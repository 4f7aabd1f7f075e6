"""The one reader of originals: an image's own bytes, read back from the archive."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain

from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.captures.interpret import embedded_images
from imgsearch.archive.captures.responses import payload_of, response_of
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.retries import ONE_ATTEMPT, Retries
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord, UserError
from imgsearch.core.records import Location


@dataclass(frozen=True)
class Wanted:
    digest: str
    places: Sequence[Location]  # where its record may be, likeliest first
    page_number: int | None = None  # in a PDF. It only saves reading the other pages


@dataclass(frozen=True)
class Original:
    digest: str
    data: bytes
    record: Record | None  # whose whole payload it is. None for an image inside a page or a PDF


@dataclass(frozen=True)
class Unread:
    digest: str
    error: str  # completes "The archive file ...". It may name the file, so it is not for the public


def read_originals(wanted: Iterable[Wanted], retries: Retries = ONE_ATTEMPT) -> Iterator[Original | Unread]:
    """Yields one result for each image, in no fixed order. The images of one file are read in one pass."""
    left = list(wanted)
    while left:
        by_file = defaultdict[str, dict[str, Wanted]](dict)
        for image in left:
            by_file[image.places[0].file][image.digest] = image
        left = []
        for url, images in by_file.items():
            error = "has changed since it was read"
            try:
                for attempt in retries.each_attempt():
                    with attempt:
                        yield from _read_file(url, images)
            except ReadError as failure:
                error = str(failure)
            for image in images.values():
                if len(image.places) > 1:
                    left.append(replace(image, places=image.places[1:]))
                else:
                    yield Unread(image.digest, error)


def original_of(wanted: Wanted) -> Original:
    """Reads one image, and raises `UserError` if it is at none of its places."""
    (result,) = read_originals([wanted])
    if isinstance(result, Unread):
        raise UserError(f"The archive file {result.error}.")
    return result


def _read_file(url: str, images: dict[str, Wanted]) -> Iterator[Original]:
    """Takes what it has read out of `images`, so that another attempt reads only the rest."""
    by_place = defaultdict[Location, list[Wanted]](list)
    for image in images.values():
        by_place[image.places[0]].append(image)
    # The CDX index is worth reading only for a pass over many records.
    archive = Archive(url, Skipper(url)) if len(by_place) > 1 else Archive(url)
    with closing(archive):
        for record in archive.records_at(list(by_place)):
            for original in _in_record(record, by_place[record.location]):
                del images[original.digest]
                yield original


def _in_record(record: Record, images: list[Wanted]) -> Iterator[Original]:
    digests = {image.digest for image in images}
    with suppress(BadRecord):
        response = response_of(record)
        decoded = payload_of(response).data
        for payload in (decoded, response.body):  # with and without what Content-Length leaves out
            if (digest := hashlib.sha256(payload).hexdigest()) in digests:
                yield Original(digest, payload, record)
                return
        # Until a collection is read again, a record that was a byte too long keeps the digest that includes that byte.
        too_long = [decoded + b"\r"]
        for data in chain(too_long, embedded_images(record, {image.page_number for image in images})):
            if (digest := hashlib.sha256(data).hexdigest()) in digests:
                digests.remove(digest)
                yield Original(digest, data, None)
            if not digests:
                return

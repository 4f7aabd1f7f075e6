"""What one record is: an image, a page or PDF, a style sheet, a script, a revisit or a redirect."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cachetools import FIFOCache

from imgsearch.archive.captures.responses import Payload, Response, payload_of, response_of
from imgsearch.archive.containers.framing import Media, Record
from imgsearch.archive.containers.headers import charset, clean_url, digest_name, media_type, parse_time, target_url
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.core.urls import exact_key, resolve
from imgsearch.images.ends import ends_properly
from imgsearch.images.probe import ImageFacts, probe, sniff
from imgsearch.pages.css import parse_stylesheet
from imgsearch.pages.feeds import looks_like_feed, parse_feed
from imgsearch.pages.html import looks_like_html, parse_page
from imgsearch.pages.json_data import parse_json
from imgsearch.pages.references import MAX_URL_LENGTH, Page
from imgsearch.pages.scripts import parse_script
from imgsearch.pdfs.reading import is_pdf, parse_pdf, pictures_in

# A record that is left out for one of these reasons is broken; for any other it is merely not wanted.
FAILURES = frozenset(
    ["cut_record", "damaged", "nested_too_deep", "header_too_large", "dictionary_too_large", "bad_dictionary"]
) | frozenset(["cut_payload", "bad_image", "bad_date", "bad_url", "error", "pdf_cut", "pdf_damaged"])
EARLIER_CAPTURE = "earlier "  # starts the name of "the last capture of this URL before me"

_PARSERS: dict[str, Callable[[str, bytes, str | None], Page]] = {
    "page": parse_page,
    "stylesheet": parse_stylesheet,
    "script": parse_script,
    "feed": parse_feed,
    "json": parse_json,
}
_REDIRECTS = (301, 302, 303, 307, 308)
_PACKED_FILE = re.compile(r"(?<!\.xml)\.(t?gz|zst)$", re.I)  # but sitemaps are often packed

# Most image captures repeat one seen a moment ago. By digest: its facts, or why it is left out.
_probed: FIFOCache[str, ImageFacts | str] = FIFOCache(20_000)


@dataclass(frozen=True, slots=True)
class Image:
    digest: str
    facts: ImageFacts
    data: bytes


@dataclass(frozen=True, slots=True)
class Capture:
    kind: str
    url: str
    time: int
    location: Location
    names: list[str] = field(default_factory=list)
    image: Image | None = None
    page: Page | None = None
    target: str | None = None  # of a redirect
    # Why an image is left out. It stays a capture, of kind "unfit", lest its page's words go to another of its URL.
    unfit: str | None = None
    pdf: Counter[str] | None = None  # if the page is a PDF: its flaws, and what was left out of it


def interpret(record: Record, read_pdfs: bool = True) -> Capture:
    """Raises `BadRecord` with the reason why the record is left out."""
    fields = record.fields
    record_type = fields.get("warc-type", "").lower()
    if record_type not in ("response", "resource", "revisit"):
        raise BadRecord("not_a_capture")
    url = target_url(fields)
    time = parse_time(fields.get("warc-date", ""))
    if url.startswith(("dns:", "metadata:", "whois:", "urn:pageinfo:", "urn:text")):
        raise BadRecord("not_a_capture")
    if not url or len(url) > MAX_URL_LENGTH:
        raise BadRecord("bad_url")
    if time is None:
        raise BadRecord("bad_date")
    if record.block is None:
        raise BadRecord("video_or_audio" if isinstance(record, Media) else "too_large")
    response = response_of(record)
    if response.status in _REDIRECTS:
        return _redirect(record, url, time, response)
    if response.status == 304 or (record_type == "revisit" and response.status in (200, 203)):
        return Capture("revisit", url, time, record.location, _names_of_original(record, url, response))
    if response.status not in (200, 203):
        raise BadRecord("partial_response" if response.status == 206 else "http_status")
    return _content(record, url, time, response, read_pdfs)


def read_image(data: bytes) -> Image:
    digest = hashlib.sha256(data).hexdigest()
    facts = _probed.get(digest)
    if facts is None:
        try:
            facts = probe(data)
        except BadRecord as error:
            facts = error.reason
        _probed[digest] = facts
    if isinstance(facts, str):
        raise BadRecord(facts)
    return Image(digest, facts, data)


def embedded_images(record: Record, page_numbers: set[int | None]) -> Iterator[bytes]:
    """Yields the images inside a record's page or PDF, those of `page_numbers` first. Raises `BadRecord`."""
    response = response_of(record)
    data = payload_of(response).data
    label = response.headers.get("content-type", "")
    if is_pdf(data, media_type(label)):
        yield from pictures_in(data, page_numbers)
    else:
        page = _parse_text(target_url(record.fields), data, label)[1]
        yield from (reference.data for reference in page.references if reference.data)


def _redirect(record: Record, url: str, time: int, response: Response) -> Capture:
    location = clean_url(response.headers.get("location", ""))
    target = resolve(url, location) if 0 < len(location) <= MAX_URL_LENGTH else None
    if not target:
        raise BadRecord("http_status")
    if exact_key(target) == exact_key(url):  # to https or www: references match the target as it is
        raise BadRecord("redirect_to_itself")
    return Capture("redirect", url, time, record.location, target=target)


def _content(record: Record, url: str, time: int, response: Response, read_pdfs: bool) -> Capture:
    label = response.headers.get("content-type", "")
    if _PACKED_FILE.search(url) and not label.lower().startswith(("image/", "text/")):
        raise BadRecord("other_type")
    payload = payload_of(response)
    if mime := sniff(payload.data):
        if _is_cut(record, payload, mime):
            raise BadRecord("cut_payload")
        try:
            image = read_image(payload.data)
        except BadRecord as error:
            return Capture("unfit", url, time, record.location, _names(record, url, time, response), unfit=error.reason)
        names = list(dict.fromkeys([*_names(record, url, time, response), f"sha256:{image.digest}"]))
        return Capture("image", url, time, record.location, names, image)
    if is_pdf(payload.data, media_type(label)):
        if not read_pdfs:
            raise BadRecord("pdf_turned_off")
        page, counters = parse_pdf(payload.data)
        return Capture("page", url, time, record.location, _names(record, url, time, response), page=page, pdf=counters)
    kind, page = _parse_text(url, payload.data, label)
    return Capture(kind, url, time, record.location, _names(record, url, time, response), page=page)


def _parse_text(url: str, data: bytes, label: str) -> tuple[str, Page]:
    """Returns the kind of capture, and what it refers to. `label` is its Content-Type."""
    kind = "feed" if looks_like_feed(data) else _text_kind(url, media_type(label), data[:1024])
    page = _PARSERS[kind](url, data, charset(label))
    if kind not in ("feed", "json"):
        return kind, page
    if not page.references and not page.references_cut:
        raise BadRecord("other_type")
    return "page", page


def _is_cut(record: Record, payload: Payload, mime: str) -> bool:
    """Crawlers mark whole images as truncated, leave a wrong Content-Length, and drop the last, empty chunk."""
    is_marked = "warc-truncated" in record.fields
    if "warc-segment-number" in record.fields or (is_marked and payload.short):
        return True
    return (is_marked or payload.cut or payload.short) and not ends_properly(payload.data, mime)


def _text_kind(url: str, media: str, head: bytes) -> str:
    path = url.partition("?")[0].lower()
    if not head:
        raise BadRecord("empty")
    if looks_like_html(head) and not media.endswith(("json", "script", "css")):
        return "page"
    if media == "text/css" or path.endswith(".css"):
        return "stylesheet"
    if media.endswith(("javascript", "ecmascript", "jscript")) or path.endswith((".js", ".mjs")):
        return "script"
    if media.endswith("json") or path.endswith(".json"):
        return "json"
    if "html" in media:
        return "page"
    raise BadRecord("not_an_image" if media.startswith("image/") else "other_type")


def _names(record: Record, url: str, time: int, response: Response) -> list[str]:
    """Returns every name by which a revisit may point here. ARC declares no digest, and revisits of it use SHA-1."""
    declared = digest_name(record.fields.get("warc-payload-digest", ""))
    names = [declared, clean_url(record.fields.get("warc-record-id", "")), f"{time} {exact_key(url)}"]
    if not (declared or "").startswith("sha1:"):
        names.append(f"sha1:{hashlib.sha1(response.body, usedforsecurity=False).hexdigest()}")
    return [*filter(None, names), EARLIER_CAPTURE + exact_key(url)]


def _names_of_original(record: Record, url: str, response: Response) -> list[str]:
    fields = record.fields
    original = exact_key(clean_url(fields.get("warc-refers-to-target-uri", "")) or url)
    time = parse_time(fields.get("warc-refers-to-date", ""))
    digest = digest_name(fields.get("warc-payload-digest", ""))
    names = [digest, clean_url(fields.get("warc-refers-to", "")), time and f"{time} {original}"]
    not_modified = response.status == 304 or "server-not-modified" in fields.get("warc-profile", "")
    if not time and (not_modified or not any(names)):
        names.append(EARLIER_CAPTURE + original)
    return [name for name in names if isinstance(name, str) and name]

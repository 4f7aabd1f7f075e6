"""What extract would find in a file, as plain data for a person or a script."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.interpret import Capture, Image, read_image
from imgsearch.archive.containers.framing import MAX_RECORD_BYTES
from imgsearch.archive.containers.reader import Archive, NotAnArchive
from imgsearch.archive.sources import ReadError, Source
from imgsearch.core.errors import BadRecord, UserError
from imgsearch.pages.html import looks_like_html, parse_page
from imgsearch.pages.references import Page
from imgsearch.pdfs.reading import is_pdf, parse_pdf

_Line = dict[str, Any]


def inspect_file(url: str, page_url: str, counters: Counter[str], flaws: list[str]) -> Iterator[_Line]:
    """`page_url` is where an HTML file or a PDF is taken to be from."""
    try:
        try:
            with closing(Archive(url)) as archive:
                for capture in captures(archive.records(), counters, flaws):
                    yield _capture(capture)
                    yield from _references(capture.url, str(capture.time), capture.page)
        except NotAnArchive:
            counters.clear()
            flaws.clear()
            yield from _references(page_url, None, _loose_page(url, page_url))
    except ReadError as error:
        raise UserError(f"{url} {error}.") from error


def _loose_page(url: str, page_url: str) -> Page:
    with Source(url) as file:
        body = file.read(MAX_RECORD_BYTES + 1)
    is_html = looks_like_html(body[:1024]) or url.lower().endswith((".html", ".htm", ".xhtml"))
    if not (is_html or is_pdf(body, url.lower())):
        raise UserError(f"{url} is not an ARC, WARC, WACZ or HTML file, nor a PDF.")
    try:
        if len(body) > MAX_RECORD_BYTES:
            raise BadRecord("too_large")
        return parse_page(page_url, body, None) if is_html else parse_pdf(body)[0]
    except BadRecord as error:
        raise UserError(f"{url} would be left out: {error.reason.replace('_', ' ')}.") from error


def _capture(capture: Capture) -> _Line:
    line = {"type": "capture", "kind": capture.kind, "url": capture.url, "time": str(capture.time)}
    extra = {"pageTitle": capture.page and capture.page.title, "target": capture.target, "leftOut": capture.unfit}
    return (
        line | _image(capture.image) | {name: value for name, value in extra.items() if value} | vars(capture.location)
    )


def _references(url: str, time: str | None, page: Page | None) -> Iterator[_Line]:
    for reference in page.references if page else ():
        assert page
        if reference.kind == "opener":
            continue
        line: _Line = {"type": "reference", "kind": reference.kind, "url": reference.url or None}
        line |= {"alt": reference.alt, "title": reference.title, "caption": reference.caption.replace("\n", " ")}
        line |= {"captionSource": reference.caption_source, "context": reference.context}
        line |= {"pageURL": url, "pageTstamp": time, "pageTitle": page.title}
        if reference.page_number:
            line["pageNumber"] = reference.page_number
        try:
            line |= _image(read_image(reference.data) if reference.data else None)
        except BadRecord as error:
            line["leftOut"] = error.reason
        yield line


def _image(image: Image | None) -> _Line:
    if image is None:
        return {}
    facts = image.facts
    return {"imgDigest": image.digest, "imgMimeType": facts.mime, "imgWidth": facts.width, "imgHeight": facts.height}

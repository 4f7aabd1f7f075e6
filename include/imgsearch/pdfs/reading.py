"""A PDF as a page whose pictures are inline. It is parsed in a child process, under limits of time and memory."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import Any, TypeVar

from imgsearch.core.child import ChildDied
from imgsearch.core.errors import BadRecord
from imgsearch.images.isolated import Isolation
from imgsearch.pages.references import Page

CPU_SECONDS = 30.0
_SECONDS_A_MEGABYTE = 20  # more, since a megabyte can hold a hundred scanned pages
_MAX_CPU_SECONDS = 600
_MEMORY_BYTES = 1536 << 20
_LARGE_BYTES = 8 << 20

_START = re.compile(rb"(?:\s|\xef\xbb\xbf){0,1024}%PDF-")

_Result = TypeVar("_Result")
_isolation = Isolation()


def is_pdf(data: bytes, media_type: str) -> bool:
    """Readers allow a kilobyte of junk before the signature. That is believed only of a file labelled as a PDF."""
    return bool(_START.match(data)) or (media_type.endswith("pdf") and b"%PDF-" in data[:1024])


def parse_pdf(pdf: bytes) -> tuple[Page, Counter[str]]:
    """Returns the page, and counters of what was left out of it. Raises `BadRecord` if nothing can be read."""
    return _in_child(_parse, pdf)


def pictures_in(pdf: bytes, page_numbers: Collection[int | None]) -> Iterator[bytes]:
    """Yields the pictures of these pages, and then, for a caller that goes on, those of the whole document."""
    if None not in page_numbers:
        yield from _in_child(_pictures_on, pdf, page_numbers)
    yield from (reference.data for reference in parse_pdf(pdf)[0].references if reference.data)


def _in_child(function: Callable[..., _Result], pdf: bytes, *arguments: Any) -> _Result:
    seconds = min(_MAX_CPU_SECONDS, CPU_SECONDS + _SECONDS_A_MEGABYTE * (len(pdf) >> 20))
    try:
        return _isolation.call(seconds, _MEMORY_BYTES, function, pdf, *arguments, is_large=len(pdf) > _LARGE_BYTES)
    except ChildDied as error:
        raise BadRecord("pdf_too_slow" if error.out_of_time else "pdf_damaged") from error


def _parse(pdf: bytes) -> tuple[Page, Counter[str]]:
    from imgsearch.pdfs.document import Document

    with closing(Document(pdf)) as document:
        return document.as_page(), +document.counters


def _pictures_on(pdf: bytes, page_numbers: Collection[int]) -> list[bytes]:
    from imgsearch.pdfs.document import Document

    with closing(Document(pdf)) as document:
        return [data for number in sorted(page_numbers) for data in document.pictures_on(number)]

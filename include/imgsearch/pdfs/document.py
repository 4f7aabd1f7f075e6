"""From a PDF's bytes to its pictures and their words. Only the child process runs this."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

import pypdfium2 as pdfium
import pypdfium2.raw as api

from imgsearch.core.errors import BadRecord
from imgsearch.core.text import storable
from imgsearch.images.frames import small_frames
from imgsearch.images.metadata import MOST_LINES
from imgsearch.images.probe import sniff
from imgsearch.pages.prose import tidy
from imgsearch.pages.references import Page, Reference
from imgsearch.pdfs import repair
from imgsearch.pdfs.boxes import Box
from imgsearch.pdfs.captions import Caption, captions_of, text_near
from imgsearch.pdfs.labels import alt_texts, title_of
from imgsearch.pdfs.pictures import WHOLE_PAGE, Picture, flattened, joined
from imgsearch.pdfs.pieces import pieces_of, view_of
from imgsearch.pdfs.pixels import Painter, stream_digest
from imgsearch.pdfs.text import blocks_of, painted_characters, whole_text

MAX_PAGES = 2000
MAX_PICTURES = 2000
MAX_PIECES = 20_000  # on one page
MAX_PICTURE_BYTES = 256 << 20  # of all pictures together
MAX_PIXELS_DRAWN = 10_000_000_000

_MOST_CAPTIONED = 200  # pictures on one page
_CONTEXT_CHARACTERS = 600
_STAMP_CHARACTERS = 150  # a library may print a line or two on a scan
_LOGO_SHARE = 0.4  # of the pages, since a logo may be on every other one
_WIDEST_LOOSE = 5  # a longer image that has lost its page may be a strip


class Document:
    """Close it after use. Opening raises `BadRecord`: `pdf_locked`, `pdf_cut` or `pdf_damaged`."""

    def __init__(self, pdf: bytes) -> None:
        self.counters = Counter[str]()
        self._flaw = "cut" if repair.is_cut(pdf) else ""
        self._painter = Painter(pdf)
        self._pictures: set[bytes] = set()
        self._bytes = 0
        document = None
        if not self._flaw or b"/Encrypt" in pdf:  # a repair cannot unpack encrypted objects
            document = _opened(pdf)
        self._own_pages = len(document) if document else 0
        if not document:
            self._flaw = self._flaw or "damaged"
            pdf, self._own_pages = repair.repaired(pdf)
            document = _opened(pdf)
        if not document:
            raise BadRecord(f"pdf_{self._flaw}")
        self._document: pdfium.PdfDocument = document

    def close(self) -> None:
        self._document.close()

    def as_page(self) -> Page:
        """Returns the whole document as one page, whose references hold the pictures."""
        references = _each_once(list(self._references()), min(self._own_pages, MAX_PAGES))
        if self._flaw and not references:
            raise BadRecord(f"pdf_{self._flaw}")
        self.counters["read"] += 1
        if self._flaw:
            self.counters[self._flaw] += 1
        title = _clean(title_of(self._document)) if references else ""
        return Page(title, references, "utf-8")

    def pictures_on(self, page_number: int) -> list[bytes]:
        return [reference.data for reference in self._on_page(page_number - 1) if reference.data]

    def _references(self) -> Iterator[Reference]:
        for index in range(len(self._document)):
            if MAX_PAGES <= index < self._own_pages or self._is_full():
                self.counters["pages_past_limit"] += index < self._own_pages
            else:
                yield from self._on_page(index)

    def _is_full(self) -> bool:
        too_much = self._bytes > MAX_PICTURE_BYTES or self._painter.pixels_drawn > MAX_PIXELS_DRAWN
        return too_much or len(self._pictures) >= MAX_PICTURES

    def _on_page(self, index: int) -> list[Reference]:
        try:
            with closing(self._document[index]) as page:
                return self._shown(page, index + 1) if index < self._own_pages else self._loose(page)
        except pdfium.PdfiumError:
            self.counters["pages_damaged"] += 1
            return []

    def _shown(self, page: pdfium.PdfPage, page_number: int) -> list[Reference]:
        pieces = list(islice(pieces_of(page), MAX_PIECES))
        if not pieces:
            return []
        whole = view_of(page)[1]
        pictures = joined(pieces)
        largest = max(pictures, key=lambda picture: picture.visible.area)
        is_covered = largest.visible.area >= WHOLE_PAGE * whole.area
        painted = painted_characters(page, largest.parts[0].piece.image) if is_covered else 0
        may_be_scan = is_covered and painted < _STAMP_CHARACTERS
        if may_be_scan and (layered := flattened(pieces, whole)):
            largest = layered
            pictures = [layered]
        kept = [(picture, data) for picture in pictures if (data := self._bytes_of(picture))]
        references = _with_words(page, whole, kept, page_number)
        for at, (picture, data) in enumerate(kept):
            if may_be_scan and picture is largest:
                references[at] = _as_scan(page, references[at], data, painted)
        return references

    def _loose(self, page: pdfium.PdfPage) -> list[Reference]:
        """Returns the image of a page that the repair added, unless one of the document's own pages has shown it."""
        references = []
        for piece in pieces_of(page):
            if stream_digest(piece) in self._painter.streams_used:
                continue
            if max(piece.size) > _WIDEST_LOOSE * min(piece.size):
                self.counters["pictures_left_out.strip"] += 1
            elif data := self._bytes_of(Picture.of(piece)):
                references.append(_bare("pdf", data, None))
        return references

    def _bytes_of(self, picture: Picture) -> bytes | None:
        try:
            if self._is_full():
                raise BadRecord("past_limit")
            data = self._painter.bytes_of(picture.parts, picture.size)
        except BadRecord as error:
            self.counters[f"pictures_left_out.{error.reason}"] += 1
            return None
        if data not in self._pictures:
            self._pictures.add(data)
            self._bytes += len(data)
        return data


def _opened(pdf: bytes) -> pdfium.PdfDocument | None:
    try:
        return pdfium.PdfDocument(pdf)
    except pdfium.PdfiumError as error:
        if error.err_code in (api.FPDF_ERR_PASSWORD, api.FPDF_ERR_SECURITY):
            raise BadRecord("pdf_locked") from error
        return None


def _with_words(page: pdfium.PdfPage, whole: Box, kept: list[tuple[Picture, bytes]], number: int) -> list[Reference]:
    if not kept:
        return []
    # A background has no caption: the text over it does not describe it.
    boxes = [picture.visible for picture, _ in kept if picture.visible.area < 0.9 * whole.area][:_MOST_CAPTIONED]
    blocks = blocks_of(page, boxes)
    captions = dict(zip(boxes, captions_of(boxes, blocks, whole), strict=True))
    alts = alt_texts(page)
    references = []
    for picture, data in kept:
        caption = captions.get(picture.visible, Caption())
        reference = replace(
            _bare("pdf", data, number),
            alt=_clean(alts.get(picture.parts[0].piece.mark, "")),
            caption=_clean(caption.text),
            caption_source=caption.source,
            context=tidy(storable(text_near(picture.visible, blocks, caption.text)), _CONTEXT_CHARACTERS),
        )
        references.append(reference)
    return references


def _as_scan(page: pdfium.PdfPage, reference: Reference, data: bytes, painted: int) -> Reference:
    """A picture that fills its page is a scan if it has a text layer or is mostly paper, and otherwise a photo."""
    lines = [line for line in map(_clean, whole_text(page)) if line]
    has_layer = sum(map(len, lines)) > 1.5 * painted
    if not has_layer and not _is_paper(data):
        return reference
    text_layer = "\n".join(lines[:MOST_LINES]) if has_layer else ""
    return replace(reference, kind="pdf_scan", caption="", caption_source="", context="", text_layer=text_layer)


def _is_paper(data: bytes) -> bool:
    """Says whether most of a picture is one pale tone."""
    with suppress(BadRecord):
        levels = small_frames(data, sniff(data) or "")[0].convert("L").histogram()
        return max(sum(levels[start : start + 48]) for start in range(160, 209, 8)) > 0.6 * sum(levels)
    return False


def _each_once(references: list[Reference], pages: int) -> list[Reference]:
    """Keeps a picture at its first page, and wherever it has other words. A logo is kept once, with no caption."""
    by_picture = defaultdict[bytes | None, list[Reference]](list)
    for reference in references:
        by_picture[reference.data].append(reference)
    kept = []
    for first, *others in by_picture.values():
        shown_on = len({reference.page_number for reference in (first, *others)})
        if shown_on >= max(3, _LOGO_SHARE * pages) or shown_on == pages == 2:
            kept.append(replace(_bare("pdf_logo", first.data, first.page_number), alt=first.alt))
            continue
        by_words = {(reference.alt, reference.caption): reference for reference in reversed(others)}
        kept.append(first)
        kept += [other for words, other in by_words.items() if any(words) and words != (first.alt, first.caption)]
    return kept


def _bare(kind: str, data: bytes | None, page_number: int | None) -> Reference:
    return Reference("", "", None, kind, data=data, page_number=page_number)


def _clean(text: str) -> str:
    return tidy(storable(text))

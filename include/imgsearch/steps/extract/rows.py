"""A capture as rows of the tables that extract writes."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

from imgsearch.archive.captures.interpret import Capture, Image, read_image
from imgsearch.core.errors import BadRecord
from imgsearch.core.urls import exact_key, host_of, plain_url, surt_key
from imgsearch.pages.references import Page, Reference
from imgsearch.spark.apart import Apart

TABLES = ("captures", "references", "aside")

_STAGED_REMEMBERED = 100_000

Row = dict[str, Any]


class Writer(Protocol):
    def add(self, row: Row, size: int = 0) -> None: ...


class Rows:
    """Writes the rows of one file's captures, and counts what they hold."""

    def __init__(
        self, writers: Mapping[str, Writer], collection: str, counters: Counter[str], can_seek: bool, apart: Apart
    ) -> None:
        self._writers = writers
        self._collection = collection
        self._counters = counters
        self._can_seek = can_seek
        self._apart = apart
        self._staged: set[str] = set()

    def add(self, capture_id: int, capture: Capture) -> None:
        target = capture.target
        if capture.page and capture.page.main_picture:  # such a page leads to its picture as a redirect does
            target = capture.page.main_picture
            self._counters["picture_pages"] += 1
        row = {"id": capture_id, "kind": capture.kind, "collection": self._collection, "names": capture.names}
        row |= {"url": capture.url, "host": host_of(capture.url), "time": capture.time}
        row |= _keys(capture.url) | vars(capture.location)
        own = _facts(capture.image) | _keys(target, "target_")
        if capture.kind in ("image", "unfit", "revisit") and (plain := plain_url(capture.url)):
            own["plain_surt"] = surt_key(plain)
        self._writers["captures"].add(row | own)
        if capture.image and not self._can_seek:
            self._stage(capture.image)
        if capture.page:
            self._add_references(row, capture, capture.page)

    def _add_references(self, source: Row, capture: Capture, page: Page) -> None:
        shown = {reference.url or reference.data for reference in page.references if reference.shows_image}
        common = {"source": source["id"], "in_page": capture.kind == "page"}
        common |= {"base_href": page.base_href, "encoding": page.encoding}
        common |= {f"page_{column}": source[column] for column in ("url", "surt", "host", "time")}
        common |= {"page_title": page.title or None, "page_images": len(shown)}
        if page.references_cut:
            self._counters["references_cut"] += page.references_cut
        for reference in page.references:
            row = common | self._words(reference)
            if reference.data is None:
                row |= {"href": reference.href, **_keys(reference.url), **_keys(reference.retry_url, "retry_")}
            elif image := self._inline(source, reference.data):
                # Its keys match no capture, and spread such rows over the partitions.
                row |= {"surt": image.digest, "exact": image.digest, "inline": _facts(image) | vars(capture.location)}
            else:
                continue
            self._count(reference, capture.kind)
            self._writers["references"].add(row, len(reference.href) + len(reference.url) + len(reference.text_layer))

    def _count(self, reference: Reference, holder: str) -> None:
        """Dedup plans its joins by these counters."""
        self._counters[f"references.{holder}"] += 1
        if reference.retry_url:
            self._counters["references_resized" if reference.href.isascii() else "references_with_accents"] += 1
        if reference.in_link:
            self._counters["references_in_links"] += 1

    def _words(self, reference: Reference) -> Row:
        words: Row = {
            "via": reference.kind,
            "caption_source": reference.caption_source or None,
            "other_captions": list(reference.other_captions) or None,
            "context": reference.context or None,
            "picture": reference.picture,
            "in_link": reference.in_link,
            "page_number": reference.page_number,
            "text_layer": reference.text_layer or None,
        }
        for column, text in (("alt", reference.alt), ("title", reference.title), ("caption", reference.caption)):
            if text:
                words[column] = text
                self._counters["texts"] += 1
                self._counters["texts_with_fffd"] += "\ufffd" in text
        return words

    def _inline(self, source: Row, data: bytes) -> Image | None:
        try:
            image = self._apart.call(read_image, data)
        except BadRecord as error:
            self._counters[f"inline.{error.reason}"] += 1
            return None
        self._counters["inline.kept"] += 1
        url = f"{source['url']}#image-{image.digest[:12]}"
        self._writers["captures"].add(source | _facts(image) | {"kind": "inline", "url": url, "names": []})
        self._stage(image)  # so that the thumbnail step need not parse the page again
        return image

    def _stage(self, image: Image) -> None:
        if image.digest not in self._staged:
            if len(self._staged) >= _STAGED_REMEMBERED:
                self._staged.clear()
            self._staged.add(image.digest)
            self._writers["aside"].add({"digest": image.digest, "payload": image.data}, len(image.data))


def _keys(url: str | None, prefix: str = "") -> Row:
    return {f"{prefix}surt": surt_key(url), f"{prefix}exact": exact_key(url)} if url else {}


def _facts(image: Image | None) -> Row:
    if image is None:
        return {}
    return {"digest": image.digest, "mime": image.facts.mime, "width": image.facts.width, "height": image.facts.height}

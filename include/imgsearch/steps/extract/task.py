"""From an archive file, or a split of one, to parts of the store. This is what a Spark task of extract runs."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from imgsearch.archive.captures.accounting import FLAWS_NAMED, captures
from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.captures.interpret import Capture, Image, read_image
from imgsearch.archive.containers.reader import Archive, NoSeam, NotAnArchive
from imgsearch.archive.retries import Retries
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.core.urls import exact_key, host_of, surt_key
from imgsearch.pages.references import Page, Reference
from imgsearch.spark.apart import Apart
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.parquet import PartWriter
from imgsearch.store.files.tables import Part

_STAGED_REMEMBERED = 100_000
_LOADED = ("stylesheet", "script_file")


@dataclass(frozen=True)
class Split:
    """By default a whole file."""

    file_id: int
    url: str
    start: int = 0
    end: int | None = None
    first_number: int = 0  # of its captures in the file


@dataclass
class Extracted:
    file_id: int
    parts: list[Part] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    flaws: list[str] = field(default_factory=list)  # where the file is damaged
    first_capture: int | None = None
    last_capture: int | None = None
    attempts: int = 1
    error: str | None = None  # why the file as a whole failed
    unreadable: bool = False


def extract_file(folder: Folder, collection: str, retries: Retries, split: Split) -> Extracted:
    def extract() -> Extracted:
        with ExitStack() as files:
            writers = {name: PartWriter(files, folder, name, collection, split.file_id) for name in _Rows.TABLES}
            result = _extract(writers, collection, split)
            result.parts = [part for writer in writers.values() for part in writer.finish()]
        return result

    return _tried(retries, split, extract)


def extract_bundle(folder: Folder, collection: str, retries: Retries, splits: list[Split]) -> list[Extracted]:
    """Tiny files are read in memory. Their parts share one file for each table, and there are few of those."""
    if len(splits) == 1:
        return [extract_file(folder, collection, retries, splits[0])]

    def extract(split: Split) -> Extracted:
        held = {name: _Held() for name in writers}
        result = _extract(held, collection, split)
        for name, rows in held.items():
            for row, size in rows:
                writers[name].add(row, size)
            counts[split.file_id, name] = len(rows)
        return result

    with ExitStack() as files:
        writers, counts = {name: PartWriter(files, folder, name, collection) for name in _Rows.TABLES}, Counter[Any]()
        results = [_tried(retries, split, partial(extract, split)) for split in splits]
        shared = [part for writer in writers.values() for part in writer.finish()]
    for result in results:
        own = (replace(part, file_id=result.file_id, rows=counts[result.file_id, part.table]) for part in shared)
        result.parts = [part for part in own if part.rows]
    return results


def _tried(retries: Retries, split: Split, extract: Callable[[], Extracted]) -> Extracted:
    try:
        result, attempts = retries.call(extract)
    except ReadError as error:
        return Extracted(split.file_id, attempts=retries.attempts, error=str(error), unreadable=True)
    except (NotAnArchive, NoSeam) as error:
        return Extracted(split.file_id, error=str(error) or "was split inside a record")
    result.attempts = attempts
    return result


def joined(splits: list[Extracted]) -> Extracted:
    """The result of a file whose splits, given in order, were all read."""
    times = [time for each in splits for time in (each.first_capture, each.last_capture) if time]
    return Extracted(
        splits[0].file_id,
        [part for each in splits for part in each.parts],
        sum((each.counters for each in splits), Counter()),
        [flaw for each in splits for flaw in each.flaws][:FLAWS_NAMED],
        min(times, default=None),
        max(times, default=None),
        max(each.attempts for each in splits),
    )


class _Held(list[tuple[dict[str, Any], int]]):
    def add(self, row: dict[str, Any], size: int = 0) -> None:
        self.append((row, size))


def _extract(writers: Mapping[str, PartWriter | _Held], collection: str, split: Split) -> Extracted:
    result, file_id = Extracted(split.file_id), split.file_id
    with closing(Archive(split.url, Skipper(split.url, result.counters))) as archive, closing(Apart()) as apart:
        rows = _Rows(writers, collection, result.counters, archive.can_seek, apart)
        records = archive.records_between(split.start, split.end) if split.start or split.end else archive.records()
        found = captures(records, result.counters, result.flaws, apart.call)
        for number, capture in enumerate(found, split.first_number):
            rows.add(file_id << 32 | number, capture)
            result.first_capture = min(capture.time, result.first_capture or capture.time)
            result.last_capture = max(capture.time, result.last_capture or capture.time)
    return result


class _Rows:
    TABLES = ("captures", "references", "aside")

    def __init__(
        self,
        writers: Mapping[str, PartWriter | _Held],
        collection: str,
        counters: Counter[str],
        can_seek: bool,
        apart: Apart,
    ) -> None:
        self._writers, self._collection, self._counters, self._can_seek = writers, collection, counters, can_seek
        self._apart = apart
        self._staged: set[str] = set()

    def add(self, capture_id: int, capture: Capture) -> None:
        row = {"id": capture_id, "kind": capture.kind, "collection": self._collection, "names": capture.names}
        row |= {"url": capture.url, "host": host_of(capture.url), "time": capture.time}
        row |= _keys(capture.url) | _keys(capture.target, "target_") | vars(capture.location)
        self._writers["captures"].add(row | _facts(capture.image))
        if capture.image and not self._can_seek:
            self._stage(capture.image)
        if capture.page:
            self._add_references(row, capture, capture.page)

    def _add_references(self, source: dict[str, Any], capture: Capture, page: Page) -> None:
        counters, in_page = self._counters, capture.kind == "page"
        shown = {reference.url or reference.data for reference in page.references if reference.kind not in _LOADED}
        common = {"source": source["id"], "in_page": in_page, "base_href": page.base_href, "encoding": page.encoding}
        common |= {f"page_{column}": source[column] for column in ("url", "surt", "host", "time")}
        common |= {"page_title": page.title or None, "page_images": len(shown)}
        if page.references_cut:
            counters["references_cut"] += page.references_cut
        for reference in page.references:
            row = common | _words(reference, counters)
            if reference.data is None:
                row |= {"href": reference.href, **_keys(reference.url), **_keys(reference.retry_url, "retry_")}
            elif image := self._inline(source, reference.data):
                # Its keys match no capture, and spread such rows over the partitions.
                row |= {"surt": image.digest, "exact": image.digest, "inline": _facts(image) | vars(capture.location)}
            else:
                continue
            counters[f"references.{capture.kind}"] += 1
            if reference.retry_url:
                counters["references_with_accents"] += 1
            self._writers["references"].add(row, len(reference.href) + len(reference.url))

    def _inline(self, source: dict[str, Any], data: bytes) -> Image | None:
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


def _keys(url: str | None, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}surt": surt_key(url), f"{prefix}exact": exact_key(url)} if url else {}


def _facts(image: Image | None) -> dict[str, Any]:
    if image is None:
        return {}
    return {"digest": image.digest, "mime": image.facts.mime, "width": image.facts.width, "height": image.facts.height}


def _words(reference: Reference, counters: Counter[str]) -> dict[str, Any]:
    words = {"via": reference.kind, "caption_source": reference.caption_source or None}
    for column, text in (("alt", reference.alt), ("title", reference.title), ("caption", reference.caption)):
        if text:
            words[column] = text
            counters["texts"] += 1
            counters["texts_with_fffd"] += "\ufffd" in text
    return words

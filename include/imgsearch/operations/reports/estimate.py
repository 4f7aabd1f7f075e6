"""ingest --dry-run: what an ingest would find and cost, from a sample of its files. It writes nothing."""

import hashlib
import os
import random
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice

import psutil

from imgsearch.archive import discovery
from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.containers.framing import Damage, Record
from imgsearch.archive.containers.reader import Archive, NoSeam, NotAnArchive
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord, UserError
from imgsearch.core.settings import Settings
from imgsearch.images.thumbnail import render
from imgsearch.store.ledger import catalog
from imgsearch.store.store import open_store

_PLACES = 240
_BYTES_AT_EACH = 200_000
_RENDERED = 150
# From docs/performance.md: what is not sampled.
_START_SECONDS = 25
_LATER_STEPS = 1.8  # dedup, merge and index, as a multiple of extract and thumbnail with them
_TABLE_BYTES = 2000
_INDEX_BYTES = 900
_VECTOR_BYTES = 2100  # in the store and in the index
_MODEL_SECONDS = {"gantman": 0.02, "siglip": 0.2, "ocr": 0.25}  # of a core, for an image


@dataclass(frozen=True)
class Estimate:
    sources: dict[str, int]  # the files that each has left to read
    bytes: int
    sampled_bytes: int
    images: int
    seconds: float
    model_seconds: float
    disk_bytes: int


@dataclass
class _Sample:
    size: int = 0
    seconds: float = 0
    seen: Counter[str] = field(default_factory=Counter)  # by digest
    payloads: dict[str, bytes] = field(default_factory=dict)


def estimate(settings: Settings, collection: str, sources: Sequence[str]) -> Estimate:
    registered, done = _known(settings, catalog.check_name(collection))
    if not (sources or registered):
        raise UserError(f"There is no collection {collection!r}. Name its sources.")
    by_source = {
        source: discovery.find(source).files
        for source in dict.fromkeys([*registered, *map(discovery.normalise, sources)])
    }
    left = {
        source: {url: facts for url, facts in files.items() if done.get(url) != facts.get("version")}
        for source, files in by_source.items()
    }
    listed = {url: facts.get("size") for files in left.values() for url, facts in files.items()}
    known = [size for size in listed.values() if size] or [_size(url) for url in islice(listed, 5)]
    sizes = {url: size or sum(known) // len(known) for url, size in listed.items()}  # a list of URLs gives none
    sample = _sampled(sizes, settings.pdfs == "on")
    total = sum(sizes.values())
    share = min(1.0, sample.size / total) if sample.size else 1.0
    images = _distinct(sample.seen, share)
    pixel_seconds, thumbnail_bytes = _rendering(sample)
    cores = len(os.sched_getaffinity(0))
    vectors = settings.vectors == "on" or (settings.vectors == "auto" and not settings.model_dir)
    models = {"gantman": settings.model_dir, "siglip": vectors or not settings.model_dir, "ocr": settings.ocr == "on"}
    return Estimate(
        {source: len(files) for source, files in left.items()},
        total,
        min(total, sample.size),
        images,
        _START_SECONDS + _LATER_STEPS * (sample.seconds / share + images * pixel_seconds) / cores,
        images * sum(_MODEL_SECONDS[name] for name, used in models.items() if used) / cores,
        round(images * (thumbnail_bytes + _TABLE_BYTES + _INDEX_BYTES + (_VECTOR_BYTES if vectors else 0))),
    )


def _known(settings: Settings, name: str) -> tuple[list[str], dict[str, str]]:
    """Returns the collection's sources, and the version of each file that has been read."""
    if settings.ledger_url or (settings.home / "ledger.db").exists():
        with closing(open_store(settings).ledger) as ledger, suppress(UserError):
            read = catalog.files(ledger, name, "done", "partial")
            return catalog.collection(ledger, name).sources, {file.url: file.version for file in read}
    return [], {}


def _size(url: str) -> int:
    with suppress(ReadError), closing(Archive(url)) as archive:
        return archive.size()
    return 0


def _sampled(sizes: dict[str, int], read_pdfs: bool) -> _Sample:
    """Reads stretches chosen at random, since even distances would meet the same images in two crawls of one site."""
    sample = _Sample()
    urls = list(sizes)
    firsts = list(accumulate((-(-size // _BYTES_AT_EACH) for size in sizes.values()), initial=0))
    for place in sorted(random.Random(0).sample(range(firsts[-1]), min(_PLACES, firsts[-1]))):
        at = bisect_right(firsts, place) - 1
        start = (place - firsts[at]) * _BYTES_AT_EACH
        with suppress(ReadError, NotAnArchive, NoSeam), closing(Archive(urls[at])) as archive:
            _add(sample, _stretch(archive, start, _BYTES_AT_EACH), read_pdfs)
        sample.size += min(_BYTES_AT_EACH, sizes[urls[at]] - start)
    return sample


def _stretch(archive: Archive, start: int, length: int) -> Iterator[Record | Damage]:
    """Yields the records that start in a stretch. It begins at 0 in a file that cannot be read from the middle."""
    if start and archive.can_split():
        records = archive.records_between(first, None) if (first := archive.record_near(start)) else iter(())
    else:
        records = archive.records()
        start = 0
    taken = 0
    for item in records:
        taken += len(item.block or b"") // 2 if isinstance(item, Record) and item.location.skip else 0  # zipped as one
        if item.location.offset + taken >= start + length:
            return
        yield item


def _add(sample: _Sample, records: Iterator[Record | Damage], read_pdfs: bool) -> None:
    held = list(records)
    started = _cpu_seconds()
    for capture in captures(held, Counter(), [], read_pdfs=read_pdfs):
        references = capture.page.references if capture.page else []
        inline = [reference.data for reference in references if reference.data and len(reference.data) > 1000]
        for data in [capture.image.data] if capture.image else inline:
            sample.seen[digest := hashlib.sha256(data).hexdigest()] += 1
            sample.payloads[digest] = data
    sample.seconds += _cpu_seconds() - started
    sample.payloads = dict(sorted(sample.payloads.items())[:_RENDERED])


def _distinct(seen: Counter[str], share: float) -> int:
    """Estimates the images in the whole by Haas and Stokes's jackknife: one that was met once stands for more."""
    met = Counter(seen.values())
    rare = met[1] + met[2]
    return len(seen) - rare + round(rare / (1 - (1 - share) * met[1] / (met[1] + 2 * met[2] or 1)))


def _rendering(sample: _Sample) -> tuple[float, float]:
    """Returns the mean seconds and bytes of a thumbnail."""
    started = _cpu_seconds()
    sizes = []
    for payload in sample.payloads.values():
        with suppress(BadRecord):
            rendition = render(payload)
            sizes.append(sum(map(len, [rendition.thumbnail, *rendition.frames])))
    return ((_cpu_seconds() - started) / len(sizes), sum(sizes) / len(sizes)) if sizes else (0, 0)


def _cpu_seconds() -> float:
    """Returns the CPU time of this process and of its child, which reads PDFs and some formats of image."""
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)

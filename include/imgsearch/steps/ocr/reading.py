"""One worker: it claims pieces of the backlog, reads their images and commits the lines."""

import io
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from PIL import Image

from imgsearch.archive.captures.many import read_each
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.core.progress import progress
from imgsearch.core.records import Location
from imgsearch.images.thumbnail import decoded_frames
from imgsearch.models import ocr
from imgsearch.steps.run import Run
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import packs, parquet
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import leases, parts, places
from imgsearch.store.store import Store

_CLAIM_SECONDS = 60  # the work that a claim is sized for, and so the most that a killed worker loses
_PLACE = ("file", "member", "offset", "skip")


def read(run: Run, tag: str) -> Counter[str]:
    """Returns when no image is left, not even in the claims of others, or when the run's time is up."""
    ledger, able = run.store.ledger, {"texts": tag}
    counters, watch, started, total = Counter[str](), leases.Watch(), time.monotonic(), backlog_queue.left(ledger, able)
    with progress("ocr", total) as advance, leases.hold(ledger, backlog_queue.READER + secrets.token_hex(8)) as lease:
        while (left := backlog_queue.left(ledger, able)) and time.monotonic() - started < run.most_seconds:
            backlog_queue.release(ledger, watch)
            speed = counters["images"] / (time.monotonic() - started)
            if not (piece := backlog_queue.claim(lease, able, int(speed * _CLAIM_SECONDS), speed)):
                time.sleep(0.5)
                continue
            rows, found, its = (
                parquet.rows_between(run.store.folder, piece.path, piece.start, piece.stop).to_pylist(),
                [],
                Counter[str](),
            )
            # A new reader for each claim, since OpenVINO keeps memory for every size of picture that it has met.
            for digest, lines, source in _lines(run, ocr.Reader(run.settings), rows):
                found.append({"digest": digest, "textModel": tag, "imgText": lines})
                its.update({"images": 1, "with_text": bool(lines), "from_thumbnails": source == "thumbnail"})
                advance(max(0, total - left + len(found)))
            if backlog_queue.commit(lease, piece, parquet.write_sorted(run.store.folder, "texts", tag, found)):
                counters += its
    return counters


def _lines(run: Run, reader: ocr.Reader, rows: list[dict[str, Any]]) -> Iterator[tuple[str, list[str], str]]:
    """For each image its lines, and what they were read from."""
    store, digests = run.store, [row["digest"] for row in rows]
    thumbnails = dict(zip(digests, packs.read_frames(store.folder, rows), strict=True))
    metadata = parquet.look_up(store.folder, key_lookup.holding(store, "metadata", digests), digests, ["imgText"])
    needless = {row["digest"] for its in metadata for row in its.to_pylist() if row["imgText"]}  # an SVG's own
    if not parts.live(store.ledger, "vectors", scope=run.settings.hub_model):
        needless |= {digest for digest in {*digests} - needless if not reader.finds_text(_opened(thumbnails[digest]))}
    yield from ((digest, [], "") for digest in needless)
    left, read = {*digests} - needless, dict[str, list[str]]()

    def add(digest: str, payload: bytes) -> None:
        with suppress(BadRecord):
            read[digest] = reader.lines(decoded_frames(payload, ocr.SIDE))

    for wanted in _locations(store, left):
        with suppress(ReadError):
            run.retries.call(lambda: read_each(wanted, add))  # noqa: B023
        left -= read.keys()
        yield from ((digest, lines, "original") for digest, lines in read.items())
        read.clear()
    yield from ((digest, reader.lines(_opened(thumbnails[digest])), "thumbnail") for digest in left)


def _locations(store: Store, digests: Collection[str]) -> list[dict[str, Location]]:
    """For each archive file. They come from sightings, since an image under embargo has no document."""
    first: dict[str, dict[str, Any]] = {}
    for rows in parquet.look_up(
        store.folder, key_lookup.holding(store, "sightings", digests), digests, [*_PLACE, "img_time"]
    ):
        first |= {row["digest"]: row for row in rows.to_pylist()}
        if len(first) == len(digests):
            break
    files = defaultdict[str, dict[str, Location]](dict)
    for digest, row in sorted(first.items(), key=lambda item: [item[1][name] or 0 for name in _PLACE[2:]]):
        location = places.present(store.ledger, Location(*(row[name] for name in _PLACE)), row["img_time"])[0]
        files[location.file][digest] = location
    return list(files.values())


def _opened(jpegs: list[bytes]) -> Iterator[Image.Image]:
    return (Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs)

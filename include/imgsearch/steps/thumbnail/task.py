"""From records to one pack of thumbnails. This is what a Spark task of the thumbnail step runs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import groupby, islice

from imgsearch.archive.captures.accounting import CRASHED, flaw
from imgsearch.archive.captures.originals import Original, Unread, Wanted, read_originals
from imgsearch.archive.retries import Retries
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.images.metadata import own_words
from imgsearch.images.thumbnail import render
from imgsearch.spark.apart import Apart
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.packs import PackWriter, repack
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import Listing, Row, look_up

_RECORDS_AT_ONCE = 20_000


@dataclass
class Made:
    parts: list[Part] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    errors: dict[int, str] = field(default_factory=dict)  # by the id of the file that could not be read
    crashes: list[tuple[int, str]] = field(default_factory=list)  # a file's id, and where its image crashed the decoder


@dataclass(frozen=True)
class Job:
    """What all the tasks of one batch share."""

    stored: Listing  # the thumbnails and metadata that exist, and their keys
    staged: Sequence[Part]  # the payloads that extract kept for this step
    urls: Mapping[int, str]  # where each file is now, by its id
    retries: Retries


def make_thumbnails(job: Job, records: Iterator[Row]) -> Made:
    """Makes the thumbnails and reads the metadata that the store lacks. `records` come sorted by file and place."""
    folder = job.stored.folder
    made = Made()
    thumbnails: list[Row] = []
    metadata: list[Row] = []
    with closing(Apart()) as apart, ExitStack() as files:
        pack = PackWriter(files, folder)
        for file_id, rows in groupby(_unknown(job.stored, records), key=lambda row: row["file_id"]):
            by_digest = {row["digest"]: row for row in rows}
            for image in _originals(job, file_id, by_digest):
                if isinstance(image, Unread):
                    made.errors[file_id] = image.error
                    continue
                metadata.append({"digest": image.digest} | _own_words(apart, image.data))
                if by_digest[image.digest]["decoded"]:
                    continue
                thumbnails.append({"digest": image.digest} | _thumbnail(apart, pack, image.data))
                if thumbnails[-1].get("error") == CRASHED:
                    made.crashes.append((file_id, flaw(CRASHED, _place(job, by_digest[image.digest]))))
    made.counters.update(map(_outcome, thumbnails))
    made.counters += Counter(with_own_words=sum(len(row) > 1 for row in metadata))
    made.parts = [*parquet.write_sorted(folder, "thumbnails", "", thumbnails), *pack.finish()]
    made.parts += parquet.write_sorted(folder, "metadata", "", metadata)
    return made


def drop_known(folder: Folder, made: Made, stored: Sequence[Part]) -> None:
    """Takes out of `made` the thumbnails that the parts `stored` have too."""
    batches = (batch for part in parts.of("thumbnails", made.parts) for batch in parquet.scan(folder, part))
    rows = [row for batch in batches for row in batch.to_pylist()]
    known = look_up(Listing(folder, stored), "thumbnails", [row["digest"] for row in rows]).digests()
    if not known:
        return
    kept = sorted((row for row in rows if row["digest"] not in known), key=lambda row: row["offset"] or 0)
    old = [part for part in made.parts if part.table != "metadata"]
    made.parts = [*parts.of("metadata", made.parts), *repack(folder, {part.path for part in old}, kept)]
    made.counters.subtract(_outcome(row) for row in rows if row["digest"] in known)
    for part in old:
        folder.delete(part.path)


def _unknown(stored: Listing, records: Iterator[Row]) -> Iterator[Row]:
    """Yields the records whose image lacks a thumbnail or metadata. `decoded` says that it lacks only the second."""
    while batch := {row["digest"]: row for row in islice(records, _RECORDS_AT_ONCE)}:
        decoded = look_up(stored, "thumbnails", batch).digests()
        complete = look_up(stored, "metadata", decoded).digests()
        yield from (row | {"decoded": digest in decoded} for digest, row in batch.items() if digest not in complete)


def _originals(job: Job, file_id: int, rows: Mapping[str, Row]) -> Iterator[Original | Unread]:
    """Yields the images of one file: first those that extract staged, then the others from the file itself."""
    left = dict(rows)
    for part in job.staged:
        for batch in parquet.scan(job.stored.folder, part) if part.file_id == file_id else ():
            for digest, payload in zip(batch["digest"].to_pylist(), batch["payload"].to_pylist(), strict=True):
                if left.pop(digest, None):
                    yield Original(digest, payload, None)
    yield from read_originals((Wanted(digest, [_place(job, row)]) for digest, row in left.items()), job.retries)


def _place(job: Job, row: Row) -> Location:
    return Location(job.urls[row["file_id"]], row["member"], row["offset"], row["skip"])


def _own_words(apart: Apart, payload: bytes) -> Row:
    with suppress(BadRecord):
        return apart.call(own_words, payload)
    return {}


def _thumbnail(apart: Apart, pack: PackWriter, payload: bytes) -> Row:
    try:
        rendition = apart.call(render, payload)
    except BadRecord as error:
        return {"error": error.reason}
    place = pack.add([rendition.thumbnail, *rendition.frames])
    return {**place, "pdq": rendition.pdq, "pdq_quality": rendition.pdq_quality, "color": rendition.color}


def _outcome(row: Row) -> str:
    return f"failed.{row['error']}" if row.get("error") else "thumbnails"

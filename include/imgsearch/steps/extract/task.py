"""From an archive file, or a split of one, to parts of the store. This is what a Spark task of extract runs."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial

from imgsearch.archive.captures.accounting import FLAWS_NAMED, captures
from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.containers.reader import Archive, NoSeam, NotAnArchive
from imgsearch.archive.retries import Retries
from imgsearch.archive.sources import ReadError
from imgsearch.spark.apart import Apart
from imgsearch.steps.extract.rows import TABLES, Row, Rows, Writer
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.parquet import PartWriter
from imgsearch.store.files.part import Part


@dataclass(frozen=True)
class Job:
    """What all the tasks of one run share."""

    folder: Folder
    collection: str
    retries: Retries
    read_pdfs: bool = True


@dataclass(frozen=True)
class Split:
    """A stretch of an archive file, which is the whole file by default."""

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


def extract_file(job: Job, split: Split) -> Extracted:
    def extract() -> Extracted:
        with ExitStack() as files:
            writers = {table: PartWriter(files, job.folder, table, job.collection, split.file_id) for table in TABLES}
            result = _extract(writers, job, split)
            result.parts = [part for writer in writers.values() for part in writer.finish()]
        return result

    return _tried(job.retries, split, extract)


def extract_bundle(job: Job, splits: list[Split]) -> list[Extracted]:
    """Reads one split, or several tiny files. The parts of those share one file for each table."""
    if len(splits) == 1:
        return [extract_file(job, splits[0])]
    row_counts = Counter[tuple[int, str]]()  # by file id and table

    def extract(split: Split) -> Extracted:
        held = {table: _Held() for table in TABLES}  # in memory, so that a failed attempt leaves no rows
        result = _extract(held, job, split)
        for table, rows in held.items():
            for row, size in rows:
                writers[table].add(row, size)
            row_counts[split.file_id, table] = len(rows)
        return result

    with ExitStack() as files:
        writers = {table: PartWriter(files, job.folder, table, job.collection) for table in TABLES}
        results = [_tried(job.retries, split, partial(extract, split)) for split in splits]
        shared = [part for writer in writers.values() for part in writer.finish()]
    for result in results:
        own = (replace(part, file_id=result.file_id, rows=row_counts[result.file_id, part.table]) for part in shared)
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
    """Returns the result of a file whose splits, given in order, were all read."""
    times = [time for split in splits for time in (split.first_capture, split.last_capture) if time]
    return Extracted(
        splits[0].file_id,
        [part for split in splits for part in split.parts],
        sum((split.counters for split in splits), Counter()),
        [flaw for split in splits for flaw in split.flaws][:FLAWS_NAMED],
        min(times, default=None),
        max(times, default=None),
        max(split.attempts for split in splits),
    )


class _Held(list[tuple[Row, int]]):
    def add(self, row: Row, size: int = 0) -> None:
        self.append((row, size))


def _extract(writers: Mapping[str, Writer], job: Job, split: Split) -> Extracted:
    result = Extracted(split.file_id)
    with closing(Archive(split.url, Skipper(split.url, result.counters))) as archive, closing(Apart()) as apart:
        rows = Rows(writers, job.collection, result.counters, archive.can_seek, apart)
        records = archive.records_between(split.start, split.end) if split.start or split.end else archive.records()
        kept = captures(records, result.counters, result.flaws, apart.call, job.read_pdfs)
        for number, capture in enumerate(kept, split.first_number):
            rows.add(split.file_id << 32 | number, capture)
            result.first_capture = min(capture.time, result.first_capture or capture.time)
            result.last_capture = max(capture.time, result.last_capture or capture.time)
    return result

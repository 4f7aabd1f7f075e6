"""Finds the images of a collection that the present rules decode differently, and forgets what is stored of them.

The ordinary steps then make it anew. An image whose thumbnail stays the same keeps its scores, vector and drawn words.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from pyspark.sql import DataFrame

from imgsearch.archive.retries import Retries
from imgsearch.core.progress import warn
from imgsearch.operations.maintenance import purging
from imgsearch.spark import frames
from imgsearch.steps import thumbnail
from imgsearch.steps.run import Run
from imgsearch.steps.thumbnail.task import Job, make_thumbnails
from imgsearch.store.files import packs, parquet
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import catalog, leases, parts, places, rule_versions
from imgsearch.store.lookup import Listing, Row, look_up

_CAPTURES_PER_TASK = 50_000
_IMAGES_AT_ONCE = 2000
_PLACE = ("pack", "offset")


@dataclass
class _Differences:
    """Each list holds parts of digests, which no ledger names."""

    pictures: list[Part] = field(default_factory=list)  # the thumbnail is another
    failures: list[Part] = field(default_factory=list)  # it could not be decoded, and now has another outcome
    words: list[Part] = field(default_factory=list)  # the words in its file are others
    errors: list[str] = field(default_factory=list)  # of the archive files that could not be read


def forget_what_differs(run: Run) -> None:
    ledger = run.store.ledger
    step = thumbnail.DEFINITION
    with leases.hold(ledger, f"redecode {run.collection}") as lease:
        results = _decode_and_compare(run)
        with lease.commit() as change:  # so that any run makes what is forgotten, should this one be killed
            step.redo(change, run.collection)
        purging.forget_rows(run, "metadata", [part for result in results for part in result.words])
        purging.forget_rows(run, "thumbnails", [part for result in results for part in result.failures])
        purging.forget_images(run, [part for result in results for part in result.pictures])
        errors = [error for result in results for error in result.errors]
        with lease.commit() as change:
            step.redo(change, run.collection)
            if not errors:
                rule_versions.put(change, step.name, run.collection, step.version(run.settings))
    if errors:
        warn(f"Some images of {run.collection} keep what older rules made, since an archive file {errors[0]}.")


def _decode_and_compare(run: Run) -> list[_Differences]:
    ledger = run.store.ledger
    gone = places.gone(ledger, run.collection)
    urls = {file.id: file.url for file in catalog.files(ledger, run.collection) if file.id not in gone}
    captures = [part for part in parts.live(ledger, "captures", scope=run.collection) if part.file_id in urls]
    if not captures:
        return []
    stored = Listing(run.store.folder, parts.live(ledger, "thumbnails", "metadata", "keys"))
    cores = run.spark().sparkContext.defaultParallelism
    tasks = frames.task_count(frames.rows_in(captures), _CAPTURES_PER_TASK, cores)
    place = ("file_id", "member", "offset", "skip")
    records = _first_records(run, captures, gone).repartitionByRange(tasks, *place).sortWithinPartitions(*place)
    return frames.map_partitions(records, partial(_compare, stored, run.retries, urls), "decode", tasks)


def _first_records(run: Run, captures: Sequence[Part], gone: set[int]) -> DataFrame:
    """Returns one record for each distinct image."""
    frames.size_for(run.spark(), frames.rows_in(captures))
    return run.spark().sql(
        f"""
        SELECT digest, record.* FROM (
            SELECT digest, min(struct(shiftright(id, 32) AS file_id, file, member, offset, skip)) AS record
            FROM {{captures}}
            WHERE kind IN ('image', 'inline') AND shiftright(id, 32) NOT IN ({", ".join(map(str, [-1, *gone]))})
            GROUP BY digest)
        """,
        captures=frames.read(run.spark(), run.store.folder, "captures", captures),
    )


def _compare(stored: Listing, retries: Retries, urls: Mapping[int, str], records: Iterator[Row]) -> _Differences:
    """Has the thumbnail step's own code decode the records, into files that are deleted again."""
    folder = stored.folder
    differences = _Differences()
    while batch := list(islice(records, _IMAGES_AT_ONCE)):
        made = make_thumbnails(Job(Listing(folder, []), [], urls, retries), iter(batch))
        fresh = Listing(folder, made.parts)
        digests = [record["digest"] for record in batch]
        pictures: list[str] = []
        failures: list[str] = []
        for old, new in _pairs(stored, fresh, "thumbnails", digests):
            if _picture(stored, old) != _picture(fresh, new):
                (pictures if old["pack"] else failures).append(old["digest"])
        words = [old["digest"] for old, new in _pairs(stored, fresh, "metadata", digests) if old != new]
        differences.pictures += _as_parts(stored, pictures)
        differences.failures += _as_parts(stored, failures)
        differences.words += _as_parts(stored, words)
        differences.errors += made.errors.values()
        for part in made.parts:
            folder.delete(part.path)
    return differences


def _pairs(stored: Listing, fresh: Listing, table: str, digests: Sequence[str]) -> list[tuple[Row, Row]]:
    old_rows = look_up(stored, table, digests).current()
    new_rows = look_up(fresh, table, digests).current()
    return [(old_rows[digest], new_rows[digest]) for digest in old_rows.keys() & new_rows.keys()]


def _picture(listing: Listing, row: Row) -> tuple[dict[str, Any], list[list[bytes]]]:
    """Returns all that a `thumbnails` row says, with the JPEGs in the place of their address."""
    facts = {name: value for name, value in row.items() if name not in _PLACE}
    return facts, list(packs.read_frames(listing.folder, [row] if row["pack"] else []))


def _as_parts(listing: Listing, digests: Sequence[str]) -> list[Part]:
    return parquet.write_sorted(listing.folder, "touched", "", ({"digest": digest} for digest in digests))

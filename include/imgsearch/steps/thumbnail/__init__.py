"""Decodes each image that is new to the store, once, into a thumbnail, a PDQ hash and a colour.

It also reads the words in the image's file, which a backfill does for images that were stored without them.

It seeks to the image's record, or takes the payload that extract staged if the source cannot seek.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.key_index.key_kinds import DIGESTS
from imgsearch.store.ledger import catalog, leases, parts, places

if TYPE_CHECKING:
    from imgsearch.steps.thumbnail.task import Made

STEP = "thumbnail"

_FILES_PER_CORE = 256  # in a commit batch
_CAPTURES_PER_TASK = 50_000
_SPLIT_BYTES = 1 << 20  # of a file; splits are dealt out to the tasks, so one large file keeps every core busy


def has_work(run: Run) -> bool:
    return bool(_left(run))


def work(run: Run) -> Counters:
    counters = Counter[str]()
    with leases.hold(run.store.ledger, f"{STEP}/{run.collection}") as lease:
        # After a file fails, the images that it shares with others are read from those.
        while left := _left(run):
            size = _FILES_PER_CORE * run.spark().sparkContext.defaultParallelism
            paths = set(islice(dict.fromkeys(part.path for part in left), size))
            counters += _commit_batch(run, lease, [part for part in left if part.path in paths])
    return dict(counters)


def _left(run: Run) -> list[Part]:
    ledger = run.store.ledger
    left = parts.live(ledger, "captures", scope=run.collection, left_for=STEP)
    usable = {file.id for file in catalog.files(ledger, run.collection, "done", "partial")} if left else set()
    usable -= places.gone(ledger, run.collection)
    return [part for part in left if part.file_id in usable]


def _commit_batch(run: Run, lease: leases.Lease, batch: list[Part]) -> Counter[str]:
    from imgsearch.archive.captures.accounting import FLAWS_NAMED
    from imgsearch.spark import frames
    from imgsearch.steps.thumbnail.task import Job, make_thumbnails
    from imgsearch.store.lookup import Listing

    spark = run.spark()
    folder = run.store.folder
    ledger = run.store.ledger
    for kind in (DIGESTS["thumbnails"], DIGESTS["metadata"]):
        if key_lookup.due(run.store, kind):
            key_lookup.update(run.store, kind, partial(frames.map_parts, run.spark, label=STEP))
    made = parts.live(ledger, "thumbnails", "metadata", "keys")
    file_ids = {part.file_id for part in batch}
    paths = {part.path for part in batch}
    extracted = parts.live(ledger, "captures", "aside", scope=run.collection)
    staged = [part for part in parts.of("aside", extracted) if part.file_id in file_ids]
    others = ", ".join(str(part.file_id) for part in extracted if part.path in paths and part.file_id not in file_ids)
    frames.size_for(spark, frames.rows_in(batch))
    images = frames.read(spark, folder, "captures", batch)
    images = images.where(f"kind IN ('image', 'inline') AND shiftright(id, 32) NOT IN ({others or -1})")
    tasks = frames.task_count(frames.rows_in(batch), _CAPTURES_PER_TASK, spark.sparkContext.defaultParallelism)
    whole = ", ".join(str(part.file_id) for part in staged) or "-1"  # staged payloads are read by one task
    records = spark.sql(
        f"""
        SELECT digest, record.*, IF(record.file_id IN ({whole}), 0, record.offset DIV {_SPLIT_BYTES}) AS split
        FROM (SELECT digest, min(struct(file, member, offset, skip, shiftright(id, 32) AS file_id)) AS record
              FROM {{images}} GROUP BY digest)
        """,
        images=images,
    )
    records = records.repartition(tasks, "file", "split").sortWithinPartitions("file", "member", "offset", "skip")
    files = {file.id: file for file in catalog.files(ledger, run.collection) if file.id in file_ids}
    job = Job(Listing(folder, made), staged, {file.id: file.url for file in files.values()}, run.retries)
    results = frames.map_partitions(records, partial(make_thumbnails, job), "thumbnail", tasks)

    errors = {file_id: error for result in results for file_id, error in result.errors.items()}
    crashes = sorted(crash for result in results for crash in result.crashes)
    with _committing(lease, folder, results, parts.newest_id(made)) as change:
        parts.add(change, [part for result in results for part in result.parts])
        for file_id, of_file in groupby(crashes, key=lambda crash: crash[0]):
            flaws = filter(None, [files[file_id].error, *(flaw for _, flaw in islice(of_file, FLAWS_NAMED))])
            catalog.update_file(change, file_id, state="partial", error="; ".join(flaws))
        for file_id, error in errors.items():
            attempts = files[file_id].attempts + run.retries.attempts
            catalog.update_file(change, file_id, state="failed", error=error, unreadable=True, attempts=attempts)
        if not errors:
            parts.mark(change, STEP, batch)
            parts.retire(change, staged)
    return sum((result.counters for result in results), Counter(failed_files=len(errors)))


@contextmanager
def _committing(lease: leases.Lease, folder: Folder, results: list["Made"], seen: int) -> Iterator[Connection]:
    """First takes out of the results what other collections have committed since the part `seen`."""
    from imgsearch.steps.thumbnail.task import drop_known

    while True:
        with lease.commit() as change:
            if not (others := parts.live(lease.ledger, "thumbnails", after=seen)):
                yield change
                return
        seen = parts.newest_id(others)
        for result in results:
            drop_known(folder, result, others)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("captures", "aside"),
    writes=("thumbnails", "packs", "metadata"),
    redo=lambda change, collection: parts.unmark_table(change, STEP, "captures", collection),
    redo_means="make the thumbnails and read the metadata that its images lack",
    needs_spark=always,
    rules=2,
)

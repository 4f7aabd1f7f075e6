"""Decodes each image that is new to the store, once, into a thumbnail, a PDQ hash and a colour.

It seeks to the image's record, or takes the payload that extract staged if the source cannot seek.
"""

from collections import Counter
from functools import partial
from itertools import groupby, islice

from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store import _places, catalog, leases, parts
from imgsearch.store.tables import Part

STEP = "thumbnail"

_FILES_PER_CORE = 256  # in a commit batch
_CAPTURES_PER_TASK = 50_000
_SPLIT_BYTES = 1 << 20  # of a file; splits are dealt out to the tasks, so one large file keeps every core busy


def has_work(run: Run) -> bool:
    return bool(_left(run))


def work(run: Run) -> Counters:
    counters = Counter[str]()
    with leases.hold(run.store.ledger, STEP) as lease:
        # After a file fails, the images that it shares with others are read from those.
        while left := _left(run):
            counters += _commit_batch(run, lease, left[: _FILES_PER_CORE * run.spark().sparkContext.defaultParallelism])
    return dict(counters)


def _left(run: Run) -> list[Part]:
    ledger = run.store.ledger
    left = parts.live(ledger, "captures", scope=run.collection, left_for=STEP)
    usable = {file.id for file in catalog.files(ledger, run.collection, "done", "partial")} if left else set()
    usable -= _places.gone(ledger, run.collection)
    return [part for part in left if part.file_id in usable]


def _commit_batch(run: Run, lease: leases.Lease, batch: list[Part]) -> Counter[str]:
    from imgsearch.archive.accounting import FLAWS_NAMED
    from imgsearch.spark import frames
    from imgsearch.steps.thumbnail._task import make_thumbnails

    spark, folder, ledger = run.spark(), run.store.folder, run.store.ledger
    made = parts.live(ledger, "thumbnails")
    file_ids = {part.file_id for part in batch}
    staged = [part for part in parts.live(ledger, "aside", scope=run.collection) if part.file_id in file_ids]
    frames.size_for(spark, frames.rows_in([*batch, *made]))
    images = frames.read(spark, folder, "captures", batch).where("kind IN ('image', 'inline')")
    if made:
        known = frames.only(frames.digests(spark, folder, made), images.select("digest"), frames.rows_in(batch))
        images = images.join(known, "digest", "left_anti")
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
    task = partial(make_thumbnails, folder, run.retries, staged, urls={file.id: file.url for file in files.values()})
    results = frames.map_partitions(records, task, "thumbnail", tasks)

    errors = {file_id: error for result in results for file_id, error in result.errors.items()}
    crashes = sorted(crash for result in results for crash in result.crashes)
    with lease.commit() as change:
        parts.add(change, [part for result in results for part in result.parts])
        for file_id, its in groupby(crashes, key=lambda crash: crash[0]):
            flaws = filter(None, [files[file_id].error, *(flaw for _, flaw in islice(its, FLAWS_NAMED))])
            catalog.update_file(change, file_id, state="partial", error="; ".join(flaws))
        for file_id, error in errors.items():
            attempts = files[file_id].attempts + run.retries.attempts
            catalog.update_file(change, file_id, state="failed", error=error, unreadable=True, attempts=attempts)
        if not errors:
            parts.mark(change, STEP, batch)
            parts.retire(change, staged)
    return sum((result.counters for result in results), Counter(failed_files=len(errors)))


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("captures", "aside"),
    writes=("thumbnails", "packs"),
    redo=lambda change, collection: parts.unmark_table(change, STEP, "captures", collection),
    redo_means="make the thumbnails that its images lack",
    needs_spark=always,
)

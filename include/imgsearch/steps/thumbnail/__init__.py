"""thumbnail: the pixels of each image that is new to the store, decoded once."""

from collections import Counter
from functools import partial

from imgsearch.steps.run import Counters, Run
from imgsearch.store import catalog, leases, parts
from imgsearch.store.tables import Part

STEP = "thumbnail"

_FILES_PER_CORE = 256  # in a wave, which is committed as one
_CAPTURES_PER_TASK = 50_000
_STRETCH_BYTES = 1 << 20  # of a file; stretches are dealt out to the tasks, so one large file keeps every core busy


def has_work(run: Run) -> bool:
    return bool(_left(run))


def work(run: Run) -> Counters:
    counters = Counter[str]()
    with leases.hold(run.store.ledger, STEP) as lease:
        # After a file fails, the images that it shares with others are read from those.
        while left := _left(run):
            counters += _wave(run, lease, left[: _FILES_PER_CORE * run.spark().sparkContext.defaultParallelism])
    return dict(counters)


def _left(run: Run) -> list[Part]:
    ledger = run.store.ledger
    left = parts.live(ledger, "captures", scope=run.collection, left_for=STEP)
    usable = {file.id for file in catalog.files(ledger, run.collection, "done", "partial")} if left else set()
    return [part for part in left if part.file_id in usable]


def _wave(run: Run, lease: leases.Lease, wave: list[Part]) -> Counter[str]:
    from imgsearch.spark import frames
    from imgsearch.steps.thumbnail._task import make_thumbnails

    spark, folder, ledger = run.spark(), run.store.folder, run.store.ledger
    made = parts.live(ledger, "thumbnails")
    file_ids = {part.file_id for part in wave}
    aside = [part for part in parts.live(ledger, "aside", scope=run.collection) if part.file_id in file_ids]
    frames.size_for(spark, frames.rows_in([*wave, *made]))
    images = frames.read(spark, folder, "captures", wave).where("kind IN ('image', 'inline')")
    if made:
        known = frames.only(frames.digests(spark, folder, made), images.select("digest"), frames.rows_in(wave))
        images = images.join(known, "digest", "left_anti")
    tasks = frames.task_count(frames.rows_in(wave), _CAPTURES_PER_TASK, spark.sparkContext.defaultParallelism)
    whole = ", ".join(str(part.file_id) for part in aside) or "-1"  # what was set aside is read by one task
    records = spark.sql(
        f"""
        SELECT digest, record.*, IF(record.file_id IN ({whole}), 0, record.offset DIV {_STRETCH_BYTES}) AS stretch
        FROM (SELECT digest, min(struct(file, member, offset, skip, shiftright(id, 32) AS file_id)) AS record
              FROM {{images}} GROUP BY digest)
        """,
        images=images,
    )
    records = records.repartition(tasks, "file", "stretch").sortWithinPartitions("file", "member", "offset", "skip")
    task = partial(make_thumbnails, folder, run.retries, aside)
    results = frames.map_partitions(records, task, "thumbnail", tasks)

    errors = {file_id: error for result in results for file_id, error in result.errors.items()}
    files = {file.id: file for file in catalog.files(ledger, run.collection)} if errors else {}
    with lease.commit() as change:
        parts.add(change, [part for result in results for part in result.parts])
        for file_id, error in errors.items():
            attempts = files[file_id].attempts + run.retries.attempts
            catalog.update_file(change, file_id, state="failed", error=error, unreadable=True, attempts=attempts)
        if not errors:
            parts.mark(change, STEP, wave)
            parts.retire(change, aside)
    return sum((result.counters for result in results), Counter(failed_files=len(errors)))

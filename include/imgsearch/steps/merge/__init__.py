"""Makes one document for each image, from its sightings in every collection.

It does so only for images whose sightings changed, or which a block or the embargo now treats differently.
"""

from collections import Counter
from functools import partial

from imgsearch.core.policy import Policy
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import ROW_GROUP_ROWS, STORE_FORMAT, Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import leases, meta, parts, takedown

STEP = "merge"

_LEAST_ROWS, _ROWS_PER_TASK = 50_000, 400_000  # of sightings. A task writes one part
_ROWS_AT_ONCE = 15_000


def has_work(run: Run) -> bool:
    ledger = run.store.ledger
    if parts.live(ledger, "sightings", "touched", left_for=STEP) or _is_to_migrate(run):
        return True
    return takedown.policy(ledger, run.settings) != meta.MERGED_POLICY.get(ledger)


def work(run: Run) -> Counters:
    """Collections merge beside each other. A change of policy concerns them all, and waits for them."""
    ledger = run.store.ledger
    migrating, is_new = _is_to_migrate(run), takedown.policy(ledger, run.settings) != meta.MERGED_POLICY.get(ledger)
    alone = migrating or is_new or not run.collection
    with leases.hold(ledger, STEP if alone else f"{STEP}/{run.collection}") as lease:
        before = meta.MERGED_POLICY.get(ledger)
        policy = takedown.policy(ledger, run.settings) if alone else before
        with lease.commit() as change:  # so the greater generation has seen the newer sightings
            meta.GENERATION.put(change, generation := meta.GENERATION.get(change) + 1)
            busy = {name.partition("/")[2] for name in leases.held_names(ledger, f"{STEP}/")} - {run.collection}
            left = [
                part for part in parts.live(ledger, "sightings", "touched", left_for=STEP) if part.scope not in busy
            ]
            live = parts.live(ledger, "sightings", "keys")
        if migrating:
            left = [*parts.of("touched", left), *parts.of("sightings", live)]
        results = _write_documents(run, live, left, before, policy, generation)
        with lease.commit() as change:
            parts.add(change, [part for written, _ in results for part in written])
            parts.mark(change, STEP, parts.of("sightings", left))
            parts.retire(change, parts.of("touched", left))
            meta.MERGED_POLICY.put(change, policy)
            if migrating:
                meta.STORE_FORMAT.put(change, STORE_FORMAT)
    return dict(sum((counters for _, counters in results), Counter[str]()))


def _is_to_migrate(run: Run) -> bool:
    """Format 1's documents are all merged again, but only by a collection's run: a block must not wait for that."""
    return bool(run.collection) and meta.STORE_FORMAT.get(run.store.ledger) < STORE_FORMAT


def _write_documents(
    run: Run, live: list[Part], left: list[Part], before: Policy, policy: Policy, generation: int
) -> list[tuple[list[Part], Counter[str]]]:
    from imgsearch.spark import frames
    from imgsearch.steps.merge.task import Merging, merge_ranges

    folder, sightings = run.store.folder, parts.of("sightings", live)
    judged = key_lookup.judged_differently(folder, live, before, policy) if before != policy else []
    if not (rows := frames.rows_in([*left, *judged])):
        return []
    job = Merging(folder, sightings, left, before, policy, generation, judged, parts.of("keys", live))
    spark = run.spark()
    cores = spark.sparkContext.defaultParallelism
    tasks = min(frames.task_count(rows, _ROWS_PER_TASK, cores), 1 + frames.rows_in(sightings) // _LEAST_ROWS)
    # A range's first and last row groups are read again for its neighbours, so it spans several in each part.
    overlap = int(sum(map(parts.digest_share, parts.of("sightings", left))))
    each = 1 + rows // (min(max(_ROWS_AT_ONCE, 3 * ROW_GROUP_ROWS * overlap), _ROWS_PER_TASK) * tasks)
    digest_ranges = parquet.digest_ranges(tasks * each)
    shares = [digest_ranges[start : start + each] for start in range(0, len(digest_ranges), each)]
    return frames.map_items(spark, shares, partial(merge_ranges, job), STEP)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("sightings", "touched"),
    writes=("documents",),
    redo=lambda change, collection: parts.unmark_table(change, STEP, "sightings", collection),
    redo_means="merge the documents of its images again",
    needs_spark=always,
)

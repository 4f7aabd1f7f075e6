"""Makes one document for each image, from its sightings in every collection.

It does so only for images whose sightings changed, or which a block or the embargo now treats differently.
"""

from collections import Counter
from functools import partial

from imgsearch.core.policy import Policy
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store import leases, meta, parquet, parts, takedown
from imgsearch.store.tables import STORE_FORMAT, Part

STEP = "merge"

_LEAST_ROWS, _ROWS_PER_TASK = 50_000, 1_500_000  # of sightings
_ROWS_AT_ONCE = 15_000


def has_work(run: Run) -> bool:
    ledger = run.store.ledger
    if parts.live(ledger, "sightings", "touched", left_for=STEP) or _is_to_migrate(run):
        return True
    return takedown.policy(ledger, run.settings) != meta.MERGED_POLICY.get(ledger)


def work(run: Run) -> Counters:
    ledger = run.store.ledger
    with leases.hold(ledger, STEP) as lease:
        if not has_work(run):  # the lease's last holder did it
            return {}
        policy = takedown.policy(ledger, run.settings)
        # Listed in this order, the sightings are at least as new as the list of what changed.
        left = parts.live(ledger, "sightings", "touched", left_for=STEP)
        sightings = parts.live(ledger, "sightings")
        if migrating := _is_to_migrate(run):
            left = [*parts.of("touched", left), *sightings]
        results = _write_documents(run, sightings, left, policy) if sightings or left else []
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
    run: Run, sightings: list[Part], left: list[Part], policy: Policy
) -> list[tuple[list[Part], Counter[str]]]:
    from imgsearch.spark import frames
    from imgsearch.steps.merge._task import Merging, merge_ranges

    spark, ledger = run.spark(), run.store.ledger
    before = meta.MERGED_POLICY.get(ledger)
    job = Merging(run.store.folder, sightings, left, before, policy, ledger.next_generation())
    rows, cores = frames.rows_in(left if before == policy else sightings), spark.sparkContext.defaultParallelism
    tasks = min(frames.task_count(rows, _ROWS_PER_TASK, cores), 1 + frames.rows_in(sightings) // _LEAST_ROWS)
    each = 1 + rows // (_ROWS_AT_ONCE * tasks)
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

"""Makes one document for each image, from its sightings in every collection.

It does so only for images whose sightings changed, or which a block or the embargo now treats differently.
"""

from collections import Counter
from functools import partial

from imgsearch.core.policy import Policy
from imgsearch.search import screening
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store.files import parquet
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import ROW_GROUP_ROWS
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import leases, meta, parts, takedown

STEP = "merge"

# These count sightings. A task writes one part.
_LEAST_ROWS = 50_000
_ROWS_PER_TASK = 400_000
_ROWS_AT_ONCE = 15_000


def has_work(run: Run) -> bool:
    ledger = run.store.ledger
    return bool(
        parts.live(ledger, "sightings", "touched", left_for=STEP)
        or _has_new_policy(run)
        or run.settings.embargo_days > takedown.embargo_days(ledger)
        or takedown.requests(ledger, searched=False)
    )


def work(run: Run) -> Counters:
    """Collections merge beside each other. A change of policy concerns them all, and waits for them."""
    ledger = run.store.ledger
    takedown.lengthen_embargo(ledger, run.settings)
    screening.finish_searches(run.store, run.settings, run.solr)
    arriving = parts.live(ledger, "sightings", scope=run.collection or None, left_for=STEP)
    screening.screen(run.store, run.settings, run.solr, arriving)
    alone = not run.collection or _has_new_policy(run)
    with leases.hold(ledger, STEP if alone else f"{STEP}/{run.collection}") as lease:
        before = meta.MERGED_POLICY.get(ledger)
        policy = takedown.policy(ledger, run.settings) if alone else before
        with lease.commit() as change:  # so the greater generation has seen the newer sightings
            generation = meta.next_generation(change)
            busy = {name.partition("/")[2] for name in leases.held_names(ledger, f"{STEP}/")} - {run.collection}
            unmerged = parts.live(ledger, "sightings", "touched", left_for=STEP)
            live = parts.live(ledger, "sightings", "keys")
        left = [part for part in unmerged if part.scope not in busy]
        results = _write_documents(run, live, left, before, policy, generation)
        with lease.commit() as change:
            parts.add(change, [part for written, _ in results for part in written])
            parts.mark(change, STEP, parts.of("sightings", left))
            parts.retire(change, parts.of("touched", left))
            meta.MERGED_POLICY.put(change, policy)
    return dict(sum((counters for _, counters in results), Counter[str]()))


def _has_new_policy(run: Run) -> bool:
    return takedown.policy(run.store.ledger, run.settings) != meta.MERGED_POLICY.get(run.store.ledger)


def _write_documents(
    run: Run, live: list[Part], left: list[Part], before: Policy, policy: Policy, generation: int
) -> list[tuple[list[Part], Counter[str]]]:
    from imgsearch.spark import frames
    from imgsearch.steps.merge.task import Merging, merge_ranges

    folder = run.store.folder
    sightings = parts.of("sightings", live)
    judged = key_lookup.judged_differently(folder, live, before, policy) if before != policy else []
    if not (rows := frames.rows_in([*left, *judged])):
        return []
    job = Merging(folder, sightings, left, before, policy, generation, judged, parts.of("keys", live))
    spark = run.spark()
    cores = spark.sparkContext.defaultParallelism
    tasks = min(frames.task_count(rows, _ROWS_PER_TASK, cores), 1 + frames.rows_in(sightings) // _LEAST_ROWS)
    # A range's first and last row groups are read again for its neighbours, so it spans several in each part.
    overlap = int(sum(map(parts.digest_share, parts.of("sightings", left))))
    rows_per_range = min(max(_ROWS_AT_ONCE, 3 * ROW_GROUP_ROWS * overlap), _ROWS_PER_TASK)
    per_task = 1 + rows // (rows_per_range * tasks)
    digest_ranges = parquet.digest_ranges(tasks * per_task)
    shares = [digest_ranges[start : start + per_task] for start in range(0, len(digest_ranges), per_task)]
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
    rules=2,
)

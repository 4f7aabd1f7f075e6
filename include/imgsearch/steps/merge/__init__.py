"""merge: a new document for each image whose sightings, or whose share of them that may be shown, has changed."""

from collections import Counter
from functools import partial

from imgsearch.core.policy import Policy
from imgsearch.steps import group
from imgsearch.steps.run import Counters, Run
from imgsearch.store import leases, parquet, parts, takedown
from imgsearch.store.ledger import put
from imgsearch.store.tables import Part

STEP = "merge"

_LEAST_ROWS, _ROWS_PER_TASK = 50_000, 1_500_000  # of sightings
_ROWS_AT_ONCE = 15_000


def has_work(run: Run) -> bool:
    return _documents_are_behind(run) or group.has_work(run)


def work(run: Run) -> Counters:
    with leases.hold(run.store.ledger, STEP) as lease:
        counters = _merge(run, lease) if _documents_are_behind(run) else {}
        return counters | group.group(run, lease)


def _documents_are_behind(run: Run) -> bool:
    ledger = run.store.ledger
    if parts.live(ledger, "sightings", "touched", left_for=STEP):
        return True
    return takedown.policy(ledger, run.settings) != Policy.from_json(ledger.get(takedown.MERGED_POLICY))


def _merge(run: Run, lease: leases.Lease) -> Counters:
    ledger = run.store.ledger
    policy = takedown.policy(ledger, run.settings)
    # Listed in this order, the sightings are at least as new as the list of what changed.
    left = parts.live(ledger, "sightings", "touched", left_for=STEP)
    sightings = parts.live(ledger, "sightings")
    results = _write_documents(run, sightings, left, policy) if sightings or left else []
    with lease.commit() as change:
        parts.add(change, [part for written, _ in results for part in written])
        parts.mark(change, STEP, parts.of("sightings", left))
        parts.retire(change, parts.of("touched", left))
        put(change, takedown.MERGED_POLICY, policy.to_json())
    return dict(sum((counters for _, counters in results), Counter[str]()))


def _write_documents(
    run: Run, sightings: list[Part], left: list[Part], policy: Policy
) -> list[tuple[list[Part], Counter[str]]]:
    from imgsearch.spark import frames
    from imgsearch.steps.merge._task import Merging, merge_spans

    spark, ledger = run.spark(), run.store.ledger
    before = Policy.from_json(ledger.get(takedown.MERGED_POLICY))
    job = Merging(run.store.folder, sightings, left, before, policy, ledger.next_generation())
    rows, cores = frames.rows_in(left if before == policy else sightings), spark.sparkContext.defaultParallelism
    tasks = min(frames.task_count(rows, _ROWS_PER_TASK, cores), 1 + frames.rows_in(sightings) // _LEAST_ROWS)
    each = 1 + rows // (_ROWS_AT_ONCE * tasks)
    spans = parquet.spans(tasks * each)
    shares = [spans[start : start + each] for start in range(0, len(spans), each)]
    return frames.map_items(spark, shares, partial(merge_spans, job), STEP)

"""merge: a new document for each image whose sightings, or whose share of them that may be shown, has changed."""

from collections import Counter

import pyarrow.compute as pc

from imgsearch.core.policy import Policy
from imgsearch.steps import near_duplicates
from imgsearch.steps.run import Counters, Run
from imgsearch.store import leases, parquet, parts, takedown
from imgsearch.store.ledger import put
from imgsearch.store.tables import Part

STEP = "merge"


def has_work(run: Run) -> bool:
    return _documents_are_behind(run) or near_duplicates.has_work(run)


def work(run: Run) -> Counters:
    with leases.hold(run.store.ledger, STEP) as lease:
        counters = _merge(run, lease) if _documents_are_behind(run) else {}
        return counters | near_duplicates.group(run, lease)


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
    documents = _write_documents(run, sightings, left, policy) if sightings or left else []
    with lease.commit() as change:
        parts.add(change, documents)
        parts.mark(change, STEP, parts.of("sightings", left))
        parts.retire(change, parts.of("touched", left))
        put(change, takedown.MERGED_POLICY, policy.to_json())
    counters = Counter[str]()
    for part in documents:
        for rows in parquet.scan(run.store.folder, part, ["removed", "textsCut"]):
            removed = pc.sum(rows["removed"]).as_py()
            counters.update(
                documents=len(rows) - removed, removed=removed, texts_cut=pc.sum(rows["textsCut"]).as_py() or 0
            )
    return dict(+counters)


def _write_documents(run: Run, sightings: list[Part], left: list[Part], policy: Policy) -> list[Part]:
    from imgsearch.steps import frames
    from imgsearch.steps.merge_rules import merge_sightings, shown_under

    spark, folder, ledger = run.spark(), run.store.folder, run.store.ledger
    before = Policy.from_json(ledger.get(takedown.MERGED_POLICY))
    rows = frames.read(spark, folder, "sightings", sightings)
    expected = frames.rows_in(left if before == policy else sightings)
    frames.size_for(spark, max(expected * 2, frames.rows_in(sightings) // 10))
    if set(sightings) - set(left):
        touched, at_most = frames.digests(spark, folder, left), frames.rows_in(left)
        if before != policy:
            affected = rows.where(shown_under(before) != shown_under(policy)).select("digest")
            touched = touched.union(affected).distinct().localCheckpoint()
            expected = at_most = touched.count()
        rows = frames.only(rows, touched, at_most)
    # An image that has no sighting left still needs a row that says so.
    gone = frames.read(spark, folder, "touched", left).selectExpr("digest", "false AS shown")
    rows = rows.withColumn("shown", shown_under(policy)).unionByName(gone, allowMissingColumns=True)
    return frames.write(merge_sightings(rows, ledger.next_generation()), folder, "documents", "", expected // 2)

"""Taking images out of the tables that all collections share."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from pyspark.sql import DataFrame

from imgsearch.operations.maintenance import compaction
from imgsearch.spark import frames
from imgsearch.steps import group, index, thumbnail
from imgsearch.steps.run import Counters, Run
from imgsearch.store import soundness
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import packs
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import leases, parts

_THUMBNAILS_PER_PACK = 50_000


def purge(run: Run) -> Counters:
    """Takes out the images that no collection has any more.

    It leaves group the near-duplicates to find again, and index the thumbnails that moved. Ingests go on meanwhile.
    Only if one of them meets an image that was to go is it done again, with them waiting.
    """
    with leases.hold(run.store.ledger, compaction.LEASE) as lease:
        compaction.compact_documents(run, lease)
        counters = _purge(run, lease, patient=True)
        return counters if counters is not None else _purge(run, lease, patient=False) or {}


def forget_images(run: Run, named: Sequence[Part]) -> None:
    """Takes out the thumbnails of the digests in `named`, and all that was made from them."""
    if named:
        with leases.hold(run.store.ledger, compaction.LEASE) as lease:
            _purge(run, lease, patient=False, named=named)


def forget_rows(run: Run, table: str, named: Sequence[Part]) -> None:
    """Takes the rows of the digests in `named` out of one table."""
    if not named:
        return
    with leases.hold(run.store.ledger, compaction.LEASE) as lease:
        digests = frames.digests(run.spark(), run.store.folder, named)
        for batch in compaction.batches(run, table):
            new = compaction.rewritten(run, batch, partial(_without, digests))
            with lease.commit() as change:
                parts.succeed(change, batch, new)


def _purge(run: Run, lease: leases.Lease, *, patient: bool, named: Sequence[Part] = ()) -> Counters | None:
    """Returns None if it was `patient` and an ingest met one of the images meanwhile."""
    spark = run.spark()
    folder = run.store.folder
    ledger = run.store.ledger
    with ExitStack() as held:
        steps = leases.hold_all(ledger, group.STEP, thumbnail.STEP)
        if not patient:
            held.enter_context(steps)
        live = parts.live(ledger, "captures", "sightings", "thumbnails", "groups", "packs")
        batches = {table: compaction.batches(run, table) for table in index.TABLES if table != "documents"}
        frames.size_for(spark, frames.rows_in(live))
        thumbnails, groups = (frames.read(spark, folder, table, live) for table in ("thumbnails", "groups"))
        if named:
            gone = frames.only(thumbnails, frames.digests(spark, folder, named), None)
        else:
            # Captures count too: the thumbnail step may have passed over an image whose sightings are yet to be made.
            used = frames.digests(spark, folder, [*parts.of("captures", live), *parts.of("sightings", live)])
            gone = _without(used.distinct(), thumbnails)
        gone = frames.kept(gone.select("digest", "pack"))
        gone_by_pack = {row.pack: row["count"] for row in gone.groupBy("pack").count().collect()}
        if not gone_by_pack:
            return {}
        # A group may hang together only by an image that goes, so all its members are grouped anew.
        broken = frames.only(groups, gone, None).select("group")
        regrouped = frames.only(groups, broken, None, on="group").select("digest")
        repacked = frames.only(thumbnails, gone.select("pack"), None, on="pack").select("digest")
        leaving = {
            "groups": regrouped.transform(frames.kept),
            **dict.fromkeys(("scores", "vectors", "metadata", "texts"), gone),
        }
        leaving["thumbnails"] = gone.select("digest").union(leaving["groups"]).union(repacked).transform(frames.kept)

        replaced = [
            (batch, compaction.rewritten(run, batch, partial(_without, digests)))
            for table, digests in leaving.items()
            for batch in batches[table]
        ]
        emptied = [part for part in parts.of("packs", live) if part.path in gone_by_pack]
        soundness.refuse_damaged(run.store, emptied)  # or their damage would get a checksum of its own
        moving = _without(gone, frames.only(thumbnails, leaving["thumbnails"], None))
        tasks = 1 + frames.rows_in(emptied) // _THUMBNAILS_PER_PACK
        moving = moving.repartition(tasks, "pack").sortWithinPartitions("pack", "offset")
        results = frames.map_partitions(moving, partial(packs.repack, folder, set(gone_by_pack)), "purge", tasks)
        moved = [part for result in results for part in result]
        if patient:
            held.enter_context(steps)
            late = parts.live(ledger, "captures", "groups", after=parts.newest_id(live))
            met = frames.digests(spark, folder, late).union(frames.read(spark, folder, "groups", late).select("group"))
            if late and not frames.only(met, gone.select("digest").union(leaving["groups"]), None).isEmpty():
                return None
        with lease.commit() as change:
            redo = (index.STEP, group.STEP)
            parts.succeed(change, parts.of("thumbnails", live), parts.of("thumbnails", moved), redo)
            parts.succeed(change, emptied, parts.of("packs", moved))
            for old, new in replaced:
                parts.succeed(change, old, new)
            backlog_queue.drop(change)  # it names the old packs
    return {"images_purged": sum(gone_by_pack.values())}


def _without(digests: DataFrame, rows: DataFrame) -> DataFrame:
    return rows.join(digests.select("digest"), "digest", "left_anti")

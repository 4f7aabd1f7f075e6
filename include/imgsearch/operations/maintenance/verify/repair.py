"""Finding the store's files that are lost or cut short, and having the steps make their rows again."""

from dataclasses import replace

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.operations.maintenance import compaction
from imgsearch.steps import dedup, flow, group, merge, thumbnail
from imgsearch.steps.run import Run
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import STORED, Part
from imgsearch.store.ledger import bundled_files, catalog, leases, meta, parts


def lost_parts(run: Run) -> list[Part]:
    folder, ledger = run.store.folder, run.store.ledger
    before = set(parts.live(ledger, *STORED))
    sizes = {path: size for table in STORED for path, size in folder.sizes(table).items()}
    live = [part for part in parts.live(ledger, *STORED) if part in before]
    if live and not any(part.path in sizes for part in live):
        raise UserError(f"None of the store's files is in {folder.url}. Mount it, or check the setting store_url.")
    return [part for part in live if sizes.get(part.path) != part.size]


def write_off(run: Run) -> None:
    """Retires the lost parts, and leaves the steps that made them their work again."""
    ledger = run.store.ledger
    extracts = (leases.of_files(collection.name) for collection in catalog.collections(ledger))
    with leases.hold_all(
        ledger, *extracts, dedup.STEP, thumbnail.STEP, merge.STEP, group.STEP, compaction.LEASE
    ) as lease:
        lost = lost_parts(run)
        replaced, touched = _without_lost_packs(run, lost), _every_document(run, lost)
        groups = parts.live(ledger, "groups") if parts.of("groups", lost) else []
        unused = _unused_packs(run, lost)
        with lease.commit() as change:
            parts.retire(change, [*lost, *groups, *unused])
            parts.add(change, touched)
            for old, new in replaced:
                parts.succeed(change, old, new)
            if lost:
                backlog_queue.drop(change)
            bundled_files.retire(change, run.store.folder, {part.file_id for part in lost if part.file_id is not None})
            for part in {(part.table, part.scope, part.file_id): part for part in lost}.values():
                _leave_to_be_made(change, part)
            meta.REMAKING.put(change, sorted({*meta.REMAKING.get(change), *(part.table for part in lost)}))


def remake(run: Run) -> None:
    """Makes what was written off. The archive files are read again only for what needs them."""
    ledger = run.store.ledger
    if not (tables := meta.REMAKING.get(ledger)):
        return
    names = [collection.name for collection in catalog.collections(ledger)]
    failed_before = _failed(run, names)
    for step in ("extract", "dedup", "thumbnail"):
        for name in names:
            flow.run_steps(replace(run, collection=name), [step])
    if failed := sorted(_failed(run, names) - failed_before):
        raise UserError(
            f"{len(failed):,} archive files are needed to mend the store but cannot be read, such as {failed[0]}. "
            "Put them back, ingest their collections, and verify again."
        )
    flow.run_steps(run, ["merge", *(step for step in flow.MODEL_STEPS if {*flow.definition(step).writes} & {*tables})])
    with ledger.transaction() as change:
        meta.REMAKING.put(change, [])


def _leave_to_be_made(change: Connection, part: Part) -> None:
    if part.file_id is not None:
        catalog.update_file(change, part.file_id, state="pending")
    elif part.table in ("sightings", "wanted"):
        dedup.DEFINITION.redo(change, part.scope)
    else:  # a table that all collections share; `touched` only tells merge what to do
        flow.writer_of("documents" if part.table == "touched" else part.table).redo(change, None)


def _without_lost_packs(run: Run, lost: list[Part]) -> list[tuple[list[Part], list[Part]]]:
    paths = [part.path for part in parts.of("packs", lost)]
    batches = ([part for part in batch if part not in lost] for batch in compaction.batches(run, "thumbnails"))
    return [
        (batch, compaction.rewritten(run, batch, lambda rows: rows.where(rows.pack.isNull() | ~rows.pack.isin(paths))))
        for batch in batches
        if paths and batch
    ]


def _unused_packs(run: Run, lost: list[Part]) -> list[Part]:
    if not parts.of("thumbnails", lost):
        return []
    left = (part for part in parts.live(run.store.ledger, "thumbnails") if part not in lost)
    batches = (rows for part in left for rows in parquet.scan(run.store.folder, part, ["pack"]))
    used = {path for rows in batches for path in rows["pack"].unique().to_pylist()}
    return [part for part in parts.live(run.store.ledger, "packs") if part.path not in used]


def _every_document(run: Run, lost: list[Part]) -> list[Part]:
    """As a `touched` part, if what was lost may have said that some of them are out of date."""
    if not any(part.table in ("documents", "touched", "sightings") for part in lost):
        return []
    from imgsearch.spark import frames

    folder, documents = (
        run.store.folder,
        [part for part in parts.live(run.store.ledger, "documents") if part not in lost],
    )
    frames.size_for(run.spark(), rows := frames.rows_in(documents))
    return frames.write(frames.digests(run.spark(), folder, documents).distinct(), folder, "touched", "", rows)


def _failed(run: Run, names: list[str]) -> set[str]:
    return {file.url for name in names for file in catalog.files(run.store.ledger, name, "failed")}

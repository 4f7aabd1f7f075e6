"""Finding the store's files that are lost or damaged, and having the steps make their rows again."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pyarrow.compute as pc
from sqlalchemy import Connection

from imgsearch.archive.captures.originals import Unread, Wanted, read_originals
from imgsearch.archive.sources import ReadError, Source
from imgsearch.core.errors import UserError
from imgsearch.core.records import Location
from imgsearch.operations.maintenance import compaction
from imgsearch.steps import dedup, flow, group, merge, thumbnail
from imgsearch.steps.run import Run
from imgsearch.store import soundness
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import parquet
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import bundled_files, catalog, leases, meta, parts, places
from imgsearch.store.lookup import Listing, look_up

_PLACE = ("file", "member", "offset", "skip")
_IN_PACK = ("digest", "pack")
_SIGHTINGS_AT_ONCE = 2_000_000


def lost_parts(run: Run) -> list[Part]:
    """Returns the live parts whose files are absent or have another size."""
    folder = run.store.folder
    ledger = run.store.ledger
    before = set(parts.live(ledger, *STORED))
    sizes = {path: size for table in STORED for path, size in folder.sizes(table).items()}
    live = [part for part in parts.live(ledger, *STORED) if part in before]
    if live and not any(part.path in sizes for part in live):
        raise UserError(f"None of the store's files is in {folder.url}. Mount it, or check the setting store_url.")
    return [part for part in live if sizes.get(part.path) != part.size]


def damaged_parts(run: Run, lost: Collection[Part]) -> list[Part]:
    """Reads every file that is not lost, and returns the live parts of those that do not fit their checksums."""
    paths = soundness.damaged_paths(run.store, set(parts.live(run.store.ledger, *STORED)) - set(lost))
    return [part for part in parts.live(run.store.ledger, *STORED) if part.path in paths]


def refuse_to_lose(run: Run, damaged: Collection[Part], lost: Collection[Part]) -> None:
    """Most of a damaged file is still good, so it is given up only if the archive can give all of it again."""
    sound = list(set(parts.live(run.store.ledger, "sightings", "thumbnails", "metadata")) - {*damaged, *lost})
    for part in damaged:
        if error := next(_read_errors(run, part, sound), None):
            raise UserError(
                f"The store's file {run.store.folder.at(part.path)} is damaged, and an archive file that is needed to "
                f"make it again {error}. Put that back, or copy the store's file from a backup. To give up all that it "
                "holds, delete it. Then verify again."
            )


def write_off(run: Run, damaged: Collection[Part] = ()) -> None:
    """Retires the lost and the damaged parts, and leaves the steps that made them their work again."""
    ledger = run.store.ledger
    extracts = [leases.of_files(collection.name) for collection in catalog.collections(ledger)]
    steps = [dedup.STEP, thumbnail.STEP, merge.STEP, group.STEP, compaction.LEASE]
    with leases.hold_all(ledger, *extracts, *steps) as lease:
        lost = [*{*lost_parts(run), *parts.live_by(ledger, "id", [part.id for part in damaged])}]
        replaced = _without_lost_packs(run, lost)
        touched = _every_document(run, lost)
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
    model_steps = [step for step in flow.MODEL_STEPS if set(flow.definition(step).writes) & set(tables)]
    flow.run_steps(run, ["merge", *model_steps, "keys"])
    with ledger.transaction() as change:
        meta.REMAKING.put(change, [])


def _read_errors(run: Run, damaged: Part, sound: list[Part]) -> Iterator[str]:
    """Yields why an archive file that the damaged part was made from cannot be read."""
    if damaged.table in ("captures", "references"):
        (url,) = (file.url for file in catalog.files(run.store.ledger, damaged.scope) if file.id == damaged.file_id)
        try:
            Source(url).close()
        except ReadError as error:
            yield f"({url}) {error}"
    elif damaged.table in ("packs", "thumbnails", "metadata"):
        for digests in _images_in(run, damaged, sound):
            originals = read_originals(_wanted(run, digests, sound), run.retries)
            yield from (original.error for original in originals if isinstance(original, Unread))


def _images_in(run: Run, damaged: Part, sound: list[Part]) -> Iterator[set[str]]:
    """Yields the digests that a damaged file holds, some at a time. It cannot be read, so the sound ones must tell."""
    folder = run.store.folder
    if damaged.table == "packs":
        batches = (rows for part in parts.of("thumbnails", sound) for rows in parquet.scan(folder, part, _IN_PACK))
        yield parquet.digests(rows.filter(pc.field("pack") == damaged.path) for rows in batches)
        return
    sightings = parts.of("sightings", sound)
    for low, high in parquet.digest_ranges(1 + sum(part.rows for part in sightings) // _SIGHTINGS_AT_ONCE):
        within = max(low, damaged.first or low), min(high, f"{damaged.last or high}0")
        sighted = parquet.digests(parquet.in_range(folder, sightings, within, ["digest"]))
        yield sighted - look_up(Listing(folder, sound), damaged.table, sighted).digests()


def _wanted(run: Run, digests: Collection[str], sound: list[Part]) -> Iterator[Wanted]:
    """Yields each image with one place in each archive file that holds it."""
    listing = Listing(run.store.folder, sound)
    by_digest: dict[str, dict[str, list[Location]]] = {}
    for row in look_up(listing, "sightings", digests).rows([*_PLACE, "img_time"]):
        by_file = by_digest.setdefault(row["digest"], {})
        if row["file"] not in by_file:
            location = Location(*(row[name] for name in _PLACE))
            by_file[row["file"]] = places.present(run.store.ledger, location, row["img_time"])
    for digest, by_file in by_digest.items():
        yield Wanted(digest, [place for file_places in by_file.values() for place in file_places])


def _leave_to_be_made(change: Connection, part: Part) -> None:
    if part.file_id is not None:
        catalog.update_file(change, part.file_id, state="pending")
    elif part.table in ("sightings", "wanted"):
        dedup.DEFINITION.redo(change, part.scope)
    else:  # a table that all collections share; `touched` only tells merge what to do
        flow.writer_of("documents" if part.table == "touched" else part.table).redo(change, None)


def _without_lost_packs(run: Run, lost: list[Part]) -> list[tuple[list[Part], list[Part]]]:
    """Returns sets of `thumbnails` parts, each with the parts that have its rows but for those of the lost packs."""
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
    """Returns every digest as a `touched` part, if what was lost may have said that some documents are out of date."""
    if not any(part.table in ("documents", "touched", "sightings") for part in lost):
        return []
    from imgsearch.spark import frames

    folder = run.store.folder
    documents = [part for part in parts.live(run.store.ledger, "documents") if part not in lost]
    rows = frames.rows_in(documents)
    frames.size_for(run.spark(), rows)
    return frames.write(frames.digests(run.spark(), folder, documents).distinct(), folder, "touched", "", rows)


def _failed(run: Run, names: list[str]) -> set[str]:
    return {file.url for name in names for file in catalog.files(run.store.ledger, name, "failed")}

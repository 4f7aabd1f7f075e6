"""Turns the thumbnails that a model has not seen into pieces of the backlog, with the most-shown images first."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.backlog_queue import Piece, Tags
from imgsearch.store.backlog.model import Model
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import leases, meta, parts
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.lookup import look_up
from imgsearch.store.store import Store

_IMAGES_IN_MEMORY = 500_000

_ByTable = dict[str, list[Part]]


def unplanned(ledger: Ledger, model: Model) -> _ByTable:
    """Returns, for each table that the model fills, the parts of thumbnails that can now be planned for it."""
    return {
        table: model.ready(parts.live(ledger, "thumbnails", left_for=backlog_queue.mark_of(table, tag)))
        for table, tag in model.outputs.items()
    }


def plan(store: Store, lease: leases.Lease, model: Model) -> Counter[str]:
    """Queues every image that lacks one of the model's rows, and counts those that the model passed over."""
    counters = Counter[str]()
    while any((new := unplanned(store.ledger, model)).values()):
        with store.ledger.transaction() as change:
            generation = meta.next_generation(change)
        thumbnails = list({part for table_parts in new.values() for part in table_parts})
        to_check = {table: tag for table, tag in model.outputs.items() if _may_hold_some(store, table, tag, new[table])}
        written: list[Part] = []
        pieces: list[Piece] = []
        for digest_range in parquet.digest_ranges(1 + sum(part.rows for part in thumbnails) // _IMAGES_IN_MEMORY):
            lacking = _lacking(store, new, to_check, digest_range)
            selected = model.select(lacking)
            counters["passed_over"] += len(lacking) - len(selected)
            for tags, images in _by_lacks(_most_shown_first(store, selected), model.outputs):
                template = Piece(tags.get("scores"), tags.get("vectors"), tags.get("texts"), generation)
                part = _write(store.folder, images)
                written.append(part)
                pieces += _pieces(images, replace(template, path=part.path))
        with lease.commit() as change:
            if parts.are_live(change, thumbnails):  # or they were compacted or purged meanwhile
                parts.add(change, written)
                backlog_queue.add(change, pieces)
                for table, tag in model.outputs.items():
                    parts.mark(change, backlog_queue.mark_of(table, tag), new[table])
    return counters


def _may_hold_some(store: Store, table: str, tag: str, thumbnails: list[Part]) -> bool:
    """Returns False if the counts show that all the model's rows belong to thumbnails that were planned before."""
    stored = parts.live(store.ledger, table, scope=tag)
    if not stored or not thumbnails:
        return False
    planned = sum(part.rows for part in stored) + backlog_queue.waiting(store.ledger, table, tag)
    scanned = (rows for part in thumbnails for rows in parquet.scan(store.folder, part, ["pack"]))
    new = sum(len(rows) - rows["pack"].null_count for rows in scanned)
    every = sum(part.rows for part in parts.live(store.ledger, "packs"))
    return planned + new != every


def _lacking(store: Store, new: _ByTable, to_check: Tags, digest_range: parquet.DigestRange) -> pa.Table:
    """Returns the `backlog` rows of the images that lack something, with a column for each table that says so."""
    schema = SCHEMAS["backlog"]  # Spark spells its lists differently
    groups = []
    for part in {part for table_parts in new.values() for part in table_parts}:
        read = [rows.cast(schema) for rows in parquet.in_range(store.folder, [part], digest_range, schema.names)]
        rows = pa.concat_tables([schema.empty_table(), *read]).filter(pc.field("pack").is_valid())
        for table in new:
            rows = rows.append_column(table, pa.repeat(part in new[table], len(rows)))
        groups.append(rows)
    images = pa.concat_tables(groups)
    for table, tag in to_check.items():
        done = look_up(store, table, images["digest"].to_pylist(), scopes=[tag]).digests()
        lacks = pc.and_not(images[table], pc.is_in(images["digest"], pa.array(done, pa.string())))
        images = images.set_column(images.schema.get_field_index(table), table, lacks)
    return images.filter(reduce(pc.or_, (images[table] for table in new)))


def _most_shown_first(store: Store, images: pa.Table) -> pa.Table:
    """Images that are shown equally often follow their packs, which are then read from end to end."""
    pages = pa.repeat(0, len(images))
    if documents := list(look_up(store, "documents", images["digest"].to_pylist()).batches(["matchingPages"])):
        shown = pa.concat_tables(documents, promote_options="permissive").sort_by([("matchingPages", "descending")])
        pages = shown["matchingPages"].take(pc.index_in(images["digest"], shown["digest"])).fill_null(0)
    order = [("pages", "descending"), ("pack", "ascending"), ("offset", "ascending")]
    return images.append_column("pages", pages).sort_by(order)


def _by_lacks(images: pa.Table, outputs: Tags) -> Iterator[tuple[Tags, pa.Table]]:
    """Yields each set of tables that some images lack, with those images."""
    for count in range(len(outputs), 0, -1):
        for lacked in combinations(outputs, count):
            alike = images
            for table in outputs:
                alike = alike.filter(pc.field(table) == (table in lacked))
            if len(alike):
                yield {table: outputs[table] for table in lacked}, alike


def _write(folder: Folder, images: pa.Table) -> Part:
    with ExitStack() as files:
        writer = parquet.PartWriter(files, folder, "backlog", "")
        writer.add_table(images.select(SCHEMAS["backlog"].names))
        (part,) = writer.finish()
    return part


def _pieces(images: pa.Table, template: Piece) -> Iterator[Piece]:
    """Other ranges of digests have their own parts, so a piece ends where the count of pages has halved."""
    pages = images["pages"].to_numpy()
    start = 0
    while start < len(images):
        alike = np.count_nonzero(pages[start : start + backlog_queue.MOST_CLAIM] * 2 >= pages[start])
        stop = min(len(images), start + max(int(alike), backlog_queue.LEAST_CLAIM))
        yield replace(template, start=start, stop=stop, priority=int(pages[start]))
        start = stop

"""From rows of thumbnails to pieces of the backlog, with the most-shown images first."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.backlog_queue import Piece
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.tables import SCHEMAS, Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import parts
from imgsearch.store.store import Store

_IMAGES_IN_MEMORY = 500_000


def ranges(thumbnails: Sequence[Part]) -> list[parquet.DigestRange]:
    return parquet.digest_ranges(1 + sum(part.rows for part in thumbnails) // _IMAGES_IN_MEMORY)


def decoded(folder: Folder, thumbnails: Sequence[Part], digest_range: parquet.DigestRange) -> pa.Table:
    """The images that have a thumbnail, as `backlog` rows."""
    schema = SCHEMAS["backlog"]  # Spark spells its lists differently
    found = [rows.cast(schema) for rows in parquet.in_range(folder, thumbnails, digest_range, schema.names)]
    return pa.concat_tables([schema.empty_table(), *found]).filter(pc.field("pack").is_valid())


def most_shown_first(store: Store, rows: pa.Table) -> pa.Table:
    """Those that are shown equally often follow their packs, which are then read from end to end."""
    live, pages = parts.live(store.ledger, "documents", "keys"), pa.repeat(0, len(rows))
    if found := list(
        key_lookup.look_up(store.folder, live, "documents", rows["digest"].to_pylist(), ["matchingPages"])
    ):
        shown = pa.concat_tables(found, promote_options="permissive").sort_by([("matchingPages", "descending")])
        pages = shown["matchingPages"].take(pc.index_in(rows["digest"], shown["digest"])).fill_null(0)
    order = [("pages", "descending"), ("pack", "ascending"), ("offset", "ascending")]
    return rows.append_column("pages", pages).sort_by(order)


def write(folder: Folder, rows: pa.Table, like: Piece) -> tuple[Part, list[Piece]]:
    """`rows` come from `most_shown_first`, and `like` says what they lack."""
    with ExitStack() as files:
        writer = parquet.PartWriter(files, folder, "backlog", "")
        writer.add_table(rows.select(SCHEMAS["backlog"].names))
        (part,) = writer.finish()
    # Other ranges of digests have their own parts, so a piece ends where the count of pages has halved.
    pages, start, pieces = rows["pages"].to_numpy(), 0, []
    while start < len(rows):
        alike = np.count_nonzero(pages[start : start + backlog_queue.MOST_CLAIM] * 2 >= pages[start])
        stop = min(len(rows), start + max(int(alike), backlog_queue.LEAST_CLAIM))
        pieces.append(replace(like, path=part.path, start=start, stop=stop, priority=int(pages[start])))
        start = stop
    return part, pieces

"""Tiny archive files share the files of their parts: each has its own part, and several parts have one path."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection

from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import parts, schema


def of_files(rows: pa.Table, file_ids: Collection[int | None]) -> pa.Table:
    """Keeps the rows of these archive files. The first column of captures and references starts with the file's id."""
    return rows.filter(pc.is_in(pc.shift_right(rows[0], 32), pa.array(list(file_ids), pa.int64())))


def retire(change: Connection, folder: Folder, file_ids: Collection[int]) -> bool:
    """Hides these files' parts, and writes their bundles anew without them. False if they had none."""
    leaving = parts.live_by(change, "file_id", file_ids)
    stored = schema.parts.c
    parts.retire(change, leaving)
    for old in {part.path: part for part in leaving if part.table != "aside"}.values():
        same = (
            parts.select_parts()
            .filter_by(table=old.table, scope=old.scope, path=old.path)
            .where(stored.retired.is_(None))
        )
        rows: Iterable[Any] = change.execute(same)
        if staying := [Part(*row) for row in rows]:
            kept = (of_files(group, [part.file_id for part in staying]) for group in parquet.scan(folder, old))
            (new,) = parquet.write_in_order(folder, old.table, old.scope, kept)
            for part in staying:
                parts.succeed(change, [part], [replace(part, path=new.path, size=new.size, checksum=new.checksum)])
    return bool(leaving)

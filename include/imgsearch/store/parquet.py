"""Parts written and read without Spark."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from imgsearch.store.folder import Folder, new_path
from imgsearch.store.tables import ROW_GROUP_ROWS, SCHEMAS, Part

_BUFFER_BYTES = 8 << 20


class PartWriter:
    """Streams rows into one part, which is made only if a row comes. `files` closes what it opens."""

    def __init__(self, files: ExitStack, folder: Folder, table: str, scope: str, file_id: int | None = None) -> None:
        self._files, self._folder, self._table, self._scope, self._file_id = files, folder, table, scope, file_id
        self._path = new_path(table, ".parquet")
        self._writer: pq.ParquetWriter | None = None
        self._buffer: list[dict[str, Any]] = []
        self._rows = self._buffered_bytes = 0

    def add(self, row: dict[str, Any], size: int = 0) -> None:
        """`size` is that of any large value in the row."""
        self._buffer.append(row)
        self._buffered_bytes += size
        if len(self._buffer) >= ROW_GROUP_ROWS or self._buffered_bytes > _BUFFER_BYTES:
            self._flush()

    def finish(self, first: str | None = None, last: str | None = None) -> list[Part]:
        self._flush()
        if self._writer is None:
            return []
        self._writer.close()
        return [Part(self._table, self._scope, self._path, self._rows, self._file.tell(), first, last, self._file_id)]

    def _flush(self) -> None:
        if not self._buffer:
            return
        schema = SCHEMAS[self._table]
        if self._writer is None:
            self._file = self._files.enter_context(self._folder.create(self._path))
            self._writer = self._files.enter_context(
                pq.ParquetWriter(self._file, schema, compression="zstd", write_statistics=["digest", "kind"])
            )
        self._writer.write_batch(pa.RecordBatch.from_struct_array(pa.array(self._buffer, pa.struct(schema))))
        self._rows += len(self._buffer)
        self._buffer, self._buffered_bytes = [], 0


def write_sorted(folder: Folder, table: str, scope: str, rows: Iterable[dict[str, Any]]) -> list[Part]:
    """A part of rows that fit in memory, or none if there are no rows."""
    ordered = sorted(rows, key=lambda row: row["digest"])
    with ExitStack() as files:
        writer = PartWriter(files, folder, table, scope)
        for row in ordered:
            writer.add(row)
        return writer.finish(ordered[0]["digest"], ordered[-1]["digest"]) if ordered else []


def describe(folder: Folder, table: str, scope: str, path: str, size: int) -> Part:
    """A part that Spark wrote."""
    footer, firsts, lasts = _footer(folder, path)
    return Part(table, scope, path, footer.num_rows, size, min(firsts, default=None), max(lasts, default=None))


def scan(folder: Folder, part: Part, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """The part's row groups."""
    with folder.open(part.path) as file:
        reader = pq.ParquetFile(file)
        for group in range(reader.num_row_groups):
            yield reader.read_row_group(group, columns, use_threads=False)


def look_up(
    folder: Folder, parts: Iterable[Part], digests: Collection[str], columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """The rows of `digests` in sorted parts. Only row groups whose range holds one are read."""
    import pyarrow.compute as pc

    wanted = sorted(digests)
    values = pa.array(wanted, pa.string())

    def overlaps(first: str, last: str) -> bool:
        at = bisect_left(wanted, first)
        return at < len(wanted) and wanted[at] <= last

    for part in parts:
        if not (part.first and part.last and overlaps(part.first, part.last)):
            continue
        footer, firsts, lasts = _footer(folder, part.path)
        with folder.open(part.path) as file:
            reader = pq.ParquetFile(file, metadata=footer)
            for group in (at for at, bounds in enumerate(zip(firsts, lasts, strict=True)) if overlaps(*bounds)):
                rows = reader.read_row_group(group, columns and list({"digest", *columns}), use_threads=False)
                if (found := rows.filter(pc.is_in(rows["digest"], values))).num_rows:
                    yield found


@lru_cache(maxsize=256)
def _footer(folder: Folder, path: str) -> tuple[pq.FileMetaData, list[str], list[str]]:
    with folder.open(path) as file:
        footer = pq.read_metadata(file)
    if footer.schema.names[0] != "digest" or not footer.num_rows:
        return footer, [], []
    bounds = [footer.row_group(group).column(0).statistics for group in range(footer.num_row_groups)]
    return footer, [bound.min for bound in bounds], [bound.max for bound in bounds]

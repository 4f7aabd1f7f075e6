"""Parts written and read without Spark."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import accumulate, groupby, pairwise
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

from imgsearch.store.files.folder import DamagedFile, Folder, new_path
from imgsearch.store.files.part import Excerpt, Part
from imgsearch.store.files.tables import PRECEDENCE, ROW_GROUP_ROWS, SCHEMAS, compression, row_group_rows

_BUFFER_BYTES = 8 << 20
_FEW_GROUPS = 3  # more in a row are read ahead
_ROWS_TOGETHER = 2000  # a look-up finds a few in each row group, and every table costs its reader as much as these
_FOOTER_BYTES = 6 << 20  # kept in memory, where they take some ten times as much

DigestRange = tuple[str, str]  # the digests from the first up to, but without, the second
END = "g"  # after every digest


class PartWriter:
    """Streams rows into one part, which is made only if a row comes. `files` closes what it opens."""

    def __init__(self, files: ExitStack, folder: Folder, table: str, scope: str, file_id: int | None = None) -> None:
        self._files = files
        self._folder = folder
        self._table = table
        self._scope = scope
        self._file_id = file_id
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

    def add_table(self, rows: pa.Table) -> None:
        self._flush()
        if self._writer is None:
            self._file = self._files.enter_context(self._folder.create(self._path))
            writer = pq.ParquetWriter(
                self._file,
                rows.schema,
                compression=compression(self._table),
                write_statistics=["digest", "kind", "source"],
                write_page_checksum=True,
            )
            self._writer = self._files.enter_context(writer)
        self._writer.write_table(rows, row_group_rows(self._table))
        self._rows += len(rows)

    def finish(self, first: str | None = None, last: str | None = None) -> list[Part]:
        self._flush()
        if self._writer is None:
            return []
        self._writer.close()
        part = Part(self._table, self._scope, self._path, self._rows, self._file.tell(), first, last, self._file_id)
        return [replace(part, checksum=self._file.checksum)]

    def _flush(self) -> None:
        if self._buffer:
            rows = pa.array(self._buffer, pa.struct(SCHEMAS[self._table]))
            self._buffer = []
            self._buffered_bytes = 0
            self.add_table(pa.Table.from_struct_array(rows))


def write_sorted(folder: Folder, table: str, scope: str, rows: Iterable[dict[str, Any]]) -> list[Part]:
    """Writes one part of rows that fit in memory, or none if there are no rows."""
    ordered = sorted(rows, key=lambda row: row["digest"])
    with ExitStack() as files:
        writer = PartWriter(files, folder, table, scope)
        for row in ordered:
            writer.add(row)
        return writer.finish(ordered[0]["digest"], ordered[-1]["digest"]) if ordered else []


def describe(folder: Folder, part: Part) -> Part:
    """Returns a part that Spark wrote, with its number of rows, its range of digests and its checksum."""
    footer = footer_of(folder, part.path)
    part = replace(part, rows=footer.starts[-1], checksum=part.checksum or folder.checksum(part.path))
    if not part.rows or footer.metadata.schema.names[0] != "digest":
        return part
    return replace(part, first=footer.bounds(0)[0], last=footer.bounds(footer.metadata.num_row_groups - 1)[1])


def scan(folder: Folder, part: Part, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """Yields the part's row groups."""
    return _read(folder, part.table, part.path, footer_of(folder, part.path).groups(part), columns)


def scan_with_offsets(folder: Folder, part: Part, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yields the part's row groups with `offset`: where the last column's value stands in the file, or else 0."""
    metadata = footer_of(folder, part.path).metadata
    column = metadata.schema.names.index(columns[-1])
    with folder.open(part.path) as file:
        for group, rows in enumerate(scan(folder, part, columns)):
            chunk = metadata.row_group(group).column(column)
            start = file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            data = file.read(chunk.total_compressed_size)
            places = (data.find(value) for value in rows[columns[-1]].to_pylist())
            yield rows.append_column("offset", [[start + place if place >= 0 else 0 for place in places]])


def look_up(
    folder: Folder, parts: Iterable[Part], digests: Collection[str], columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """Yields the rows of `digests` in sorted parts. Only row groups whose range holds one are read."""
    import pyarrow.compute as pc

    wanted = sorted(digests)

    def among(first: str, last: str) -> list[str]:
        return wanted[bisect_left(wanted, first) : bisect_right(wanted, last)]

    gathered = list[pa.Table]()
    count = 0
    for rows in _row_groups(folder, parts, lambda *bounds: bool(among(*bounds)), columns):
        values = pa.array(among(rows["digest"][0].as_py(), rows["digest"][-1].as_py()), pa.string())
        if rows := rows.filter(pc.is_in(rows["digest"], values)):
            if gathered and (count >= _ROWS_TOGETHER or rows.schema != gathered[0].schema):
                yield pa.concat_tables(gathered).combine_chunks()
                gathered = []
                count = 0
            gathered.append(rows)
            count += len(rows)
    if gathered:
        yield pa.concat_tables(gathered).combine_chunks()


def digest_ranges(count: int) -> list[DigestRange]:
    """Cuts all digests into equal shares."""
    return list(pairwise(["", *(f"{(at << 32) // count:08x}" for at in range(1, count)), END]))


def in_range(
    folder: Folder, parts: Iterable[Part], digest_range: DigestRange, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """Yields the rows of a range of digests in sorted parts."""
    low, high = digest_range
    for rows in _row_groups(folder, parts, lambda first, last: first < high and last >= low, columns):
        start, end = (bisect_left(rows["digest"], bound, key=lambda digest: digest.as_py()) for bound in digest_range)
        if start < end:
            yield rows[start:end]


def current(table: str, batches: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    """Yields the row that counts for each digest in turn."""
    if tables := list(batches):
        order = [("digest", "ascending"), *([PRECEDENCE[table]] if table in PRECEDENCE else [])]
        rows = rows_of(pa.concat_tables(tables, promote_options="permissive").sort_by(order).to_batches())
        yield from (next(same) for _, same in groupby(rows, key=lambda row: row["digest"]))


def rows_of(batches: Iterable[pa.RecordBatch]) -> Iterator[dict[str, Any]]:
    """Converts a few hundred rows at a time, since a whole batch is large as Python objects."""
    return (row for batch in batches for at in range(0, len(batch), 512) for row in batch[at : at + 512].to_pylist())


def digests(tables: Iterable[pa.Table]) -> set[str]:
    return {digest for rows in tables for digest in rows["digest"].unique().to_pylist()}


def rows_between(folder: Folder, path: str, start: int, stop: int) -> pa.Table:
    """Returns the rows from number `start` up to `stop`."""
    starts = footer_of(folder, path).starts
    groups = range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
    return pa.concat_tables(_read(folder, path.partition("/")[0], path, groups, None)).slice(
        start - starts[groups[0]], stop - start
    )


def named_rows(folder: Folder, part: Excerpt) -> Iterator[pa.Table]:
    """Yields only the rows that an excerpt names."""
    footer = footer_of(folder, part.path)
    for group, rows in zip(footer.groups(part), scan(folder, part), strict=True):
        start, stop = (bisect_left(part.numbers, bound) for bound in footer.starts[group : group + 2])
        yield rows.take([number - footer.starts[group] for number in part.numbers[start:stop]])


def references_of(folder: Folder, part: Part, sources: Sequence[int]) -> Iterator[pa.Table]:
    """Yields the references in the captures of the sorted ids. A row group that states no range may hold any."""
    import pyarrow.compute as pc

    footer = footer_of(folder, part.path)
    ranges = ((group, footer.bounds(group) or (0, 1 << 63)) for group in footer.groups(part))
    groups = [group for group, (low, high) in ranges if bisect_left(sources, low) < bisect_right(sources, high)]
    for rows in _read(folder, part.table, part.path, groups, None):
        yield rows.filter(pc.is_in(rows["source"], pa.array(sources, pa.int64())))


def write_in_order(folder: Folder, table: str, scope: str, tables: Iterable[pa.Table]) -> list[Part]:
    """Writes one part, in the order given."""
    with ExitStack() as files:
        writer = PartWriter(files, folder, table, scope)
        for row in rows_of(batch for rows in tables for batch in rows.to_batches()):
            writer.add(row)
        return writer.finish()


def _row_groups(
    folder: Folder, parts: Iterable[Part], overlaps: Callable[[str, str], bool], columns: Sequence[str] | None
) -> Iterator[pa.Table]:
    for part in parts:
        if part.first and part.last and overlaps(part.first, part.last):
            footer = footer_of(folder, part.path)
            groups = [group for group in footer.groups(part) if overlaps(*footer.bounds(group))]
            yield from _read(folder, part.table, part.path, groups, columns and [*dict.fromkeys(["digest", *columns])])


def _read(
    folder: Folder, table: str, path: str, groups: Sequence[int], columns: Sequence[str] | None
) -> Iterator[pa.Table]:
    if not groups:
        return
    schema = SCHEMAS[table]
    wanted = [schema.field(name) for name in dict.fromkeys(columns or schema.names)]
    metadata = footer_of(folder, path).metadata
    is_unbroken = len(groups) > _FEW_GROUPS and groups[-1] - groups[0] < len(groups)
    with folder.open(path, read_ahead=is_unbroken) as file, _naming_damage(folder, path):
        reader = pq.ParquetFile(file, metadata=metadata, pre_buffer=True, page_checksum_verification=True)
        for group in groups:
            yield _with_columns(reader.read_row_group(group, columns, use_threads=False), wanted)


@contextmanager
def _naming_damage(folder: Folder, path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        # PyArrow tells of a bad page with a plain OSError. The file system's own errors have a number or a class.
        if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
            raise
        raise DamagedFile.at(folder.at(path)) from error


def _with_columns(rows: pa.Table, wanted: Sequence[pa.Field]) -> pa.Table:
    """Gives null for a column, or a member of a struct, that was added after the part was written."""
    stored = set(rows.column_names)
    columns = {}
    for field in wanted:
        if field.name not in stored:
            columns[field.name] = pa.nulls(len(rows), field.type)
        elif pa.types.is_struct(field.type):
            columns[field.name] = rows[field.name].cast(field.type)
        else:
            columns[field.name] = rows[field.name]
    return pa.table(columns)


class _Footer:
    def __init__(self, metadata: pq.FileMetaData) -> None:
        def bounds(group: int) -> Any:
            """Returns the least and greatest value of the first column, if they were kept."""
            kept = metadata.row_group(group).column(0).statistics
            return kept and (kept.min, kept.max)

        self.metadata = metadata
        self.bounds = cache(bounds)
        sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        self.starts = list(accumulate(sizes, initial=0))

    def groups(self, part: Part) -> Sequence[int]:
        if isinstance(part, Excerpt):
            return sorted({bisect_right(self.starts, number) - 1 for number in part.numbers})
        return range(len(self.starts) - 1)


@cached(LRUCache(_FOOTER_BYTES, lambda kept: min(kept.metadata.serialized_size, _FOOTER_BYTES // 8)), lock=Lock())
def footer_of(folder: Folder, path: str) -> _Footer:
    with folder.open(path, read_ahead=False) as file, _naming_damage(folder, path):
        return _Footer(pq.read_metadata(file))

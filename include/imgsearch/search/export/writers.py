"""The formats that an export can be streamed in. A data set in a folder has `datasets.write_folder`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from imgsearch.search.export import datasets, formats, warc
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.rows import COLUMNS

_LINES_AT_ONCE = 200  # since each piece of a server's reply costs a trip to a worker thread


@dataclass(frozen=True)
class Writer:
    write: Callable[[Export], Iterator[bytes]]
    media_type: str
    file_name: str
    has_pictures: bool = False


def _write_json_lines(export: Export) -> Iterator[bytes]:
    return _joined(formats.json_lines(export.rows()))


def _write_csv(export: Export) -> Iterator[bytes]:
    return _joined(formats.csv_of(export.rows(), COLUMNS, formats.BYTE_ORDER_MARK))


def _joined(lines: Iterator[bytes]) -> Iterator[bytes]:
    while piece := b"".join(islice(lines, _LINES_AT_ONCE)):
        yield piece


WRITERS = {
    "jsonl": Writer(_write_json_lines, "application/x-ndjson", "images.jsonl"),
    "csv": Writer(_write_csv, "text/csv; charset=utf-8", "images.csv"),
    "dataset": Writer(datasets.write_zip, "application/zip", "images.zip", has_pictures=True),
    "warc": Writer(warc.write, "application/gzip", warc.FILE_NAME, has_pictures=True),
}

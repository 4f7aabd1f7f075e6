"""An export's rows as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import orjson

from imgsearch.search.export.export_rows import COLUMNS

Rows = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# A spreadsheet that splits at semicolons or tabs starts a new cell there, whatever the quotes.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])')


def json_lines(rows: Rows) -> Iterator[bytes]:
    for row in rows:
        # These are line ends to many readers, and JSON does not escape them.
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        yield re.sub(rb"\xc2\x85|\xe2\x80[\xa8\xa9]", lambda end: b"\\u%04x" % ord(end[0].decode()), line)


def csv_lines(rows: Rows) -> Iterator[bytes]:
    """With a byte-order mark, without which Excel garbles accents. A list's items are joined by ` | `."""
    return csv_of(rows, COLUMNS, "\ufeff")


def csv_of(rows: Rows, columns: Sequence[str], start: str = "") -> Iterator[bytes]:
    writer = csv.writer(line := io.StringIO(start))
    line.seek(len(start))
    for cells in chain([map(_cell, columns)], ([_cell(row.get(name)) for name in columns] for row in rows)):
        writer.writerow(cells)
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " | ".join(value)
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value)) + _INNER_FORMULA.sub("'", value)


FORMATS: dict[str, Callable[[Rows], Iterator[bytes]]] = {"jsonl": json_lines, "csv": csv_lines}

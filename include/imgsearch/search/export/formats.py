"""Rows as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import orjson

Rows = Iterable[Mapping[str, Any]]

BYTE_ORDER_MARK = "\ufeff"  # without which Excel garbles accents

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# A spreadsheet that splits at semicolons or tabs starts a new cell there, whatever the quotes.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])')
# These are line ends to many readers, and JSON does not escape them.
_UNICODE_LINE_END = re.compile(rb"\xc2\x85|\xe2\x80[\xa8\xa9]")


def as_json(content: Mapping[str, Any]) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_INDENT_2)


def json_lines(rows: Rows) -> Iterator[bytes]:
    for row in rows:
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        yield _UNICODE_LINE_END.sub(lambda end: b"\\u%04x" % ord(end[0].decode()), line)


def csv_of(rows: Rows, columns: Sequence[str], start: str = "") -> Iterator[bytes]:
    """Yields the line of titles, after `start`, and then a line for each row. A list's items are joined by ` | `."""
    line = io.StringIO()
    line.write(start)
    writer = csv.writer(line)
    for cells in chain([columns], ([row.get(name) for name in columns] for row in rows)):
        writer.writerow(map(_cell, cells))
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " | ".join(value)
    if not isinstance(value, str):
        return value
    text = _INNER_FORMULA.sub("'", value)
    return f"'{text}" if _FORMULA.match(value) else text

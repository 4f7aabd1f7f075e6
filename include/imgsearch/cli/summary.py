"""The table with which `imgsearch status` opens."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from rich.filesize import decimal

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.guard import UNCLASSIFIED
from imgsearch.services import solr
from imgsearch.store.ledger import meta, parts
from imgsearch.store.ledger.database import Ledger

_HEADS = ("COLLECTION", "IMAGES", "CAPTURED", "ARCHIVES", "UNSCORED", "FAILED", "LAST RUN (UTC)")
_RIGHT = {1, 3, 4, 5}


def with_unscored(
    settings: Settings, ledger: Ledger, rows: list[dict[str, Any]], unscored: int
) -> list[dict[str, Any]]:
    """Adds each collection's unscored images. Where only Solr can count them and it is not running, that is None."""
    counts: dict[str, int] = {}
    if not unscored or not parts.live(ledger, "scores"):
        counts = {row["name"]: min(unscored, row["images"]) for row in rows}
    elif meta.INDEX.get(ledger) and (client := solr.if_running(settings)):
        with suppress(UserError):
            asked = {"q": UNCLASSIFIED, "rows": 0, "facet": "true", "facet.field": "collection", "facet.limit": -1}
            reply = client.select(settings.solr_alias, asked | {"json.nl": "map"})
            counts = reply["facet_counts"]["facet_fields"]["collection"]
    return [row | {"unscored": counts.get(row["name"])} for row in rows]


def total(ledger: Ledger, rows: list[dict[str, Any]], unscored: int) -> dict[str, Any]:
    """Sums up all collections. An image that several collections hold counts once."""

    def every(key: str) -> list[Any]:
        return [row[key] for row in rows if row[key]]

    state = meta.INDEX.get(ledger)
    images = (
        state.count if state and state.count is not None else sum(part.rows for part in parts.live(ledger, "packs"))
    )
    return {
        "name": "total",
        "images": images,
        "bytes": sum(every("bytes")),
        "unscored": unscored,
        "problems": [],
        "first_capture": min(every("first_capture"), default=None),
        "last_capture": max(every("last_capture"), default=None),
        "files": {"failed": sum(row["files"]["failed"] for row in rows)},
        "last_run": max(every("last_run"), default=None),
    }


def table(rows: list[dict[str, Any]]) -> list[str]:
    lines = [_HEADS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in _RIGHT else cell.ljust(widths[at]) for at, cell in enumerate(line)
        ).rstrip()
        for line in lines
    ]


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    months = (f"{text[:4]}-{text[4:6]}" for key in ("first_capture", "last_capture") if (text := str(row[key] or "")))
    last = f"{datetime.fromtimestamp(row['last_run'], UTC):%Y-%m-%d %H:%M}" if row["last_run"] else "never"
    return (
        row["name"],
        f"{row['images']:,}",
        " to ".join(dict.fromkeys(months)) or "-",
        decimal(row["bytes"]),
        "?" if row["unscored"] is None else f"{row['unscored']:,}",
        f"{row['files']['failed']:,}",
        f"{last} failed" if row["problems"] else last,
    )

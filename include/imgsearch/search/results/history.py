"""Every capture of an image and of the pages that showed it, oldest first.

Only the row groups that hold the image are read. DuckDB counts them, on disk if it must, and one page is kept.
"""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from imgsearch.core.policy import Policy
from imgsearch.index.documents import YEAR
from imgsearch.search.errors import BadParameter
from imgsearch.search.request import values
from imgsearch.search.request.parameters import MAX_OFFSET, parse_request
from imgsearch.search.results import reply, shown
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.store.files import duck
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.lookup import Matches, look_up
from imgsearch.store.store import Store

_SCHEMA = pa.schema([SCHEMAS["sightings"].field(name) for name in (*shown.ENTRY_COLUMNS, "page_host")])
_LISTED_SITES = 50
_KEPT_ROWS = 500  # so that the next pages come from the same reading
_CACHED_BYTES = 64 * 2**20

_SIGHTINGS = f"""
    CREATE TEMP TABLE sightings AS
    SELECT *, coalesce(page_time, img_time) AS time, page_url IS NOT NULL AS on_page,
           coalesce(page_url, img_url) AS url, coalesce(abs(page_time - img_time) > {YEAR}, false) AS uncertain
    FROM given"""
# A page may refer to an image many times, and to several of its versions. It is still one capture.
_ENTRY = "time, on_page, url, digest, collection"
_COUNTS = f"""
    SELECT on_page, time // {YEAR} AS year, regexp_replace(page_host, '^www[.]', '') AS site,
           min(time) AS first, max(time) AS last, count(*) AS captures, sum(entries) AS entries,
           min(time) FILTER (NOT uncertain) AS first_certain
    FROM (SELECT on_page, time, page_host, count(*) AS entries, bool_and(uncertain) AS uncertain
          FROM (SELECT {_ENTRY}, page_host, bool_and(uncertain) AS uncertain FROM sightings GROUP BY ALL)
          GROUP BY time, on_page, url, collection, page_host, IF(on_page, '', digest))
    GROUP BY ALL"""
_TEXTS = ", ".join(f"string_agg(DISTINCT {text}, chr(10) ORDER BY {text}) AS {text}" for text in shown.TEXTS)
_ENTRIES = f"""
    SELECT {_ENTRY}, page_url, page_time, min(page_title) AS page_title, {_TEXTS},
           min(page_number) AS page_number, min(context) AS context,
           min_by(img_time, (uncertain, img_time)) AS img_time,
           min_by(img_url, (uncertain, img_time, img_url)) AS img_url
    FROM sightings SEMI JOIN (SELECT DISTINCT {_ENTRY} FROM sightings WHERE time >= ? ORDER BY ALL LIMIT ?)
         USING ({_ENTRY})
    GROUP BY ALL ORDER BY {_ENTRY}"""
# The first capture of the bytes, with its oldest page unless that is uncertain.
_FIRST = f"""
    FROM sightings WHERE NOT uncertain
    ORDER BY img_time, NOT on_page, {_ENTRY}, img_url, page_number, page_title, alt, title, caption, context LIMIT 1"""


@dataclass(frozen=True)
class _Reading:
    policy: Policy
    summary: dict[str, Any]
    first: shown.Sighting | None
    rows: pa.Table


class Histories:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._readings: LRUCache[object, _Reading] = LRUCache(_CACHED_BYTES, lambda kept: kept.rows.nbytes + 30_000)

    def answer(self, searcher: Searcher, digest: str, parameters: Mapping[str, str], links: Links) -> dict[str, Any]:
        """Returns the page that the API's parameters ask for, if the image may be shown."""
        request = parse_request(parameters)
        span = values.choice("versions", parameters.get("versions") or "true", [*values.SWITCH, "copies"])
        image = searcher.image(digest)
        versions = [image]
        if span == "copies":
            versions, complete = searcher.copies(image, safe=request.safe)
        elif values.SWITCH[span]:
            versions, _ = searcher.versions(image, safe=request.safe)
        edited = {version["imgDigest"]: version.get("edited") for version in versions}
        history = self.page(edited, searcher.guard().policy, links, request.start or 0, request.offset, request.limit)
        if span == "copies":
            for entry in history["responseItems"]:
                entry["edited"] = edited[entry["imgDigest"]]
            history["versionItems"] = reply.version_items(searcher, versions, links)
            history["copiesAreComplete"] = complete
        return history

    def page(
        self, digests: Collection[str], policy: Policy, links: Links, start: int, offset: int, limit: int
    ) -> dict[str, Any]:
        """Returns a summary of it all, and `limit` entries after the first `offset` from the time `start` on.

        `next` is the `from` and `offset` of what follows. Going on by time, a history of any length can be read.
        """
        if offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Give a later from instead.")
        end = offset + limit
        reading = self._reading(digests, policy, start, max(_KEPT_ROWS, end + 1))
        entries = [shown.entry(row, links) for row in reading.rows[offset:end].to_pylist()]
        history = {**reading.summary, "responseItems": entries}
        if reading.first:
            first = shown.ways_to_show(reading.first)[0]
            history["firstSeen"] = {"time": str(first.time), "site": first.site, **shown.entry(reading.first, links)}
        if entries and reading.rows.num_rows > end:
            if end + limit < _KEPT_ROWS:
                history["next"] = {"offset": end} | ({"from": str(start)} if start else {})
            else:
                times = reading.rows["time"][:end].to_pylist()
                history["next"] = {"from": str(times[-1]), "offset": times.count(times[-1])}
        return history

    def _reading(self, digests: Collection[str], policy: Policy, start: int, kept_rows: int) -> _Reading:
        sightings = look_up(self._store, "sightings", digests)
        key = (frozenset(digests), hash(tuple(part.id for part in sightings.parts)), start, kept_rows)
        with self._lock:
            reading = self._readings.get(key)
        if reading is None or reading.policy is not policy:
            reading = _read(sightings, policy, start, kept_rows)
            with self._lock:
                self._readings[key] = reading
        return reading


def _read(sightings: Matches, policy: Policy, start: int, kept_rows: int) -> _Reading:
    tables = sightings.batches([*_SCHEMA.names, "img_surt", "page_surt"])
    visible = (rows.filter(policy.shows(rows)).select(_SCHEMA.names).cast(_SCHEMA) for rows in tables)
    batches = (batch for rows in visible for batch in rows.to_batches())
    with TemporaryDirectory() as scratch, duck.connect(scratch) as database:
        database.register("given", pa.RecordBatchReader.from_batches(_SCHEMA, batches))
        database.execute(_SIGHTINGS)
        summary = _summary(database.sql(_COUNTS).to_arrow_table())
        first = database.sql(_FIRST).to_arrow_table().to_pylist()
        rows = database.sql(_ENTRIES, params=[start, kept_rows]).to_arrow_table()
    return _Reading(policy, summary, first[0] if first else None, rows)


def _summary(counts: pa.Table) -> dict[str, Any]:
    """The years count captures of pages or, if there are none, of the image."""
    pages = counts.filter(counts["on_page"])
    years = (pages or counts).group_by("year").aggregate([("captures", "sum")]).sort_by("year")
    totals = [("first", "min"), ("first_certain", "min"), ("last", "max"), ("captures", "sum")]
    sites = pages.group_by("site").aggregate(totals)
    earliest = sites.sort_by([("first_min", "ascending"), ("site", "ascending")])[:_LISTED_SITES]
    return {
        "totalItems": int(pc.sum(counts["entries"], min_count=0).as_py()),
        "totalPages": pc.sum(pages["captures"], min_count=0).as_py(),
        "totalSites": len(sites),
        "years": [{"value": str(row["year"]), "count": row["captures_sum"]} for row in years.to_pylist()],
        "sites": [_site(row) for row in earliest.to_pylist()],
    }


def _site(row: Mapping[str, Any]) -> dict[str, Any]:
    site = {
        "site": row["site"],
        "first": str(row["first_min"]),
        "last": str(row["last_max"]),
        "count": row["captures_sum"],
    }
    if row["first_certain_min"] != row["first_min"]:
        site["uncertain"] = True
    return site

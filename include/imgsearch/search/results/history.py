"""Every capture of an image and of the pages that showed it, oldest first.

Only the row groups that hold the image are read. DuckDB counts them, on disk if it must, and one page is kept.
"""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from imgsearch.core.policy import Policy
from imgsearch.core.urls import host_of, site_of
from imgsearch.core.wrapped import wrapped_host
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Document
from imgsearch.search.request import values
from imgsearch.search.request.parameters import MAX_OFFSET, SearchRequest, parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.results import reply
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.store.files import duck, parquet
from imgsearch.store.files.tables import SCHEMAS, Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.store import Store

_NAMES = {
    "digest": "imgDigest",
    "img_url": "imgSrc",
    "img_time": "imgTstamp",
    "page_url": "pageURL",
    "page_time": "pageTstamp",
    "page_title": "pageTitle",
    "page_host": "pageHost",
    "title": "imgTitle",
    "alt": "imgAlt",
    "caption": "imgCaption",
    "collection": "collection",
}
_COLUMNS = (*_NAMES, "img_surt", "page_surt")
_SCHEMA = pa.schema([SCHEMAS["sightings"].field(name) for name in _NAMES])
_LISTED_SITES = 50
_KEPT_ROWS = 500  # so that the next pages come from the same reading
_CACHED_BYTES = 64 * 2**20

# A page may refer to an image many times, and to several of its versions. It is still one capture.
_ENTRY = "time, on_page, url, digest, collection"
_SIGHTINGS = """
    CREATE TEMP TABLE sightings AS
    SELECT *, coalesce(page_time, img_time) AS time, page_url IS NOT NULL AS on_page, coalesce(page_url, img_url) AS url
    FROM given"""
_COUNTS = f"""
    SELECT on_page, time // 10000000000 AS year, regexp_replace(page_host, '^www[.]', '') AS site,
           min(time) AS first, max(time) AS last, count(*) AS captures, sum(entries) AS entries
    FROM (SELECT on_page, time, page_host, count(*) AS entries
          FROM (SELECT DISTINCT {_ENTRY}, page_host FROM sightings)
          GROUP BY time, on_page, url, collection, page_host, IF(on_page, '', digest))
    GROUP BY ALL"""
_TEXTS = ", ".join(f"string_agg(DISTINCT {c}, chr(10) ORDER BY {c}) AS {c}" for c in ("title", "alt", "caption"))
_ENTRIES = f"""
    SELECT {_ENTRY}, page_url, page_time, min(page_title) AS page_title, min(page_host) AS page_host, {_TEXTS},
           min(img_time) AS img_time, min_by(img_url, (img_time, img_url)) AS img_url
    FROM sightings SEMI JOIN (SELECT DISTINCT {_ENTRY} FROM sightings WHERE time >= ? ORDER BY ALL LIMIT ?)
         USING ({_ENTRY})
    GROUP BY ALL ORDER BY {_ENTRY}"""


@dataclass(frozen=True)
class _Reading:
    policy: Policy
    summary: dict[str, Any]
    rows: pa.Table


class Histories:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._readings: LRUCache[object, _Reading] = LRUCache(_CACHED_BYTES, lambda kept: kept.rows.nbytes + 30_000)

    def answer(self, searcher: Searcher, digest: str, parameters: Mapping[str, str], links: Links) -> dict[str, Any]:
        """The page that the API's parameters ask for, if the image may be shown."""
        asked, versions = parse_request(parameters), [searcher.image(digest)]
        span = values.choice("versions", parameters.get("versions") or "true", [*values.SWITCH, "copies"])
        if span == "copies":
            versions = searcher.edits(versions[0], safe=asked.safe)
        elif values.SWITCH[span]:
            versions, _ = searcher.versions(versions[0], safe=asked.safe)
        edited = {version["imgDigest"]: version.get("edited") for version in versions}
        told = self.page(edited, searcher.guard().policy, links, asked.start or 0, asked.offset, asked.limit)
        if span == "copies":
            told["responseItems"] = [entry | {"edited": edited[entry["imgDigest"]]} for entry in told["responseItems"]]
            told["versionItems"] = [
                reply.item(searcher, each, links, (*reply.DEFAULT_FIELDS, "edited")) for each in versions
            ]
        return told

    def page(
        self, digests: Collection[str], policy: Policy, links: Links, start: int, offset: int, limit: int
    ) -> dict[str, Any]:
        """A summary of it all, and `limit` entries after the first `offset` from the time `start` on.

        `next` is the `from` and `offset` of what follows. Going on by time, a history of any length can be read.
        """
        if offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Give a later from instead.")
        live, keep = key_lookup.holding(self._store, "sightings", digests), max(_KEPT_ROWS, offset + limit + 1)
        key = (frozenset(digests), hash(tuple(part.id for part in live)), start, keep)
        with self._lock:
            reading = self._readings.get(key)
        if reading is None or reading.policy is not policy:
            reading = self._read(live, digests, policy, start, keep)
            with self._lock:
                self._readings[key] = reading
        rows = reading.rows[offset : offset + limit].to_pylist()
        told = {**reading.summary, "responseItems": [_entry(row, links) for row in rows]}
        if rows and reading.rows.num_rows > (end := offset + limit):
            if end + limit < _KEPT_ROWS:
                told["next"] = {"offset": end} | ({"from": str(start)} if start else {})
            else:
                times = reading.rows["time"][:end].to_pylist()
                told["next"] = {"from": str(times[-1]), "offset": times.count(times[-1])}
        return told

    def match(self, document: Document, request: SearchRequest, policy: Policy, links: Links) -> dict[str, Any] | None:
        """The entry of the oldest sighting that has the request's site, collection and dates, if it names any."""
        if not (asked := Sighted.of(request, parse_query(request.q))):
            return None
        holding = key_lookup.holding(self._store, "sightings", [document["imgDigest"]])
        live = [part for part in holding if asked.has_collection(part.scope)]
        found, own = [], document.get("pageHost")
        for rows in self._shown(live, [document["imgDigest"]], policy):
            rows = rows.filter((pc.field("img_time") >= asked.start) & (pc.field("img_time") <= asked.end))
            found += [row for row in rows.to_pylist() if asked.has_site(_host(row, has_pages=bool(own)))]
            found = sorted(found, key=lambda row: _age(row, own))[:1]
        return _entry(found[0], links) if found else None

    def _read(self, live: Sequence[Part], digests: Collection[str], policy: Policy, start: int, keep: int) -> _Reading:
        given = (batch for rows in self._shown(live, digests, policy) for batch in rows.to_batches())
        with TemporaryDirectory() as scratch, duck.connect(scratch) as database:
            database.register("given", pa.RecordBatchReader.from_batches(_SCHEMA, given))
            counts = database.execute(_SIGHTINGS).sql(_COUNTS).to_arrow_table()
            return _Reading(policy, _summary(counts), database.sql(_ENTRIES, params=[start, keep]).to_arrow_table())

    def _shown(self, live: Sequence[Part], digests: Collection[str], policy: Policy) -> Iterator[pa.Table]:
        for rows in parquet.look_up(self._store.folder, live, set(digests) - policy.digests, _COLUMNS):
            yield rows.filter(policy.shows(rows)).select(_SCHEMA.names).cast(_SCHEMA)


def _summary(counts: pa.Table) -> dict[str, Any]:
    """The years count captures of pages or, if there are none, of the image."""
    pages = counts.filter(counts["on_page"])
    years = (pages or counts).group_by("year").aggregate([("captures", "sum")]).sort_by("year")
    sites = pages.group_by("site").aggregate([("first", "min"), ("last", "max"), ("captures", "sum")])
    earliest = sites.sort_by([("first_min", "ascending"), ("site", "ascending")])[:_LISTED_SITES]
    first = {"site": earliest["site"][0].as_py()} if earliest else {}
    return {
        **({"firstSeen": {"time": str(pc.min(counts["first"])), **first}} if counts else {}),
        "totalItems": int(pc.sum(counts["entries"], min_count=0).as_py()),
        "totalPages": pc.sum(pages["captures"], min_count=0).as_py(),
        "totalSites": len(sites),
        "years": [{"value": str(row["year"]), "count": row["captures_sum"]} for row in years.to_pylist()],
        "sites": [
            {"site": r["site"], "first": str(r["first_min"]), "last": str(r["last_max"]), "count": r["captures_sum"]}
            for r in earliest.to_pylist()
        ],
    }


def _host(row: dict[str, Any], *, has_pages: bool) -> str:
    """As merge tells an image's sites."""
    if has_pages:
        return row["page_host"] or wrapped_host(row["page_url"] or "")
    return wrapped_host(row["img_url"]) or host_of(row["img_url"])


def _age(row: dict[str, Any], own_host: str | None) -> tuple[Any, ...]:
    """In the order of `Sighted.match`, so that the viewer opens on what the tile named."""
    site, year = site_of(row["page_host"] or ""), row["img_time"] // 10**10
    first = (year, not row["page_url"], site != site_of(own_host or ""), site, row["collection"])
    return (*first, row["page_time"] or 0, row["page_url"] or "", row["img_time"], row["img_url"])


def _entry(row: dict[str, Any], links: Links) -> dict[str, Any]:
    entry = {name: str(row[column]) for column, name in _NAMES.items() if row[column]}
    entry["imgLinkToArchive"] = links.image(row["digest"], row["img_time"], row["img_url"])
    if row["page_url"]:
        entry["pageLinkToArchive"] = links.page(row["digest"], row["page_time"], row["page_url"])
    return entry

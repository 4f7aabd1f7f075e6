"""Every capture of an image and of the pages that showed it, oldest first.

Only the row groups that hold the image are read, one at a time, and only the rows of one page of the answer are kept.
"""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from imgsearch.core.policy import Policy
from imgsearch.core.urls import site_of
from imgsearch.search.errors import BadParameter
from imgsearch.search.links import Links
from imgsearch.search.request import MAX_OFFSET, parse_request, switch
from imgsearch.search.service import Searcher
from imgsearch.store import parts
from imgsearch.store.parquet import look_up
from imgsearch.store.store import Store
from imgsearch.store.tables import Part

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
_ORDER = [(name, "ascending") for name in ("time", "page_url", *(name for name in _NAMES if name != "page_url"))]
_LISTED_SITES = 50
_KEPT_ROWS = 500  # so that the next pages come from the same reading
_CACHED_BYTES = 64 * 2**20


@dataclass
class _Summary:
    pages: int = 0
    captures: int = 0
    years: Counter[int] = field(default_factory=Counter)
    sites: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # first time, last time, page captures

    def add(self, rows: pa.Table) -> None:
        self.captures += rows["page_url"].null_count
        self.pages += rows.num_rows - rows["page_url"].null_count
        for year in pc.value_counts(pc.divide(rows["time"], 10**10)).to_pylist():
            self.years[year["values"]] += year["counts"]
        totals = [("time", "min"), ("time", "max"), ("time", "count")]
        for host in rows.group_by("page_host", use_threads=False).aggregate(totals).drop_null().to_pylist():
            first, last, count = self.sites.get(site := site_of(host["page_host"]), (host["time_min"], 0, 0))
            self.sites[site] = min(first, host["time_min"]), max(last, host["time_max"]), count + host["time_count"]

    def shown(self) -> dict[str, Any]:
        earliest = sorted(self.sites.items(), key=lambda site: (site[1], site[0]))[:_LISTED_SITES]
        return {
            "totalItems": self.pages + self.captures,
            "totalPages": self.pages,
            "totalSites": len(self.sites),
            "years": [{"value": str(year), "count": count} for year, count in sorted(self.years.items())],
            "sites": [
                {"site": site, "first": str(first), "last": str(last), "count": count}
                for site, (first, last, count) in earliest
            ],
        }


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
        if switch("versions", parameters.get("versions") or "true"):
            versions, _ = searcher.versions(versions[0], safe=asked.safe)
        digests, policy = [version["imgDigest"] for version in versions], searcher.guard().policy
        return self.page(digests, policy, links, asked.start or 0, asked.offset, asked.limit)

    def page(
        self, digests: Collection[str], policy: Policy, links: Links, start: int, offset: int, limit: int
    ) -> dict[str, Any]:
        """A summary of it all, and `limit` entries after the first `offset` from the time `start` on.

        `next` is the `from` and `offset` of what follows. Going on by time, a history of any length can be read.
        """
        if offset > MAX_OFFSET:
            raise BadParameter(f"offset can be {MAX_OFFSET:,} at most. Give a later from instead.")
        live, keep = parts.live(self._store.ledger, "sightings"), max(_KEPT_ROWS, offset + limit + 1)
        key = (frozenset(digests), tuple(part.id for part in live), start, keep)
        with self._lock:
            reading = self._readings.get(key)
        if reading is None or reading.policy is not policy:
            reading = self._read(live, digests, policy, start, keep)
            with self._lock:
                self._readings[key] = reading
        rows = reading.rows[offset : offset + limit].to_pylist()
        reply = {**reading.summary, "responseItems": [_entry(row, links) for row in rows]}
        if rows and reading.rows.num_rows > (end := offset + limit):
            if end + limit < _KEPT_ROWS:
                reply["next"] = {"offset": end} | ({"from": str(start)} if start else {})
            else:
                times = reading.rows["time"][:end].to_pylist()
                reply["next"] = {"from": str(times[-1]), "offset": times.count(times[-1])}
        return reply

    def _read(self, live: Sequence[Part], digests: Collection[str], policy: Policy, start: int, keep: int) -> _Reading:
        summary, kept = _Summary(), None
        for rows in self._shown(live, digests, policy):
            summary.add(rows)
            rows = rows.filter(pc.field("time") >= start).select([*_NAMES, "time"])
            rows = rows if kept is None else pa.concat_tables([kept, rows], promote_options="permissive")
            kept = rows.take(pc.sort_indices(rows, _ORDER)[:keep])
        return _Reading(policy, summary.shown(), pa.table({}) if kept is None else kept)

    def _shown(self, live: Sequence[Part], digests: Collection[str], policy: Policy) -> Iterator[pa.Table]:
        for rows in look_up(self._store.folder, live, set(digests) - policy.digests, _COLUMNS):
            rows = rows.filter(policy.shows(rows))
            yield rows.append_column("time", pc.coalesce(rows["page_time"], rows["img_time"]))


def _entry(row: dict[str, Any], links: Links) -> dict[str, Any]:
    entry = {name: str(row[column]) for column, name in _NAMES.items() if row[column]}
    entry["imgLinkToArchive"] = links.image(row["digest"], row["img_time"], row["img_url"])
    if row["page_url"]:
        entry["pageLinkToArchive"] = links.page(row["digest"], row["page_time"], row["page_url"])
    return entry

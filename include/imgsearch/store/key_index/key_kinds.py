"""What the key index knows of each table, and the keys to ask it for."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core import pdq_bands
from imgsearch.core.policy import Policy, Rule
from imgsearch.core.wrapped import wrapped_surts
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part

# `row` is a row's number in the part of that id.
RECORD = np.dtype([("key", "<u8"), ("part", "<u4"), ("row", "<u4")])
_BAND = np.dtype([("key", "<u4"), ("part", "<u4"), ("row", "<u4"), ("sketch", "<u4", pdq_bands.SKETCH_WORDS)])
_PLACE = np.dtype([*RECORD.descr, ("offset", "<u8")])  # of the value in its file, or 0 if it is compressed
_ODD = np.uint32(0x9E3779B1)  # multiplying by it spreads buckets evenly, and keeps them apart
_HOST = "[^):/]*"
_MOST_DAYS = 4000


@dataclass(frozen=True)
class Kind:
    table: str
    of: str
    columns: tuple[str, ...]
    records: Callable[[pa.Table], np.ndarray]  # of a row group, with its rows numbered from 0
    dtype: np.dtype = RECORD
    scan: Callable[[Folder, Part, Sequence[str]], Iterator[pa.Table]] = parquet.scan

    @property
    def name(self) -> str:
        return f"{self.table} {self.of}"


def keys(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join([blake2b(text.encode(), digest_size=8).digest() for text in texts]), "<u8")


def policy_keys(before: Policy, after: Policy) -> dict[Kind, np.ndarray] | None:
    """Returns keys that find every sighting which the two policies treat differently, or None if any may be."""
    changed = before.rules ^ after.rules
    domains = {_domain_of(rule) for rule in changed if rule.kind != "digest"}
    first, last = (date.fromisoformat(str(time)[:8]) for time in sorted((before.newest, after.newest)))
    if "" in domains or (last - first).days > _MOST_DAYS:
        return None
    days = (f"{first + timedelta(day):%Y%m%d}" for day in range((last - first).days + 1) if first != last)
    wanted = {DIGESTS["sightings"]: keys(before.digests ^ after.digests), DOMAINS: keys(domains), DAYS: keys(days)}
    return {kind: kind_keys for kind, kind_keys in wanted.items() if len(kind_keys)}


def _domain_of(rule: Rule) -> str:
    """Returns the first two or three labels of every SURT that it can match; empty if it does not fix two."""
    host = re.match(_HOST, rule.key)[0]  # type: ignore[index]
    labels = host.split(",")[: -1 if rule.kind == "prefix" and host == rule.key else None]
    return ",".join(labels[:3]) if len(labels) > 1 else ""


def _records(row_keys: np.ndarray, rows: np.ndarray | int = 0, dtype: np.dtype = RECORD) -> np.ndarray:
    records = np.zeros(len(row_keys), dtype)
    records["key"] = row_keys
    records["row"] = rows
    return records


def _values(rows: pa.Table) -> np.ndarray:
    return _records(keys(rows[0].unique().to_pylist()))


def _domains(rows: pa.Table) -> np.ndarray:
    """Blocks name hosts of two labels or, as under co.uk, of three or more."""
    surts = pa.concat_arrays([*rows["img_surt"].chunks, *rows["page_surt"].chunks]).drop_null()
    hostless = surts.filter(pc.invert(pc.match_substring_regex(surts, rf"^{_HOST}(:\d+)?\)/"))).unique()
    inner = pa.array([wrapped for surt in hostless.to_pylist() for wrapped in wrapped_surts(surt)], surts.type)
    hosts = pc.extract_regex(pa.concat_arrays([surts, inner]), f"^(?P<host>{_HOST})").field(0).unique().to_pylist()
    return _records(keys({",".join(host.split(",")[:labels]) for host in hosts for labels in (2, 3)}))


def _days(rows: pa.Table) -> np.ndarray:
    days = pc.divide(pc.max_element_wise(rows["img_time"], rows["page_time"]), 10**6).unique()
    return _records(keys(map(str, days.to_pylist())))


def _names(rows: pa.Table) -> np.ndarray:
    names = pc.if_else(pc.equal(rows["kind"], "revisit"), None, rows["names"]).combine_chunks()
    return _records(keys(names.flatten().to_pylist()), pc.list_parent_indices(names).to_numpy())


def _places(rows: pa.Table) -> np.ndarray:
    records = _records(keys(rows["digest"].to_pylist()), dtype=_PLACE)
    records["offset"] = rows["offset"].to_numpy()
    return records


def _bands_of(rows: pa.Table) -> np.ndarray:
    return band_records(pdq_bands.unhex(rows["pdq"].drop_null().to_pylist()))


def band_records(hashes: np.ndarray) -> np.ndarray:
    records = _records(pdq_bands.buckets(hashes) * _ODD, dtype=_BAND)
    records["sketch"] = pdq_bands.sketches(hashes)
    return records


DIGESTS = {
    table: Kind(table, "digest", ("digest",), _values)
    for table in ("sightings", "thumbnails", "documents", "groups", "scores", "vectors", "metadata", "texts")
}
DOMAINS = Kind("sightings", "domain", ("img_surt", "page_surt"), _domains)
DAYS = Kind("sightings", "day", ("img_time", "page_time"), _days)
ORIGINALS = Kind("captures", "name", ("kind", "names"), _names)
WANTED = Kind("wanted", "name", ("name",), _values)
GROUPS = Kind("groups", "group", ("group",), _values)
BANDS = Kind("thumbnails", "band", ("pdq",), _bands_of, _BAND)
VECTOR_PLACES = Kind("vectors", "place", ("digest", "vector"), _places, _PLACE, parquet.scan_with_offsets)
KINDS = (*DIGESTS.values(), DOMAINS, DAYS, ORIGINALS, WANTED, GROUPS, BANDS, VECTOR_PLACES)

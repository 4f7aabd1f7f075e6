"""How Solr's documents differ from what the store says they should be. Each Spark task reads a range of both."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from imgsearch.index.documents import to_solr
from imgsearch.index.solr import Solr
from imgsearch.spark import frames
from imgsearch.steps import index
from imgsearch.steps.index import rows
from imgsearch.steps.run import Run
from imgsearch.store.files.parquet import END, DigestRange

KINDS = ("missing", "extra", "altered")

_RANGES_AT_ONCE = 100  # every digest in them may differ, and comes to the driver


@dataclass(frozen=True)
class Drift:
    counts: dict[str, int]  # by kind
    digests: dict[str, list[str]]  # by kind, up to the limit asked for


def compare(run: Run, collection: str | None, seen: index.Snapshot, limit: int) -> Drift:
    """Covers every field that Solr can give back. With no collection, every document is missing."""
    spark = run.spark()
    solr = run.solr()
    source = rows.indexable(run, seen.live)
    fields = _readable_fields(solr, collection) if collection else {}
    task = partial(_compare_range, source, solr.url, collection, fields)
    digest_ranges = source.digest_ranges(spark.sparkContext.defaultParallelism)
    drift = Drift(dict.fromkeys(KINDS, 0), {})
    for start in range(0, len(digest_ranges), _RANGES_AT_ONCE):
        try:
            results = frames.map_items(spark, digest_ranges[start : start + _RANGES_AT_ONCE], task, "verify")
        except Exception:
            solr.aliases()  # if Solr has gone, say that and not what Spark makes of it
            raise
        for kind in KINDS:
            digests = sorted(digest for result in results for digest in result[kind])
            drift.counts[kind] += len(digests)
            drift.digests[kind] = [*drift.digests.get(kind, []), *digests][:limit]
    return drift


def _readable_fields(solr: Solr, collection: str) -> dict[str, bool]:
    """Returns the fields that Solr can give back, and for each whether its values keep their order."""
    fields = solr.call(f"{collection}/schema/fields", {"showDefaults": "true"})["fields"]
    readable = (field for field in fields if field.get("stored") or field.get("docValues"))
    return {field["name"]: bool(field.get("stored")) for field in readable if field["name"] != "_version_"}


def _compare_range(
    source: rows.Indexable, url: str, collection: str | None, fields: Mapping[str, bool], digest_range: DigestRange
) -> dict[str, list[str]]:
    stored = _prints(fields, (to_solr(row | {"vector": None}) for row in source.rows(digest_range) if row["wanted"]))
    between = f"imgDigest:[{digest_range[0] or '*'} TO {digest_range[1] if digest_range[1] != END else '*'}}}"
    parameters = {"q": between, "sort": "imgDigest asc", "fl": ",".join(fields)}
    indexed = _prints(fields, Solr(url).scroll(collection, parameters)) if collection else {}
    altered = [digest for digest in stored.keys() & indexed if stored[digest] != indexed[digest]]
    return {"missing": [*stored.keys() - indexed], "extra": [*indexed.keys() - stored], "altered": altered}


def _prints(fields: Mapping[str, bool], documents: Iterable[dict[str, Any]]) -> dict[str, int]:
    return {
        document["imgDigest"]: hash(repr([_as_kept(document.get(name), ordered) for name, ordered in fields.items()]))
        for document in documents
    }


def _as_kept(value: Any, ordered: bool) -> Any:
    if isinstance(value, float):
        return struct.pack("f", value)
    return sorted(set(value)) if isinstance(value, list) and not ordered else value

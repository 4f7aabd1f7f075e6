"""How Solr's documents differ from what the store says they should be. Spark reads both sides."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from imgsearch.index.solr import Solr
from imgsearch.steps import frames, index, index_rows
from imgsearch.steps.run import Run
from imgsearch.store import parts, takedown

KINDS = ("missing", "extra", "altered")

_PRINTS = "digest string, print string"
_BATCH = 512


@dataclass(frozen=True)
class Drift:
    counts: dict[str, int]  # by kind
    digests: dict[str, list[str]]  # by kind, up to the limit asked for


def compare(run: Run, collection: str | None, seen: index.Snapshot, limit: int) -> Drift:
    """Covers every field that Solr can give back. With no collection, every document is missing."""
    spark, solr = run.spark(), run.solr()
    tasks = min(frames.size_for(spark, frames.rows_in(parts.of("documents", seen.live)) * 2), 0xFFFF)
    fields = _readable_fields(solr, collection) if collection else {}
    rows = index_rows.indexable(run, seen.live).where("wanted")
    stored = rows.mapInArrow(partial(_stored_prints, fields, takedown.verdicts(run.store.ledger)), _PRINTS)
    indexed: DataFrame = stored.limit(0)
    if collection:
        bounds = ["*", *(f"{0x10000 * at // tasks:04x}" for at in range(1, tasks)), "*"]
        ranges = [f"imgDigest:[{start} TO {end}}}" for start, end in pairwise(bounds)]
        task = partial(_indexed_prints, solr.url, collection, fields, ranges)
        indexed = spark.range(0, tasks, 1, tasks).mapInArrow(task, _PRINTS)
    try:
        differing = spark.sql(
            """
            SELECT digest, CASE WHEN indexed.print IS NULL THEN 'missing' WHEN stored.print IS NULL THEN 'extra'
                                ELSE 'altered' END AS kind
            FROM {stored} AS stored FULL JOIN {indexed} AS indexed USING (digest)
            WHERE stored.print IS DISTINCT FROM indexed.print
            """,
            stored=stored,
            indexed=indexed,
        ).localCheckpoint()
    except Exception:
        solr.aliases()  # if Solr has gone, say that and not what Spark makes of it
        raise
    counts = dict.fromkeys(KINDS, 0) | {row.kind: row["count"] for row in differing.groupBy("kind").count().collect()}
    listed = differing.limit(limit).collect() if any(counts.values()) else []
    return Drift(counts, {kind: sorted(row.digest for row in listed if row.kind == kind) for kind in KINDS})


def _readable_fields(solr: Solr, collection: str) -> dict[str, bool]:
    """For each, whether its values keep their order."""
    fields = solr.call(f"{collection}/schema/fields", {"showDefaults": "true"})["fields"]
    readable = (field for field in fields if field.get("stored") or field.get("docValues"))
    return {field["name"]: bool(field.get("stored")) for field in readable if field["name"] != "_version_"}


def _stored_prints(
    fields: Mapping[str, bool], verdicts: Mapping[str, str | None], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    documents = (index_rows.solr_document(row | {"vector": None}, verdicts) for row in frames.rows_of(batches))
    return _prints(fields, documents)


def _indexed_prints(
    url: str, collection: str, fields: Mapping[str, bool], ranges: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for number in (number for batch in batches for number in batch["id"].to_pylist()):
        parameters = {"q": ranges[number], "sort": "imgDigest asc", "fl": ",".join(fields)}
        yield from _prints(fields, Solr(url).scroll(collection, parameters))


def _prints(fields: Mapping[str, bool], documents: Iterator[dict[str, Any]]) -> Iterator[pa.RecordBatch]:
    while batch := list(islice(documents, _BATCH)):
        values = ([_as_kept(document.get(name), ordered) for name, ordered in fields.items()] for document in batch)
        prints = [hashlib.blake2b(repr(each).encode(), digest_size=12).hexdigest() for each in values]
        yield pa.RecordBatch.from_pydict({"digest": [document["imgDigest"] for document in batch], "print": prints})


def _as_kept(value: Any, ordered: bool) -> Any:
    if isinstance(value, float):
        return struct.pack("f", value)
    return sorted(set(value)) if isinstance(value, list) and not ordered else value

"""Resolves stored references against another page than the one that they were read from."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from imgsearch.core.urls import exact_key, resolve, retry_url, surt_key

_KEYS = ("surt", "exact", "retry_surt", "retry_exact")


def rebased(references: DataFrame, condition: str) -> DataFrame:
    """Where `condition` holds, the keys are made anew from page_url, base_href, href and encoding."""
    marked = references.selectExpr("*", f"{condition} AS moved")
    return marked.mapInArrow(_rebase, marked.schema).drop("moved")


def _rebase(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        rows = batch.select(["moved", "page_url", "base_href", "href", "encoding", *_KEYS]).to_pylist()
        for row in rows:
            if row["moved"]:
                base = (row["base_href"] and resolve(row["page_url"], row["base_href"])) or row["page_url"]
                url = resolve(base, row["href"])
                row["surt"], row["exact"] = (surt_key(url), exact_key(url)) if url else ("", "")
                retry = url and retry_url(url, base, row["href"], row["encoding"])
                row["retry_surt"], row["retry_exact"] = (surt_key(retry), exact_key(retry)) if retry else (None, None)
        for key in _KEYS:
            at = batch.schema.get_field_index(key)
            batch = batch.set_column(at, batch.schema[at], pa.array([row[key] for row in rows], batch.schema[at].type))
        yield batch

"""The originals of revisits in other collections, found by the key index.

Spark cannot read single row groups, so the rows are copied into parts of their own, which are never committed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from imgsearch.archive.captures.interpret import EARLIER_CAPTURE
from imgsearch.spark import frames
from imgsearch.steps.run import Run
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Excerpt, Part
from imgsearch.store.key_index.key_kinds import ORIGINALS, RECORD, keys
from imgsearch.store.key_index.key_lookup import Keys
from imgsearch.store.ledger import catalog, parts

_NAMES_AT_ONCE = 200_000


class Elsewhere:
    def __init__(self, run: Run, collection: str) -> None:
        self._run = run
        self._collection = collection
        self._candidates: list[Part] = []
        self.lent: list[Part] = []
        self.copies: list[Part] = []

    def captures(self, own: DataFrame) -> list[Part]:
        """Returns parts with every capture that has a name which a revisit in `own` needs from another collection."""
        store = self._run.store
        records = [np.zeros(0, RECORD)]
        if (index := Keys.of(store, ORIGINALS)).runs and len(catalog.collections(store.ledger)) > 1:
            names = own.selectExpr("kind = 'revisit' AS asks", "explode(names) AS name")
            # An original in its own collection goes first, unless it has to be an earlier one.
            lacking = own.sparkSession.sql(
                f"""SELECT name FROM {{names}} GROUP BY name
                    HAVING bool_and(asks) OR (bool_or(asks) AND startswith(name, '{EARLIER_CAPTURE}'))""",
                names=names,
            )
            records += frames.map_partitions(lacking, partial(_find, index), "dedup", 1)
        holding = index.holding(store.ledger, np.concatenate(records))
        self._candidates = [part for part in holding if part.scope != self._collection]
        excerpts = [part for part in self._candidates if isinstance(part, Excerpt)]
        whole = [part for part in self._candidates if not isinstance(part, Excerpt)]
        return [*whole, *self._copied(excerpts, partial(_copy_captures, store.folder))]

    def references(self, originals: DataFrame) -> list[Part]:
        """Returns parts with the references that those of `originals` hold which are in other collections."""
        if not self._candidates:
            return []
        borrowed = originals.where(originals.collection != self._collection)
        lent = borrowed.selectExpr("collection", "IF(kind IN ('image', 'unfit'), NULL, id) AS id").distinct().toArrow()
        lenders = set(lent["collection"].unique().to_pylist())
        sources = defaultdict[int | None, list[int]](list)
        self.lent = [part for part in self._candidates if part.scope in lenders]
        for source in lent["id"].drop_null().to_pylist():
            sources[source >> 32].append(source)
        holding = parts.of("references", parts.live_by(self._run.store.ledger, "file_id", sources))
        by_path = defaultdict[str, list[int]](list)
        for part in holding:
            by_path[part.path] += sources[part.file_id]
        return self._copied(holding, partial(_copy_references, self._run.store.folder, dict(by_path)))

    def counters(self, file_ids: Collection[int]) -> Counter[str]:
        """Returns the counters of those of these files that are in other collections."""
        lenders = {part.scope for part in self.lent} if file_ids else ()
        files = (file for name in lenders for file in catalog.files(self._run.store.ledger, name))
        return catalog.totals([file for file in files if file.id in file_ids])

    def _copied(self, sources: Sequence[Part], copy: Any) -> list[Part]:
        made = [part for batch in frames.map_parts(self._run.spark, sources, copy, "dedup") for part in batch]
        self.copies += made
        return made


def waiting(index: Keys, wanted: Sequence[Part], new: list[Part]) -> set[str]:
    """Returns the collections of `wanted` that name one of the captures `new`."""
    tables = (rows for part in new for rows in parquet.scan(index.folder, part, ORIGINALS.columns))
    originals = (rows.filter(pc.not_equal(rows["kind"], "revisit"))["names"] for rows in tables)
    names = {name for lists in originals for name in pc.list_flatten(lists).to_pylist()}
    return {
        part.scope
        for part in index.narrow(wanted, index.find(keys(names)))
        if any(not names.isdisjoint(rows["name"].to_pylist()) for rows in parquet.scan(index.folder, part))
    }


def _find(index: Keys, rows: Iterator[dict[str, Any]]) -> np.ndarray:
    records = [np.zeros(0, RECORD)]
    while names := [row["name"] for row in islice(rows, _NAMES_AT_ONCE)]:
        records.append(index.find(keys(names)))
    return np.concatenate(records)


def _copy_captures(folder: Folder, batch: list[Excerpt]) -> list[Part]:
    return parquet.write_in_order(
        folder, "captures", "", (rows for part in batch for rows in parquet.named_rows(folder, part))
    )


def _copy_references(folder: Folder, sources: Mapping[str, list[int]], batch: list[Part]) -> list[Part]:
    tables = (rows for part in batch for rows in parquet.references_of(folder, part, sorted(sources[part.path])))
    return parquet.write_in_order(folder, "references", "", tables)

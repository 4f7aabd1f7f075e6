"""The one way to find the rows of some images in a table that is sorted by digest.

    look_up(store, "groups", digests).current()
    look_up(Listing(folder, live), "thumbnails", digests).digests()

Only the row groups that can hold the digests are read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import PRECEDENCE
from imgsearch.store.key_index.key_kinds import DIGESTS, keys
from imgsearch.store.key_index.key_lookup import Keys
from imgsearch.store.store import Store

Row = dict[str, Any]


@dataclass(frozen=True)
class Listing:
    """Parts that were live at one moment. It needs no ledger, so it travels to Spark's workers.

    It may hold parts of several tables. If it holds those of `keys` too, less is read.
    """

    folder: Folder
    parts: Sequence[Part]


@dataclass(frozen=True)
class Matches:
    """The rows of the `wanted` digests. Each method reads them anew, and always gives the column `digest` too."""

    folder: Folder
    table: str
    parts: Sequence[Part]  # those that may hold one of the digests
    wanted: Collection[str]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Gives every row, a few thousand at a time."""
        return parquet.look_up(self.folder, self.parts, self.wanted, columns)

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """Gives every row, those that a newer one has replaced too."""
        return parquet.rows_of(batch for rows in self.batches(columns) for batch in rows.to_batches())

    def digests(self) -> set[str]:
        """Returns the wanted digests that have a row."""
        return parquet.digests(self.batches(["digest"]))

    def current(self, columns: Sequence[str] | None = None) -> dict[str, Row]:
        """Returns the row that counts for each digest that has one, in the order of the digests."""
        if columns and self.table in PRECEDENCE:
            columns = [*columns, PRECEDENCE[self.table][0]]
        batches = self._newest_documents() if self.table == "documents" and not columns else self.batches(columns)
        return {row["digest"]: row for row in parquet.current(self.table, batches)}

    def _newest_documents(self) -> Iterator[pa.Table]:
        """Documents are wide, so one that a later generation has replaced is not read whole."""
        newest: dict[str, tuple[int, int]] = {}
        for number, part in enumerate(self.parts):
            for row in replace(self, parts=[part]).rows(["generation"]):
                candidate = row["generation"], number
                newest[row["digest"]] = max(candidate, newest.get(row["digest"], candidate))
        digests_by_part = defaultdict[int, list[str]](list)
        for digest, (_, number) in newest.items():
            digests_by_part[number].append(digest)
        for number, digests in digests_by_part.items():
            yield from parquet.look_up(self.folder, [self.parts[number]], digests)


def look_up(
    source: Store | Listing, table: str, digests: Collection[str], *, scopes: Collection[str] | None = None
) -> Matches:
    """Finds the rows of `digests` in a table. `scopes` keeps to those of some collections or models."""
    if isinstance(source, Store):
        index = Keys.of(source, DIGESTS[table])
        holding = index.holding(source.ledger, index.find(keys(digests)))
    else:
        index = Keys.among(source.folder, DIGESTS[table], source.parts)
        holding = index.narrow(source.parts, index.find(keys(digests)))
    in_scope = [part for part in holding if scopes is None or part.scope in scopes]
    return Matches(source.folder, table, in_scope, sorted(digests))

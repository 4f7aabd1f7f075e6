"""The images among which a blocked picture is looked for: all that are stored, or those that have just changed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import pyarrow as pa

from imgsearch.core.policy import Policy, Rule
from imgsearch.store.files import parquet
from imgsearch.store.files.part import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import meta, parts
from imgsearch.store.lookup import Listing, Matches, look_up
from imgsearch.store.store import Store

HASH_COLUMNS = ("digest", "pdq", "pdq_quality")
SIGHTING_COLUMNS = ("digest", "img_url", "img_surt", "page_surt", "via")

# Up to so many rows are read while a person waits.
MOST_HASHES = 2_000_000
MOST_VECTORS = 50_000

_DIGESTS_AT_ONCE = 200_000
_TABLES = ("thumbnails", "vectors", "sightings", "groups", "documents")


class Pool(Protocol):
    def hashes(self) -> Iterator[pa.Table]: ...

    def vectors(self) -> Iterator[pa.Table] | None:
        """Returns None if there are too many to read, so that the index must be asked."""

    def sightings(self, surts: Collection[str]) -> Iterator[pa.Table]:
        """Yields at least those whose image or page has one of these SURTs."""

    def among(self, digests: set[str]) -> set[str]:
        """Returns those of these stored images that are in the pool."""


class Stored:
    """Every image, as the store holds it at one moment. Unless it is `patient`, a large store gives no hashes."""

    def __init__(self, store: Store, *, patient: bool = False) -> None:
        self.store = store
        model = meta.CURRENT_VECTORS.get(store.ledger)
        live = parts.live(store.ledger, *_TABLES, "keys")
        self.live = [part for part in live if part.table != "vectors" or part.scope == model]
        self.is_whole = patient or self.count("thumbnails") <= MOST_HASHES

    def count(self, table: str) -> int:
        return sum(part.rows for part in parts.of(table, self.live))

    def look_up(self, table: str, digests: Collection[str]) -> Matches:
        return look_up(Listing(self.store.folder, self.live), table, digests)

    def hashes(self) -> Iterator[pa.Table]:
        return self._scan(parts.of("thumbnails", self.live) if self.is_whole else [], HASH_COLUMNS)

    def vectors(self) -> Iterator[pa.Table] | None:
        if self.count("vectors") > MOST_VECTORS:
            return None
        return self._scan(parts.of("vectors", self.live), ("digest", "vector"))

    def sightings(self, surts: Collection[str]) -> Iterator[pa.Table]:
        blocking = Policy(frozenset(Rule("url", surt) for surt in surts))
        return self._scan(
            key_lookup.judged_differently(self.store.folder, self.live, Policy(), blocking), SIGHTING_COLUMNS
        )

    def among(self, digests: set[str]) -> set[str]:
        return digests

    def _scan(self, scanned: Sequence[Part], columns: Sequence[str]) -> Iterator[pa.Table]:
        for part in scanned:
            yield from parquet.scan(self.store.folder, part, columns)


class Changed:
    """The images that some parts name. Reading them costs no more than the step that wrote those parts."""

    def __init__(self, stored: Stored, changed: Sequence[Part]) -> None:
        self._stored = stored
        self.parts = [part for part in changed if part.table in _TABLES]

    def hashes(self) -> Iterator[pa.Table]:
        return self._rows("thumbnails", HASH_COLUMNS)

    def vectors(self) -> Iterator[pa.Table]:
        return self._rows("vectors", ("digest", "vector"))

    def sightings(self, surts: Collection[str]) -> Iterator[pa.Table]:
        return self._rows("sightings", SIGHTING_COLUMNS)

    def among(self, digests: set[str]) -> set[str]:
        return parquet.digests(parquet.look_up(self._stored.store.folder, self.parts, digests, ["digest"]))

    def _rows(self, table: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        ranges = parquet.digest_ranges(1 + sum(part.rows for part in self.parts) // _DIGESTS_AT_ONCE)
        for digest_range in ranges if self._stored.count(table) else ():
            named = parquet.in_range(self._stored.store.folder, self.parts, digest_range, ["digest"])
            yield from self._stored.look_up(table, parquet.digests(named)).batches(columns)

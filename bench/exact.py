"""The true answers to searches by appearance, from every full vector of a store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from imgsearch.models.encoder import VECTOR_SIZE
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from imgsearch.store.store import Store

_DIGEST = "S64"


@dataclass(frozen=True)
class Exact:
    digests: np.ndarray  # in order
    cosines: np.ndarray  # a row for each query, and a column for each image

    @staticmethod
    def of(store: Store, queries: Sequence[np.ndarray]) -> "Exact":
        count = sum(part.rows for part in parts.live(store.ledger, "vectors"))
        exact = Exact(np.empty(count, _DIGEST), np.empty((len(queries), count), np.float32))
        start = 0
        for digests, vectors in stored_vectors(store):
            end = start + len(digests)
            exact.digests[start:end] = digests
            exact.cosines[:, start:end] = np.array(queries) @ vectors.T
            start = end
        return exact

    def places(self, digests: Sequence[str]) -> np.ndarray:
        """Returns the columns of those of the images that have a vector."""
        wanted = np.array(digests, _DIGEST)
        places = self.digests.searchsorted(wanted).clip(max=len(self.digests) - 1)
        return places[self.digests[places] == wanted]

    def closest(self, among: np.ndarray, count: int) -> list[set[int]]:
        """Returns, for each query, the columns of its closest images among these."""
        last = min(count, len(among)) - 1
        return [set(among[np.argpartition(-row[among], last)[:count]].tolist()) for row in self.cosines]


def stored_vectors(store: Store) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the digests and the vectors of each part. The parts must not overlap."""
    for part in sorted(parts.live(store.ledger, "vectors"), key=lambda part: part.first or ""):
        rows = pa.concat_tables(parquet.scan(store.folder, part, ["digest", "vector"]))
        halves = np.frombuffer(b"".join(rows["vector"].to_pylist()), "<f2")
        yield np.array(rows["digest"].to_pylist(), _DIGEST), halves.astype(np.float32).reshape(-1, VECTOR_SIZE)

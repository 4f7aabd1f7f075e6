"""Reads the vectors of a search's best hits, in a time that does not grow with the store.

The key index says at which byte of which part each vector lies, so no footer and no row group is read.
"""

from collections.abc import Sequence

import numpy as np

from imgsearch.store.files import parquet
from imgsearch.store.key_index.key_kinds import VECTOR_PLACES, keys
from imgsearch.store.key_index.key_lookup import Keys
from imgsearch.store.ledger import parts
from imgsearch.store.store import Store

_MOST_ROWS_WITHOUT_KEYS = 10_000  # more are passed over until the keys step has run
_LENGTH_ERROR = 0.01


def read(store: Store, model: str, digests: Sequence[str], size: int) -> dict[str, np.ndarray]:
    """Returns those of the images' vectors of `size` numbers that can be read at once and are sound."""
    index = Keys.of(store, VECTOR_PLACES)
    stored = _at_places(store, index, model, digests, size * np.dtype("<f2").itemsize)
    uncovered = [part for part in index.uncovered(store.ledger) if part.scope == model]
    if sum(part.rows for part in uncovered) <= _MOST_ROWS_WITHOUT_KEYS:
        for rows in parquet.look_up(store.folder, uncovered, set(digests) - stored.keys(), ["vector"]):
            stored |= zip(rows["digest"].to_pylist(), rows["vector"].to_pylist(), strict=True)
    vectors = {digest: np.frombuffer(data, "<f2").astype(np.float32) for digest, data in stored.items()}
    # These bytes come without their page's checksum, but a vector has a length of 1.
    return {digest: vector for digest, vector in vectors.items() if abs(vector @ vector - 1) < _LENGTH_ERROR}


def _at_places(store: Store, index: Keys, model: str, digests: Sequence[str], length: int) -> dict[str, bytes]:
    wanted = keys(digests)
    records = index.find(wanted)
    live = parts.live_by(store.ledger, "id", np.unique(records["part"]).tolist())
    paths = {part.id: part.path for part in live if part.scope == model}
    digest_of = dict(zip(wanted.tolist(), digests, strict=True))
    ranges = {
        digest_of[key]: (paths[part_id], offset, length)
        for key, part_id, _, offset in records.tolist()
        if offset and part_id in paths
    }
    pairs = zip(ranges, store.folder.read_ranges(list(ranges.values())), strict=True)
    return {digest: data for digest, data in pairs if len(data) == length}

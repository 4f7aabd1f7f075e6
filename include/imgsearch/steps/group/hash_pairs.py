"""Pairs of close PDQ hashes, by banding: only hashes that agree on all the bits of some band are compared.

Spark moves the hashes as NumPy arrays, one for each task's buckets, since a row for each of 16 bands costs far
more.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core import pdq_bands
from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.key_index.key_kinds import BANDS, band_records
from imgsearch.store.key_index.key_lookup import Keys

if TYPE_CHECKING:
    from pyspark import SparkContext

_SKETCHES_TRIED = 8  # a bucket with more new hashes is read whatever its sketches say
_CROWD = 100  # a larger bucket is searched on its own, for only as many pairs as connect it
# Of the tasks that compare; each image is in 16 buckets. They are small while that does not make them too many.
_IMAGES_PER_TASK, _IMAGES_PER_SMALL_TASK, _MOST_SMALL_TASKS = 40_000, 5000, 200
_ROWS_AT_ONCE = 10_000  # PySpark holds up to a thousand of the pieces that they are dealt into
# As bytes, such rows sort by bucket, hash and digest. Two `old` ones were compared when the later came.
ROW = np.dtype([("bucket", ">u4"), ("hash", "u8", 4), ("digest", "V32"), ("old", "?")])

Pair = tuple[bytes, bytes]


def close_pairs(
    spark: "SparkContext | None", folder: Folder, every: list[Part], new: list[Part]
) -> list[tuple[str, str]]:
    """Returns enough close pairs to connect each of the `new` thumbnails with its matches among `every`."""
    marks = _marked(folder, new) if len(every) > len(new) else None
    unseen = set(new)
    aged = [(part, part not in unseen) for part in every]
    if spark is None:
        return [(one.hex(), other.hex()) for one, other in _compare(_deal(folder, marks, 1, aged))]
    total, added = (sum(part.rows for part in thumbnails) for thumbnails in (every, new))
    wanted = spark.broadcast(marks)
    crowd = 1 + total // (1 << pdq_bands.BAND_BITS)
    compared = min(total, 2 * added * crowd)
    tasks = 1 + max(compared // _IMAGES_PER_TASK, min(compared // _IMAGES_PER_SMALL_TASK, _MOST_SMALL_TASKS))
    readers = min(len(every), 1 + total // _ROWS_AT_ONCE, 4 * spark.defaultParallelism)
    dealt = spark.parallelize(aged, readers).mapPartitions(
        lambda thumbnails: _deal(folder, wanted.value, tasks, thumbnails)
    )
    pairs = dealt.partitionBy(tasks, int).mapPartitions(_compare)
    return [(one.hex(), other.hex()) for one, other in (pairs.distinct() if tasks > 1 else pairs).collect()]


def compare_neighbours(rows: np.ndarray) -> set[Pair]:
    """`rows` are of type ROW, in any order."""
    _, bucket, sizes = np.unique(rows["bucket"].astype(np.uint32), return_inverse=True, return_counts=True)
    rows, crowds = (
        np.sort(rows[chosen[bucket]].view(f"S{ROW.itemsize}")).view(ROW)
        for chosen in ((sizes > 1) & (sizes <= _CROWD), sizes > _CROWD)
    )
    pairs = {pair for crowd in np.split(crowds, np.cumsum(sizes[sizes > _CROWD])) for pair in _spanning(crowd)}
    buckets = rows["bucket"]
    hashes = rows["hash"]
    old = rows["old"]
    at = np.arange(len(rows))
    for gap in range(1, _CROWD):
        at = at[at + gap < len(rows)]
        at = at[buckets[at] == buckets[at + gap]]
        distances = np.bitwise_count(hashes[at] ^ hashes[at + gap]).sum(axis=1)
        close = at[(distances <= MATCH_DISTANCE) & ~(old[at] & old[at + gap])]
        pairs.update(zip(rows["digest"][close].tolist(), rows["digest"][close + gap].tolist(), strict=True))
        at = at[distances > 0]  # its twin makes the same comparisons
    return pairs


def _spanning(rows: np.ndarray) -> Iterator[Pair]:
    """Searches breadth first from each new row. One that was found is not looked for again, so copies are cheap."""
    columns = np.vstack([rows["hash"].T, np.arange(len(rows), dtype="u8")])
    unfound = {old: columns.compress(rows["old"] == old, axis=1) for old in (False, True)}
    while unfound[False].size:
        reached = [unfound[False][4, 0]]
        unfound[False] = unfound[False][:, 1:]
        for at in reached:
            for old in (False,) if rows["old"][at] else (False, True):
                distances = np.bitwise_count(unfound[old][:4] ^ columns[:4, at, None]).sum(axis=0, dtype="u2")
                if (close := distances <= MATCH_DISTANCE).any():
                    others = unfound[old][4, close].tolist()
                    reached += others
                    unfound[old] = unfound[old].compress(~close, axis=1)
                    yield from product([rows["digest"][at].tobytes()], rows["digest"][others].tolist())


def _compare(pieces: Iterable[tuple[int, bytes]]) -> set[Pair]:
    return compare_neighbours(np.frombuffer(b"".join(piece for _, piece in pieces), ROW))


def _deal(
    folder: Folder, wanted: bytes | None, tasks: int, aged: Iterable[tuple[Part, bool]]
) -> Iterator[tuple[int, bytes]]:
    marks = np.frombuffer(zlib.decompress(wanted), np.uint8) if wanted else None
    batches = (
        (old, *batch) for old, same in groupby(aged, itemgetter(1)) for batch in _read(folder, map(itemgetter(0), same))
    )
    for old, digests, hashes in batches:
        buckets = pdq_bands.buckets(hashes)
        chosen = np.arange(len(buckets)) if marks is None else np.flatnonzero(marks[buckets >> 3] >> (buckets & 7) & 1)
        chosen = chosen[(buckets[chosen] % tasks).argsort()]
        rows = np.empty(len(chosen), ROW)
        rows["bucket"], rows["hash"] = buckets[chosen], hashes.view("u8")[chosen // pdq_bands.BANDS]
        rows["digest"], rows["old"] = digests.view("V32")[chosen // pdq_bands.BANDS, 0], old
        pieces = np.split(rows, np.searchsorted(rows["bucket"] % tasks, range(1, tasks)))
        yield from ((task, piece.tobytes()) for task, piece in enumerate(pieces) if len(piece))


def _marked(folder: Folder, thumbnails: Sequence[Part]) -> bytes:
    """Returns a compressed bit for each bucket, which is set where these thumbnails have a hash."""
    marks = np.zeros(pdq_bands.BANDS << pdq_bands.BAND_BITS >> 3, np.uint8)
    for buckets in (pdq_bands.buckets(hashes) for _, hashes in _read(folder, thumbnails)):
        np.bitwise_or.at(marks, buckets >> 3, (1 << (buckets & 7)).astype(np.uint8))
    return zlib.compress(marks.data, 1)


def _read(folder: Folder, thumbnails: Iterable[Part]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields digests and hashes as rows of 32 bytes."""
    held: list[pa.Table] = []
    for part in thumbnails:
        for rows in parquet.scan(folder, part, ["digest", "pdq", "pdq_quality"]):
            held.append(rows.filter(pc.greater_equal(rows["pdq_quality"], MIN_QUALITY)))
            if sum(map(len, held)) >= _ROWS_AT_ONCE:
                yield _unhex(held, "digest"), _unhex(held, "pdq")
                held = []
    yield _unhex(held, "digest"), _unhex(held, "pdq")


def _unhex(tables: list[pa.Table], column: str) -> np.ndarray:
    return pdq_bands.unhex([value for rows in tables for value in rows[column].to_pylist()])


def near_records(index: Keys, new: list[Part]) -> np.ndarray:
    """Returns the key index's records that share a bucket with a new hash, unless their sketch rules them out."""
    near = [np.zeros(0, BANDS.dtype)]
    for _, hashes in _read(index.folder, new):
        asked = band_records(hashes)
        asked = asked[asked["key"].argsort()]
        records = index.find(asked["key"])
        start, end = (asked["key"].searchsorted(records["key"], side) for side in ("left", "right"))
        close = end - start > _SKETCHES_TRIED
        for step in range(_SKETCHES_TRIED):
            other = asked["sketch"][np.minimum(start + step, end - 1)]
            close |= np.bitwise_count(records["sketch"] ^ other).sum(axis=1) <= MATCH_DISTANCE
        near.append(records[close])
    return np.concatenate(near)

"""Groups of near-duplicates: images joined by chains of close PDQ hashes. A group is named by its least digest.

Spark finds the close pairs by banding: only hashes that agree on all the bits of some band are compared.
"""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY
from imgsearch.steps.run import Counters, Run
from imgsearch.store import leases, parquet, parts
from imgsearch.store.tables import Part

STEP = "group"


# 24-bit bands that start every 16 bits. With 584 million images a band's bucket holds some 35 of them.
_BANDS, _BAND_DIGITS, _BAND_STEP = 16, 6, 4
_NEIGHBOURS = 100  # in a larger bucket, a hash is compared only with this many that sort next to it


def has_work(run: Run) -> bool:
    return bool(parts.live(run.store.ledger, "thumbnails", left_for=STEP))


def group(run: Run, lease: leases.Lease) -> Counters:
    new = parts.live(run.store.ledger, "thumbnails", left_for=STEP)
    if not new:
        return {}
    moved = _regroup(run, _close_pairs(run, new))
    written = parquet.write_sorted(
        run.store.folder, "groups", "", ({"digest": d, "group": g} for d, g in moved.items())
    )
    with lease.commit() as change:
        parts.add(change, written)
        parts.mark(change, STEP, new)
    return {"near_duplicates": len(moved)}


def _close_pairs(run: Run, new: list[Part]) -> pa.Table:
    from imgsearch.steps import frames

    spark, every = run.spark(), parts.live(run.store.ledger, "thumbnails")
    bands = (
        f"{band << 4 * _BAND_DIGITS} + int(conv(substr(ring, {band * _BAND_STEP + 1}, {_BAND_DIGITS}), 16, 10))"
        for band in range(_BANDS)
    )
    keys = f"explode(array({', '.join(bands)})) AS bucket"

    def banded(these: list[Part]) -> "frames.DataFrame":
        hashes = frames.read(spark, run.store.folder, "thumbnails", these).where(f"pdq_quality >= {MIN_QUALITY}")
        ring = hashes.selectExpr("unhex(digest) AS digest", "unhex(pdq) AS hash", "concat(pdq, pdq) AS ring")
        return ring.selectExpr("digest", "hash", keys)

    partitions = frames.size_for(spark, max(frames.rows_in(new) * _BANDS // 4, frames.rows_in(every)))
    rows = banded(every)
    if len(every) > len(new):
        rows = frames.only(rows, banded(new).select("bucket"), frames.rows_in(new) * _BANDS, on="bucket")
    rows = rows.repartition(partitions, "bucket").sortWithinPartitions("bucket", "hash", "digest")
    pairs = rows.mapInArrow(compare_neighbours, "one binary, other binary").distinct()
    return pairs.selectExpr("lower(hex(one)) AS one", "lower(hex(other)) AS other").toArrow()


def compare_neighbours(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Rows come sorted by bucket and hash. Gives enough of the close pairs in each bucket to keep them connected."""
    import numpy as np

    tail: list[pa.RecordBatch] = []
    for batch in batches:
        rows = pa.concat_batches([*tail, batch])
        tail = [rows[-_NEIGHBOURS:]]
        buckets = rows["bucket"].to_numpy()
        hashes = np.frombuffer(b"".join(rows["hash"].to_pylist()), np.uint64).reshape(-1, 4)
        at = np.arange(len(rows))
        for gap in range(1, _NEIGHBOURS + 1):
            at = at[at + gap < len(rows)]
            at = at[buckets[at] == buckets[at + gap]]
            if not len(at):
                break
            distances = np.bitwise_count(hashes[at] ^ hashes[at + gap]).sum(axis=1)
            close = at[distances <= MATCH_DISTANCE]
            pair = [rows["digest"].take(close), rows["digest"].take(close + gap)]
            yield pa.RecordBatch.from_arrays(pair, ["one", "other"])
            at = at[distances > 0]  # its twin makes the same comparisons


def _regroup(run: Run, pairs: pa.Table) -> dict[str, str]:
    """The images whose group changes, with the new one. Time and memory follow the groups that the pairs touch."""
    folder, stored = run.store.folder, parts.live(run.store.ledger, "groups")
    links = list(zip(pairs["one"].to_pylist(), pairs["other"].to_pylist(), strict=True))
    present: dict[str, str] = {}
    for rows in parquet.look_up(folder, stored, {digest for link in links for digest in link}):
        for digest, name in zip(rows["digest"].to_pylist(), rows["group"].to_pylist(), strict=True):
            present[digest] = min(name, present.get(digest, name))
    names = least_connected((present.get(one, one), present.get(other, other)) for one, other in links)
    grouped = set(present.values())
    moved = {digest: name for digest, name in names.items() if digest not in grouped}
    if renamed := [old for old in grouped if names[old] != old]:
        for part in stored:
            for rows in parquet.scan(folder, part):
                for row in rows.filter(pc.is_in(rows["group"], pa.array(renamed))).to_pylist():
                    moved[row["digest"]] = names[row["group"]]
    return moved


def least_connected(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each name, the least of those that links join it to."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = name = parent[parent[name]]
        return name

    for one, other in links:
        least, greater = sorted((root(one), root(other)))
        parent[greater] = least
    return {name: root(name) for name in list(parent)}

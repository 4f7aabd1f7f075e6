"""Groups near-duplicates: images that chains of close PDQ hashes join. A group is named by its least digest.

Whether two images are joined depends on their two hashes alone, so the groups do not depend on the order of ingest.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.key_index.key_kinds import BANDS
from imgsearch.store.ledger import leases, parts

STEP = "group"

_IMAGES_WITHOUT_SPARK = 10_000  # so few are compared before Spark would have started
_KEYS_PAY = 20  # from this many old images to a new one


def has_work(run: Run) -> bool:
    return bool(parts.live(run.store.ledger, "thumbnails", left_for=STEP))


def work(run: Run) -> Counters:
    with leases.hold(run.store.ledger, STEP) as lease:
        return group(run, lease)


def group(run: Run, lease: leases.Lease) -> Counters:
    from imgsearch.steps.group.hash_pairs import close_pairs

    folder, index = run.store.folder, key_lookup.Keys.of(run.store, BANDS)
    marked = parts.with_marks(run.store.ledger, "thumbnails")
    if not (new := [part for part, marks in marked.items() if STEP not in marks]):
        return {}
    every = [*new, *_suspects(run, index, [part for part, marks in marked.items() if STEP in marks], new)]
    spark = run.spark().sparkContext if sum(part.rows for part in every) > _IMAGES_WITHOUT_SPARK else None
    moved = _regroup(run, close_pairs(spark, folder, every, new))
    written = parquet.write_sorted(folder, "groups", "", ({"digest": d, "group": g} for d, g in moved.items()))
    with lease.commit() as change:
        parts.add(change, written)
        parts.mark(change, STEP, new)
    return {"near_duplicates": len(moved)}


def _suspects(run: Run, index: key_lookup.Keys, old: list[Part], new: list[Part]) -> list[Part]:
    """What must be read of `old`. For many new images, all of it is less than the key index."""
    if not index.runs or _KEYS_PAY * sum(part.rows for part in new) > sum(part.rows for part in old):
        return old
    from imgsearch.spark import frames
    from imgsearch.steps.group.hash_pairs import near_records

    return index.narrow(old, np.concatenate(frames.map_parts(run.spark, new, partial(near_records, index), STEP)))


def _is_large(run: Run) -> bool:
    return sum(part.rows for part in parts.live(run.store.ledger, "thumbnails")) > _IMAGES_WITHOUT_SPARK


def _regroup(run: Run, links: list[tuple[str, str]]) -> dict[str, str]:
    """The images whose group changes, with the new one. Time and memory follow the groups that the pairs touch."""
    folder, stored = run.store.folder, parts.live(run.store.ledger, "groups", "keys")
    found = key_lookup.look_up(folder, stored, "groups", {digest for link in links for digest in link})
    present = {row["digest"]: row["group"] for row in parquet.current("groups", found)}
    names = least_connected((present.get(one, one), present.get(other, other)) for one, other in links)
    grouped = set(present.values())
    moved = {digest: name for digest, name in names.items() if digest not in grouped}
    renamed = key_lookup.members(folder, stored, {old for old in grouped if names[old] != old})
    return moved | {row["digest"]: names[row["group"]] for row in renamed}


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


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails",),
    writes=("groups",),
    redo=lambda change, _: parts.unmark_table(change, STEP, "thumbnails"),
    redo_means="look for near-duplicates among all images again",
    shared=True,
    needs_spark=_is_large,
)

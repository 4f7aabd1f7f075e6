"""Groups of near-duplicates: images joined by chains of close PDQ hashes. A group is named by its least digest."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.steps.run import Counters, Run
from imgsearch.store import leases, parquet, parts

STEP = "group"


def has_work(run: Run) -> bool:
    return bool(parts.live(run.store.ledger, "thumbnails", left_for=STEP))


def group(run: Run, lease: leases.Lease) -> Counters:
    new = parts.live(run.store.ledger, "thumbnails", left_for=STEP)
    if not new:
        return {}
    from imgsearch.steps.group._pairs import close_pairs

    every = parts.live(run.store.ledger, "thumbnails")
    moved = _regroup(run, close_pairs(run.spark().sparkContext, run.store.folder, every, new))
    written = parquet.write_sorted(
        run.store.folder, "groups", "", ({"digest": d, "group": g} for d, g in moved.items())
    )
    with lease.commit() as change:
        parts.add(change, written)
        parts.mark(change, STEP, new)
    return {"near_duplicates": len(moved)}


def _regroup(run: Run, links: list[tuple[str, str]]) -> dict[str, str]:
    """The images whose group changes, with the new one. Time and memory follow the groups that the pairs touch."""
    folder, stored = run.store.folder, parts.live(run.store.ledger, "groups")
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

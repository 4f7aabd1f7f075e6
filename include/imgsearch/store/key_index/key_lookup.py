"""The key index: which row groups of which parts hold a digest, a host, a day, a name or a band of a hash.

It only saves reading. Each run covers the parts up to the id in its `last`, and later parts are read without it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from imgsearch.core.policy import Policy
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Excerpt, Part
from imgsearch.store.files.tables import row_group_rows
from imgsearch.store.key_index import key_runs
from imgsearch.store.key_index.key_kinds import GROUPS, Kind, keys, policy_keys
from imgsearch.store.ledger import leases, parts
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.store import Store

# Fewer rows and parts are read sooner than they are indexed.
_LEAST_ROWS = 2000
_LEAST_PARTS = 16
_GROWTH = 4  # each run is this many times the size of all smaller ones, so a look-up meets few

MapParts = Callable[[Sequence[Part], Callable[[list[Part]], Part]], list[Part]]


@dataclass(frozen=True)
class Keys:
    """One kind's runs. They must have been listed with the parts that they are asked about, or before."""

    folder: Folder
    kind: Kind
    runs: Sequence[Part]

    @staticmethod
    def among(folder: Folder, kind: Kind, live: Iterable[Part]) -> "Keys":
        return Keys(folder, kind, [part for part in live if (part.table, part.scope) == ("keys", kind.name)])

    @staticmethod
    def of(store: Store, kind: Kind) -> "Keys":
        return Keys(store.folder, kind, parts.live(store.ledger, "keys", scope=kind.name))

    @property
    def covered(self) -> int:
        return max((int(run.last or 0) for run in self.runs), default=0)

    def find(self, wanted: np.ndarray) -> np.ndarray:
        records = (key_runs.find(self.folder, run, self.kind.dtype, wanted) for run in self.runs if len(wanted))
        return np.concatenate([np.zeros(0, self.kind.dtype), *records])

    def narrow(self, candidates: Iterable[Part], records: np.ndarray) -> list[Part]:
        """Returns what must be read of the parts to meet all rows with the keys of `records`."""
        places = np.unique(records["part"].astype(np.int64) << 32 | records["row"])
        covered = self.covered
        narrowed = []
        for part in parts.of(self.kind.table, candidates):
            start, end = places.searchsorted([(part.id or 0) << 32, ((part.id or 0) + 1) << 32])
            if part.id is None or part.id > covered:
                narrowed.append(part)
            elif start < end:
                rows = min(part.rows, int(end - start) * row_group_rows(part.table))
                numbers = tuple((places[start:end] & 0xFFFFFFFF).tolist())
                narrowed.append(Excerpt(**vars(replace(part, rows=rows)), numbers=numbers))
        return narrowed

    def holding(self, ledger: Ledger, records: np.ndarray) -> list[Part]:
        """Narrows all live parts, without listing them. A part that is replaced meanwhile may come twice."""
        named = parts.live_by(ledger, "id", np.unique(records["part"]).tolist())
        return self.narrow([*named, *self.uncovered(ledger)], records)

    def uncovered(self, ledger: Ledger) -> list[Part]:
        return parts.live(ledger, self.kind.table, after=self.covered)


def judged_differently(folder: Folder, live: Sequence[Part], before: Policy, after: Policy) -> list[Part]:
    """Returns what must be read of the sightings in `live` to meet all that one policy shows and the other hides."""
    if (wanted := policy_keys(before, after)) is None:
        return parts.of("sightings", live)
    indexes = ((Keys.among(folder, kind, live), kind_keys) for kind, kind_keys in wanted.items())
    return list(
        dict.fromkeys(part for index, kind_keys in indexes for part in index.narrow(live, index.find(kind_keys)))
    )


def members(folder: Folder, live: Sequence[Part], groups: Collection[str]) -> Iterator[dict[str, str]]:
    """Yields the rows of `groups` in `live` that have one of these names."""
    index = Keys.among(folder, GROUPS, live)
    for part in index.narrow(live, index.find(keys(groups))) if groups else ():
        yield from (row for rows in parquet.scan(folder, part) for row in rows.to_pylist() if row["group"] in groups)


def due(store: Store, kind: Kind) -> list[Part]:
    """Returns the parts that `update` would add."""
    new = Keys.of(store, kind).uncovered(store.ledger)
    return new if len(new) >= _LEAST_PARTS or sum(part.rows for part in new) >= _LEAST_ROWS else []


def update(store: Store, kind: Kind, map_parts: MapParts) -> int:
    """Returns the number of new keys."""
    folder = store.folder
    ledger = store.ledger
    with leases.hold(ledger, f"keys {kind.name}") as lease:
        with ledger.transaction():  # so that no part with a lower id is still to be committed
            old = Keys.of(store, kind).runs
            new = due(store, kind)
        if not new:
            return 0
        joined = made = map_parts(new, partial(_run_of, folder, kind))
        for run in sorted(old, key=lambda run: run.rows):
            if run.rows <= _GROWTH * sum(other.rows for other in joined):
                joined = [*joined, run]
        run = made[0]
        if len(joined) > 1:
            run = key_runs.merged(folder, joined, kind.dtype, np.array(parts.live_ids(ledger, kind.table), np.uint32))
        with lease.commit() as change:
            if parts.are_live(change, old):  # or verify has written them off
                parts.retire(change, joined[len(made) :])
                parts.add(change, [replace(run, last=str(parts.newest_id(new)))])
    if len(joined) > 1:
        for merged_in in made:
            folder.delete(merged_in.path)
    return sum(other.rows for other in made)


def _run_of(folder: Folder, kind: Kind, batch: list[Part]) -> Part:
    gathered = [np.zeros(0, kind.dtype)]
    for part in batch:
        start = 0
        for rows in kind.scan(folder, part, kind.columns):
            records = kind.records(rows)
            records["part"] = part.id
            records["row"] += start
            gathered.append(records)
            start += len(rows)
    return key_runs.write(folder, kind.name, np.concatenate(gathered))

"""Puts the images that may hold text into the backlog."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.models import _ocr
from imgsearch.steps.run import Run
from imgsearch.store import _backlog, _keys, _planning, leases, parquet, parts
from imgsearch.store.tables import Part


def plan(run: Run, lease: leases.Lease, tag: str, new: list[Part]) -> Counter[str]:
    folder, ledger = run.store.folder, run.store.ledger
    done = [*parts.live(ledger, "texts", scope=tag), *parts.live(ledger, "keys")]
    like, planned, counters = _backlog.Piece(None, None, tag, ledger.next_generation()), [], Counter[str]()
    for digest_range in _planning.ranges(new):
        rows = _planning.decoded(folder, new, digest_range)
        read = parquet.digests(_keys.look_up(folder, done, "texts", rows["digest"].to_pylist(), ["digest"]))
        # An animation has the vector of one frame, and its words may be in another.
        still = rows.filter(pc.equal(pc.list_value_length(rows["lengths"]), 1))["digest"].to_pylist()
        blank = set(_without_text(run, set(still) - read))
        counters.update(passed_over=len(blank))
        if rows := rows.filter(~pc.field("digest").isin(pa.array(read | blank, pa.string()))):
            planned.append(_planning.write(folder, _planning.most_shown_first(run.store, rows), like))
    with lease.commit() as change:
        if parts._are_live(change, new):  # or they were compacted or purged meanwhile
            parts.add(change, [part for part, _ in planned])
            _backlog.add(change, [piece for _, pieces in planned for piece in pieces])
            parts.mark(change, _backlog.mark_of("texts", tag), new)
    return counters


def _without_text(run: Run, digests: set[str]) -> Iterator[str]:
    ledger = run.store.ledger
    if digests and (vectors := parts.live(ledger, "vectors", scope=run.settings.hub_model)):
        gate = _ocr.load_gate(run.settings)
        for rows in _keys.look_up(run.store.folder, [*vectors, *parts.live(ledger, "keys")], "vectors", digests):
            stored = np.frombuffer(b"".join(rows["vector"].to_pylist()), "<f2").reshape(len(rows), -1)
            yield from rows["digest"].filter(pa.array(~gate(stored))).to_pylist()

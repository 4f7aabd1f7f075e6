"""Puts the images that may hold text into the backlog."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.models import ocr
from imgsearch.steps.run import Run
from imgsearch.store.backlog import backlog_queue, planning
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import leases, parts


def plan(run: Run, lease: leases.Lease, tag: str, new: list[Part]) -> Counter[str]:
    folder, ledger = run.store.folder, run.store.ledger
    done = [*parts.live(ledger, "texts", scope=tag), *parts.live(ledger, "keys")]
    like, planned, counters = backlog_queue.Piece(None, None, tag, ledger.next_generation()), [], Counter[str]()
    for digest_range in planning.ranges(new):
        rows = planning.decoded(folder, new, digest_range)
        read = parquet.digests(key_lookup.look_up(folder, done, "texts", rows["digest"].to_pylist(), ["digest"]))
        # An animation has the vector of one frame, and its words may be in another.
        still = rows.filter(pc.equal(pc.list_value_length(rows["lengths"]), 1))["digest"].to_pylist()
        blank = set(_without_text(run, set(still) - read))
        counters.update(passed_over=len(blank))
        if rows := rows.filter(~pc.field("digest").isin(pa.array(read | blank, pa.string()))):
            planned.append(planning.write(folder, planning.most_shown_first(run.store, rows), like))
    with lease.commit() as change:
        if parts.are_live(change, new):  # or they were compacted or purged meanwhile
            parts.add(change, [part for part, _ in planned])
            backlog_queue.add(change, [piece for _, pieces in planned for piece in pieces])
            parts.mark(change, backlog_queue.mark_of("texts", tag), new)
    return counters


def _without_text(run: Run, digests: set[str]) -> Iterator[str]:
    ledger = run.store.ledger
    if digests and (vectors := parts.live(ledger, "vectors", scope=run.settings.hub_model)):
        gate = ocr.load_gate(run.settings)
        for rows in key_lookup.look_up(run.store.folder, [*vectors, *parts.live(ledger, "keys")], "vectors", digests):
            stored = np.frombuffer(b"".join(rows["vector"].to_pylist()), "<f2").reshape(len(rows), -1)
            yield from rows["digest"].filter(pa.array(~gate(stored))).to_pylist()

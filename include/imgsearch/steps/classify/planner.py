"""Turns the thumbnails that a model has not seen into a backlog, with the most-shown images first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.settings import Settings
from imgsearch.steps.classify.scoring import counted, score_row
from imgsearch.steps.run import Run
from imgsearch.store.backlog import backlog_queue, planning
from imgsearch.store.backlog.backlog_queue import Piece, Tags
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import leases, parts

_RESCORED_PER_PART = 100_000


def plan(run: Run, lease: leases.Lease, settings: Settings, outputs: Tags) -> Counter[str]:
    """Returns the counters of the scores that came from stored vectors, which need no worker."""
    ledger, counters = run.store.ledger, Counter[str]()
    marks = {table: backlog_queue.mark_of(table, tag) for table, tag in outputs.items()}
    while any((new := {t: parts.live(ledger, "thumbnails", left_for=mark) for t, mark in marks.items()}).values()):
        planner = _Planner(run, lease, settings, outputs, new, counters)
        read = {part for its in new.values() for part in its}
        for digest_range in planning.ranges([*read]):
            planner.add(digest_range)
        with lease.commit() as change:
            if parts.are_live(change, read):  # or they were compacted or purged meanwhile
                parts.add(change, planner.written)
                backlog_queue.add(change, planner.pieces)
                for table, mark in marks.items():
                    parts.mark(change, mark, new[table])
    return counters


@dataclass
class _Planner:
    run: Run
    lease: leases.Lease
    settings: Settings
    outputs: Tags
    new: dict[str, list[Part]]  # for each table, the thumbnails that have not been planned for it
    counters: Counter[str]
    written: list[Part] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._folder, self._ledger = self.run.store.folder, self.run.store.ledger
        self._generation = self._ledger.next_generation()
        self._keys = parts.live(self._ledger, "keys")
        self._done = {table: self._may_hold_some(table) for table in self.outputs}

    def add(self, digest_range: parquet.DigestRange) -> None:
        read = {part for its in self.new.values() for part in its}
        rows = pa.concat_tables(self._with_lacks(part, digest_range) for part in read)
        for table, done in self._done.items():
            rows = _without(rows, table, [each["digest"] for each in self._look_up(done, rows, ["digest"])])
        rows = _without(rows, "scores", list(self._rescore(rows)))
        rows = planning.most_shown_first(self.run.store, rows.filter(pc.or_(rows["scores"], rows["vectors"])))
        tags = self.outputs
        for scores, vectors in product((True, False), repeat=2):
            if alike := rows.filter(pc.and_(pc.equal(rows["scores"], scores), pc.equal(rows["vectors"], vectors))):
                like = Piece(
                    tags["scores"] if scores else None, tags["vectors"] if vectors else None, None, self._generation
                )
                part, pieces = planning.write(self._folder, alike, like)
                self.written.append(part)
                self.pieces += pieces

    def _may_hold_some(self, table: str) -> list[Part]:
        """The table's parts, or none if the counts show that all its rows belong to thumbnails planned before."""
        stored = parts.live(self._ledger, table, scope=self.outputs[table])
        planned = sum(part.rows for part in stored) + backlog_queue.waiting(self._ledger, table, self.outputs[table])
        scanned = (rows for part in self.new[table] for rows in parquet.scan(self._folder, part, ["pack"]))
        new = sum(len(rows) - rows["pack"].null_count for rows in scanned) if stored else 0
        every = sum(part.rows for part in parts.live(self._ledger, "packs"))
        return [] if planned + new == every or not self.new[table] else stored

    def _with_lacks(self, part: Part, digest_range: parquet.DigestRange) -> pa.Table:
        rows = planning.decoded(self._folder, [part], digest_range)
        for table in ("scores", "vectors"):
            rows = rows.append_column(table, pa.repeat(part in self.new.get(table, ()), len(rows)))
        return rows

    def _look_up(self, among: Sequence[Part], rows: pa.Table, columns: Sequence[str]) -> Iterator[pa.Table]:
        if among:
            yield from key_lookup.look_up(
                self._folder, [*among, *self._keys], among[0].table, rows["digest"].to_pylist(), columns
            )

    def _rescore(self, rows: pa.Table) -> Iterator[pa.Array]:
        """Scores still images from their vectors, and yields their digests."""
        from imgsearch.models.classifier import load_judge
        from imgsearch.models.encoder import vector_model_name

        vectors = parts.live(self._ledger, "vectors", scope=vector_model_name(self.settings))
        still = pc.equal(pc.list_value_length(rows["lengths"]), 1)
        rows = rows.filter(pc.and_(still, pc.and_not(rows["scores"], rows["vectors"])))
        if self.settings.model_dir or not vectors or not rows:
            return
        rows = rows.sort_by("digest")
        judge, tag = load_judge(self.settings), self.outputs["scores"]
        for at in range(0, len(rows), _RESCORED_PER_PART):
            groups = self._look_up(vectors, rows[at : at + _RESCORED_PER_PART], ["vector"])
            found = ((row["digest"], row["vector"]) for group in groups for row in group.to_pylist())
            scored = {
                digest: score_row(digest, self._generation, tag, judge(np.frombuffer(vector, "<f2")))
                for digest, vector in found
            }
            written = parquet.write_sorted(self._folder, "scores", tag, scored.values())
            with self.lease.commit() as change:
                parts.add(change, written)
            self.counters += counted(self.settings, [*scored.values()], []) + Counter(from_vectors=len(scored))
            yield pa.array(list(scored), pa.string())


def _without(rows: pa.Table, table: str, digests: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    """The rows, of which those of `digests` no longer lack the table."""
    if not digests:
        return rows
    have = pa.concat_tables([pa.table({"digest": each}) for each in digests])["digest"]
    lacking = pc.and_not(rows[table], pc.is_in(rows["digest"], have))
    return rows.set_column(rows.schema.get_field_index(table), table, lacking)

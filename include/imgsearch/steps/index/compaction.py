"""Compacting parts that overlap into ranges of digests, without the rows that newer ones have replaced.

Other steps go on meanwhile: a compacted part holds the same facts as those it replaces, and takes over their marks.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from imgsearch.steps.run import Run
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import leases, parts

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

LEASE = "clean"  # held by whoever replaces parts of the index's tables

_FIRST_TIER = 250_000
_TIER_GROWTH = 4


def overlapping(run: Run, tables: Iterable[str], depth: int) -> list[list[Part]]:
    """Returns sets of parts in which `depth` or more cover each digest. A row is rewritten once for each tier."""
    tiers = defaultdict(list)
    for number, batch in enumerate(batch for table in tables for batch in batches(run, table)):
        for part in batch:
            rows_if_whole = part.rows / parts.digest_share(part)
            tier = math.ceil(math.log(max(1, rows_if_whole / _FIRST_TIER), _TIER_GROWTH))
            tiers[number, tier].append(part)
    return [alike for alike in tiers.values() if round(sum(map(parts.digest_share, alike))) >= depth]


def compact(run: Run, lease: leases.Lease, sets: list[list[Part]]) -> int:
    from imgsearch.spark import frames

    for batch in sets:
        new = rewritten(run, batch, partial(frames.current, batch[0].table))
        with lease.commit() as change:
            parts.succeed(change, batch, new)
    return sum(map(len, sets))


def batches(run: Run, table: str) -> list[list[Part]]:
    """Returns the table's live parts, in sets that can be replaced as one without any step having to work again."""
    alike = defaultdict(list)
    for part, marks in parts.with_marks(run.store.ledger, table).items():
        alike[part.scope, marks].append(part)
    return list(alike.values())


def rewritten(run: Run, batch: list[Part], change: Callable[["DataFrame"], "DataFrame"]) -> list[Part]:
    from imgsearch.spark import frames

    spark = run.spark()
    folder = run.store.folder
    table = batch[0].table
    frames.size_for(spark, rows := frames.rows_in(batch))
    return frames.write(change(frames.read(spark, folder, table, batch)), folder, table, batch[0].scope, rows)

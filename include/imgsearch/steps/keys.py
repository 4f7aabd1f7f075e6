"""Notes where the new parts hold each digest, host, day, original and band of a hash, in the key index.

Later runs, blocks and an image's history then read those row groups alone, however many collections there are.
"""

from functools import partial

from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.key_index import key_kinds, key_lookup
from imgsearch.store.ledger import parts

STEP = "keys"


def has_work(run: Run) -> bool:
    return any(key_lookup.due(run.store, kind) for kind in key_kinds.KINDS)


def work(run: Run) -> Counters:
    from imgsearch.spark import frames

    map_parts = partial(frames.map_parts, run.spark, label=STEP)
    due = (kind for kind in key_kinds.KINDS if key_lookup.due(run.store, kind))
    return {"keys": sum(key_lookup.update(run.store, kind, map_parts) for kind in due)}


def _needs_spark(run: Run) -> bool:
    return any(len(parts.task_batches(key_lookup.due(run.store, kind))) > 1 for kind in key_kinds.KINDS)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=tuple(dict.fromkeys(kind.table for kind in key_kinds.KINDS)),
    writes=("keys",),
    redo=lambda change, _: parts.retire_table(change, "keys"),
    redo_means="make the key index again",
    shared=True,
    needs_spark=_needs_spark,
    consults=("solr",),  # searches come first, and index may compact the new parts
)

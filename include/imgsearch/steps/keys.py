"""Notes where the new parts hold each digest, host, day, original and band of a hash, in the key index.

Later runs, blocks and an image's history then read those row groups alone, however many collections there are.
"""

from functools import partial

from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store import _key_kinds, _keys, parts

STEP = "keys"


def has_work(run: Run) -> bool:
    return any(_keys.due(run.store, kind) for kind in _key_kinds.KINDS)


def work(run: Run) -> Counters:
    from imgsearch.spark import frames

    map_parts = partial(frames._map_parts, run.spark, label=STEP)
    due = (kind for kind in _key_kinds.KINDS if _keys.due(run.store, kind))
    return {"keys": sum(_keys.update(run.store, kind, map_parts) for kind in due)}


def _needs_spark(run: Run) -> bool:
    return any(len(parts._batches(_keys.due(run.store, kind))) > 1 for kind in _key_kinds.KINDS)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=tuple(dict.fromkeys(kind.table for kind in _key_kinds.KINDS)),
    writes=("keys",),
    redo=lambda change, _: parts._retire_table(change, "keys"),
    redo_means="make the key index again",
    shared=True,
    needs_spark=_needs_spark,
    consults=("solr",),  # searches come first, and index may compact the new parts
)

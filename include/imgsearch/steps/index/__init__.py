"""Sends changed documents to Solr, whole, and checks that all of them arrived.

A collection's run also replaces an index of an older format.
"""

import secrets
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy
from imgsearch.core.progress import say
from imgsearch.index import collections
from imgsearch.steps.index import compaction
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.files.tables import Part
from imgsearch.store.ledger import catalog, indexes, leases, meta, parts, takedown

STEP = "index"
TABLES = ("documents", "thumbnails", "scores", "vectors", "groups", "metadata", "texts")

_MOST_ROWS_WITHOUT_SPARK = 50_000
_MOST_OVERLAP = 24
_MODELS = {"scores": meta.CURRENT_MODEL, "vectors": meta.CURRENT_VECTORS, "texts": meta.CURRENT_TEXTS}


@dataclass(frozen=True)
class Snapshot:
    """The store at one moment, as the index should come to hold it."""

    policy: str
    verdicts: int
    left: list[Part]
    live: list[Part]
    models: list[str | None]


def has_work(run: Run) -> bool:
    if is_behind(run):
        return True
    if (state := load_state(run)) is None:
        return False
    if _is_to_be_upgraded(run, state.collection):
        return True
    solr = run.solr()
    return collections.current(solr, run.settings) != state.collection or solr.count(state.collection) != state.count


def is_behind(run: Run) -> bool:
    """Whether the store has changed since the last index step. Asks only the ledger."""
    ledger = run.store.ledger
    merged, indexed = meta.MERGED_POLICY.get(ledger), meta.INDEXED_POLICY.get(ledger)
    return bool(merged != indexed or _new_verdicts(run) or parts.live(ledger, *TABLES, left_for=STEP))


def has_rested(run: Run, seconds: float) -> bool:
    """Whether nobody is indexing, or has for so long."""
    ledger = run.store.ledger
    return abs(time.time() - float(meta.INDEXED_AT.get(ledger) or 0)) > seconds and not leases.held_names(ledger, STEP)


def _needs_spark(run: Run) -> bool:
    return not _are_few_scores(parts.live(run.store.ledger, *TABLES, left_for=STEP))


def _are_few_scores(left: Sequence[Part]) -> bool:
    """What a worker on CPUs adds in some minutes is sent sooner than Spark starts."""
    only = all(part.table in _MODELS for part in left)
    return only and 0 < sum(part.rows for part in left) <= _MOST_ROWS_WITHOUT_SPARK


def work(run: Run) -> Counters:
    if _crowded(run) and not leases.held_names(run.store.ledger, compaction.LEASE):
        with leases.hold(run.store.ledger, compaction.LEASE) as lease:
            compaction.compact(run, lease, _crowded(run))
    with leases.hold(run.store.ledger, STEP) as lease:
        state, name = load_state(run), collections.ensure(run.solr(), run.settings)
        count = run.solr().count(name)
        refuse_foreign(run, count)
        if _is_to_be_upgraded(run, name):
            return _upgrade(run, lease, snapshot(run))
        in_step = state is not None and state.complete and state.collection == name and state.count in (None, count)
        return update(run, lease, name, snapshot(run), () if in_step else None)


def _crowded(run: Run) -> list[list[Part]]:
    """New parts that overlap so deeply that each task would read mostly other tasks' rows."""
    left = set(parts.live(run.store.ledger, *TABLES, left_for=STEP))
    if sum(part.rows for part in left) <= _MOST_ROWS_WITHOUT_SPARK:
        return []
    return [batch for batch in compaction.overlapping(run, TABLES, _MOST_OVERLAP) if batch[0] in left]


def _is_to_be_upgraded(run: Run, name: str) -> bool:
    """Only by a collection's run: a block must not wait for a whole new index."""
    return bool(run.collection) and collections.format_of(name) < collections.INDEX_FORMAT


def _upgrade(run: Run, lease: leases.Lease, seen: Snapshot) -> Counters:
    """The index of the older format answers until the new one is whole."""
    solr = run.solr()
    for name in set(collections.owned(solr, run.settings)) - {*",".join(solr.aliases().values()).split(",")}:
        solr.admin("DELETE", name=name)  # what a killed upgrade left, or the one to roll back to until now
    name, counters = load_new(run, seen)
    with lease.commit() as change:
        begin(change, seen)
    collections.point_alias(solr, run.settings, name)
    with lease.commit() as change:
        commit(change, meta.IndexState(name, counters["documents"]), seen)
    return counters


def load_new(run: Run, seen: Snapshot) -> tuple[str, Counters]:
    """A Solr collection with every document, which no alias names yet."""
    name = collections.create(run.solr(), run.settings)
    indexes.claim(run.store.ledger, name)
    say(f"Loading {name}", "dim")
    try:
        return name, send_all(run, name, seen)
    except BaseException:
        with suppress(UserError):
            run.solr().admin("DELETE", name=name)
        raise


def prepare(run: Run) -> None:
    """Makes the first Solr collection ahead of `work`, once images have been extracted."""
    if load_state(run) is None and catalog.totals(catalog.files(run.store.ledger, run.collection))["kept.image"]:
        with leases.hold(run.store.ledger, STEP):
            collections.ensure(run.solr(), run.settings)


def update(run: Run, lease: leases.Lease, collection: str, seen: Snapshot, also: Collection[str] | None) -> Counters:
    """Sends the collection behind the alias what has changed and the digests `also`, or with None everything."""
    with lease.commit() as change:
        begin(change, seen)
        save_state(change, meta.IndexState(collection, None, also is not None))
    counters = send_all(run, collection, seen) if also is None else send_changes(run, collection, seen, also)
    with lease.commit() as change:
        commit(change, meta.IndexState(collection, counters["documents"]), seen)
    return counters


def refuse_foreign(run: Run, count: int) -> None:
    """`count` is that of the documents behind the alias."""
    if count and load_state(run) is None:
        raise UserError(
            f"Solr's alias {run.settings.solr_alias} holds another home's images. Set solr_alias to another name, "
            "or take it over with `imgsearch rebuild`."
        )


def load_state(run: Run) -> meta.IndexState | None:
    return meta.INDEX.get(run.store.ledger)


def save_state(change: Connection, state: meta.IndexState) -> None:
    if (before := meta.INDEX.get(change)) and before.collection != state.collection:
        meta.PREVIOUS_INDEX.put(change, before.collection)
    meta.INDEX.put(change, state)


def snapshot(run: Run) -> Snapshot:
    """Read in this order, the documents are at least as new as what is said of them."""
    ledger = run.store.ledger
    policy, verdicts = meta.MERGED_POLICY.get(ledger).to_json(), takedown.revision(ledger)
    models, left = [key.get(ledger) for key in _MODELS.values()], parts.live(ledger, *TABLES, left_for=STEP)
    return Snapshot(policy, verdicts, left, parts.live(ledger, *TABLES, "keys"), models)


def begin(change: Connection, seen: Snapshot) -> None:
    """Until `commit`, searches may meet old or new documents, and so may rely only on what both policies hid."""
    old, new = meta.INDEXED_POLICY.get(change), Policy.from_json(seen.policy)
    opening = {rule for rule in old.rules | new.rules if rule.allow}
    both = Policy((old.rules & new.rules) | opening, max(old.newest, new.newest))
    meta.INDEXED_POLICY.put(change, both)
    meta.INDEXED_AT.put(change, "")
    meta.PREVIOUS_IS_TWIN.put(change, False)


def commit(change: Connection, state: meta.IndexState, seen: Snapshot) -> None:
    """Records that the index now holds `seen`."""
    # If another model took over meanwhile, its rows were passed over and are still to be sent.
    switched = seen.models != [key.get(change) for key in _MODELS.values()]
    parts.mark(change, STEP, [part for part in seen.left if not (switched and part.table in _MODELS)])
    meta.INDEXED_POLICY.put(change, Policy.from_json(seen.policy))
    meta.INDEXED_VERDICTS.put(change, seen.verdicts)
    meta.INDEXED_AT.put(change, str(time.time()))
    meta.INDEX_IS_COLD.put(change, True)
    save_state(change, state)


def send_all(run: Run, collection: str, seen: Snapshot) -> Counters:
    """Leaves the Solr collection with every document and no other."""
    return _send(run, collection, seen, None)


def send_changes(run: Run, collection: str, seen: Snapshot, also: Collection[str] = ()) -> Counters:
    return _send(run, collection, seen, sorted({*also, *_new_verdicts(run)}))


def _send(run: Run, collection: str, seen: Snapshot, judged: list[str] | None) -> Counters:
    solr, stamp, counters = run.solr(), secrets.token_hex(8), {"sent": 0, "deleted": 0}
    if parts.of("documents", seen.live) and (judged is None or judged or seen.left):
        from imgsearch.steps.index import rows

        changes = None if judged is None else rows.Changes(seen.left, judged, _are_few_scores(seen.left))
        counters |= rows.send(run, seen.live, changes, collection, stamp)
    if judged is None:  # even if it looks empty: a run that died may have left documents that no commit has shown
        solr.delete(collection, query=f"*:* -indexRun:{stamp}")
    solr.commit(collection)
    if (arrived := solr.count(collection, f"indexRun:{stamp}")) != counters["sent"]:
        raise UserError(f"{counters['sent']:,} documents were sent, but Solr has {arrived:,} of them. Run again.")
    return counters | {"documents": solr.count(collection)}


def _new_verdicts(run: Run) -> dict[str, str | None]:
    return takedown.verdicts(run.store.ledger, after=meta.INDEXED_VERDICTS.get(run.store.ledger))


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=TABLES,
    writes=("solr",),
    redo=lambda change, _: parts.unmark_table(change, STEP, "documents"),
    redo_means="send every document to Solr again",
    shared=True,
    needs_spark=_needs_spark,
    prepare=prepare,
)

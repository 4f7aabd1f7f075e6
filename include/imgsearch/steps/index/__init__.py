"""Sends changed documents to Solr, whole, and checks that all of them arrived."""

import secrets
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy
from imgsearch.index import collections
from imgsearch.search import screening
from imgsearch.steps.index import compaction
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.files.part import Part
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
    if (state := meta.INDEX.get(run.store.ledger)) is None:
        return False
    solr = run.solr()
    return collections.current(solr, run.settings) != state.collection or solr.count(state.collection) != state.count


def is_behind(run: Run) -> bool:
    """Says whether the store has changed since the last index step. It asks only the ledger."""
    ledger = run.store.ledger
    merged = meta.MERGED_POLICY.get(ledger)
    indexed = meta.INDEXED_POLICY.get(ledger)
    return bool(merged != indexed or _new_verdicts(run) or parts.live(ledger, *TABLES, left_for=STEP))


def has_rested(run: Run, seconds: float) -> bool:
    """Says whether nobody is indexing now, and nobody has for so many seconds."""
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
        state = meta.INDEX.get(run.store.ledger)
        name = ensure(run)
        count = run.solr().count(name)
        in_step = state is not None and state.complete and state.collection == name and state.count in (None, count)
        return update(run, lease, name, snapshot(run), () if in_step else None)


def _crowded(run: Run) -> list[list[Part]]:
    """Returns the new parts that overlap so deeply that each task would read mostly other tasks' rows."""
    left = set(parts.live(run.store.ledger, *TABLES, left_for=STEP))
    if sum(part.rows for part in left) <= _MOST_ROWS_WITHOUT_SPARK:
        return []
    return [batch for batch in compaction.overlapping(run, TABLES, _MOST_OVERLAP) if batch[0] in left]


def in_use(run: Run) -> str | None:
    """Returns the collection behind the alias, if there is one. Raises ForeignIndex if it is another home's."""
    name = collections.current(run.solr(), run.settings)
    if name:
        indexes.refuse_foreign(run.store.ledger, name)
    return name


def ensure(run: Run) -> str:
    """Returns the collection behind the alias, and makes an empty one if there is none. It needs the index lease."""
    name = in_use(run)
    if name is None:
        name = create(run)
        collections.point_alias(run.solr(), run.settings, name)
    return name


def create(run: Run) -> str:
    """The ledger learns the name first, so that it can delete what a run that is killed leaves."""
    name = collections.new_name(run.settings)
    indexes.claim(run.store.ledger, name)
    return collections.create(run.solr(), run.settings, name)


def prepare(run: Run) -> None:
    """Makes the first Solr collection ahead of `work`, once images have been extracted."""
    if (
        meta.INDEX.get(run.store.ledger) is None
        and catalog.totals(catalog.files(run.store.ledger, run.collection))["kept.image"]
    ):
        with leases.hold(run.store.ledger, STEP):
            ensure(run)


def update(run: Run, lease: leases.Lease, collection: str, seen: Snapshot, also: Collection[str] | None) -> Counters:
    """Sends the collection behind the alias what has changed and the digests `also`, or with None everything."""
    with lease.commit() as change:
        begin(change, seen)
        save_state(change, meta.IndexState(collection, None, also is not None))
    counters = send_all(run, collection, seen) if also is None else send_changes(run, collection, seen, also)
    with lease.commit() as change:
        commit(change, meta.IndexState(collection, counters["documents"]), seen)
    return counters


def save_state(change: Connection, state: meta.IndexState) -> None:
    if (before := meta.INDEX.get(change)) and before.collection != state.collection:
        meta.PREVIOUS_INDEX.put(change, before.collection)
    meta.INDEX.put(change, state)


def snapshot(run: Run) -> Snapshot:
    """Reads in such an order that the documents are at least as new as what is said of them."""
    ledger = run.store.ledger
    policy = meta.MERGED_POLICY.get(ledger).to_json()
    verdicts = takedown.revision(ledger)
    models = [key.get(ledger) for key in _MODELS.values()]
    left = parts.live(ledger, *TABLES, left_for=STEP)
    live = parts.live(ledger, *TABLES, "keys")
    # Whatever is about to be sent is first compared with the blocked pictures.
    screening.screen(run.store, run.settings, run.solr, parts.live(ledger, *TABLES, left_for=STEP))
    return Snapshot(policy, verdicts, left, live, models)


def begin(change: Connection, seen: Snapshot) -> None:
    """Until `commit`, searches may meet old or new documents, and so may rely only on what both policies hid."""
    meta.INDEXED_POLICY.put(change, meta.INDEXED_POLICY.get(change).in_common_with(Policy.from_json(seen.policy)))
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
    solr = run.solr()
    stamp = secrets.token_hex(8)
    counters = {"sent": 0, "deleted": 0}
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
    rules=2,
)

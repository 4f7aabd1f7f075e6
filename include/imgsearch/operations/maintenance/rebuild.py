"""rebuild: a new Solr collection from the store. Searches use the old one until the alias moves."""

from contextlib import suppress
from dataclasses import dataclass

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.index import collections
from imgsearch.steps import flow, index, warm_up
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, leases, meta


@dataclass(frozen=True)
class Swap:
    collection: str
    documents: int
    previous: str | None


def rebuild(run: Run) -> Swap:
    ledger, solr = run.store.ledger, run.solr()
    if index.load_state(run) is None and not catalog.collections(ledger):
        raise UserError(f"The home {run.settings.home} has nothing to index. Check IMGSEARCH_HOME, or ingest first.")
    flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(ledger, index.STEP) as lease:
        old, seen = collections.current(solr, run.settings), index.snapshot(run)
        twin = bool(old) and _is_in_step(run, seen)
        _drop_unused(run)  # what a rebuild that died has left takes room
        new, counters = index.load_new(run, seen)
        swap = _swap(run, lease, meta.IndexState(new, counters["documents"]), seen, old, twin)
        _drop_unused(run)
    return swap


def roll_back(run: Run) -> Swap:
    """The previous collection keeps its schema and shards. Its documents are first brought up to date, if need be."""
    ledger, solr = run.store.ledger, run.solr()
    _previous(run)
    flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(ledger, index.STEP) as lease:
        present, previous, seen = collections.current(solr, run.settings), _previous(run), index.snapshot(run)
        state, count = index.load_state(run), solr.count(previous)
        twin = _is_in_step(run, seen)
        if not (twin and meta.PREVIOUS_IS_TWIN.get(ledger) and state and state.count == count):
            say(f"Bringing {previous} up to date with the store", "dim")
            count = index.send_all(run, previous, seen)["documents"]
        return _swap(run, lease, meta.IndexState(previous, count), seen, present, twin)


def drop_old(run: Run) -> int:
    """Deletes the Solr collections that are neither in use nor the one to roll back to, and returns their number."""
    if index.load_state(run) is None or not _unused(run):
        return 0
    with leases.hold(run.store.ledger, index.STEP):  # a rebuild may be filling one of them
        return _drop_unused(run)


def _swap(
    run: Run, lease: leases.Lease, to: meta.IndexState, seen: index.Snapshot, old: str | None, twin: bool
) -> Swap:
    """If this dies between the alias and the ledger, the next index step sees that they differ and sends everything."""
    warm_up.warm(run, to.collection)
    with lease.commit() as change:
        index.begin(change, seen)
    collections.point_alias(run.solr(), run.settings, to.collection)
    with lease.commit() as change:
        index.commit(change, to, seen)
        meta.PREVIOUS_INDEX.put(change, old)
        meta.PREVIOUS_IS_TWIN.put(change, twin)
        meta.INDEX_IS_COLD.put(change, False)
    return Swap(to.collection, to.count or 0, old)


def _is_in_step(run: Run, seen: index.Snapshot) -> bool:
    with suppress(UserError):  # the collection in use may be broken, and that the reason for replacing it
        return not index.has_work(run) and not seen.left
    return False


def _previous(run: Run) -> str:
    state, present = index.load_state(run), collections.current(run.solr(), run.settings)
    name = state.collection if state and state.collection != present else meta.PREVIOUS_INDEX.get(run.store.ledger)
    if not name or name not in collections.owned(run.solr(), run.settings):
        raise UserError("There is no earlier index to go back to. `imgsearch rebuild` makes a new one from the store.")
    return name


def _unused(run: Run) -> list[str]:
    """None unless the alias is known to be this home's."""
    solr, state = run.solr(), index.load_state(run)
    if state is None or collections.current(solr, run.settings) != state.collection:
        return []
    kept = {meta.PREVIOUS_INDEX.get(run.store.ledger), *",".join(solr.aliases().values()).split(",")}
    return [name for name in collections.owned(solr, run.settings) if name not in kept]


def _drop_unused(run: Run) -> int:
    for name in (unused := _unused(run)):
        run.solr().admin("DELETE", name=name)
    return len(unused)

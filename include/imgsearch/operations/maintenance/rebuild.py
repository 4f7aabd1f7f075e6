"""rebuild: a new Solr collection from the store. Searches use the old one until the alias moves."""

from contextlib import suppress
from dataclasses import dataclass

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.index import collections
from imgsearch.migrations import index_format
from imgsearch.steps import flow, index, warm_up
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, indexes, leases, meta, rule_versions


@dataclass(frozen=True)
class Swap:
    collection: str
    documents: int
    previous: str | None


def rebuild(run: Run, *, take_over: bool = False) -> Swap:
    """With `take_over`, the alias may name another home's index. That one is left as it is, but loses the alias."""
    ledger = run.store.ledger
    if meta.INDEX.get(ledger) is None and not catalog.collections(ledger):
        raise UserError(f"The home {run.settings.home} has nothing to index. Check IMGSEARCH_HOME, or ingest first.")
    _in_use(run, take_over)
    flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(ledger, index.STEP) as lease:
        old = _in_use(run, take_over)
        seen = index.snapshot(run)
        is_twin = bool(old) and _is_in_step(run, seen)
        _drop_unused(run)  # what a rebuild that died has left takes room
        new, counters = _load_new(run, seen)
        swap = _swap(run, lease, meta.IndexState(new, counters["documents"]), seen, old, is_twin)
        with lease.commit() as change:
            rule_versions.put(change, index.STEP, rule_versions.SHARED, index.DEFINITION.version(run.settings))
        _drop_unused(run)
    return swap


def roll_back(run: Run) -> Swap:
    """Goes back to the previous collection, with its schema and shards. Its documents are first brought up to date."""
    ledger = run.store.ledger
    _previous(run)
    flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(ledger, index.STEP) as lease:
        previous = _previous(run)
        seen = index.snapshot(run)
        state = meta.INDEX.get(ledger)
        count = run.solr().count(previous)
        is_twin = _is_in_step(run, seen)
        if not (is_twin and meta.PREVIOUS_IS_TWIN.get(ledger) and state and state.count == count):
            say(f"Bringing {previous} up to date with the store", "dim")
            count = index.send_all(run, previous, seen)["documents"]
        return _swap(run, lease, meta.IndexState(previous, count), seen, index.in_use(run), is_twin)


def drop_old(run: Run) -> int:
    """Frees the Solr collections that are not in use, and returns how many it deleted.

    The one to roll back to stays. Once the index has changed it is emptied, since it may hold what has been withdrawn
    or blocked, and a rollback would load it again anyway.
    """
    if not _unused(run) and not _stale_previous(run):
        return 0
    with leases.hold(run.store.ledger, index.STEP):  # a rebuild or a rollback may be filling one of them
        if previous := _stale_previous(run):
            run.solr().delete(previous, query="*:*")
            run.solr().commit(previous)
        return _drop_unused(run)


def _in_use(run: Run, take_over: bool) -> str | None:
    try:
        return index.in_use(run)
    except indexes.ForeignIndex:
        if take_over:
            return None
        raise


def _load_new(run: Run, seen: index.Snapshot) -> tuple[str, dict[str, int]]:
    """Returns a Solr collection with every document, which no alias names yet, and the counters of loading it."""
    name = index.create(run)
    say(f"Loading {name}", "dim")
    try:
        return name, index.send_all(run, name, seen)
    except BaseException:
        with suppress(UserError):
            run.solr().admin("DELETE", name=name)
        raise


def _swap(
    run: Run, lease: leases.Lease, to: meta.IndexState, seen: index.Snapshot, old: str | None, is_twin: bool
) -> Swap:
    """If this dies between the alias and the ledger, the next index step sees that they differ and sends everything."""
    warm_up.warm(run, to.collection)
    with lease.commit() as change:
        index.begin(change, seen)
    collections.point_alias(run.solr(), run.settings, to.collection)
    with lease.commit() as change:
        index.commit(change, to, seen)
        meta.PREVIOUS_INDEX.put(change, old)
        meta.PREVIOUS_IS_TWIN.put(change, is_twin)
        meta.INDEX_IS_COLD.put(change, False)
    return Swap(to.collection, to.count or 0, old)


def _is_in_step(run: Run, seen: index.Snapshot) -> bool:
    with suppress(UserError):  # the collection in use may be broken, and that the reason for replacing it
        return not index.has_work(run) and not seen.left
    return False


def _previous(run: Run) -> str:
    ledger = run.store.ledger
    state = meta.INDEX.get(ledger)
    present = index.in_use(run)
    name = state.collection if state and state.collection != present else meta.PREVIOUS_INDEX.get(ledger)
    if not name or name not in collections.owned(run.solr(), run.settings) or index_format.is_too_old(name):
        raise UserError("There is no earlier index to go back to. `imgsearch rebuild` makes a new one from the store.")
    return name


def _idle(run: Run) -> list[str]:
    """Returns this home's collections that no alias names. There are none while the alias and the ledger disagree."""
    state = meta.INDEX.get(run.store.ledger)
    if state is None or collections.current(run.solr(), run.settings) != state.collection:
        return []
    aliased = ",".join(run.solr().aliases().values()).split(",")
    own = indexes.own(run.store.ledger)
    return [name for name in collections.owned(run.solr(), run.settings) if name in own and name not in aliased]


def _unused(run: Run) -> list[str]:
    return [name for name in _idle(run) if name != meta.PREVIOUS_INDEX.get(run.store.ledger)]


def _stale_previous(run: Run) -> str | None:
    previous = meta.PREVIOUS_INDEX.get(run.store.ledger)
    if not previous or meta.PREVIOUS_IS_TWIN.get(run.store.ledger) or previous not in _idle(run):
        return None
    return previous if run.solr().count(previous) else None


def _drop_unused(run: Run) -> int:
    unused = _unused(run)
    for name in unused:
        run.solr().admin("DELETE", name=name)
    return len(unused)

"""index: changed documents into Solr, whole, with the count verified."""

import json
import secrets
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy
from imgsearch.index import collections
from imgsearch.steps.run import Counters, Run
from imgsearch.store import catalog, leases, parts, takedown
from imgsearch.store.ledger import put
from imgsearch.store.tables import Part

STEP = "index"
TABLES = ("documents", "thumbnails", "scores", "vectors", "groups")
STATE, COLD = "index", "index_is_cold"  # in the ledger's meta table


@dataclass(frozen=True)
class State:
    """What the last index step left in Solr. If Solr says otherwise, everything is sent again."""

    collection: str
    count: int | None  # None while a step is sending
    complete: bool = True  # False until everything has been sent once


@dataclass(frozen=True)
class Snapshot:
    """The store at one moment, as the index should come to hold it."""

    policy: str
    verdicts: int
    left: list[Part]
    live: list[Part]


def has_work(run: Run) -> bool:
    ledger, state = run.store.ledger, load_state(run)
    if parts.live(ledger, *TABLES, left_for=STEP) or _new_verdicts(run):
        return True
    if Policy.from_json(ledger.get(takedown.MERGED_POLICY)) != Policy.from_json(ledger.get(takedown.INDEXED_POLICY)):
        return True
    if state is None:
        return False
    solr = run.solr()
    return collections.current(solr, run.settings) != state.collection or solr.count(state.collection) != state.count


def work(run: Run) -> Counters:
    _stop_if_many_failed(run)
    with leases.hold(run.store.ledger, STEP) as lease:
        solr, state = run.solr(), load_state(run)
        name = collections.ensure(solr, run.settings)
        count = solr.count(name)
        if state is None and count:
            raise UserError(
                f"Solr's alias {run.settings.solr_alias} holds another home's images. Set solr_alias to another name, "
                "or take it over with `imgsearch rebuild`."
            )
        in_step = state is not None and state.complete and state.collection == name and state.count in (None, count)
        seen = snapshot(run)
        with lease.commit() as change:
            save_state(change, State(name, None, in_step))
            put(change, takedown.INDEXED_POLICY, _held_throughout(run, seen).to_json())
        counters = send_changes(run, name, seen) if in_step else send_all(run, name, seen)
        with lease.commit() as change:
            commit(change, State(name, counters["documents"]), seen)
    return counters


def load_state(run: Run) -> State | None:
    saved = run.store.ledger.get(STATE)
    return State(**json.loads(saved)) if saved else None


def save_state(change: Connection, state: State) -> None:
    put(change, STATE, json.dumps(asdict(state)))


def snapshot(run: Run) -> Snapshot:
    """Read in this order, the documents are at least as new as what is said of them."""
    ledger = run.store.ledger
    policy, verdicts = ledger.get(takedown.MERGED_POLICY) or Policy().to_json(), takedown.revision(ledger)
    return Snapshot(policy, verdicts, parts.live(ledger, *TABLES, left_for=STEP), parts.live(ledger, *TABLES))


def commit(change: Connection, state: State, seen: Snapshot) -> None:
    """Records that the index now holds `seen`."""
    parts.mark(change, STEP, seen.left)
    put(change, takedown.INDEXED_POLICY, seen.policy)
    put(change, takedown.INDEXED_VERDICTS, str(seen.verdicts))
    put(change, COLD, "yes")
    save_state(change, state)


def send_all(run: Run, collection: str, seen: Snapshot) -> Counters:
    """Leaves the Solr collection with every document and no other."""
    return _send(run, collection, seen, None)


def send_changes(run: Run, collection: str, seen: Snapshot) -> Counters:
    return _send(run, collection, seen, sorted(_new_verdicts(run)))


def _send(run: Run, collection: str, seen: Snapshot, judged: list[str] | None) -> Counters:
    solr, stamp, counters = run.solr(), secrets.token_hex(8), {"sent": 0, "deleted": 0}
    had_any = solr.count(collection) > 0
    if parts.of("documents", seen.live) and (judged is None or judged or seen.left):
        from imgsearch.steps import frames, index_rows

        spark, changed, at_most = run.spark(), None, frames.rows_in(parts.of("documents", seen.live))
        if judged is not None:
            changed, at_most = (
                frames.digests(spark, run.store.folder, seen.left),
                frames.rows_in(seen.left) + len(judged),
            )
            if judged:
                changed = changed.union(spark.sql("SELECT explode(split(:all, ' '))", args={"all": " ".join(judged)}))
        tasks = frames.size_for(spark, max(at_most * 2, frames.rows_in(seen.live) // 10))
        rows = index_rows.indexable(run, seen.live, changed, at_most)
        counters |= index_rows.send(
            run, rows if had_any or judged is not None else rows.where("wanted"), collection, stamp, tasks
        )
    if judged is None and had_any:
        solr.delete(collection, query=f"*:* -indexRun:{stamp}")
    solr.commit(collection)
    if (arrived := solr.count(collection, f"indexRun:{stamp}")) != counters["sent"]:
        raise UserError(f"{counters['sent']:,} documents were sent, but Solr has {arrived:,} of them. Run again.")
    return counters | {"documents": solr.count(collection)}


def _new_verdicts(run: Run) -> dict[str, str | None]:
    return takedown.verdicts(run.store.ledger, after=int(run.store.ledger.get(takedown.INDEXED_VERDICTS) or 0))


def _held_throughout(run: Run, seen: Snapshot) -> Policy:
    """While old and new documents are mixed in Solr, searches may rely only on what both policies hid."""
    old, new = Policy.from_json(run.store.ledger.get(takedown.INDEXED_POLICY)), Policy.from_json(seen.policy)
    opening = {rule for rule in old.rules | new.rules if rule.allow}
    return Policy((old.rules & new.rules) | opening, max(old.newest, new.newest))


def _stop_if_many_failed(run: Run) -> None:
    files, settings = catalog.files(run.store.ledger, run.collection), run.settings
    failed = [file for file in files if file.state == "failed" and file.unreadable]
    if len(failed) >= settings.failed_minimum and len(failed) > settings.failed_share * len(files):
        raise UserError(
            f"Stopped before indexing: {len(failed):,} of the {len(files):,} files of {run.collection} cannot be read, "
            f"such as {failed[0].url}, which {failed[0].error}. Mend the source and run again, or raise failed_share."
        )

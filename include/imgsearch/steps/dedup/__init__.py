"""Matches a collection's references to its captures. Each match is a sighting: an image on a page capture.

It runs when the collection's files change, or the originals of its revisits, which may be in any collection.

It refuses to while too many of the collection's files cannot be read (`failed_share`). Without sightings, no later step
of any run can index what the other files hold.
"""

from collections import Counter
from dataclasses import replace
from itertools import chain

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import catalog, leases, meta, parts

STEP = "dedup"

# Adding takes more of Spark's jobs. It pays from this many old rows, if the new are at most this share and number.
_ADDED_TO_ROWS, _ADDED_SHARE, _ADDED_ROWS = 500_000, 0.1, 500_000
_MOST_ADDITIONS = 30  # each leaves parts that overlap the others, and making the sightings anew compacts them


def has_work(run: Run) -> bool:
    return bool(_new_captures(run)) or any(_is_due(run, other) for other in catalog.collections(run.store.ledger))


def work(run: Run) -> Counters:
    from imgsearch.steps.dedup.revisits import waiting_for

    if stop := _why_stopped(run, run.collection):
        raise UserError(stop)
    ledger = run.store.ledger
    counters = {}
    tried = Counter[str]()
    for name in chain(filter(None, [run.collection]), iter(lambda: _next_stale(run, tried), None)):
        with leases.hold(ledger, f"{STEP}/{name}") as lease:
            new = _new_captures(run) if name == run.collection else []
            wanted = [part for part in parts.live(ledger, "wanted") if part.scope != name] if new else []
            if stale := waiting_for(run, wanted, new):
                with lease.commit() as change:
                    for other in stale:
                        catalog.update_collection(change, other, stale=True)
            for collection in catalog.collections(ledger):  # unless it was withdrawn meanwhile
                if collection.name == name and (new or _is_due(run, collection)):
                    counters[name] = _dedup(run, lease, collection, new)
    return counters.get(run.collection) or {"other_collections": len(counters)}


def _next_stale(run: Run, tried: Counter[str]) -> str | None:
    """What other runs commit meanwhile can outdate a result, so a collection may come twice."""
    due = [
        other.name for other in catalog.collections(run.store.ledger) if tried[other.name] < 2 and _is_due(run, other)
    ]
    tried.update(due[:1])
    return due[0] if due else None


def _is_due(run: Run, collection: catalog.Collection) -> bool:
    """A withdrawal goes before a stop, since the stopped collection may have borrowed what must leave."""
    return collection.stale and bool(not _why_stopped(run, collection.name) or meta.WITHDRAWALS.get(run.store.ledger))


def _why_stopped(run: Run, name: str) -> str | None:
    files = catalog.files(run.store.ledger, name)
    settings = run.settings
    failed = [file for file in files if file.state == "failed" and file.unreadable]
    if len(failed) < settings.failed_minimum or len(failed) <= settings.failed_share * len(files):
        return None
    return (
        f"Stopped before indexing: {len(failed):,} of the {len(files):,} files of {name} cannot be read, "
        f"such as {failed[0].url}, which {failed[0].error}. Mend the source and run again, or raise failed_share."
    )


def _new_captures(run: Run) -> list[Part]:
    return parts.live(run.store.ledger, "captures", scope=run.collection, left_for=STEP)


def _dedup(run: Run, lease: leases.Lease, collection: catalog.Collection, handled: list[Part]) -> Counters:
    from imgsearch.steps.dedup.changes import anew, with_files
    from imgsearch.steps.dedup.revisits import collection_rows, waiting_for

    folder = run.store.folder
    ledger = run.store.ledger
    name = collection.name
    newest = parts.last_id(ledger)
    own = parts.live(ledger, "captures", "references", scope=name)
    stored, wanted = (parts.live(ledger, table, scope=name) for table in ("sightings", "wanted"))
    files = _files_to_add(run, collection, own, stored, wanted)
    rows = collection_rows(run, name, own)
    made = with_files(folder, rows, stored, files, collection.counters) if files else None
    made = made or anew(folder, rows, stored, merged=not parts.live(ledger, "sightings", scope=name, left_for="merge"))
    counters = {**made.counters, **rows.counters}
    for copy in rows.copies:
        folder.delete(copy.path)
    # Another collection's dedup looks only at the wanted names that have been committed.
    late = parts.live(ledger, "captures", after=newest) if rows.wanted else []
    missed = bool(waiting_for(run, rows.wanted, [part for part in late if part.scope != name]))
    with lease.commit() as change:
        missed |= bool(rows.wanted and parts.live(ledger, "captures", after=parts.newest_id(late, newest)))
        parts.retire(change, [*made.retired, *wanted])
        for old, new in made.replaced.items():
            parts.succeed(change, [old], new)
        parts.add(change, [*(replace(part, scope=name) for part in made.touched), *rows.wanted])
        added = parts.add(change, made.added)
        if stored:  # merge needs only what was touched
            parts.mark(change, "merge", added)
        parts.mark(change, STEP, handled)
        meta.deduplicated(name).put(change, [parts.newest_id(own), len(own)])
        meta.lenders(name).put(change, sorted({part.scope for part in rows.lent}))
        outdated = missed or not parts.are_live(change, [*own, *rows.lent])
        catalog.update_collection(change, name, counters=counters, stale=outdated)
    return counters


def _files_to_add(
    run: Run, collection: catalog.Collection, own: list[Part], stored: list[Part], wanted: list[Part]
) -> set[int | None]:
    """Returns the ids of the files that came since the last dedup, if they are few and nothing else has changed."""
    from imgsearch.steps.dedup.revisits import waiting_for

    newest, count = meta.deduplicated(collection.name).get(run.store.ledger)
    seen = [part for part in own if (part.id or 0) <= newest]
    added = [part for part in own if (part.id or 0) > newest]
    old_rows = sum(part.rows for part in seen)
    new_rows = sum(part.rows for part in added)
    pays = old_rows >= _ADDED_TO_ROWS and new_rows <= min(_ADDED_SHARE * old_rows, _ADDED_ROWS)
    if collection.stale or len(seen) != count or not pays:
        return set()
    if sum(map(parts.digest_share, stored)) > _MOST_ADDITIONS or waiting_for(run, wanted, added):
        return set()
    return {part.file_id for part in added}


def _redo(change: Connection, collection: str | None) -> None:
    catalog.update_collection(change, collection or "", stale=True)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("captures", "references"),
    writes=("sightings", "touched", "wanted"),
    redo=_redo,
    rules=2,
    redo_means="match its pages and images again",
    needs_spark=always,
)

"""Matches a collection's references to its captures. Each match is a sighting: an image on a page capture.

It runs when the collection's files change, or the originals of its revisits, which may be in any collection.

It refuses to while too many of the collection's files cannot be read (`failed_share`). Without sightings, no later step
of any run can index what the other files hold.
"""

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store import catalog, leases, meta, parts
from imgsearch.store.tables import Part

STEP = "dedup"

# Adding takes more of Spark's jobs. It pays from this many old rows, if the new are at most this share and number.
_ADDED_TO_ROWS, _ADDED_SHARE, _ADDED_ROWS = 500_000, 0.1, 500_000
_SMALL_ROWS, _MOST_SMALL_PARTS = 200_000, 30  # each addition leaves one, and making the sightings anew compacts them


def has_work(run: Run) -> bool:
    return bool(_new_captures(run)) or any(_is_due(run, each) for each in catalog.collections(run.store.ledger))


def work(run: Run) -> Counters:
    """One lease for all collections: two at once could each miss the other's originals."""
    from imgsearch.steps.dedup._revisits import waiting_for

    if stop := _why_stopped(run, run.collection):
        raise UserError(stop)
    ledger, counters = run.store.ledger, {}
    with leases.hold(ledger, STEP) as lease:
        new, wanted = _new_captures(run), parts.live(ledger, "wanted")
        if stale := waiting_for(run, [part for part in wanted if part.scope != run.collection], new):
            with lease.commit() as change:
                for name in stale:
                    catalog.update_collection(change, name, stale=True)
        for collection in catalog.collections(ledger):
            own = new if collection.name == run.collection else []
            if own or _is_due(run, collection):
                counters[collection.name] = _dedup(run, lease, collection, own)
    return counters.get(run.collection) or {"other_collections": len(counters)}


def _is_due(run: Run, collection: catalog.Collection) -> bool:
    """A withdrawal goes before a stop, since the stopped collection may have borrowed what must leave."""
    return collection.stale and bool(not _why_stopped(run, collection.name) or meta.WITHDRAWALS.get(run.store.ledger))


def _why_stopped(run: Run, name: str) -> str | None:
    files, settings = catalog.files(run.store.ledger, name), run.settings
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
    from imgsearch.steps.dedup._changes import anew, with_files
    from imgsearch.steps.dedup._revisits import collection_rows

    folder, ledger, name = run.store.folder, run.store.ledger, collection.name
    everything = parts.live(ledger, "captures", "references")
    stored, wanted = (parts.live(ledger, table, scope=name) for table in ("sightings", "wanted"))
    files, rows = _files_to_add(run, collection, everything, stored, wanted), collection_rows(run, name, everything)
    made = with_files(folder, rows, stored, files, collection.counters) if files else None
    made = made or anew(folder, rows, stored, merged=not parts.live(ledger, "sightings", scope=name, left_for="merge"))
    counters = {**made.counters, **rows.counters}
    with lease.commit() as change:
        parts.retire(change, [*made.retired, *wanted])
        for old, new in made.replaced.items():
            parts.succeed(change, [old], new)
        parts.add(change, [*made.touched, *rows.wanted])
        added = parts.add(change, made.added)
        if stored:  # merge needs only what was touched
            parts.mark(change, "merge", added)
        parts.mark(change, STEP, handled)
        newest = max((part.id or 0 for part in everything), default=0)
        meta.deduplicated(name).put(change, [newest, len(rows.parts)])
        catalog.update_collection(change, name, counters=counters, stale=False)
    return counters


def _files_to_add(
    run: Run, collection: catalog.Collection, everything: list[Part], stored: list[Part], wanted: list[Part]
) -> set[int | None]:
    """The ids of the files that came since the last dedup, if they are few and nothing else has changed."""
    from imgsearch.steps.dedup._revisits import waiting_for

    newest, count = meta.deduplicated(collection.name).get(run.store.ledger)
    later = [part for part in everything if (part.id or 0) > newest]
    seen = [part for part in everything if part.scope == collection.name and (part.id or 0) <= newest]
    added = [part for part in later if part.scope == collection.name]
    old_rows, new_rows = (sum(part.rows for part in these) for these in (seen, added))
    pays = old_rows >= _ADDED_TO_ROWS and new_rows <= min(_ADDED_SHARE * old_rows, _ADDED_ROWS)
    if collection.stale or len(seen) != count or not pays:
        return set()
    if sum(part.rows < _SMALL_ROWS for part in stored) > _MOST_SMALL_PARTS or waiting_for(run, wanted, later):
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
    redo_means="match its pages and images again",
    needs_spark=always,
)

"""Lists the collection's sources, and gives each archive file a row in the ledger.

A file that has changed is read again, and one that has moved is not. One that has gone keeps its images, or is
forgotten if it was never read. A source that has lost all its files fails the run, and none of them is forgotten.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from imgsearch.steps.discover.listing import Listing, list_sources
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import catalog, leases, meta, parts, places
from imgsearch.store.ledger.catalog import ArchiveFile

_READ = ("done", "partial")


def has_work(run: Run) -> bool:
    return True


def work(run: Run) -> Counters:
    ledger = run.store.ledger
    with leases.hold(ledger, leases.of_files(run.collection)) as lease:
        known = {file.url: file for file in catalog.files(ledger, run.collection)}
        listing = list_sources(catalog.collection(ledger, run.collection), frozenset(known))
        missing = [file for url, file in known.items() if listing.lacks(url)]
        captures = defaultdict[int | None, list[Part]](list)
        for part in parts.live(ledger, "captures", scope=run.collection) if missing else ():
            captures[part.file_id].append(part)
        moved = _moved(run, listing, known, missing, captures)
        moved_ids = {file.id for file in moved.values()}
        listing.judge_empty_sources([file.url for file in missing if file.id not in moved_ids])
        new_urls = sorted(listing.files.keys() - {*known, *moved}) if run.adds_files else []
        counters = listing.counters + Counter(bad_sources=len(listing.errors), moved=len(moved), new=len(new_urls))
        were_gone = places.gone(ledger, run.collection)
        with lease.commit() as change:
            meta.bad_sources(run.collection).put(change, listing.errors)
            for url, file in moved.items():
                if url not in known:
                    places.move(change, file, url, listing.files[url])
            read_twice = [file.id for url, file in moved.items() if url in known]
            if places.forget(change, run.store.folder, read_twice):
                catalog.outdate(change, run.collection)
            for file in known.values():
                if file.id not in moved_ids:
                    counters[_settle(run, change, file, listing, file.id in captures, file.id in were_gone)] += 1
            new_files = [{"url": url, "size": None, "version": ""} | listing.files[url] for url in new_urls]
            catalog.add_files(change, run.collection, new_files)
    del counters["same"]
    return dict(counters)


def _moved(
    run: Run,
    listing: Listing,
    known: Mapping[str, ArchiveFile],
    missing: list[ArchiveFile],
    captures: Mapping[int | None, list[Part]],
) -> dict[str, ArchiveFile]:
    """Returns the missing files that have moved, by their present URL. A copy there may have been read too."""
    if not (were_read := [file for file in missing if file.state in _READ or file.id in captures]):
        return {}
    from imgsearch.steps.discover.moves import new_urls

    candidates = {
        url: facts
        for url, facts in listing.files.items()
        if facts and (url not in known or (known[url].state in _READ and not _has_changed(known[url], facts)))
    }
    return new_urls(run.store.folder, were_read, captures, candidates)


def _settle(run: Run, change: Connection, file: ArchiveFile, listing: Listing, has_rows: bool, was_gone: bool) -> str:
    """Returns what became of a known file."""
    facts = listing.files.get(file.url, {})
    is_gone = listing.lacks(file.url)
    if file.state not in _READ and listing.disowns(file.url):
        if not has_rows:
            places.forget(change, run.store.folder, [file.id])
            return "forgotten"
        # No file has this version, so it is read again if it comes back.
        catalog.update_file(change, file.id, state="partial", error="went before it was read again", version="unread")
        places.set_gone(change, file.id, True)
        return "gone"
    if is_gone != was_gone and (is_gone or facts):
        places.set_gone(change, file.id, is_gone)
    if (changed := _has_changed(file, facts)) or (file.state == "failed" and run.retry_failed):
        catalog.update_file(change, file.id, state="pending", **facts)
        return "changed" if changed else "retried"
    return "gone" if is_gone and not was_gone else "same"


def _has_changed(file: ArchiveFile, facts: Mapping[str, Any]) -> bool:
    return bool(facts.get("version") and file.version and facts["version"] != file.version)


DEFINITION = Step(
    "discover",
    __doc__,
    has_work,
    work,
    reads=(),
    writes=("files",),
    redo_means="look for new files, and try failed ones again",
)

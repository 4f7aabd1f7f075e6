"""Removing a collection's source, or giving it its new place. The images that came from it stay."""

import os

from imgsearch.archive import discovery
from imgsearch.core.errors import UserError
from imgsearch.steps import flow
from imgsearch.steps.discover.listing import below, root
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, leases, places


def remove(run: Run, typed: list[str]) -> None:
    with leases.hold(run.store.ledger, leases.of_files(run.collection)) as lease:
        leaving = {_registered(run, source) for source in typed}
        with lease.commit() as change:
            sources = catalog.collection(run.store.ledger, run.collection).sources
            catalog.update_collection(
                change, run.collection, sources=[source for source in sources if source not in leaving]
            )
    flow.run_steps(run, ["discover"])


def move(run: Run, typed: str, new: str) -> None:
    """A file with the same path below the source and the same size is not opened. Discover recognises the others."""
    ledger = run.store.ledger
    new = discovery.normalise(new)
    with leases.hold(ledger, leases.of_files(run.collection)) as lease:
        old = _registered(run, typed)
        files = {file.url: file for file in catalog.files(ledger, run.collection)}
        moving = {root(new) + rest: file for url, file in files.items() if (rest := below(old, url)) is not None}
        at_new_place = discovery.find(new, frozenset(moving)).files
        with lease.commit() as change:
            for url, file in moving.items():
                if url not in files and at_new_place.get(url) and at_new_place[url]["size"] == file.size:
                    places.move(change, file, url, at_new_place[url])
            sources = (
                new if source == old else source for source in catalog.collection(ledger, run.collection).sources
            )
            catalog.update_collection(change, run.collection, sources=list(dict.fromkeys(sources)))
    flow.run_steps(run, ["discover"])


def _registered(run: Run, typed: str) -> str:
    """Returns the source that was meant. A link to its new place may have been left at the old one."""
    sources = catalog.collection(run.store.ledger, run.collection).sources
    spellings = (typed, os.path.abspath(typed), discovery.normalise(typed))  # noqa: PTH100 (resolve follows links)
    by_spelling = {source.rstrip("/"): source for source in sources}
    for spelling in spellings:
        if source := by_spelling.get(spelling.rstrip("/")):
            return source
    raise UserError(f"{typed} is no source of {run.collection}. Its sources are: {', '.join(sources) or 'none'}.")

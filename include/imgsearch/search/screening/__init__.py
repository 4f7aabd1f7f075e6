"""Keeps a block of a picture standing: what merge or index is about to publish is first compared with it.

An image that matches joins its request in the ledger, so the guard hides it before Solr can have it.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import takedown
from imgsearch.store.store import Store

if TYPE_CHECKING:
    from imgsearch.search.screening.finder import Case


def screen(store: Store, settings: Settings, solr: Callable[[], Solr], changed: Sequence[Part]) -> None:
    """Compares the images that the `changed` parts name with every blocked picture."""
    if not changed or not (requests := takedown.requests(store.ledger, takes_picture=True)):
        return
    from imgsearch.search.screening.finder import Finder
    from imgsearch.search.screening.pools import Changed, Stored

    stored = Stored(store)
    if not (arrivals := Changed(stored, changed)).parts:
        return
    finder = Finder(stored, settings, solr)
    cases = [_case_of(request) for request in requests]
    finder.name(cases, arrivals)
    finder.follow(cases, arrivals, [list(case.taken) for case in cases])
    finder.spread(cases, [stored] if stored.is_whole else [arrivals, stored], [list(case.new) for case in cases])
    for request, case in zip(requests, cases, strict=True):
        if case.new:
            is_first_sight = any(picture.relation == "named" for picture in case.new.values())
            _save(store, request, case, searched=False if is_first_sight and not stored.is_whole else None)


def finish_searches(store: Store, settings: Settings, solr: Callable[[], Solr]) -> None:
    """Searches the whole store for the requests that could not wait for that, or whose command was cut short."""
    if not (requests := takedown.requests(store.ledger, searched=False)):
        return
    from imgsearch.search.screening.finder import Finder
    from imgsearch.search.screening.pools import Stored

    stored = Stored(store, patient=True)
    finder = Finder(stored, settings, solr)
    cases = [_case_of(request) for request in requests]
    finder.name(cases, stored)
    finder.spread(cases, [stored], [list(case.taken) for case in cases])
    for request, case in zip(requests, cases, strict=True):
        _save(store, request, case, searched=True)


def _case_of(request: takedown.Request) -> "Case":
    from imgsearch.search.screening.finder import Case

    spared = {rule.key for rule in request.rules if rule.allow and rule.kind == "digest"}
    return Case(request.rules, dict(request.pictures), spared)


def _save(store: Store, request: takedown.Request, case: "Case", searched: bool | None) -> None:
    takedown.add_pictures(store.ledger, request.id, case.new.values(), searched=searched)
    if count := len(case.new.keys() - request.policy.digests):
        images = "1 more image" if count == 1 else f"{count:,} more images"
        say(f"Request {request.id} hides {images} of its picture. `imgsearch blocks --audit` names each.")

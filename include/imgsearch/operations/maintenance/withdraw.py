"""withdraw: a collection leaves, and everything is as if it had never come.

One transaction removes it and leaves the ordinary steps their work, so any later run completes what a crash cut short.
"""

from dataclasses import replace

from imgsearch.core import registry
from imgsearch.core.errors import SolrDown
from imgsearch.operations.maintenance import rebuild
from imgsearch.steps import dedup, flow, thumbnail
from imgsearch.steps.run import Counters, Run
from imgsearch.store.ledger import catalog, leases, meta, parts, places

_OWN_TABLES = ("captures", "references", "aside", "wanted", "sightings")
# The purge rewrites what all collections share. It is left to `clean` unless that is little, or a few times what left.
_FEW_IMAGES = 2000
_PURGE_PAYS = 4


def withdraw(run: Run, name: str) -> Counters:
    if not was_cut_short(run, name):
        _remove(run, name)
    try:
        _leave_index(run)
        stored = sum(part.rows for part in parts.live(run.store.ledger, "thumbnails"))
        return _free(run) if stored <= max(_FEW_IMAGES, _PURGE_PAYS * meta.UNPURGED.get(run.store.ledger)) else {}
    except SolrDown as error:
        raise SolrDown(f"{name} has left the store, but not yet the index. {error} Then withdraw it again.") from error


def unfinished(run: Run) -> list[str]:
    return list(meta.WITHDRAWALS.get(run.store.ledger))


def was_cut_short(run: Run, name: str) -> bool:
    return name in unfinished(run) and name not in _known(run)


def finish(run: Run) -> Counters:
    """Completes every withdrawal that has begun. Searches lose the images first; the slower purge follows."""
    _leave_index(run)
    return _free(run)


def _leave_index(run: Run) -> None:
    if not (names := unfinished(run)):
        return
    for name in set(names) - _known(run):
        registry.remove(run.settings.home, name)
    flow.run_steps(replace(run, collection=""), ["dedup", "merge", "index"])
    rebuild.drop_old(run)
    with run.store.ledger.transaction() as change:
        later = meta.WITHDRAWALS.get(change)
        meta.WITHDRAWALS.put(change, later[len(names) :] if later[: len(names)] == names else later)


def _free(run: Run) -> Counters:
    if not (images := meta.UNPURGED.get(run.store.ledger)):
        return {}
    from imgsearch.operations.maintenance.purging import purge

    counters = purge(run)
    flow.run_steps(replace(run, collection=""), ["merge", "index", "keys"])
    with run.store.ledger.transaction() as change:
        meta.UNPURGED.put(change, max(0, meta.UNPURGED.get(change) - images))
    return counters


def _remove(run: Run, name: str) -> None:
    ledger = run.store.ledger
    folder = run.store.folder
    catalog.collection(ledger, name)
    with leases.hold_all(ledger, leases.of_files(name), dedup.STEP, thumbnail.STEP) as lease:
        own = parts.live(ledger, *_OWN_TABLES, scope=name)
        touched = []
        if sightings := parts.of("sightings", own):
            from imgsearch.spark import frames

            frames.size_for(run.spark(), rows := frames.rows_in(sightings))
            touched = frames.write(
                frames.digests(run.spark(), folder, sightings).distinct(), folder, "touched", "", rows
            )
        with lease.commit() as change:
            parts.retire(change, own)
            parts.add(change, touched)
            catalog.outdate(change, name)
            meta.UNPURGED.put(change, meta.UNPURGED.get(change) + 1 + sum(part.rows for part in touched))
            places.remove(change, name)
            catalog.remove(change, name)
            meta.WITHDRAWALS.put(change, [*meta.WITHDRAWALS.get(change), name])


def _known(run: Run) -> set[str]:
    return {collection.name for collection in catalog.collections(run.store.ledger)}

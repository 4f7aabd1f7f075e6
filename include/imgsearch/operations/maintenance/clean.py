"""Frees the disk space that runs no longer need, and is safe while other steps run.

It compacts small parts, finishes withdrawals, and deletes retired and uncommitted files, Spark's
scratch folders and old Solr collections.
"""

import secrets
import shutil
import time
from collections import Counter
from contextlib import suppress

import psutil

from imgsearch.core.progress import warn
from imgsearch.operations.maintenance import compaction, rebuild, withdraw
from imgsearch.steps import flow, index
from imgsearch.steps.run import Counters, Run
from imgsearch.store.files.folder import is_ours
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import checksums, leases, meta, parts

_LIST_EVERY_SECONDS = 86_400
_OWNERS = "ledgers"  # in the store: a file for each ledger that has used it


def needs_spark(run: Run) -> bool:
    """Says whether `clean` would start Spark. It asks only the ledger."""
    return bool(withdraw.unfinished(run) or meta.UNPURGED.get(run.store.ledger)) or compaction.has_work(run)


def clean(run: Run) -> Counters:
    counters = _sweep(run, list_store=True)  # first, since what follows needs room
    counters.update(withdraw.finish(run))
    if compaction.has_work(run):
        counters.update(compaction.work(run))
        flow.run_steps(run, ["keys"])
    counters.update(_delete_retired(run), solr_collections_deleted=rebuild.drop_old(run))
    return dict(+counters)


def sweep(run: Run) -> Counters:
    """Does the part of `clean` that needs no Spark or Solr and waits for nobody. It lists the store once a day."""
    listed = meta.STORE_LISTED.get(run.store.ledger)
    return dict(+_sweep(run, list_store=abs(time.time() - listed) > _LIST_EVERY_SECONDS))


def _sweep(run: Run, *, list_store: bool) -> Counter[str]:
    counters = _delete_scratch(run) + _delete_retired(run)
    return counters + _delete_unnamed(run) if list_store else counters


def _delete_retired(run: Run) -> Counter[str]:
    ledger = run.store.ledger
    retired = parts.retired(ledger, _kept_since(run))
    busy_since = leases.busy_since(ledger)
    # Solr's documents hold addresses in packs, so a pack stays until those that replace it have been indexed.
    addressed = retired and parts.live(ledger, "thumbnails", "documents", left_for=index.STEP)
    old = [part for part, when in retired.items() if when < busy_since and not (addressed and part.table == "packs")]
    shared = {part.path for part in parts.live(ledger, "aside")} if old else set()  # the rest of a bundle
    sizes = {part.path: part.size for part in old if part.path not in shared}
    for path in sizes:
        run.store.folder.delete(path)
    if old:
        with ledger.transaction() as change:
            parts.forget(change, old)
            checksums.forget(change, sizes)
    return Counter(files_deleted=len(sizes), bytes_freed=sum(sizes.values()))


def _delete_unnamed(run: Run) -> Counter[str]:
    """Deletes what steps wrote and never committed.

    Every writer holds a lease until it commits. So, asked in this order, a file that no running step can have written
    is either in the ledger or never will be.
    """
    folder = run.store.folder
    ledger = run.store.ledger
    sizes = {path: size for table in STORED for path, size in folder.sizes(table).items() if is_ours(path)}
    busy_since = leases.busy_since(ledger)
    named = parts.paths(ledger)
    created = meta.CREATED.get(ledger)  # an older file is another ledger's
    unnamed = [path for path in sizes.keys() - named if created <= folder.modified(path) < busy_since]
    owners = folder.sizes(_OWNERS)
    own = f"{_OWNERS}/{_ledger_id(run)}"
    if unnamed and (strangers := sorted(owners.keys() - {own})):
        warn(
            f"Another ledger has used the store {folder.url}, so {len(unnamed):,} files that this one does not name "
            f"are kept. Check ledger_url. If the other is gone for good, delete {folder.at(strangers[0])}."
        )
        unnamed = []
    for path in unnamed:
        folder.delete(path)
    if own not in owners:
        with folder.create(own):
            pass
    with ledger.transaction() as change:
        meta.STORE_LISTED.put(change, time.time())
    return Counter(files_deleted=len(unnamed), bytes_freed=sum(sizes[path] for path in unnamed))


def _ledger_id(run: Run) -> str:
    with run.store.ledger.transaction() as change:
        meta.LEDGER_ID.put(change, known := meta.LEDGER_ID.get(change) or secrets.token_hex(8))
    return known


def _delete_scratch(run: Run) -> Counter[str]:
    """Spark removes its own scratch unless it is killed. A folder older than every running Spark is none of theirs."""
    scratch = run.settings.home / "scratch"
    stale = []
    before = min(_kept_since(run), leases.busy_since(run.store.ledger))
    for folder in scratch.glob("*/"):
        with suppress(FileNotFoundError):
            stale.append((folder, folder.stat().st_mtime))
    if any(changed < before for _, changed in stale):
        for process in psutil.process_iter(["cmdline", "create_time"]):
            if f"spark.local.dir={scratch}" in (process.info["cmdline"] or []):
                before = min(before, process.info["create_time"] - 60)  # that time is not exact
    old = [folder for folder, changed in stale if changed < before]
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return Counter(scratch_folders_deleted=len(old))


def _kept_since(run: Run) -> float:
    return time.time() - run.settings.keep_retired_hours * 3600

"""upgrade: brings the store and the index to this release's formats. Ingests and DAG runs begin with it.

Searches use the old index until the new one is whole. No archive file is read, and a killed run can be repeated.
"""

from dataclasses import replace

from imgsearch import migrations
from imgsearch.core.progress import say
from imgsearch.migrations import format_3
from imgsearch.operations.maintenance.rebuild import rebuild
from imgsearch.steps import flow, keys, merge
from imgsearch.steps.index import compaction
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, leases, meta, rule_versions

_LEASE = "upgrade"


def upgrade(run: Run) -> bool:
    """Returns whether there was anything to do."""
    ledger = run.store.ledger
    if not migrations.is_due(ledger):
        return False
    say("Upgrading this home to the formats of this release. Searches go on meanwhile.", "dim")
    run = replace(run, collection="")
    with leases.hold(ledger, _LEASE):  # another run may have done it all by then
        if meta.STORE_FORMAT.get(ledger) < migrations.STORE_FORMAT:
            _migrate_store(run)
        flow.run_steps(run, [merge.STEP])
        if migrations.is_due(ledger):
            rebuild(run)
        flow.run_steps(run, [keys.STEP])
    return True


def _migrate_store(run: Run) -> None:
    ledger = run.store.ledger
    with leases.hold(ledger, compaction.LEASE) as lease:
        format_3.uncompress_vectors(run.store.folder, ledger, lease)
    format_3.add_checksums(run.store.folder, ledger)
    with leases.hold(ledger, merge.STEP) as lease, lease.commit() as change:
        merge.DEFINITION.redo(change, None)
        for collection in catalog.collections(ledger):
            rule_versions.put(change, merge.STEP, collection.name, merge.DEFINITION.version(run.settings))
        meta.STORE_FORMAT.put(change, migrations.STORE_FORMAT)

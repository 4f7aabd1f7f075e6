"""verify: the store's files against the ledger, then Solr against the store."""

from dataclasses import dataclass

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.operations.maintenance.too_old import upgrade_if_too_old
from imgsearch.operations.maintenance.verify import repair
from imgsearch.steps import flow, index
from imgsearch.steps.run import Run
from imgsearch.store.ledger import leases, parts

_MENDED_SINGLY = 100_000  # with more drift than this, everything is sent again
_EXAMPLES = 3
_FILES_NAMED = 100


@dataclass(frozen=True)
class Report:
    sound: bool  # now, after any mending
    documents: int  # in Solr
    drift: dict[str, int]  # as it was drift
    examples: dict[str, list[str]]


def verify(run: Run, *, mend: bool = True) -> Report:
    lost = repair.lost_parts(run)
    damaged = repair.damaged_parts(run, lost)
    paths = {"lost_files": {part.path for part in lost}, "damaged_files": {part.path for part in damaged}}
    drift = {kind: len(paths[kind]) for kind in paths}
    examples = {kind: sorted(paths[kind])[:_FILES_NAMED] for kind in paths}
    if (lost or damaged) and not mend:
        say("The index is not compared with a store that has lost or damaged files.", "dim")
        return Report(False, _count(run), drift, examples)
    if lost or damaged:
        repair.refuse_to_lose(run, damaged, lost)
        say(f"Making the rows of {sum(drift.values()):,} lost or damaged files again", "dim")
        repair.write_off(run, damaged)
    if mend:
        repair.remake(run)
        upgrade_if_too_old(run.settings)  # only now, since an upgrade needs a sound store
        flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(run.store.ledger, index.STEP) as lease:
        counts, digests = _verify_index(run, lease, mend)
    drift |= {f"{kind}_documents": count for kind, count in counts.items()}
    examples |= {f"{kind}_documents": listed[:_EXAMPLES] for kind, listed in digests.items()}
    return Report(mend or not any(drift.values()), _count(run), drift, examples)


def _verify_index(run: Run, lease: leases.Lease, mend: bool) -> tuple[dict[str, int], dict[str, list[str]]]:
    from imgsearch.operations.maintenance.verify import index_drift

    solr = run.solr()
    seen = index.snapshot(run)
    if not _count(run) and not parts.of("documents", seen.live):
        return dict.fromkeys(index_drift.KINDS, 0), {kind: [] for kind in index_drift.KINDS}
    if index.is_behind(run):
        say("The store has changes that no run has indexed yet. They count as drift.", "dim")
    name = index.ensure(run) if mend else index.in_use(run)
    if mend and name:
        with lease.commit() as change:
            index.begin(change, seen)
        solr.commit(name)  # what was sent and never committed would show at the next run
    drift = index_drift.compare(run, name, seen, _MENDED_SINGLY)
    total = sum(drift.counts.values())
    if mend and name and (total or index.has_work(run)):
        solr.delete(name, drift.digests["extra"])
        singly = [*drift.digests["missing"], *drift.digests["altered"]] if total <= _MENDED_SINGLY else None
        index.update(run, lease, name, seen, singly)
        if total and (left := sum(index_drift.compare(run, name, seen, 0).counts.values())):
            raise UserError(f"{left:,} documents still differ after being sent again. Run `imgsearch rebuild`.")
    return drift.counts, drift.digests


def _count(run: Run) -> int:
    name = index.in_use(run)
    return run.solr().count(name) if name else 0

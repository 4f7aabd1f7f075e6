"""verify: the store's files against the ledger, then Solr against the store."""

from dataclasses import dataclass

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.index import collections
from imgsearch.operations.maintenance.verify import repair
from imgsearch.steps import flow, index
from imgsearch.steps.run import Run
from imgsearch.store.ledger import leases, parts

_MENDED_SINGLY = 100_000  # with more drift than this, everything is sent again
_EXAMPLES = 3


@dataclass(frozen=True)
class Report:
    sound: bool  # now, after any mending
    documents: int  # in Solr
    drift: dict[str, int]  # as it was found
    examples: dict[str, list[str]]


def verify(run: Run, *, mend: bool = True) -> Report:
    lost = repair.lost_parts(run)
    drift, examples = {"lost_files": len(lost)}, {"lost_files": [part.path for part in lost[:_EXAMPLES]]}
    if lost and not mend:
        say("The index is not compared with a store that has lost files.", "dim")
        return Report(False, _count(run), drift, examples)
    if lost:
        say(f"Making the rows of {len(lost):,} lost files again", "dim")
        repair.write_off(run)
    if mend:
        repair.remake(run)
        flow.run_steps(run, ["dedup", "merge"])
    with leases.hold(run.store.ledger, index.STEP) as lease:
        counts, digests = _verify_index(run, lease, mend)
    drift |= {f"{kind}_documents": count for kind, count in counts.items()}
    examples |= {f"{kind}_documents": listed[:_EXAMPLES] for kind, listed in digests.items()}
    return Report(mend or not any(drift.values()), _count(run), drift, examples)


def _verify_index(run: Run, lease: leases.Lease, mend: bool) -> tuple[dict[str, int], dict[str, list[str]]]:
    from imgsearch.operations.maintenance.verify import index_drift

    solr, seen, count = run.solr(), index.snapshot(run), _count(run)
    index.refuse_foreign(run, count)
    if not count and not parts.of("documents", seen.live):
        return dict.fromkeys(index_drift.KINDS, 0), {kind: [] for kind in index_drift.KINDS}
    if index.is_behind(run):
        say("The store has changes that no run has indexed yet. They count as drift.", "dim")
    name = collections.ensure(solr, run.settings) if mend else collections.current(solr, run.settings)
    if mend and name:
        with lease.commit() as change:
            index.begin(change, seen)
        solr.commit(name)  # what was sent and never committed would show at the next run
    found = index_drift.compare(run, name, seen, _MENDED_SINGLY)
    total = sum(found.counts.values())
    if mend and name and (total or index.has_work(run)):
        solr.delete(name, found.digests["extra"])
        singly = [*found.digests["missing"], *found.digests["altered"]] if total <= _MENDED_SINGLY else None
        index.update(run, lease, name, seen, singly)
        if total and (left := sum(index_drift.compare(run, name, seen, 0).counts.values())):
            raise UserError(f"{left:,} documents still differ after being sent again. Run `imgsearch rebuild`.")
    return found.counts, found.digests


def _count(run: Run) -> int:
    name = collections.current(run.solr(), run.settings)
    return run.solr().count(name) if name else 0

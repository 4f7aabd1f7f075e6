"""Doing work again. A step does only what the ledger says is left, so to redo it is to tell the ledger so."""

from dataclasses import dataclass, replace

from imgsearch.archive import discovery
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.operations.maintenance.upgrade import upgrade
from imgsearch.operations.runs import outdated
from imgsearch.search.request import values
from imgsearch.steps import flow
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, leases, meta, places, rule_versions
from imgsearch.store.ledger.database import Ledger

SHARED_STEPS = tuple(step for step in flow.STEPS if flow.definition(step).shared)


@dataclass(frozen=True)
class Request:
    """The fields of the DAG's trigger form. The defaults ask only for what is new."""

    start_from: str = "discover"
    only_failed_files: bool = False  # and those that were read only in part
    crawled_from: str | None = None
    crawled_to: str | None = None
    skip_classification: bool = False
    only_outdated: bool = False

    def __post_init__(self) -> None:
        flow.definition(self.start_from)
        if self.period and self.period[0] > self.period[1]:
            raise UserError(f"The crawl dates run backwards, from {self.crawled_from} to {self.crawled_to}.")
        from_files = self.start_from in ("discover", "extract")
        if self.chooses_files and not from_files:
            raise UserError(f"Crawl dates and failed files choose files to extract; {self.start_from} takes neither.")
        if self.only_outdated and (self.chooses_files or not from_files):
            raise UserError("Redoing what is outdated chooses its own files and steps. Give it no others.")
        if self.skip_classification and self.start_from in flow.MODEL_STEPS:
            raise UserError(f"A run cannot both start from {self.start_from} and skip it.")

    @property
    def period(self) -> tuple[int, int] | None:
        first = (self.crawled_from or "").strip()
        last = (self.crawled_to or "").strip()
        if not (first or last):
            return None
        return (
            values.time("The first crawl date", first or "0001", end=False),
            values.time("The last crawl date", last or "9999", end=True),
        )

    @property
    def chooses_files(self) -> bool:
        return bool(self.only_failed_files or self.period)

    @property
    def redone(self) -> str:
        return "extract" if self.chooses_files or self.only_outdated else self.start_from

    @property
    def steps(self) -> list[str]:
        """The steps to run. To read all of a collection is to read its new files too."""
        reads_all = self.redone == "extract" and not (self.chooses_files or self.only_outdated)
        steps = flow.downstream("discover" if reads_all else self.redone)
        return [step for step in steps if step not in flow.MODEL_STEPS or not self.skip_classification]


@dataclass(frozen=True)
class Plan:
    collection: str
    summary: str
    files: list[str]
    is_empty: bool = False


def plan(ledger: Ledger, settings: Settings, collection: str, request: Request) -> Plan:
    """Says what `prepare` and the steps would do. It changes nothing."""
    if request.only_outdated:
        return _plan_outdated(ledger, settings, collection)
    if request.redone != "extract":
        whose = "All collections" if request.redone in SHARED_STEPS else collection
        return Plan(collection, f"{whose}: {flow.definition(request.redone).redo_means}.", [])
    files = catalog.files(ledger, collection)
    chosen = {file.url for file in _chosen(ledger, collection, request)}
    chosen |= {file.url for file in files if file.state == "pending"}
    summary = f"{collection}: read {len(chosen):,} of its {len(files):,} files"
    discovers = "discover" in request.steps
    new = _new_files(ledger, collection, frozenset(file.url for file in files)) if discovers else set()
    if new:
        summary += f" and {len(new):,} new"
    if undated := request.period and sum(file.first_capture is None and file.url not in chosen for file in files):
        summary += f", leaving out {undated:,} whose crawl dates are unknown"
    return Plan(collection, f"{summary}.", sorted(chosen | new), is_empty=not (chosen or discovers))


def prepare(run: Run, request: Request) -> None:
    """Upgrades the home if it is due, and leaves the steps the work that is asked for."""
    catalog.collection(run.store.ledger, run.collection)
    upgrade(run)
    if request.only_failed_files or request.only_outdated:
        # A file that has moved is then read at its new place, and one that failed and was deleted is forgotten.
        flow.run_steps(replace(run, retry_failed=False, adds_files=False), ["discover"])
    if request.only_outdated:
        outdated.rewind(run)
    elif request.redone == "extract":
        _read_again(run, request)
    elif request.redone != "discover":  # which lists the sources on every run
        outdated.redo(run, request.redone)


def problem(ledger: Ledger, collection: str, request: Request) -> str | None:
    """Says why a run that got through its steps has not succeeded. It answers only for what it was asked to read."""
    failed = [file for file in catalog.files(ledger, collection, "failed") if _is_in_period(file, request)]
    if request.only_outdated:
        failed = [file for file in failed if file.counters]  # the others were never read, by any rules
    if failed and "extract" in request.steps:
        return (
            f"Files of {collection} that failed: {len(failed):,}, such as {failed[0].url}: {failed[0].error}. "
            f"The others are indexed. `imgsearch backfill {collection} --failed` tries them again."
        )
    discovered = catalog.last_runs(ledger, collection).get("discover")
    if "discover" in request.steps and discovered and discovered.counters.get("bad_sources"):
        return " ".join([f"A source of {collection} cannot be read.", *meta.bad_sources(collection).get(ledger)])
    return None


def _plan_outdated(ledger: Ledger, settings: Settings, collection: str) -> Plan:
    """The plan is never empty, so that a run completes one that was cut short."""
    entries = outdated.survey(ledger, settings, collection)
    if not entries:
        return Plan(collection, f"{collection}: nothing was made by older rules.", [])
    file_ids = rule_versions.outdated_files(ledger, collection, flow.definition("extract").version(settings))
    urls = [file.url for file in catalog.files(ledger, collection) if file.id in file_ids]
    return Plan(collection, f"{collection}: redo {outdated.described(entries)}.", urls)


def _read_again(run: Run, request: Request) -> None:
    ledger = run.store.ledger
    with leases.hold(ledger, leases.of_files(run.collection)) as lease, lease.commit() as change:
        for file in _chosen(ledger, run.collection, request):
            catalog.update_file(change, file.id, state="pending")


def _chosen(ledger: Ledger, collection: str, request: Request) -> list[catalog.ArchiveFile]:
    files = [file for file in catalog.files(ledger, collection) if _is_in_period(file, request)]
    if not request.only_failed_files:
        return files
    gone = places.gone(ledger, collection)
    return [file for file in files if file.state == "failed" or (file.state == "partial" and file.id not in gone)]


def _is_in_period(file: catalog.ArchiveFile, request: Request) -> bool:
    if (period := request.period) is None:
        return True
    first = file.first_capture
    last = file.last_capture
    return first is not None and last is not None and first <= period[1] and last >= period[0]


def _new_files(ledger: Ledger, collection: str, known: frozenset[str]) -> set[str]:
    listed: set[str] = set()
    for source in catalog.collection(ledger, collection).sources:
        try:
            listed.update(discovery.find(source, known).files)
        except UserError:
            continue  # discover will tell
    return listed - known

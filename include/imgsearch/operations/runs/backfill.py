"""Doing work again. A step does only what the ledger says is left, so to redo it is to tell the ledger so."""

from dataclasses import dataclass

from imgsearch.archive import discovery
from imgsearch.core.errors import UserError
from imgsearch.search.request import values
from imgsearch.steps import flow
from imgsearch.store.ledger import catalog, leases, meta
from imgsearch.store.ledger.database import Ledger

SHARED_STEPS = tuple(step for step in flow.STEPS if flow.definition(step).shared)


@dataclass(frozen=True)
class Request:
    """The fields of the DAG's trigger form. The defaults ask only for what is new."""

    start_from: str = "discover"
    only_failed_files: bool = False
    crawled_from: str | None = None
    crawled_to: str | None = None
    skip_classification: bool = False

    def __post_init__(self) -> None:
        flow.definition(self.start_from)
        if self.period and self.period[0] > self.period[1]:
            raise UserError(f"The crawl dates run backwards, from {self.crawled_from} to {self.crawled_to}.")
        if self._chooses_files and self.start_from not in ("discover", "extract"):
            raise UserError(f"Crawl dates and failed files choose files to extract; {self.start_from} takes neither.")
        if self.skip_classification and self.start_from in flow.MODEL_STEPS:
            raise UserError(f"A run cannot both start from {self.start_from} and skip it.")

    @property
    def period(self) -> tuple[int, int] | None:
        first, last = (self.crawled_from or "").strip(), (self.crawled_to or "").strip()
        if not (first or last):
            return None
        return (
            values.time("The first crawl date", first or "0001", end=False),
            values.time("The last crawl date", last or "9999", end=True),
        )

    @property
    def redone(self) -> str:
        return "extract" if self._chooses_files else self.start_from

    @property
    def steps(self) -> list[str]:
        """To read all of a collection is to read its new files too."""
        first = "discover" if self.redone == "extract" and not self._chooses_files else self.redone
        return [step for step in flow.downstream(first) if step not in flow.MODEL_STEPS or not self.skip_classification]

    @property
    def _chooses_files(self) -> bool:
        return self.only_failed_files or self.period is not None


@dataclass(frozen=True)
class Plan:
    collection: str
    summary: str
    files: list[str]
    is_empty: bool = False


def plan(ledger: Ledger, collection: str, request: Request) -> Plan:
    """What `rewind` and the steps would do. Changes nothing."""
    if request.redone != "extract":
        whose = "All collections" if request.redone in SHARED_STEPS else collection
        return Plan(collection, f"{whose}: {flow.definition(request.redone).redo_means}.", [])
    files = catalog.files(ledger, collection)
    chosen = {file.url for file in files if file.state == "pending" or _is_chosen(file, request)}
    summary = f"{collection}: read {len(chosen):,} of its {len(files):,} files"
    discovers = "discover" in request.steps
    if new := _new_files(ledger, collection, frozenset(file.url for file in files)) if discovers else set():
        summary += f" and {len(new):,} new"
    if undated := request.period and sum(file.first_capture is None and file.url not in chosen for file in files):
        summary += f", leaving out {undated:,} whose crawl dates are unknown"
    return Plan(collection, f"{summary}.", sorted(chosen | new), is_empty=not (chosen or discovers))


def rewind(ledger: Ledger, collection: str, request: Request) -> None:
    """Takes the step's lease, so that a run under way cannot record as done what is asked for here."""
    step = request.redone
    catalog.collection(ledger, collection)
    if step == "discover":  # it lists the sources on every run
        return
    with (
        leases.hold(ledger, leases.of_files(collection) if step == "extract" else step) as lease,
        lease.commit() as change,
    ):
        flow.definition(step).redo(change, collection)
        for file in catalog.files(ledger, collection) if step == "extract" else ():
            if _is_chosen(file, request):
                catalog.update_file(change, file.id, state="pending")


def problem(ledger: Ledger, collection: str, request: Request) -> str | None:
    """Why a run that got through its steps has not succeeded. It answers only for what it was asked to read."""
    failed = [file for file in catalog.files(ledger, collection, "failed") if _is_chosen(file, request)]
    if failed and "extract" in request.steps:
        return (
            f"Files of {collection} that failed: {len(failed):,}, such as {failed[0].url}: {failed[0].error}. "
            f"The others are indexed. `imgsearch backfill {collection} --failed` tries them again."
        )
    discovered = catalog.last_runs(ledger, collection).get("discover")
    if "discover" in request.steps and discovered and discovered.counters.get("bad_sources"):
        return " ".join([f"A source of {collection} cannot be read.", *meta.bad_sources(collection).get(ledger)])
    return None


def _is_chosen(file: catalog.ArchiveFile, request: Request) -> bool:
    if request.only_failed_files and file.state != "failed":
        return False
    if (period := request.period) is None:
        return True
    first, last = file.first_capture, file.last_capture
    return first is not None and last is not None and first <= period[1] and last >= period[0]


def _new_files(ledger: Ledger, collection: str, known: frozenset[str]) -> set[str]:
    found: set[str] = set()
    for source in catalog.collection(ledger, collection).sources:
        try:
            found.update(discovery.find(source, known).files)
        except UserError:
            continue  # discover will tell
    return found - known

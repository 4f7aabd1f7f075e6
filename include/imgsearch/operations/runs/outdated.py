"""What older rules have made, and leaving it to be made again by the present ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from imgsearch import migrations
from imgsearch.core.settings import Settings
from imgsearch.steps import flow, thumbnail
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, leases, parts, rule_versions
from imgsearch.store.ledger.database import Ledger

_EXTRACT = "extract"


@dataclass(frozen=True)
class Outdated:
    step: str
    collection: str  # empty for work that all collections share
    count: int
    unit: str  # "files" or "images"


def survey(ledger: Ledger, settings: Settings, collection: str | None = None) -> list[Outdated]:
    """Lists what older rules made in one collection, or in all, in the order of the steps. It asks only the ledger."""
    versions = {step: flow.definition(step).version(settings) for step in flow.STEPS}
    files = rule_versions.count_outdated_files(ledger, versions[_EXTRACT])
    entries = [Outdated(_EXTRACT, name, count, "files") for name, count in files.items()]
    images = {known.name: known.counters.get("images", 0) for known in catalog.collections(ledger)}
    for (step, name), version in rule_versions.stored(ledger).items():
        if step != _EXTRACT and version != versions[step]:
            count = images.get(name, 0) if name else parts.rows_in(ledger, "thumbnails")
            entries.append(Outdated(step, name, count, "images"))
    wanted = [entry for entry in entries if collection is None or entry.collection in (collection, "")]
    return sorted(wanted, key=lambda entry: (flow.STEPS.index(entry.step), entry.collection))


def described(entries: Sequence[Outdated]) -> str:
    """Returns a list such as "extract 3 files, dedup 1,200 images"."""
    totals = Counter[tuple[str, str]]()
    for entry in entries:
        totals[entry.step, entry.unit] += entry.count
    return ", ".join(f"{step} {count:,} {unit}" for (step, unit), count in totals.items())


def notices(ledger: Ledger, entries: Sequence[Outdated]) -> list[str]:
    """Returns the sentences with which `status` tells of an older format and of older rules."""
    sentences = []
    if migrations.is_due(ledger):
        sentences.append("This home has an older format. `imgsearch upgrade` or the next ingest upgrades it.")
    if entries:
        sentences.append(f"Made by older rules: {described(entries)}. `imgsearch backfill --outdated` redoes that.")
    return sentences


def rewind(run: Run) -> None:
    """Leaves the steps to do again what older rules made of the run's collection, and what all collections share."""
    for entry in survey(run.store.ledger, run.settings, run.collection):
        if entry.step == _EXTRACT:
            _read_again(run)
        elif entry.step == thumbnail.STEP:
            from imgsearch.operations.runs.redecode import forget_what_differs

            forget_what_differs(run)
        else:
            redo(run, entry.step)


def redo(run: Run, name: str) -> None:
    """Takes the step's lease, so that a run under way cannot record as done what is asked for here."""
    step = flow.definition(name)
    with leases.hold(run.store.ledger, name) as lease, lease.commit() as change:
        step.redo(change, run.collection)
        if name != thumbnail.STEP:  # which makes only what is lacking
            rule_versions.put(change, name, step.scope(run.collection), step.version(run.settings))


def _read_again(run: Run) -> None:
    ledger = run.store.ledger
    version = flow.definition(_EXTRACT).version(run.settings)
    with leases.hold(ledger, leases.of_files(run.collection)) as lease, lease.commit() as change:
        for file_id in rule_versions.outdated_files(ledger, run.collection, version):
            catalog.update_file(change, file_id, state="pending")

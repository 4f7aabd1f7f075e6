"""Reads each pending archive file once, into captures and references.

Images are hashed and only their headers are read. A PDF is a page whose pictures are inline.
 A large file is split between tasks at record boundaries, and
tiny ones share a task. Video and audio that a CDX index lists are passed over.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from imgsearch.core.progress import progress, warn
from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store.ledger import bundled_files, catalog, leases, parts, places

if TYPE_CHECKING:
    from imgsearch.steps.extract.task import Extracted, Split

_TASKS_PER_CORE = 64  # in a commit batch, which is the most that a crash costs


def has_work(run: Run) -> bool:
    return bool(catalog.files(run.store.ledger, run.collection, "pending"))


def work(run: Run) -> Counters:
    from imgsearch.steps.extract.splits import bundled, extract_all

    ledger = run.store.ledger
    counters = Counter[str]()
    cores = run.spark().sparkContext.defaultParallelism
    with leases.hold(ledger, leases.of_files(run.collection)) as lease:
        # The largest go first, so that the small ones fill the cores at the end.
        pending = sorted(catalog.files(ledger, run.collection, "pending"), key=lambda file: -(file.size or 0))
        bundles = bundled(pending, pending)
        size = _TASKS_PER_CORE * cores
        done = 0
        with progress("extract", len(pending)) as advance:
            for start in range(0, len(bundles), size):
                batch = {file.id: file for bundle in bundles[start : start + size] for file in bundle}
                results = extract_all([*batch.values()], cores, partial(_run_tasks, run, batch, advance, done))
                with lease.commit() as change:
                    counters += _commit(run, change, batch, results)
                done += len(batch)
                advance(done)
    return dict(counters)


def _run_tasks(
    run: Run, files: Mapping[int, catalog.ArchiveFile], advance: Callable[[int], None], done: int, splits: list["Split"]
) -> list["Extracted"]:
    from imgsearch.spark import frames
    from imgsearch.steps.extract.splits import bundled
    from imgsearch.steps.extract.task import Job, extract_bundle

    tasks = bundled(splits, [files[split.file_id] for split in splits])
    files_after = [done + len(files) * at // len(splits) for at in accumulate(map(len, tasks), initial=0)]
    extract = partial(extract_bundle, Job(run.store.folder, run.collection, run.retries, run.settings.pdfs == "on"))
    results = frames.map_items(run.spark(), tasks, extract, "extract", lambda ended: advance(files_after[ended]))
    return [result for bundle in results for result in bundle]


def _commit(
    run: Run, change: Connection, files: Mapping[int, catalog.ArchiveFile], results: list["Extracted"]
) -> Counter[str]:
    """A file that fails keeps what an earlier reading of it gave."""
    counters = Counter[str]()
    if bundled_files.retire(change, run.store.folder, [result.file_id for result in results if not result.error]):
        catalog.outdate(change, run.collection)
    for result in results:
        file = files[result.file_id]
        state = "failed" if result.error else "partial" if result.flaws else "done"
        error = result.error or "; ".join(result.flaws) or None
        outcome: dict[str, Any] = {"state": state, "error": error, "unreadable": result.unreadable}
        if not result.error:
            outcome |= {"first_capture": result.first_capture, "last_capture": result.last_capture}
            outcome["counters"] = dict(result.counters)
            outcome["rules"] = DEFINITION.version(run.settings)
            places.read_anew(change, file.id)
            parts.add(change, result.parts)
        catalog.update_file(change, file.id, attempts=file.attempts + result.attempts, **outcome)
        counters.update({state: 1, "records": result.counters["records"]})
        if result.counters["unfit_indexes"]:
            warn(f"The CDX index of {file.url} does not fit the file, and was ignored.")
    return counters


DEFINITION = Step(
    "extract",
    __doc__,
    has_work,
    work,
    reads=("files",),
    writes=("captures", "references", "aside"),
    needs_spark=always,
    rules=2,
    variant=lambda settings: "" if settings.pdfs == "on" else "without PDFs",
)

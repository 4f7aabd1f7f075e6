"""Reads each pending archive file once, into captures and references.

Images are hashed and only their headers are read. A large file is split between tasks at record boundaries.
"""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from imgsearch.steps.run import Counters, Run, Step, always
from imgsearch.store import _places, catalog, leases, parts

if TYPE_CHECKING:
    from imgsearch.steps.extract._task import Extracted

_FILES_PER_CORE = 64  # in a commit batch, which is the most that a crash costs


def has_work(run: Run) -> bool:
    return bool(catalog.files(run.store.ledger, run.collection, "pending"))


def work(run: Run) -> Counters:
    from imgsearch.spark import frames
    from imgsearch.steps.extract._splits import extract_all
    from imgsearch.steps.extract._task import extract_file

    spark, ledger, counters = run.spark(), run.store.ledger, Counter[str]()
    extract = partial(extract_file, run.store.folder, run.collection, run.retries)
    with leases.hold(ledger, leases.of_files(run.collection)) as lease:
        # The largest go first, so that the small ones fill the cores at the end.
        pending = sorted(catalog.files(ledger, run.collection, "pending"), key=lambda file: -(file.size or 0))
        size = _FILES_PER_CORE * (cores := spark.sparkContext.defaultParallelism)
        for start in range(0, len(pending), size):
            batch = {file.id: file for file in pending[start : start + size]}
            label = f"extract: files {start + 1:,} to {start + len(batch):,} of {len(pending):,}"
            results = extract_all([*batch.values()], cores, partial(frames.map_items, spark, work=extract, label=label))
            borrowers = [each.name for each in catalog.collections(ledger) if each.counters.get("revisits_resolved")]
            with lease.commit() as change:
                for result in results:
                    counters[_commit(change, batch[result.file_id], result, borrowers)] += 1
                    counters["records"] += result.counters["records"]
    return dict(counters)


def _commit(change: Connection, file: catalog.ArchiveFile, result: "Extracted", borrowers: list[str]) -> str:
    """Returns the file's new state. A file that fails keeps what an earlier reading of it gave."""
    state = "failed" if result.error else "partial" if result.flaws else "done"
    error = result.error or "; ".join(result.flaws) or None
    outcome = {"state": state, "error": error, "unreadable": result.unreadable}
    catalog.update_file(change, file.id, attempts=file.attempts + result.attempts, **outcome)
    if not result.error:
        times = {"first_capture": result.first_capture, "last_capture": result.last_capture}
        catalog.update_file(change, file.id, counters=dict(result.counters), **times)
        _places.read_anew(change, file.id)
        if parts.retire_extracted(change, file.id):
            for name in {file.collection, *borrowers}:  # a revisit's original may have moved or gone
                catalog.update_collection(change, name, stale=True)
        parts.add(change, result.parts)
    return state


DEFINITION = Step(
    "extract", __doc__, has_work, work, reads=("files",), writes=("captures", "references", "aside"), needs_spark=always
)

"""Registering a collection and running every step in this process, with no scheduler."""

from collections.abc import Sequence
from typing import Any

from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.operations.maintenance import clean
from imgsearch.operations.maintenance.upgrade import upgrade
from imgsearch.operations.runs.context import open_run
from imgsearch.operations.runs.register import register
from imgsearch.services import solr
from imgsearch.steps import flow
from imgsearch.store.ledger.report import collection_report


def ingest(
    settings: Settings, collection: str, sources: Sequence[str], *, classify: bool = True, schedule: str | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Returns the collection's report, and why each source or file that failed did. The rest is indexed."""
    with open_run(settings, collection) as run:
        problems = register(settings, run.store, collection, sources, schedule)
        for problem in problems:
            say(f"Error: {problem}", "red")
        for step in flow.MODEL_STEPS * classify:
            flow.has_work(run, step)  # a wrong model folder shows now, not after hours of extraction
        if settings.solr_url:
            run.solr().aliases()  # and so does a Solr that cannot be reached
        else:
            solr.start(settings)  # it gets ready while Spark works
        upgrade(run)
        done = flow.run_overlapped(run, [step for step in flow.STEPS if classify or step not in flow.MODEL_STEPS])
        clean.sweep(run)
        report = collection_report(run.store.ledger, collection)
    # An old source that has gone is only warned of, unless it is all that was asked for.
    if not sources and done["discover"].get("bad_sources"):
        problems.append(f"A source of {collection} cannot be read.")
    failed = (file for file in report["archives"] if file["state"] == "failed")
    return report, [*problems, *(f"{file['url']} {file['error']}." for file in failed)]

"""`imgsearch backfill`."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from imgsearch.core.errors import UserError
from imgsearch.core.masking import masked
from imgsearch.core.progress import printable, say

if TYPE_CHECKING:
    from imgsearch.core.settings import Settings
    from imgsearch.operations.runs.backfill import Request
    from imgsearch.services.airflow_api import Airflow

_POLL_SECONDS = 2


def backfill(
    collections: Annotated[list[str] | None, typer.Argument(help="Their names, or give --all.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every collection.")] = False,
    crawled_from: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Only files crawled since then: 2009, 2009-03-01.")
    ] = None,
    crawled_to: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="Only files crawled up to the end of that period.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only the files that failed, or were read in part.")] = False,
    step: Annotated[str, typer.Option(help="The step to do again. Later steps carry on what changes.")] = "extract",
    classify: Annotated[bool, typer.Option(help="Score the images that have no score.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would be done, and change nothing.")] = False,
    here: Annotated[bool, typer.Option("--here", help="Work in this process even if Airflow is up.")] = False,
    outdated: Annotated[
        bool, typer.Option("--outdated", help="Only what older rules made, newest collections first.")
    ] = False,
) -> None:
    """Read files again, or do a step again: through Airflow if it is up, otherwise here. Exits 1 on a failure."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.runs.backfill import SHARED_STEPS, Request, plan
    from imgsearch.services import airflow_api
    from imgsearch.store.ledger import catalog
    from imgsearch.store.store import open_store

    if (collections and every) or not (collections or every or outdated):
        raise UserError("Name the collections to backfill, or give --all, but not both.")
    request = Request(step.strip().lower().replace("-", "_"), failed, crawled_from, crawled_to, not classify, outdated)
    settings = load_settings()
    ledger = open_store(settings).ledger
    known = [catalog.collection(ledger, name) for name in collections or ()] or catalog.collections(ledger)
    names = list(dict.fromkeys(collection.name for collection in known))
    if outdated:
        names.sort(key=catalog.newest_first(ledger).index)
    if not names:
        raise UserError("There are no collections yet. `imgsearch ingest COLLECTION SOURCE` adds one.")

    if request.start_from in SHARED_STEPS:
        names = names[:1]
    plans = [plan(ledger, settings, name, request) for name in names]
    for planned in plans:
        if dry_run:
            print(printable(planned.summary), *(f"  {printable(masked(url))}" for url in planned.files), sep="\n")
        else:
            say(planned.summary)
    names = [planned.collection for planned in plans if not planned.is_empty]
    if dry_run or not names:
        return
    airflow = None if here else airflow_api.connect(settings)
    if unsound := _through(airflow, names, request) if airflow else _here(settings, names, request):
        raise UserError(f"The backfill of {', '.join(unsound)} did not finish cleanly. `imgsearch status` says why.")
    say("The backfill is done.")


def _here(settings: "Settings", names: Sequence[str], request: "Request") -> list[str]:
    """Returns the collections that failed."""
    from imgsearch.operations.runs import backfill as again
    from imgsearch.operations.runs.context import open_run
    from imgsearch.steps import flow

    unsound = []
    for number, name in enumerate(names, 1):
        say(f"{name} ({number} of {len(names)})", "bold")
        try:
            with open_run(settings, name) as run:
                again.prepare(run, request)
                flow.run_overlapped(run, request.steps)
                problem = again.problem(run.store.ledger, name, request)
        except UserError as error:
            problem = str(error)
        if problem:
            say(f"Error: {problem}", "red")
            unsound.append(name)
    return unsound


def _through(airflow: "Airflow", names: Sequence[str], request: "Request") -> list[str]:
    """Returns the collections whose runs failed."""
    for name in names:
        airflow.check_ready(name)
    runs = {name: airflow.trigger(name, asdict(request)) for name in names}
    say(f"Handed to Airflow at {airflow.url}. The runs go on there if you press Ctrl-C.", "dim")
    last_said = dict.fromkeys(names, "")
    unsound = []
    while runs:
        time.sleep(_POLL_SECONDS)
        for name, run in list(runs.items()):
            state, doing = airflow.progress(name, run)
            if state in ("success", "failed"):
                del runs[name]
                unsound += [name] if state == "failed" else []
                where = f": see {airflow.page(name, run)}" if state == "failed" else ""
                say(f"{name}: {state}{where} ({len(names) - len(runs)} of {len(names)} finished)")
            elif doing and doing != last_said[name]:
                last_said[name] = doing
                say(f"{name}: {doing}", "dim")
    return unsound

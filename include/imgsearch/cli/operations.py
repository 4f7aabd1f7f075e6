"""`imgsearch withdraw`, `rebuild`, `verify`, `clean`, `backup`, `restore` and `doctor`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.filesize import decimal

from imgsearch.core.errors import UserError
from imgsearch.core.progress import printable, say

if TYPE_CHECKING:
    from imgsearch.steps.run import Run


def withdraw(
    collection: Annotated[str, typer.Argument(help="The collection to remove. Its archive files are not touched.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove a collection, and recompute the images that it shared with others."""
    from imgsearch.operations.maintenance import withdraw as withdrawing
    from imgsearch.store.ledger import catalog

    with _operation("withdraw") as run:
        ledger = run.store.ledger
        if not yes and not withdrawing.was_cut_short(run, collection):
            images = catalog.collection(ledger, collection).counters.get("images", 0)
            files = len(catalog.files(ledger, collection))
            _confirm(f"Withdraw {collection} ({files:,} files, {images:,} images)?")
        withdrawing.withdraw(run, collection)
        hours = run.settings.keep_retired_hours
    say(f"Withdrew {collection}. `imgsearch clean` deletes its data from the store after {hours:g} hours, or --now.")


def rebuild(
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the index before the last rebuild.")] = False,
) -> None:
    """Load a new Solr collection from the store, check and warm it, and switch searches to it."""
    from imgsearch.operations.maintenance import rebuild as rebuilding

    with _operation("rebuild") as run:
        swap = rebuilding.roll_back(run) if rollback else rebuilding.rebuild(run)
    say(f"Searches now go to {swap.collection}, which has {swap.documents:,} documents.")
    if swap.previous:
        say(f"`imgsearch rebuild --rollback` goes back to {swap.previous}.", "dim")


def verify(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report. Exits 1 if there is drift.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Compare the store's files with the ledger and the index with the store, and mend what differs."""
    from imgsearch.operations.maintenance import verify as verifying

    with _operation("verify") as run:
        report = verifying.verify(run, mend=not dry_run)
    if as_json:
        print(json.dumps(asdict(report), ensure_ascii=False, indent=2))
    else:
        for kind, count in report.drift.items():
            examples = printable(f", such as {', '.join(report.examples[kind])}") if count else ""
            print(f"{kind.replace('_', ' ')}: {count:,}{examples}")
    if not report.sound:
        say("There is drift. `imgsearch verify` mends it.", "yellow")
        raise typer.Exit(1)
    mended = "Mended. " if any(report.drift.values()) else ""
    say(f"{mended}The store and the index agree on {report.documents:,} documents.")


def clean(
    now: Annotated[bool, typer.Option("--now", help="Do not wait keep_retired_hours before deleting.")] = False,
) -> None:
    """Compact the store's small files, and delete old generations, scratch files and old Solr collections."""
    from imgsearch.operations.maintenance import clean

    with _operation("clean", **({"keep_retired_hours": 0} if now else {})) as run:
        counters = clean.clean(run)
    summary = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counters.items())
    say(f"Cleaned: {summary}." if summary else "There was nothing to clean.")


def backup(
    folder: Annotated[Path, typer.Argument(help="Where to keep it. A second backup copies only what is new.")],
) -> None:
    """Copy the ledger, the settings, the collections and the store, also while ingests run."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.maintenance import backups

    made = backups.backup(load_settings(), folder.expanduser().absolute())
    say(f"Copied {made['files_copied']:,} files, {decimal(made['bytes_copied'])}.")
    say(f"The backup in {folder} has {made['files']:,} files, {decimal(made['bytes'])}.")


def restore(folder: Annotated[Path, typer.Argument(help="A folder that `imgsearch backup` wrote.")]) -> None:
    """Check a backup, copy it into this home, which must be empty, and make the index from it."""
    from imgsearch.operations.maintenance import backups

    made = backups.restore(folder.expanduser().absolute())
    say(f"Restored {made['files']:,} files. The index has {made['documents']:,} documents.")


def doctor() -> None:
    """Check Java, Solr, the ledger, the store, the model, GPU and disk, and say what to do. Exits 1 on a fault."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.reports.doctor import findings

    found = list(findings(load_settings()))
    for name, is_sound, text in found:
        print(f"{'ok' if is_sound else 'FAULT':<6}{name:<7} {printable(text)}")
    if not all(is_sound for _, is_sound, _ in found):
        raise typer.Exit(1)


@contextmanager
def _operation(name: str, **settings: Any) -> Iterator["Run"]:
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.runs.context import open_run
    from imgsearch.steps import flow

    with open_run(load_settings().model_copy(update=settings)) as run:
        try:
            yield run
        except Exception as error:
            if (explained := flow.explain(run, name, error)) and explained is not error:
                raise explained from error
            raise


def _confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("Nothing was withdrawn. Answer yes, or add --yes.")

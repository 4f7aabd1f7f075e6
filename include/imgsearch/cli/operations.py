"""`imgsearch withdraw`, `rebuild`, `verify`, `clean`, `backup`, `restore`, `upgrade` and `doctor`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.filesize import decimal

from imgsearch.core.errors import UserError
from imgsearch.core.progress import printable, say, warn

if TYPE_CHECKING:
    from imgsearch.steps.run import Run

# These do not open the home, or must work when it cannot be upgraded.
_ON_ANY_HOME = ("inspect", "enricher", "down", "doctor", "backup", "restore", "verify", "upgrade")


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
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Take the alias although it names another home's index.")
    ] = False,
) -> None:
    """Load a new Solr collection from the store, check and warm it, and switch searches to it."""
    from imgsearch.operations.maintenance import rebuild as rebuilding

    with _operation("rebuild") as run:
        swap = rebuilding.roll_back(run) if rollback else rebuilding.rebuild(run, take_over=take_over)
    say(f"Searches now go to {swap.collection}, which has {swap.documents:,} documents.")
    if swap.previous:
        say(f"`imgsearch rebuild --rollback` goes back to {swap.previous}.", "dim")


def verify(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report. Exits 1 if there is drift.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Compare the store's files with their checksums and the index with the store, and mend what differs."""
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
    check: Annotated[
        bool, typer.Option("--check", help="Also read the whole copy, and mend it from this home.")
    ] = False,
) -> None:
    """Copy the ledger, the settings, the collections and the store, also while ingests run."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.maintenance.backups.backup import backup

    report = backup(load_settings(), folder.expanduser().absolute(), check=check)
    for path in report.mended:
        say(f"The backup's {path} was lost or damaged, and has been copied again.", "yellow")
    for path in report.unmended:
        warn(f"The backup before this one has lost {path}, which this home no longer has.")
    say(f"Copied {len(report.copied):,} files, {decimal(sum(report.sizes[path] for path in report.copied))}.")
    checked = " Each was read, and is sound." if check else ""
    say(f"The backup in {folder} has {len(report.sizes):,} files, {decimal(sum(report.sizes.values()))}.{checked}")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `imgsearch backup` wrote.")],
    previous: Annotated[bool, typer.Option("--previous", help="Take the backup before the last.")] = False,
) -> None:
    """Copy what is sound of a backup into this home, which must be empty, and index it. Exits 1 if some is lost."""
    from imgsearch.operations.maintenance.backups.restore import restore

    report = restore(folder.expanduser().absolute(), previous=previous)
    say(f"Restored {report.files:,} files. The index has {report.documents:,} documents.")
    if not report.is_whole:
        raise UserError(f"{len(report.left_out):,} files were left out, and not all that they held was made again.")
    if report.left_out:
        say(f"What the {len(report.left_out):,} files that were left out held has been made again.")


def upgrade() -> None:
    """Bring a home of an earlier release to this release's formats. Searches go on, and no archive file is read."""
    from imgsearch.operations.maintenance.upgrade import upgrade
    from imgsearch.operations.runs import outdated

    with _operation("upgrade") as run:
        say("The home is upgraded." if upgrade(run) else "The home has this release's formats already.")
        for notice in outdated.notices(run.store.ledger, outdated.survey(run.store.ledger, run.settings)):
            say(notice)


def on_usable_home(command: Callable[..., None]) -> Callable[..., None]:
    """Returns the command so that it first upgrades a home that is too old to be searched as it is."""
    if command.__name__ in _ON_ANY_HOME:
        return command

    @wraps(command)
    def upgrading(*arguments: Any, **options: Any) -> None:
        from imgsearch.core.settings import load_settings
        from imgsearch.operations.maintenance.too_old import upgrade_if_too_old

        if not options.get("dry_run"):
            upgrade_if_too_old(load_settings())
        command(*arguments, **options)

    return upgrading


def doctor() -> None:
    """Check Java, Solr, the ledger, the store, the model, GPU and disk, and say what to do. Exits 1 on a fault."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.reports.doctor import findings

    results = list(findings(load_settings()))
    for name, is_sound, text in results:
        print(f"{'ok' if is_sound else 'FAULT':<6}{name:<7} {printable(text)}")
    if not all(is_sound for _, is_sound, _ in results):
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

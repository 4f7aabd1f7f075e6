"""`imgsearch ingest`, `register` and `demo`."""

from typing import TYPE_CHECKING, Annotated

import typer

from imgsearch.core.progress import console, printable, say

if TYPE_CHECKING:
    from collections.abc import Sequence

    from imgsearch.core.settings import Settings

_Name = Annotated[str, typer.Argument(help="The name of the crawl: letters, digits, '_', '-' and '.'.")]
_Sources = Annotated[
    list[str] | None,
    typer.Argument(help="Files, folders, globs, URLs or list files. They add to the sources that it has."),
]
_Classify = Annotated[bool, typer.Option(help="Score the images. Safe search hides those without a score.")]
_Schedule = Annotated[
    str | None, typer.Option(metavar="CRON", help="When Airflow looks for new files: cron, hourly, daily or none.")
]


def ingest(
    collection: _Name,
    sources: _Sources = None,
    classify: _Classify = True,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve the search page, and open it.")] = False,
    schedule: _Schedule = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the images, time and disk.")] = False,
) -> None:
    """Register a collection and run every step on what is left to do. Exits 1 if a file failed."""
    from imgsearch.core.settings import load_settings

    settings = load_settings()
    if dry_run:
        _estimate(settings, collection, sources or [], classify)
        return
    sound = _ingest(settings, collection, sources or [], classify, schedule)
    if serve:
        _serve(settings)
    else:
        say("Next: `imgsearch search WORDS`, or `imgsearch serve` for the search page.", "dim")
    if not sound:
        raise typer.Exit(1)


def register(
    collection: _Name,
    sources: _Sources = None,
    schedule: _Schedule = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Look in this source no more. Its images stay.")
    ] = None,
    move: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Give a source its new place, without reading its files again."),
    ] = None,
) -> None:
    """Register a collection, which gives it a DAG in Airflow, or change its sources. Nothing is ingested."""
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.runs import register as registering
    from imgsearch.services.airflow_setup import dag_id
    from imgsearch.store.store import open_store

    settings = load_settings()
    if remove or move:
        _change_sources(settings, collection, remove or [], move)
        if not (sources or schedule):
            return
    problems = registering.register(settings, open_store(settings), collection, sources or [], schedule)
    for problem in problems:
        say(f"Error: {problem}", "red")
    say(f"Registered {collection}. Its DAG is {dag_id(collection)}.")
    if problems:
        raise typer.Exit(1)


def demo(
    classify: _Classify = True,
    serve: Annotated[bool, typer.Option(help="Then serve the search page, and open it.")] = True,
) -> None:
    """Ingest the built-in sample, show a few searches and serve the search page."""
    from imgsearch import sample
    from imgsearch.cli.search import search
    from imgsearch.core.settings import load_settings

    settings = load_settings()
    for name, folder in sample.COLLECTIONS.items():
        if not _ingest(settings, name, [str(folder)], classify):
            raise typer.Exit(1)
    for query in sample.QUERIES:
        print(f'\n$ imgsearch search "{query}"', flush=True)
        search([query], limit=3, safe=classify)
    if serve:
        _serve(settings)


def _estimate(settings: "Settings", collection: str, sources: "Sequence[str]", classify: bool) -> None:
    from datetime import timedelta

    from rich.filesize import decimal

    from imgsearch.operations.reports.estimate import estimate

    made = estimate(settings if classify else settings.model_copy(update={"vectors": "off"}), collection, sources)
    for source, files in made.sources.items():
        print(f"{printable(source)}: {files:,} files to read")
    print(f"From {decimal(made.sampled_bytes)} of their {decimal(made.bytes)}, on this machine's cores:")
    print(f"  images  about {made.images:,}")
    models = f", and {timedelta(seconds=round(made.model_seconds))} more for the models without a GPU" * classify
    print(f"  time    about {timedelta(seconds=round(made.seconds))}{models}")
    print(f"  disk    about {decimal(made.disk_bytes)}")


def _change_sources(settings: "Settings", collection: str, remove: list[str], move: tuple[str, str] | None) -> None:
    from imgsearch.operations.runs import source_changes
    from imgsearch.operations.runs.context import open_run

    with open_run(settings, collection, retry_failed=False) as run:
        if move:
            source_changes.move(run, *move)
            say(f"The source {move[0]} of {collection} is now {move[1]}.")
        if remove:
            source_changes.remove(run, remove)
            say(f"Removed {', '.join(remove)} from the sources of {collection}. The images that came from there stay.")


def _ingest(
    settings: "Settings", collection: str, sources: "Sequence[str]", classify: bool, schedule: str | None = None
) -> bool:
    """Returns False if a source or a file failed."""
    from imgsearch.cli.status import show
    from imgsearch.operations.runs.ingest import ingest

    report, problems = ingest(settings, collection, sources, classify=classify, schedule=schedule)
    show(console, report, steps=False)
    if not classify:
        say(
            "Not classified: safe search hides images without a score. Add safe:off to a query to see them, "
            "or score them with `imgsearch classify`.",
            "yellow",
        )
    return not problems


def _serve(settings: "Settings") -> None:
    from imgsearch.cli.serve import run_server
    from imgsearch.operations.runs.context import stop_spark

    stop_spark()
    run_server(settings, open_browser=True)

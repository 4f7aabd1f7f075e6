"""The `imgsearch` command. Each subcommand imports what is heavy only when it runs."""

import os
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer

from imgsearch.cli import (
    backfill,
    classify,
    enricher,
    evaluate,
    export,
    ingest,
    inspect,
    operations,
    search,
    serve,
    services,
    status,
    takedown,
)
from imgsearch.core.errors import UserError
from imgsearch.core.masking import mask_logs
from imgsearch.core.progress import say

app = typer.Typer(
    name="imgsearch",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: dict[str, list[Any]] = {
    "Ingest": [
        ingest.demo,
        ingest.ingest,
        ingest.register,
        classify.classify,
        classify.ocr,
        inspect.inspect,
        status.status,
    ],
    "Search": [search.search, export.export, export.trends, serve.serve],
    "Takedown": [takedown.block, takedown.unblock, takedown.verdict, takedown.blocks, takedown.embargo],
    "Operations": [
        services.up,
        services.down,
        backfill.backfill,
        operations.upgrade,
        operations.withdraw,
        operations.rebuild,
        operations.verify,
        operations.clean,
        operations.backup,
        operations.restore,
        operations.doctor,
    ],
    "Other tools": [enricher.enricher],
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(operations.on_usable_home(_command))
app.add_typer(evaluate.app, name="evaluate", rich_help_panel="Other tools")
_PASSED_ON = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
app.command(rich_help_panel="Operations", context_settings=_PASSED_ON)(services.airflow)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("imgsearch"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Image search for web archives. All state is in the folder that IMGSEARCH_HOME names."""


def main() -> None:
    mask_logs()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="imgsearch")
    except (UserError, OSError) as error:
        if os.environ.get("IMGSEARCH_TRACEBACK"):
            raise
        say(f"Error: {error}", "red")
        sys.exit(1)
    except ModuleNotFoundError as error:
        say(
            f"Error: this command needs {error.name}, which a search machine lacks. Run it on a full installation.",
            "red",
        )
        sys.exit(1)

"""`imgsearch up`, `down` and `airflow`."""

import os
import sys
from typing import Annotated

import typer

from imgsearch.core.masking import masked
from imgsearch.core.progress import say


def up() -> None:
    """Start this home's Solr, Airflow and search page in the background, and print their addresses."""
    from imgsearch.core.settings import load_settings
    from imgsearch.services import airflow_setup, stack

    settings = load_settings()
    for name, address in stack.up(settings).items():
        print(f"{name:<8} {masked(address)}")
    # A pipe may end in a log, where no password belongs.
    password = f"{airflow_setup.password(settings)}, kept " if sys.stdout.isatty() else ""
    print(f"Airflow's user is {airflow_setup.USER}. Its password is {password}in {airflow_setup.passwords(settings)}")
    if settings.airflow_broker_url:
        say("Tasks wait for workers: `imgsearch airflow celery worker`, and another with `--queues gpu`.", "yellow")
    say("`imgsearch down` stops them.", "dim")


def down() -> None:
    """Stop what this home started: Airflow, the search page and Solr."""
    from imgsearch.core.settings import load_settings
    from imgsearch.services import stack

    stopped = stack.down(load_settings().home)
    say(f"Stopped {', '.join(stopped)}." if stopped else "Nothing was running.")


def airflow(
    arguments: Annotated[list[str] | None, typer.Argument(help="Passed to Airflow as they are.")] = None,
) -> None:
    """Run Airflow's own command line, set up for this home."""
    from imgsearch.core.settings import load_settings
    from imgsearch.services import airflow_setup

    settings = load_settings()
    given = arguments or ["--help"]
    command = airflow_setup.command(given)
    environment = airflow_setup.environment(settings)
    airflow_setup.prepare_for(settings, given)
    os.execve(command[0], command, environment)

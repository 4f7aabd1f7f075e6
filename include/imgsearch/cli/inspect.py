"""`imgsearch inspect`."""

import json
from collections import Counter
from typing import Annotated

import typer

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say


def inspect(
    files: Annotated[list[str], typer.Argument(help="ARC, WARC, WACZ or HTML files, or PDFs.")],
    url: Annotated[
        str, typer.Option(help="The address that an HTML file's links are relative to.")
    ] = "http://localhost/",
) -> None:
    """Print a JSON line for each capture and reference in a file. Needs neither Spark nor Solr."""
    from imgsearch.archive.discovery import normalise
    from imgsearch.operations.reports.inspection import inspect_file

    failed = False
    for file in files:
        counters = Counter[str]()
        flaws: list[str] = []
        try:
            for line in inspect_file(normalise(file), url, counters, flaws):
                print(json.dumps(line, ensure_ascii=False))
        except UserError as error:
            say(f"Error: {error}", "red")
            failed = True
            continue
        if counters:
            counts = (f"{count:,} {name.replace('.', ': ').replace('_', ' ')}" for name, count in counters.items())
            say(f"{file}: {', '.join(counts)}", "dim")
        if flaws:
            say(f"{file} is damaged: {'; '.join(flaws)}", "yellow")
    if failed:
        raise typer.Exit(1)

"""`imgsearch export` and `imgsearch trends`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from imgsearch.cli import search as shared
from imgsearch.core.errors import UserError


def export(
    query: Annotated[list[str] | None, typer.Argument(help="Without one: every image that is not blocked.")] = None,
    format: Annotated[str, typer.Option(help="jsonl, csv, warc, or dataset: a folder with the pictures.")] = "jsonl",
    mode: shared.Mode = "text",
    similar: shared.Similar = None,
    ranking: shared.RankingName = None,
    fold: shared.Fold = False,
    safe: Annotated[
        bool | None, typer.Option(help="Hide unsafe and unclassified images. On by default when there is a query.")
    ] = None,
    start: shared.Start = None,
    end: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="DATE|FOLDER", help="Captured at or before; and the folder for a dataset."),
    ] = None,
    site: shared.Sites = None,
    collection: shared.Collections = None,
    type: shared.Types = None,
    size: shared.Sizes = None,
    kind: shared.Kinds = None,
    color: shared.Colors = None,
    image: shared.Picture = None,
    match: shared.Match = "similar",
    crop: shared.Crop = None,
    has_text: shared.HasText = None,
    thumbnails: Annotated[bool, typer.Option("--thumbnails", help="A dataset of thumbnails, not originals.")] = False,
) -> None:
    """Write all the results of a search to standard output, or as a data set to a folder."""
    options = dict(locals())

    from itertools import chain, islice

    from imgsearch.core.progress import say
    from imgsearch.search.export import datasets, export_rows
    from imgsearch.search.export.formats import FORMATS
    from imgsearch.search.request.parameters import parse_request
    from imgsearch.search.request.values import TIME, choice
    from imgsearch.search.results.links import Links

    format, ends = (
        choice("--format", format, [*FORMATS, "dataset", "warc"]),
        [end] if isinstance(end, str) else end or [],
    )
    ends = sorted(ends, key=lambda each: not TIME.fullmatch(each))
    folder = Path(ends.pop()).expanduser() if format == "dataset" and ends else None
    if format == "dataset" and not folder:
        raise UserError("A dataset needs a folder: give --to FOLDER.")
    if thumbnails and not folder:
        raise UserError("--thumbnails goes with --format dataset.")
    if format == "warc" and sys.stdout.isatty():
        raise UserError("A WARC is no text. Send it to a file: > images.warc.gz")
    searcher = shared.open_searcher(parameters := shared.api_parameters(options | {"end": ends[-1:]}))
    request = parse_request(parameters := shared.with_picture(searcher, parameters, image))
    request, links = request if safe else export_rows.widened(request), Links.of(searcher.settings)
    dataset = datasets.Dataset(searcher, parameters, request, links, thumbnails)
    if folder:
        say(f"{dataset.to_folder(folder)['count']:,} images are in {folder}.")
    elif format == "warc":
        sys.stdout.buffer.writelines(dataset.as_warc())
    else:
        rows = (row for row, _ in searcher.with_rows(request, links))
        sys.stdout.buffer.writelines(FORMATS[format](chain(list(islice(rows, 1)), rows)))  # a failure comes first
    sys.stdout.buffer.flush()
    if lost := dataset.unreadable:
        say(
            f"{len(lost):,} originals cannot be read, and the manifest lists them. "
            f"{lost[0]['archiveFile']}: {lost[0]['error']}",
            "yellow",
        )
    if dataset.found.hint:
        say(dataset.found.hint, "yellow")


def trends(
    queries: Annotated[list[str], typer.Argument(help="Up to four. Quote one of several words.")],
    format: Annotated[str, typer.Option(help="table, csv or json.")] = "table",
    mode: shared.Mode = "text",
    safe: Annotated[bool, typer.Option(help="Leave out unsafe and unclassified images.")] = True,
    start: shared.Start = None,
    end: shared.End = None,
    site: shared.Sites = None,
    collection: shared.Collections = None,
    type: shared.Types = None,
    size: shared.Sizes = None,
    kind: shared.Kinds = None,
    color: shared.Colors = None,
    has_text: shared.HasText = None,
) -> None:
    """Compare queries by their share of each year's images."""
    parameters = shared.api_parameters(locals())

    import json

    from rich.console import Console
    from rich.table import Table

    from imgsearch.core.progress import printable
    from imgsearch.search.request.values import choice
    from imgsearch.search.results import trend_counts

    format = choice("--format", format, ("table", "csv", "json"))
    told = trend_counts.trends(shared.open_searcher(parameters), queries, parameters)
    if format == "csv":
        sys.stdout.buffer.writelines(trend_counts.as_csv(told))
    elif format == "json":
        print(json.dumps(told, ensure_ascii=False))
    else:
        table = Table("year", "images", *map(printable, told["queries"]), box=None)
        for row in told["years"]:
            shares = (f"{share:.2%} ({count:,})" for count, share in zip(row["counts"], row["shares"], strict=True))
            table.add_row(row["year"], f"{row['images']:,}", *shares)
        Console(markup=False, emoji=False).print(table)

"""`imgsearch export` and `imgsearch trends`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsearch.cli import options
from imgsearch.cli.search import by_picture, open_searcher
from imgsearch.client.arguments import as_parameters
from imgsearch.core.errors import UserError
from imgsearch.core.progress import printable, say
from imgsearch.search.request.values import TIME, choice

if TYPE_CHECKING:
    from imgsearch.search.export.exporter import Export


@options.with_filters
def export(
    query: Annotated[list[str] | None, typer.Argument(help="Without one: every image that is not blocked.")] = None,
    format: Annotated[str, typer.Option(help="jsonl, csv, warc, or dataset: a folder with the pictures.")] = "jsonl",
    mode: options.Mode = "text",
    similar: options.Similar = None,
    ranking: options.RankingName = None,
    fold: options.Fold = False,
    safe: Annotated[
        bool | None, typer.Option(help="Hide unsafe and unclassified images. On by default when there is a query.")
    ] = None,
    image: options.Picture = None,
    match: options.Match = "similar",
    crop: options.Crop = None,
    thumbnails: Annotated[bool, typer.Option("--thumbnails", help="A dataset of thumbnails, not originals.")] = False,
    start: options.Start = None,
    to: Annotated[
        list[str] | None,
        typer.Option(metavar="DATE|FOLDER", help="Captured at or before; and the folder for a dataset."),
    ] = None,
    **filters: Any,
) -> None:
    """Write all the matches of a search to standard output, or as a data set to a folder."""
    from imgsearch.search.export import datasets
    from imgsearch.search.export.exporter import Export
    from imgsearch.search.export.writers import WRITERS
    from imgsearch.search.results.links import Links

    format = choice("--format", format, WRITERS)
    dates = sorted(to or (), key=lambda value: not TIME.fullmatch(value))  # a folder comes last
    folder = Path(dates.pop()).expanduser() if format == "dataset" and dates else None
    if format == "dataset" and not folder:
        raise UserError("A dataset needs a folder: give --to FOLDER.")
    if thumbnails and not folder:
        raise UserError("--thumbnails goes with --format dataset.")
    if format == "warc" and sys.stdout.isatty():
        raise UserError("A WARC is no text. Send it to a file: > images.warc.gz")
    named: dict[str, object] = {"q": " ".join(query or ()), "mode": mode, "from": start, "to": dates[-1:]}
    named |= {"similar": similar, "match": match, "ranking": ranking, "fold": fold, "thumbnails": thumbnails}
    parameters = as_parameters(named, filters, safe=safe)
    searcher = open_searcher(parameters)
    parameters |= by_picture(searcher, image, crop)
    matches = Export(searcher, parameters, Links.of(searcher.settings), everything=not safe)
    matches.need_index()
    if folder:
        manifest = datasets.write_folder(matches, folder)
        say(f"{manifest['count']:,} images are in {folder}.")
        if manifest["leftOver"]:
            say(f"{len(manifest['leftOver']):,} more no longer match. They were kept, and the manifest lists them.")
    else:
        sys.stdout.buffer.writelines(WRITERS[format].write(matches))
        sys.stdout.buffer.flush()
    _say_what_is_lacking(matches)


def _say_what_is_lacking(export: "Export") -> None:
    if export.unreadable:
        pictures = "thumbnails" if export.thumbnails else "originals"
        count = len(export.unreadable)
        say(f"This export is not complete: {count:,} {pictures} cannot be read, and the manifest lists them.", "yellow")
        say(next(iter(export.causes.values())), "yellow")
    if export.results.cut_at:
        say(f"This export is cut at the best {export.results.cut_at:,} matches by appearance. Narrow it.", "yellow")
    if export.results.hint:
        say(export.results.hint, "yellow")


@options.with_filters
def trends(
    queries: Annotated[list[str], typer.Argument(help="Up to four. Quote one of several words.")],
    format: Annotated[str, typer.Option(help="table, csv or json.")] = "table",
    mode: options.Mode = "text",
    safe: Annotated[bool, typer.Option(help="Leave out unsafe and unclassified images.")] = True,
    start: options.Start = None,
    end: options.End = None,
    **filters: Any,
) -> None:
    """Compare queries by their share of each year's images."""
    from rich.console import Console
    from rich.table import Table

    from imgsearch.search.results import trend_counts

    format = choice("--format", format, ("table", "csv", "json"))
    parameters = as_parameters({"mode": mode, "from": start, "to": end}, filters, safe=safe)
    counts = trend_counts.trends(open_searcher(parameters), queries, parameters)
    if format == "csv":
        sys.stdout.buffer.writelines(trend_counts.as_csv(counts))
    elif format == "json":
        print(json.dumps(counts, ensure_ascii=False))
    else:
        table = Table("year", "images", *map(printable, counts["queries"]), box=None)
        for row in counts["years"]:
            shares = (f"{share:.2%} ({count:,})" for count, share in zip(row["counts"], row["shares"], strict=True))
            table.add_row(row["year"], f"{row['images']:,}", *shares)
        Console(markup=False, emoji=False).print(table)
    if counts.get("totalIsEstimate"):
        say("The counts by appearance are estimates.", "yellow")

"""`imgsearch export`."""

import sys
from typing import Annotated

import typer

from imgsearch.cli import search as shared


def export(
    query: Annotated[list[str] | None, typer.Argument(help="Without one: every image that is not blocked.")] = None,
    format: Annotated[str, typer.Option(help="jsonl or csv.")] = "jsonl",
    mode: shared.Mode = "text",
    similar: shared.Similar = None,
    ranking: shared.RankingName = None,
    fold: shared.Fold = False,
    safe: Annotated[
        bool | None, typer.Option(help="Hide unsafe and unclassified images. On by default when there is a query.")
    ] = None,
    start: shared.Start = None,
    end: shared.End = None,
    site: shared.Sites = None,
    collection: shared.Collections = None,
    type: shared.Types = None,
    size: shared.Sizes = None,
    kind: shared.Kinds = None,
    color: shared.Colors = None,
    image: shared.Picture = None,
) -> None:
    """Write all the results of a search to standard output."""
    parameters = shared.api_parameters(locals())

    from dataclasses import replace
    from itertools import chain, islice

    from imgsearch.core.progress import say
    from imgsearch.search.formats import FORMATS
    from imgsearch.search.request import parse_request
    from imgsearch.search.values import choice

    write = FORMATS[choice("--format", format, FORMATS)]
    searcher = shared.open_searcher(parameters)
    request = parse_request(shared.with_picture(searcher, parameters, image))
    rows = searcher.every_match(request) if safe else searcher.export(request)
    first = list(islice(rows, 1))  # so that a failure comes before the CSV header
    sys.stdout.buffer.writelines(write(chain(first, rows)))
    sys.stdout.buffer.flush()
    if hint := searcher.search(replace(request, limit=0, safe=request.safe and bool(safe or request.q))).hint:
        say(hint, "yellow")

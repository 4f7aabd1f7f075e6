"""The options that `search`, `export` and `trends` share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from imgsearch.search.request.filter_table import FILTERS, Filter

_Command = TypeVar("_Command", bound=Callable[..., None])


def _filter_option(name: str, description: str, metavar: str) -> Any:
    return typer.Option(name, help=description, metavar=metavar, rich_help_panel="Filters")


Start = Annotated[str | None, _filter_option("--from", "Captured at or after: yyyy up to yyyyMMddHHmmss.", "DATE")]
End = Annotated[str | None, _filter_option("--to", "Captured at or before.", "DATE")]
Mode = Annotated[str, typer.Option(help="text, visual (what the picture shows) or hybrid (both).")]
Similar = Annotated[str | None, typer.Option(metavar="DIGEST", help="Find images that look like this one.")]
Picture = Annotated[Path | None, typer.Option(metavar="FILE", help="Find images that look like this picture.")]
Match = Annotated[str, typer.Option(help="By a picture: similar, copies (the same picture, oldest first) or both.")]
Crop = Annotated[str | None, typer.Option(metavar="BOX", help="The part of --image: left,top,width,height, or auto.")]
RankingName = Annotated[str | None, typer.Option(metavar="NAME", help="A named ranking, such as arquivo.")]
Fold = Annotated[bool, typer.Option("--fold", help="One result for each group of near-duplicates.")]


def with_filters(command: _Command) -> _Command:
    """Gives a command that takes `**filters` an option for each filter of the table."""
    signature = inspect.signature(command)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    options = {filter.option: _annotation(filter) for filter in FILTERS.values()}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.items()
    ]
    command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ |= options
    return command


def _annotation(filter: Filter) -> Any:
    name = filter.option.replace("_", "-")
    if filter.is_switch:
        both_flags = f"--{name}/--no-{name.removeprefix('has-')}"
        return Annotated[bool | None, _filter_option(both_flags, filter.description, "")]
    option = _filter_option(f"--{name}", filter.description, name.rpartition("-")[2].upper())
    return Annotated[list[str] | None, option] if filter.most_values > 1 else Annotated[str | None, option]

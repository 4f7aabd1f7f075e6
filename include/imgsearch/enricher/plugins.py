"""Filters and file types that other packages add through entry points."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.enricher.document import Document, FileType

FILTERS = "imgsearch.enricher.filters"
FILE_TYPES = "imgsearch.enricher.file_types"

Filter = Callable[[Document, Mapping[str, str]], None]


def checked_filter(name: str) -> str:
    installed = entry_points(group=FILTERS).names
    if name not in installed:
        raise ValueError(f"no installed package has a filter {name!r} (installed: {', '.join(installed) or 'none'})")
    filter_named(name)
    return name


@cache
def filter_named(name: str) -> Filter:
    return _load(entry_points(group=FILTERS)[name], callable, "a function")


@cache
def file_types() -> list[FileType]:
    entries = sorted(entry_points(group=FILE_TYPES), key=lambda entry: entry.name)
    return [_load(entry, lambda loaded: isinstance(loaded, FileType), "a FileType") for entry in entries]


def _load(entry: EntryPoint, fits: Callable[[Any], bool], expected: str) -> Any:
    try:
        loaded = entry.load()
    except Exception as error:
        raise UserError(f"The plugin {entry.name} ({entry.value}) does not load: {error!r}.") from error
    if not fits(loaded):
        raise UserError(f"The plugin {entry.name} ({entry.value}) must be {expected}.")
    return loaded

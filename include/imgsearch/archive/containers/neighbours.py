"""The files in which a writer may have gone on when one was full."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from imgsearch.archive.containers import wacz
from imgsearch.archive.sources import ReadError, Source, file_system, is_web, reading

_MAX_NEIGHBOURS = 20


def neighbours(url: str, member: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    """Yields the name and stream of the next files in the WACZ, or else the folder, as far as they can be opened."""
    with suppress(ReadError, *wacz.ZIP_ERRORS):
        if member:
            with Source(url) as source, wacz.seekable(source, b"") as stream:
                members = wacz.members(stream)
                for name in _next(member, filter(is_wanted, members)):
                    yield name, wacz.open_member(stream, *members[name])
        elif not is_web(url):
            folder, slash, own = url.rpartition("/")
            with reading():
                paths = file_system(url).ls(folder + slash, detail=False)
            for name in _next(own, filter(is_wanted, (path.rpartition("/")[2] for path in paths))):
                with suppress(ReadError), Source(folder + slash + name) as stream:
                    yield name, stream


def _next(own: str, names: Iterable[str]) -> list[str]:
    """Returns the names after `own` in the alphabet, then those before it."""
    return sorted(set(names) - {own}, key=lambda name: (name < own, name))[:_MAX_NEIGHBOURS]

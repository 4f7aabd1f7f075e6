"""Many images read back from one archive file, in one pass."""

from collections.abc import Callable

from imgsearch.archive.captures.originals import Unread, Wanted, read_originals
from imgsearch.archive.sources import ReadError
from imgsearch.core.records import Location


def read_each(wanted: dict[str, Location], add: Callable[[str, bytes], None]) -> None:
    """Takes what it has read out of `wanted`, so that a second try reads only the rest."""
    for result in read_originals(Wanted(digest, [location]) for digest, location in wanted.items()):
        if isinstance(result, Unread):
            raise ReadError(result.error)
        add(result.digest, result.data)
        del wanted[result.digest]

"""Many images read back from one archive file, in one pass."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing

from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.captures.originals import images_in
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.sources import ReadError
from imgsearch.core.records import Location


def read_each(wanted: dict[str, Location], add: Callable[[str, bytes], None]) -> None:
    """Takes what it has read out of `wanted`, so that a second try reads only the rest."""
    if not wanted:
        return
    left = Counter(wanted.values())
    with closing(Archive(url := next(iter(left)).file, Skipper(url))) as archive:
        for record in archive.records_at(list(left)):
            for digest, payload in images_in(record):
                if wanted.get(digest) == record.location:
                    add(digest, payload)
                    del wanted[digest]
                    left[record.location] -= 1
                if not left[record.location]:
                    break
    if wanted:
        raise ReadError("has changed since it was extracted")

"""What a collection's sources hold now."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from imgsearch.archive import discovery
from imgsearch.archive.containers.reader import has_archive_name
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn
from imgsearch.store.ledger.catalog import Collection


@dataclass
class Listing:
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # by URL. One that only a list names has no facts
    counters: Counter[str] = field(default_factory=Counter)
    listed: list[str] = field(default_factory=list)  # sources
    absent: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def lacks(self, url: str) -> bool:
        return not self.files.get(url) and not self._may_be_in(self.unreadable, url)

    def disowns(self, url: str) -> bool:
        """Whether the source that had it is still there, or was removed, and no source names it."""
        return url not in self.files and not self._may_be_in([*self.absent, *self.unreadable], url)

    def _may_be_in(self, sources: list[str], url: str) -> bool:
        if any(below(source, url) is not None for source in sources):
            return True
        may_be_lists = not all(map(has_archive_name, sources))
        return may_be_lists and all(below(source, url) is None for source in self.listed)


def root(source: str) -> str:
    """A glob's folder, or the source itself."""
    return re.sub(r"/[^/]*[*?].*", "", source).rstrip("/")


def below(source: str, url: str) -> str | None:
    """What follows the source's root in `url`; None if it is not below that."""
    start = root(source)
    return url[len(start) :] if f"{url}/".startswith(f"{start}/") else None


def list_sources(collection: Collection, known: frozenset[str]) -> Listing:
    listing = Listing()
    for source in collection.sources:
        try:
            found = discovery.find(source, known)
        except discovery.NoFiles as error:
            warn(str(error))
            listing.counters["empty_sources"] += 1
            listing.listed.append(source)
            if any(below(source, url) is not None for url in known):  # as the folder of an unmounted disk is
                listing.errors.append(f"{error} It had some before: is it mounted?")
            continue
        except UserError as error:
            warn(f"{error} `imgsearch register {collection.name}` can --move or --remove a source.")
            listing.counters["bad_sources"] += 1
            listing.errors.append(str(error))
            if not isinstance(error, discovery.IsIndex):  # whose lines format 1 took for files
                (listing.absent if str(error).endswith("does not exist.") else listing.unreadable).append(source)
            continue
        listing.listed.append(source)
        listing.files |= found.files
        for name, urls, why in (
            ("waiting", found.waiting, "still being written"),
            ("ignored", found.ignored, "not an ARC, WARC or WACZ file"),
        ):
            listing.counters[name] += len(urls)
            if urls:
                say(f"Left out, {why}: {urls[0]}{f' and {len(urls) - 1:,} more' if urls[1:] else ''}", "dim")
    return listing

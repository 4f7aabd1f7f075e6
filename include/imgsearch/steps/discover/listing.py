"""What a collection's sources hold now."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from imgsearch.archive import discovery
from imgsearch.archive.containers.reader import has_archive_name
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn
from imgsearch.store.ledger.catalog import Collection

_PROBLEMS_NAMED = 5


@dataclass
class Listing:
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # by URL. One that only a list names has no facts
    counters: Counter[str] = field(default_factory=Counter)
    listed: list[str] = field(default_factory=list)  # sources that gave all their files
    absent: list[str] = field(default_factory=list)  # sources whose files are away, and may come back
    unreadable: list[str] = field(default_factory=list)  # sources of which nothing is known
    empty: dict[str, str] = field(default_factory=dict)  # sources with no file, each with the message that says so
    errors: list[str] = field(default_factory=list)  # one for each bad source

    def judge_empty_sources(self, missing: Sequence[str]) -> None:
        """An empty source that had one of the `missing` files is bad: it looks like a disk that is not mounted."""
        for source, reason in self.empty.items():
            if any(below(source, url) is not None for url in missing):
                error = f"{reason} It had some before: is it mounted? If they have gone for good, remove the source."
                self.listed.remove(source)
                self.absent.append(source)
                self.errors.append(error)
                warn(error)
            else:
                self.counters["empty_sources"] += 1
                warn(reason)

    def lacks(self, url: str) -> bool:
        return not self.files.get(url) and not self._may_be_in(self.unreadable, url)

    def disowns(self, url: str) -> bool:
        """Says whether no source names the file, although the one that had it could be listed or was removed."""
        return url not in self.files and not self._may_be_in([*self.absent, *self.unreadable], url)

    def _may_be_in(self, sources: list[str], url: str) -> bool:
        if any(below(source, url) is not None for source in sources):
            return True
        may_be_lists = not all(map(has_archive_name, sources))
        return may_be_lists and all(below(source, url) is None for source in self.listed)


def root(source: str) -> str:
    """Returns a glob's folder, or the source itself."""
    return re.sub(r"/[^/]*[*?].*", "", source).rstrip("/")


def below(source: str, url: str) -> str | None:
    """Returns what follows the source's root in `url`, or None if it is not below that."""
    start = root(source)
    return url[len(start) :] if f"{url}/".startswith(f"{start}/") else None


def list_sources(collection: Collection, known: frozenset[str]) -> Listing:
    listing = Listing()
    advice = f"`imgsearch register {collection.name}` can --move or --remove a source."
    for source in collection.sources:
        try:
            contents = discovery.find(source, known)
        except discovery.NoFiles as error:
            listing.listed.append(source)
            listing.empty[source] = str(error)
            continue
        except UserError as error:
            warn(f"{error} {advice}")
            listing.errors.append(str(error))
            if not isinstance(error, discovery.IsIndex):  # a CDX index is the source of no file
                (listing.absent if str(error).endswith("does not exist.") else listing.unreadable).append(source)
            continue
        listing.files |= contents.files
        if problem := _problem_of_list(source, contents, known):
            warn(problem)
            listing.errors.append(problem)
            listing.absent.append(source)
        else:
            listing.listed.append(source)
        if contents.title:
            say(f"Left out, as the title of {source}: {contents.title[:80]!r}", "dim")
        _left_out(listing, "waiting", contents.waiting, "still being written")
        _left_out(listing, "ignored", contents.ignored, "not an ARC, WARC or WACZ file")
    return listing


def _problem_of_list(source: str, contents: discovery.SourceFiles, known: frozenset[str]) -> str:
    """A list file stays readable when the disk that it points to is not mounted."""
    if contents.problems:
        return " ".join(contents.problems[:_PROBLEMS_NAMED])
    if not any(contents.files.values()) and not known.isdisjoint(contents.files):
        return f"None of the files that {source} names can be found. Is their disk mounted?"
    return ""


def _left_out(listing: Listing, counter: str, urls: list[str], why: str) -> None:
    listing.counters[counter] += len(urls)
    if urls:
        more = f" and {len(urls) - 1:,} more" if len(urls) > 1 else ""
        say(f"Left out, {why}: {urls[0]}{more}", "dim")

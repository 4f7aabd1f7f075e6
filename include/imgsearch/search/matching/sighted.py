"""Site, collection and year hold for one sighting together.

Most images have every combination of their sites, collections and years, and the plain filters are right for them. The
others list theirs in the field `sighted`, as index/documents.py spells them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from imgsearch.core.urls import site_of
from imgsearch.index.documents import LISTS_SIGHTED, from_term
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query

TAG = "sighted"
FIELDS = ("sighted", "sites", "collection", "years", "days", "pageHost")  # what `match` reads

_LAST = 99991231235959


@dataclass(frozen=True)
class Sighted:
    """Each of `sites` and `collections` is the values of one filter: a parameter, or an operator in the query."""

    sites: tuple[Sequence[str], ...]
    collections: tuple[Sequence[str], ...]
    start: int
    end: int

    @staticmethod
    def of(request: SearchRequest, query: Query) -> "Sighted":
        sites, collections = (
            tuple(filter(None, [request.filters.get(name), query.filters.get(name)]))
            for name in ("siteSearch", "collection")
        )
        return Sighted(sites, collections, request.start or 0, request.end or _LAST)

    def __len__(self) -> int:
        """How many of site, collection and dates are asked for."""
        return bool(self.sites) + bool(self.collections) + ((self.start, self.end) != (0, _LAST))

    def clauses(self) -> Iterator[str]:
        """To go beside the plain filters."""
        years = f"<{self.start // 10**10:04}-{self.end // 10**10:04}>"
        for sites, names in product(self.sites or [[""]], self.collections or [[]]) if len(self) > 1 else ():
            collections = f"({'|'.join(map(_literal, names))})" if names else ".+"
            lacking = (f"-sighted:/{years} {_reversed(site)} {collections}/" for site in sites)
            yield f"*:* -(+sighted:{LISTS_SIGHTED} {' '.join(lacking)})"

    def has_site(self, host: str) -> bool:
        return not self.sites or any(
            f".{host}".endswith(site[1:]) if site.startswith("*.") else site_of(host) == site for site in self.sites[0]
        )

    def has_collection(self, name: str) -> bool:
        return not self.collections or name in self.collections[0]

    def match(self, document: Mapping[str, Any]) -> dict[str, str] | None:
        """The year, site and collection of the image's oldest sighting that is asked for."""
        years = [str(day // 10**4) for day in document.get("days", ()) if self._has_day(day)] or [
            year for year in document.get("years", ()) if self.start // 10**10 <= int(year) <= self.end // 10**10
        ]
        names = list(filter(self.has_collection, document.get("collection", ())))
        sites = list(filter(self.has_site, document.get("sites") or [""]))
        own = site_of(document.get("pageHost", ""))
        found: Iterable[tuple[str, str, str]] = product(sorted(years)[:1], sites, names[:1])
        if listed := [from_term(term) for term in document.get("sighted", ()) if term != LISTS_SIGHTED]:
            asked = {*years}, {*sites, *[""] * (not self.sites)}, {*names}
            found = (each for each in listed if all(value in its for value, its in zip(each, asked, strict=True)))
        oldest = min(found, key=lambda each: (each[0], not each[1], each[1] != own, each), default=None)
        return dict(zip(("year", "site", "collection"), oldest, strict=True)) if oldest else None

    def _has_day(self, day: int) -> bool:
        return self.start // 10**6 <= day <= self.end // 10**6


def _reversed(site: str) -> str:
    labels = ",".join(map(_literal, reversed(site.removeprefix("*.").split("."))))
    return f"{labels}(,[^ ]+)?" if site.startswith("*.") else labels


def _literal(text: str) -> str:
    """A character that could be syntax matches any one. The plain filter tells those apart."""
    return re.sub(r"[^\w-]", "[^ ]", text)

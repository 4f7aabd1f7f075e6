"""Site, collection and year hold for one sighting together.

Most images have every combination of their sites, collections and years, and the plain filters are right for them. The
others list theirs in the field `sighted`, as index/documents.py spells them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product

from imgsearch.core.urls import surt_key
from imgsearch.index.documents import LISTS_SIGHTED, YEAR, from_term
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query

TAG = "sighted"
LISTING = f"sighted:{LISTS_SIGHTED}"  # the clause for the images that list their sightings

_LAST = 99991231235959
_FIRST_YEAR = 1991  # of the web
_DAY = 10**6  # in a time of the form yyyyMMddHHmmss


@dataclass(frozen=True)
class Sighted:
    """What a search asks of a sighting.

    Each member of `sites` and `collections` is the values of one filter: a parameter, or an operator in the query.
    """

    sites: tuple[Sequence[str], ...] = ()
    collections: tuple[Sequence[str], ...] = ()
    start: int = 0
    end: int = _LAST
    # The index does not tie these two to the others.
    page: str | None = None  # a SURT
    found_in: Sequence[str] = ()

    @staticmethod
    def of(request: SearchRequest, query: Query) -> "Sighted":
        def asked(parameter: str) -> tuple[Sequence[str], ...]:
            return tuple(filter(None, [request.filters.get(parameter), query.filters.get(parameter)]))

        pages = request.filters.get("pageURL")
        page = surt_key(pages[0]) if pages else None
        dates = request.start or 0, request.end or _LAST
        return Sighted(asked("siteSearch"), asked("collection"), *dates, page, request.filters.get("foundIn", ()))

    def __len__(self) -> int:
        """Counts how many of site, collection and dates are asked for."""
        return bool(self.sites) + bool(self.collections) + ((self.start, self.end) != (0, _LAST))

    def clauses(self) -> Iterator[str]:
        """Yields the Solr clauses that go beside the plain filters."""
        if len(self) > 1:
            for patterns in self._patterns():
                lacking = " ".join(f"-sighted:/{pattern}/" for pattern in patterns)
                yield f"*:* -(+{LISTING} {lacking})"

    def is_among(self, terms: Sequence[str]) -> bool:
        """Tells whether an image that lists these terms meets the clauses."""
        listed = [from_term(term) for term in terms if term != LISTS_SIGHTED]
        in_time = [(site, collection) for year, site, collection in listed if self.has_year(int(year))]
        for sites, names in product(self.sites or [[]], self.collections or [[]]):
            passing = [site for site, collection in in_time if not names or collection in names]
            if not any(not sites or any(_covers(wanted, site) for wanted in sites) for site in passing):
                return False
        return True

    def shown_time(self) -> tuple[str, dict[str, str]]:
        """Returns a Solr function for the date under which each match is shown, and the parameters that it names.

        Where that is not the date of the document's own sighting, it gives the image's first date in the same year.
        """
        if not self:
            return "imgTstamp", {}
        own = [" ".join(f"ownSighting:/{pattern}/" for pattern in patterns) for patterns in self._patterns()]
        parameters = {"shownOwn": _all([f"imgTstamp:[{self.start} TO {self.end}]", *own])}
        function = "firstCapture"
        last_year = min(self.end // YEAR, datetime.now(UTC).year)
        for year in range(last_year, max(self.start // YEAR, _FIRST_YEAR) - 1, -1):
            within = replace(self, start=max(self.start, year * YEAR), end=min(self.end, (year + 1) * YEAR - 1))
            days = f"days:[{within.start // _DAY} TO {within.end // _DAY}]"
            parameters[f"shownIn{year}"] = _all([days, *within.clauses()])
            function = f"if(exists(query($shownIn{year})),def(firstIn{year},firstCapture),{function})"
        return f"if(exists(query($shownOwn)),imgTstamp,{function})", parameters

    def has_site(self, site: str) -> bool:
        return all(any(_covers(wanted, site) for wanted in sites) for sites in self.sites)

    def has_collection(self, name: str) -> bool:
        return all(name in names for names in self.collections)

    def has_page(self, url: str | None) -> bool:
        return not self.page or (url is not None and surt_key(url) == self.page)

    def has_source(self, source: str) -> bool:
        return not self.found_in or source in self.found_in

    def has_time(self, time: int) -> bool:
        return self.start <= time <= self.end

    def has_year(self, year: int) -> bool:
        return self.start // YEAR <= year <= self.end // YEAR

    def _patterns(self) -> Iterator[list[str]]:
        """Yields lists of patterns for a term of year, site and collection. One pattern of each list must match."""
        years = f"<{self.start // YEAR:04}-{self.end // YEAR:04}>"
        for sites, names in product(self.sites or [[]], self.collections or [[]]):
            collections = f"({'|'.join(map(_literal, names))})" if names else ".+"
            yield [f"{years} {site} {collections}" for site in [*map(_reversed, sites)] or ["[^ ]*"]]


def _all(clauses: Sequence[str]) -> str:
    return "{!lucene}" + " ".join(f"+({clause})" for clause in clauses)


def _covers(wanted: str, site: str) -> bool:
    return f".{site}".endswith(wanted[1:]) if wanted.startswith("*.") else site == wanted


def _reversed(site: str) -> str:
    labels = ",".join(map(_literal, reversed(site.removeprefix("*.").split("."))))
    return f"{labels}(,[^ ]+)?" if site.startswith("*.") else labels


def _literal(text: str) -> str:
    """A character that could be syntax matches any one. The plain filter tells those apart."""
    return re.sub(r"[^\w-]", "[^ ]", text)

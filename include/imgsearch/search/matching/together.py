"""Counts each year, site and collection as the search that it would be, in which the three hold for one sighting.

Plain counts take the filters one by one. That is too many only for the images that list their sightings.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from imgsearch.search.matching.filters import DATES, among, once
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.sighted import LISTING, TAG, Sighted
from imgsearch.search.reader import Document, Reader
from imgsearch.search.request.filter_table import FILTERS

FIELDS = {"year": DATES} | {name: FILTERS[name].field for name in ("siteSearch", "collection")}
# This facet counts every match whose list may matter.
LISTING_FACET = {"type": "query", "q": LISTING, "domain": {"excludeTags": [*FIELDS.values(), TAG]}}

# Solr tries each value on the whole index, however few images match. So the lists of this many are read here instead.
_MOST_READ = 5000

Values = dict[str, Counter[str]]  # by facet, the count of each value
_Asked = Mapping[str, Mapping[str, Sighted]]  # by facet, what the search for each value would ask


def without_own(name: str) -> dict[str, list[str]]:
    """Returns the domain of one of these facets, which leaves out its own filter and the demand for one sighting."""
    return {"excludeTags": [FIELDS[name], TAG]}


@dataclass(frozen=True)
class Together:
    reader: Reader
    plan: Plan
    matches: Mapping[str, Any]  # Solr's query

    def corrected(self, plain: Values, listing: int) -> Values:
        """Returns those of the `plain` counts that can change, given how many matches list their sightings."""
        if not listing:
            return {}
        asked = {name: {value: self._choosing(name, value) for value in plain[name]} for name in plain.keys() & FIELDS}
        asked = {name: values for name, values in asked.items() if any(len(each) > 1 for each in values.values())}
        if asked and listing > _MOST_READ:
            return self._counted_by_solr(asked)
        return {name: plain[name] - failing for name, failing in self._failing(asked, listing).items()}

    def _failing(self, asked: _Asked, most: int) -> Values:
        """Counts the matches that have a value, but in no sighting that passes the other filters."""

        @cache
        def read(*filters: str) -> list[Document]:
            return self.reader.find(self.matches, filters, fl=",".join(("sighted", *FIELDS.values())), rows=most)[0]

        return {
            name: Counter(
                value
                for document in read(*self.plan.without_filter(name).filters_one_by_one, LISTING)
                for value in document.get(FIELDS[name], ())
                if value in values and not values[value].is_among(document["sighted"])
            )
            for name, values in asked.items()
        }

    def _counted_by_solr(self, asked: _Asked) -> Values:
        facets = {}
        for name, values in asked.items():
            tried = {}
            for place, (value, sighted) in enumerate(values.items()):
                clause = " ".join(f"+({part})" for part in (among(FIELDS[name], [value]), *sighted.clauses()))
                tried[str(place)] = {"type": "query", "q": once(clause)}
            facets[name] = {"type": "query", "q": "*:*", "domain": without_own(name), "facet": tried}
        reply = self.reader.select({**self.matches, "json.facet": json.dumps(facets)}, self.plan.filters, rows=0)
        counts: Values = {}
        for name, values in asked.items():
            answers = reply.get("facets", {}).get(name, {})
            counts[name] = Counter({value: answers.get(str(at), {}).get("count", 0) for at, value in enumerate(values)})
        return counts

    def _choosing(self, name: str, value: str) -> Sighted:
        """Returns what a search asks after a click on a facet's value."""
        request = self.plan.request
        if name == "year":
            request = replace(request, start=int(f"{value}0101000000"), end=int(f"{value}1231235959"))
        else:
            request = replace(request, filters={**request.filters, name: (value,)})
        return Sighted.of(request, self.plan.query)

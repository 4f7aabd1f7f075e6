"""Asks Solr's graph of vectors for the images that are nearest to one vector and pass a search's filters.

Solr takes longer to hand a broad filter to the graph than to search the graph. So the filters are first applied to the
neighbours among all images, and go into the graph only if too few of those pass. Each set of neighbours is a filter of
its own, since Solr keeps such a set for the next request, and searches again for one that is part of a longer clause.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from imgsearch.index.vector_codes import Probe
from imgsearch.search.matching.filters import once, quoted
from imgsearch.search.matching.ranking import HIT_FIELDS, Hit
from imgsearch.search.reader import Reader

BREADTH = 12_000  # the neighbours that a search keeps in view. docs/performance.md has the recall that this gives
_SPARE = 1.2  # a search misses some of its last neighbours, so more are asked for than must be right
_GUESS = 3  # a filter's matches are seldom over this many times those among the neighbours of all images


@dataclass(frozen=True)
class Graph:
    reader: Reader
    probe: Probe
    filters: Sequence[str]

    def nearest(self, count: int) -> list[Hit]:
        """Returns the closest `count` images, each with the cosine of its code as its score."""
        breadth = _breadth_for(count)
        hits = self.closest([self._among_all(breadth)], count)
        return hits if len(hits) == count else self.closest([self._among_passing(breadth)], count)

    def holding(self, least: float, most: int) -> str:
        """Returns a filter for neighbours among which are all from a cosine of `least`, or else the closest `most`."""
        breadth = _breadth_for(most)
        neighbours = self._among_all(breadth)
        if self._has_room(neighbours, breadth, least) or (passing := self.count([neighbours])) > most:
            return neighbours
        narrower = max(breadth // _GUESS, passing * _GUESS)  # a filtered search is slow at full breadth
        neighbours = self._among_passing(narrower)
        if narrower < breadth and self._has_room(neighbours, narrower, least):
            return neighbours
        return self._among_passing(breadth)

    def closest(self, filters: Sequence[str], count: int, start: int = 0) -> list[Hit]:
        """Returns some of the images that also pass these filters, closest first."""
        query = {"q": f"{{!func}}{self.probe.score}", "fl": f"{HIT_FIELDS},score"}
        hits, _ = self.reader.find(query, [*self.filters, *filters], start=start, rows=count)
        return [hit | {"score": self.probe.cosine(hit["score"])} for hit in hits]

    def count(self, filters: Sequence[str]) -> int:
        return self.reader.count({"q": "*:*"}, [*self.filters, *filters])

    def reaching(self, least: float) -> str:
        """Returns a clause for cosines from `least` up. It reads the vector of every image that it is asked about."""
        return f'({{!frange l={self.probe.score_of(least):.9f} v="{self.probe.score}"}})'

    @property
    def by_cosine(self) -> dict[str, str]:
        """Solr's parameters for an order by the cosine, which is also the score."""
        cosine = f"linear({self.probe.score},{self.probe.slope:.9f},{self.probe.offset:.9f})"
        return {"q": f"{{!func}}{cosine}", "sort": "score desc,imgDigest asc"}

    def _has_room(self, neighbours: str, breadth: int, least: float) -> bool:
        """Tells whether the neighbours reach well below a cosine of `least`, so that they hold all above it."""
        return self.reader.count({"q": "*:*"}, [neighbours, once(self.reaching(least))]) * _SPARE < breadth

    def _among_all(self, breadth: int) -> str:
        return f'({{!knn f={self.probe.field} topK={breadth} v="{self.probe.numbers}"}})'

    def _among_passing(self, breadth: int) -> str:
        # If Solr cached the filters as one, the set that it keeps for the neighbours would hold on to all their bits.
        passing = f"{{!bool cache=false {' '.join(f'filter={quoted(clause)}' for clause in self.filters)}}}"
        return f'({{!knn f={self.probe.field} topK={breadth} preFilter={quoted(passing)} v="{self.probe.numbers}"}})'


def _breadth_for(count: int) -> int:
    return max(BREADTH, round(count * _SPARE))

"""The images that look like a search's target: those that match, the nearest after them, and a sample of the rest.

Only the closest are listed. Further matches stay in Solr, which counts, sorts and pages them.
"""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache, cached

from imgsearch.models.encoder import Target
from imgsearch.search.matching.filters import among, once
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import Hit, digests_of
from imgsearch.search.visual.graph import Graph
from imgsearch.search.visual.vectors import Vectors

MOST_MATCHES = 10_000
# The sample holds one digest in so many. Three standard errors of a total from it are at most 6%.
SAMPLE_WEIGHT = 16

_SPARE = 1.2  # the codes misorder the last neighbours, so there may be further matches even if some of those are none
_KEPT_HITS = 150_000


@dataclass(frozen=True)
class Further:
    """The matches that can be reached, but are not listed."""

    graph: Graph
    neighbours: str  # Solr's filter for a set that holds them
    listed: Sequence[str]  # the digests of the matches and the nearest that are listed
    least: float  # their lowest cosine
    count: int = 0

    @property
    def filters(self) -> list[str]:
        """These cost less than `clause`, for which Solr searches its graph again."""
        return [self.neighbours, once(self._narrowing)]

    @property
    def clause(self) -> str:
        return f"+{self.neighbours} {self._narrowing}"

    def among(self, digests: Collection[str]) -> list[Hit]:
        """Returns the hits of those of these images that are further matches."""
        if not digests:
            return []
        return self.graph.closest([*self.filters, once(among("imgDigest", digests))], len(digests))

    @property
    def _narrowing(self) -> str:
        return f"+{self.graph.reaching(self.least)} -{among('imgDigest', self.listed)}"


@dataclass(frozen=True)
class Lookalikes:
    matches: Sequence[Hit] = ()  # closest first
    nearest: Sequence[Hit] = ()
    further: Further | None = None
    sample: str | None = None  # if there are over MOST_MATCHES, Solr's filter for a sample of the others

    @property
    def is_cut(self) -> bool:
        return self.sample is not None

    @property
    def cut_at(self) -> int | None:
        return MOST_MATCHES if self.is_cut else None

    @property
    def clauses(self) -> list[str]:
        """Each match that can be reached meets one of these."""
        listed = [among("imgDigest", digests_of(self.matches))] if self.matches else []
        return [*listed, self.further.clause] if self.further else listed


class LookalikeFinder:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        # The page asks for a search's results and its counts at once, and then for each further page.
        kept: LRUCache[object, Lookalikes] = LRUCache(_KEPT_HITS, getsizeof=_size)
        self._find_once = cached(kept, _key, condition=threading.Condition())(self._find)

    def find(self, plan: Plan) -> Lookalikes:
        return self._find_once(plan.target, plan) if plan.target else Lookalikes()

    def _find(self, target: Target, plan: Plan) -> Lookalikes:
        neighbours = self._vectors.nearest(target.vector, target.near, plan.ranking.neighbours, plan.filters)
        matches = [hit for hit in neighbours if hit["score"] >= target.match]
        listed = Lookalikes(matches, neighbours[len(matches) :])
        if len(matches) * _SPARE <= plan.ranking.neighbours:
            return listed
        graph = self._vectors.graph(target.vector, plan.filters)
        further = Further(graph, graph.holding(target.match, MOST_MATCHES), digests_of(neighbours), target.match)
        count = graph.count(further.filters)
        room = MOST_MATCHES - len(matches)
        if count <= room:
            return replace(listed, further=replace(further, count=count) if count else None)
        (last,) = graph.closest(further.filters, 1, start=room - 1)
        further = replace(further, least=last["score"])
        further = replace(further, count=graph.count(further.filters))
        return Lookalikes(matches, (), further, _sample(further, target.match))


def _sample(further: Further, least: float) -> str:
    """Digests are uniform, so a range of them is a fair sample. It also finds close matches that the graph missed."""
    digests = f'filter(imgDigest:[* TO "{2**16 // SAMPLE_WEIGHT:04x}"}})'
    return f"+{digests} +{further.graph.reaching(least)} -({further.clause}) -{among('imgDigest', further.listed)}"


def _size(lookalikes: Lookalikes) -> int:
    return 100 + len(lookalikes.matches) + len(lookalikes.nearest)


def _key(target: Target, plan: Plan) -> object:
    """Nothing is used again while the index is changing."""
    version = plan.guard.generation, plan.guard.indexed_at or object()
    return target.vector.tobytes(), target.match, target.near, plan.ranking.neighbours, tuple(plan.filters), version

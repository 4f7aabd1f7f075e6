"""The images that look like a search's target: those that match, the nearest after them, and a sample of the rest."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache, cached

from imgsearch.models.encoder import Target
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import Hit
from imgsearch.search.visual.vectors import Vectors

MOST_MATCHES = 10_000

_GROWTH = 7  # each request for neighbours asks for this many times more than the one before
_SPARE = 1.2  # quantized vectors misorder the last few neighbours, so more are asked for than must be right
_LEAST_SAMPLE = 800  # matches; three standard errors of an estimate from them are 11%
_FIRST_SAMPLE_BITS = 16  # the first range that is tried holds one digest in 2**16
_KEPT_HITS = 150_000


@dataclass(frozen=True)
class Lookalikes:
    matches: Sequence[Hit] = ()  # closest first
    nearest: Sequence[Hit] = ()
    # If there are over MOST_MATCHES: all the matches within a range of digests, and how many times as many there are.
    sample: Sequence[Hit] = ()
    sample_weight: int = 0

    @property
    def is_cut(self) -> bool:
        return bool(self.sample_weight)


class LookalikeFinder:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        # The page asks for a search's results and its counts at once, and then for each further page.
        kept: LRUCache[object, Lookalikes] = LRUCache(_KEPT_HITS, getsizeof=_size)
        self._find_once = cached(kept, _key, condition=threading.Condition())(self._find)

    def find(self, plan: Plan) -> Lookalikes:
        return self._find_once(plan.target, plan) if plan.target else Lookalikes()

    def _find(self, target: Target, plan: Plan) -> Lookalikes:
        neighbours = self._neighbours(target, plan.ranking.neighbours, plan.filters)
        matches = _matches(target, neighbours)
        if len(matches) <= MOST_MATCHES:
            return Lookalikes(matches, neighbours[len(matches) : plan.ranking.neighbours])
        return Lookalikes(matches[:MOST_MATCHES], (), *self._sample(target, plan.filters))

    def _neighbours(self, target: Target, count: int, filters: Sequence[str]) -> list[Hit]:
        """Asks for more and more neighbours, until it has every match or over MOST_MATCHES of them."""
        most = round(MOST_MATCHES * _SPARE)
        while True:
            neighbours = self._vectors.nearest(target.vector, target.near, count, filters)
            if count >= most or len(_matches(target, neighbours)) * _SPARE <= count:
                return neighbours
            count = min(most, count * _GROWTH)

    def _sample(self, target: Target, filters: Sequence[str]) -> tuple[list[Hit], int]:
        """Digests are uniform, so a range of them is a fair sample. It is widened until it holds enough matches."""
        bits = _FIRST_SAMPLE_BITS
        while True:
            within = f'imgDigest:[* TO "{2**16 >> bits:04x}"}}'
            sample = _matches(target, self._neighbours(target, 2 * _LEAST_SAMPLE, [*filters, within]))
            if len(sample) >= _LEAST_SAMPLE or bits == 1:
                return sample, 2**bits
            doublings = (_LEAST_SAMPLE // (len(sample) + 1)).bit_length()
            bits = max(1, bits - min(max(1, doublings), 5))


def _matches(target: Target, neighbours: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in neighbours if hit["score"] >= target.match]


def _size(lookalikes: Lookalikes) -> int:
    return 100 + len(lookalikes.matches) + len(lookalikes.nearest) + len(lookalikes.sample)


def _key(target: Target, plan: Plan) -> object:
    """Nothing is used again while the index is changing."""
    version = plan.guard.generation, plan.guard.indexed_at or object()
    return target.vector.tobytes(), target.match, target.near, plan.ranking.neighbours, tuple(plan.filters), version

"""A vector as the index holds it: a few hundred bytes, whose product with a query's bytes is close to their cosine.

The codes are constants of the index's format, so they are as good for a home's first image as for its last.
docs/search.md has the method and what it loses.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import orjson

PROJECTION = Path(__file__).with_name("projection.npz")  # tools/make_projection.py fits it
PADDING = 8  # the last bytes of a projected code
LENGTH = 127 * PADDING**0.5  # of a projected code with its padding

_PROJECTED_MODEL = "siglip2-base-patch16-224"
# The projection shortens a picture's difference from the average one. This makes as many images match as would without.
_STRETCH = 1.04
_MOST = 127
_LUCENE_SCALE = 2**15  # Lucene scores bytes as 0.5 + their product / (their number * this)


@dataclass(frozen=True)
class Probe:
    """A query's vector as one field of the index takes it. A cosine is `offset` + `slope` * Solr's score."""

    field: str
    numbers: str
    offset: float
    slope: float

    @property
    def score(self) -> str:
        """Solr's function for a document's score."""
        return f"vectorSimilarity({self.field},{self.numbers})"

    def cosine(self, score: float) -> float:
        return self.offset + self.slope * score

    def score_of(self, cosine: float) -> float:
        return (cosine - self.offset) / self.slope


class Code(Protocol):
    field: str

    def stored(self, vector: np.ndarray) -> list[float]: ...

    def probe(self, vector: np.ndarray) -> Probe: ...


class Projected:
    """Keeps how a picture differs from the average one, along the directions that queries ask about most."""

    field = "vectorCode"

    def __init__(self) -> None:
        with np.load(PROJECTION) as fitted:
            self._mean = fitted["mean"]
            self._of_picture = fitted["of_picture"].astype(np.float32)
            self._of_query = fitted["of_query"].astype(np.float32)

    def stored(self, vector: np.ndarray) -> list[float]:
        """Pads each code to one length. Otherwise long codes take all the graph's links, and others cannot be found."""
        code = self._of_picture @ (vector - self._mean)
        padding = (max(0, LENGTH**2 - code @ code) / PADDING) ** 0.5
        return _as_bytes(np.append(code, [padding] * PADDING))

    def probe(self, vector: np.ndarray) -> Probe:
        weights = np.append(_STRETCH * (self._of_query @ vector), [0] * PADDING)
        return _probe(self.field, weights, float(vector @ self._mean))


class Whole:
    """Keeps every dimension, for a model that the projection was not fitted to."""

    field = "wholeVectorCode"

    def stored(self, vector: np.ndarray) -> list[float]:
        return _as_bytes(vector * _MOST)

    def probe(self, vector: np.ndarray) -> Probe:
        return _probe(self.field, vector / _MOST, 0)


@cache
def code_of(model: str) -> Code:
    """Returns the code for a model's vectors. A folder with a copy of the default model is known by its name."""
    return Projected() if Path(model).name.endswith(_PROJECTED_MODEL) else Whole()


def _probe(field: str, weights: np.ndarray, base: float) -> Probe:
    """The cosine is `base` + the product of `weights` and a stored code."""
    step = float(np.abs(weights).max()) / _MOST
    slope = step * len(weights) * _LUCENE_SCALE
    return Probe(field, orjson.dumps(_as_bytes(weights / step)).decode(), base - slope / 2, slope)


def _as_bytes(numbers: np.ndarray) -> list[float]:
    return list(np.rint(numbers).clip(-_MOST, _MOST).astype(np.int8).tolist())

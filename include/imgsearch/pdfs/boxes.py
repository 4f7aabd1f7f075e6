"""Rectangles on a page as a reader shows it: in points, from the top left corner, after the page's rotation."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def around(points: Iterable[tuple[float, float]]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return max(0, self.right - self.left)

    @property
    def height(self) -> float:
        return max(0, self.bottom - self.top)

    @property
    def area(self) -> float:
        return self.width * self.height

    def transposed(self) -> "Box":
        return Box(self.top, self.left, self.bottom, self.right)

    def union(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def overlap(self, other: "Box") -> "Box":
        """Returns what both cover. Its `width` is what they share sideways, even where one is above the other."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def distance(self, other: "Box") -> float:
        shared = self.overlap(other)
        return math.hypot(max(0, shared.left - shared.right), max(0, shared.top - shared.bottom))

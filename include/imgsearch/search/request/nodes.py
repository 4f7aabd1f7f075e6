"""The nodes of a query's tree. Each is a condition that an image meets or does not."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

LEAST_PREFIX = 3  # letters before the star


@dataclass(frozen=True)
class Words:
    """A word, a phrase or a prefix, anywhere in an image's texts or in one place, such as `alt`."""

    text: str
    place: str = ""
    quoted: bool = False
    required: bool = False  # by a plus sign or by quotes

    @property
    def prefix(self) -> str | None:
        """Returns the letters before the star, if this is a prefix."""
        start = self.text.removesuffix("*")
        if self.quoted or start == self.text or len(start) < LEAST_PREFIX:
            return None
        return start if all(unicodedata.category(letter)[0] in "LMN" for letter in start) else None


@dataclass(frozen=True)
class Among:
    """The image has one of these values of a filter. With no values, every image passes."""

    parameter: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Not:
    node: "Node"


@dataclass(frozen=True)
class All:
    nodes: tuple["Node", ...] = ()


@dataclass(frozen=True)
class Either:
    nodes: tuple["Node", ...]


Node = Words | Among | Not | All | Either


def walk(node: Node, negated: bool = False) -> Iterator[tuple[Node, bool]]:
    """Yields the node and all nodes below it, each with whether it counts against an image."""
    yield node, negated
    if isinstance(node, Not):
        yield from walk(node.node, not negated)
    elif isinstance(node, All | Either):
        for child in node.nodes:
            yield from walk(child, negated)

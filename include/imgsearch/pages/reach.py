"""Which parts of a page are near enough to its pictures to be worth reading. Most of a long page is not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from imgsearch.pages.prose import UNSEEN

REACH = 900  # characters from a picture, past which lies neither its caption nor its context
_MOST_STEPS = 200


@dataclass(frozen=True)
class Reach:
    """Elements, by their `mem_id`."""

    starts: set[int]  # from each of these, all is read up to the next picture
    ways: set[int]  # they hold a start, a picture or a heading


def reach_of(targets: Sequence[LexborNode], headings: Iterable[LexborNode]) -> Reach:
    ways = with_ancestors(targets)
    keys = {target.mem_id for target in targets}
    starts = [_start_before(target, keys, ways) for target in targets]
    return Reach({start.mem_id for start in starts}, ways | with_ancestors([*starts, *headings]))


def with_ancestors(nodes: Iterable[LexborNode]) -> set[int]:
    keys: set[int] = set()
    for first in nodes:
        node: LexborNode | None = first
        while node is not None and (key := node.mem_id) not in keys:
            keys.add(key)
            node = node.parent
    return keys


def _start_before(target: LexborNode, targets: set[int], ways: set[int]) -> LexborNode:
    """Goes back from a picture until enough text lies between, or another picture. Returns the last element passed."""
    node = start = target
    length = 0
    for _ in range(_MOST_STEPS):
        previous = node.prev
        if previous is None:
            if (parent := node.parent) is None or parent.tag == "body":
                break
            node = parent
            continue
        node = previous
        while node.mem_id in ways and node.mem_id not in targets and (last := node.last_child) is not None:
            node = last
        if node.mem_id in targets:
            break
        if not node.is_element_node:
            length += len((node.text_content or "").strip())
        elif node.tag not in UNSEEN:
            start = node
            length += len(node.text(strip=True))
        if length > REACH:
            break
    return start

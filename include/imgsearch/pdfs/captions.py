"""Which block of text is the caption of which picture. A block gains by its place, and by not being running text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from imgsearch.pdfs.boxes import Box
from imgsearch.pdfs.text import LABEL, Block, Style

_WORTH = {"below": 1.0, "beside": 0.65, "inside": 0.6, "above": 0.6, "corner": 0.45, "far": 0.45}
_WORTH_IF_ABOVE = _WORTH | {"above": 1.0, "below": 0.6}
_LEAST_SCORE = 0.4
_SURE_SCORE = 0.6
_POINTER = re.compile(r"^[<◀◄▲▼▶►←↑→↓]|\s[>▶►◀◄▲▼←↑→↓]$|^(?:above|below|left|right)\s?[:,]", re.I)
_CREDIT = re.compile(r"©|(?:[fp]h?oto\w*|credit|source|fuente|fonte|quelle)\s?[:©]", re.I)
_MOST_CHARACTERS = 700
_LEAST_BODY = 400  # characters in one style, from which that is the page's running text
_MARGIN = 0.06  # of the page's height, where running heads and page numbers stand
_CONTEXT_REACH = 100  # pt


class Caption(NamedTuple):
    text: str = ""
    source: str = ""  # "pdf" if it is set as a caption, and "sibling" if it only stands near


class _Candidate(NamedTuple):
    picture: int  # by their places in the lists
    block: int
    place: str
    merit: float


def captions_of(pictures: Sequence[Box], blocks: Sequence[Block], page: Box) -> list[Caption]:
    """Returns a caption, or an empty one, for each picture. Only a block that runs under several goes to several."""
    body = _body_style(blocks)
    candidates = list(_candidates(pictures, blocks, body, page))
    worth = _WORTH_IF_ABOVE if _captions_stand_above(candidates) else _WORTH
    chosen: dict[int, _Candidate] = {}  # by picture
    places: dict[int, str] = {}  # by block, once it is taken
    for candidate in sorted(candidates, key=lambda candidate: -worth[candidate.place] - candidate.merit):
        if candidate.picture in chosen or worth[candidate.place] + candidate.merit < _LEAST_SCORE:
            continue
        picture = pictures[candidate.picture]
        runs_under = picture.overlap(blocks[candidate.block].box).width > 0.3 * picture.width
        if candidate.block not in places or (runs_under and places[candidate.block] == candidate.place == "below"):
            chosen[candidate.picture] = candidate
            places[candidate.block] = candidate.place
    free = [block for at, block in enumerate(blocks) if at not in places and block.lines <= 2 and block.style != body]
    captions = [Caption() for _ in pictures]
    for candidate in chosen.values():
        text = _with_its_other_lines(blocks[candidate.block], candidate.place, free)
        is_sure = worth[candidate.place] + candidate.merit >= _SURE_SCORE
        captions[candidate.picture] = Caption(text, "pdf" if is_sure else "sibling")
    return captions


def text_near(picture: Box, blocks: Sequence[Block], caption: str) -> str:
    """Returns the blocks around a picture but for its caption, the nearest first."""
    distances = sorted((picture.distance(block.box), block.text) for block in blocks if block.text not in caption)
    return " ".join(text for distance, text in distances if distance < _CONTEXT_REACH)


def _body_style(blocks: Sequence[Block]) -> Style | None:
    styles = Counter[Style]()
    for block in blocks:
        if block.lines > 2:
            styles.update(block.styles)
    return next((style for style, count in styles.most_common(1) if count >= _LEAST_BODY), None)


def _candidates(
    pictures: Sequence[Box], blocks: Sequence[Block], body: Style | None, page: Box
) -> Iterator[_Candidate]:
    for at, block in enumerate(blocks):
        if len(block.text) > _MOST_CHARACTERS or sum(map(str.isalpha, block.text)) < 3:
            continue
        is_in_margin = block.box.bottom < _MARGIN * page.height or block.box.top > (1 - _MARGIN) * page.height
        for number, picture in enumerate(pictures):
            if (place := _place(picture, block, body)) and not _is_cut_off(picture, block, blocks):
                merit = _merit(picture, block, place, body)
                yield _Candidate(number, at, place, merit - 0.3 if is_in_margin else merit)


def _captions_stand_above(candidates: list[_Candidate]) -> bool:
    """In a column of pictures most texts stand between two. The first and the last show on which side they belong."""
    likely = [candidate for candidate in candidates if candidate.merit > -0.45]
    above = {candidate.block for candidate in likely if candidate.place == "above"}
    below = {candidate.block for candidate in likely if candidate.place == "below"}
    return bool(above & below) and above > below


def _place(picture: Box, block: Block, body: Style | None) -> str | None:
    box = block.box
    size = block.style.size
    shared = picture.overlap(box)
    stands_out = LABEL.match(block.text) or (body and size < 0.95 * body.size)
    if picture.distance(box) > 12 + (6 if stands_out else 2.5) * size:
        # A note in the outer margin, or the next cell of a table.
        is_apart = size < 0.8 * body.size if body else picture.distance(box) < picture.width
        return "far" if is_apart and block.lines > 1 and shared.height > 0.8 * box.height else None
    if shared.width > 0.4 * min(picture.width, box.width):
        if box.top > picture.bottom - 1.2 * size:
            return "below"
        if box.bottom < picture.top + 1.2 * size:
            return "above"
        is_at_an_edge = min(picture.bottom - box.bottom, box.top - picture.top) < 0.2 * picture.height
        is_phrase = " " in block.text  # a single word labels a part of the picture
        return "inside" if is_at_an_edge and is_phrase and box.area < 0.25 * picture.area else None
    return "beside" if shared.height > 0.5 * min(picture.height, box.height) else "corner"


def _is_cut_off(picture: Box, block: Block, blocks: Sequence[Block]) -> bool:
    """Says whether a paragraph stands between a picture and a block above or below it."""
    between = picture.overlap(block.box)
    between = between._replace(top=between.bottom, bottom=between.top)
    paragraphs = (other.box for other in blocks if other.lines > 1 and other.box.height <= between.height)
    return any(box.overlap(between).area > 0.3 * between.area for box in paragraphs)


def _merit(picture: Box, block: Block, place: str, body: Style | None) -> float:
    box = block.box
    size = block.style.size
    if place == "far":
        return -0.0001 * picture.distance(box)
    merit = -0.06 * picture.distance(box) / size
    if LABEL.match(block.text) or _POINTER.search(block.text):
        return merit + 0.6
    if _CREDIT.match(block.text):
        merit -= 0.25  # it joins the caption that it follows
    if place in ("below", "above"):
        left = box.left - picture.left
        right = box.right - picture.right
        if box.width > 1.3 * picture.width + 2 * size:
            merit -= 0.3
        elif box.width < 0.5 * picture.width and min(abs(left), abs(right), abs(left + right) / 2) > 2 * size:
            merit -= 0.3  # it is neither flush with the picture nor centred
    return merit + _merit_of_style(picture, block, place, body)


def _merit_of_style(picture: Box, block: Block, place: str, body: Style | None) -> float:
    size = block.style.size
    if body and size < 0.95 * body.size:
        return 0.3
    if body and size > 1.15 * body.size:
        return -0.62 if place == "below" else -0.15  # a heading under a picture starts something else
    if body and block.style != body:
        return 0.15
    if body and block.text[0].islower():
        return -0.7  # the running text goes on round the picture
    if place == "beside" and picture.overlap(block.box).height > block.box.height - size:
        return -0.08
    if block.lines > 3:
        return -0.7 if body else -0.3
    return -0.3 if body and place != "below" else 0


def _with_its_other_lines(caption: Block, place: str, free: Sequence[Block]) -> str:
    """A caption may have a title or a credit in another style, on the side that is away from the picture."""
    before = after = ""
    for other in free:
        reach = 0.7 * max(other.style.size, caption.style.size)
        if caption.box.overlap(other.box).width > 0.5 * min(caption.box.width, other.box.width):
            if place != "below" and -reach / 2 < caption.box.top - other.box.bottom < reach:
                before = other.text
            elif place != "above" and -reach / 2 < other.box.top - caption.box.bottom < reach:
                after = other.text if other.style.size <= caption.style.size else after
    return f"{before} {caption.text} {after}".strip()

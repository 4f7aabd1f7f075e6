"""Which side of a picture its caption is on, among pictures and lines that follow each other."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from imgsearch.pages.layout import LINE, PARAGRAPH, RULE, Block, Worth
from imgsearch.pages.prose import MAX_TEXT

_REACH = 12  # blocks from a picture
_LINES_BETWEEN = 6  # with more between two pictures, they do not take turns with their captions
_ENOUGH = 60  # characters, after which a caption does not go on into another paragraph
_PROSE = 250  # characters; a longer line is more likely the page's own text
_CLEAR = 2  # the least lead of one side, for a picture that has no others to follow
_NUMBERED = re.compile(r"(?:fig|abb|afb|bild|plate|(?:f|ph)oto|image[mn]?|рис|[図图圖])\w{0,5}\.? ?\d", re.I)


@dataclass(slots=True)
class Side:
    """The free lines on one side of a run, the nearest first, each with the gap on its near side."""

    lines: list[Block] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)
    ends_at: Block | None = None  # the picture that it runs into


@dataclass(slots=True)
class Run:
    """Pictures with no words between them."""

    pictures: list[Block]
    before: Side
    after: Side


@dataclass(frozen=True, slots=True)
class Choice:
    pictures: list[Block]
    lines: list[Block]
    second: list[Block]  # the next best lines


@dataclass(frozen=True, slots=True)
class Strip:
    """Blocks that follow each other: a box's, or a column's. `gaps` replaces the blocks' own where they differ."""

    blocks: Sequence[Block]
    start: int
    end: int
    gaps: dict[int, int] = field(default_factory=dict)
    is_grid: bool = False  # then pictures in different cells do not share a caption

    def gap_before(self, index: int) -> int:
        return self.gaps.get(index, self.blocks[index].gap)


def choose(strip: Strip, indexes: Sequence[int], least: Worth, taken: Collection[Block]) -> Iterator[Choice]:
    """Chooses lines of at least some worth for the pictures at these indexes of the strip."""
    for series in _series(list(_runs(strip, indexes, least, taken))):
        lean = _lean_of_series(series)
        is_story = _is_story(series)
        # Then a picture with text on one side only has it, whichever way the series leans.
        is_shared = is_story or (len(series) == 2 and abs(lean) < 1)
        for run in series:
            before = _caption(run.before, backwards=True)
            after = _caption(run.after, backwards=False)
            lead = lean + _lean_of_run(run) if before and after else 0
            in_story = is_story and abs(lead - lean) < _CLEAR
            if before and after and (in_story or _has_both(run, lead, len(series))):
                yield Choice(run.pictures, [before[0], *(after if before[0].is_heading else after[:1])], [])
            elif after and lead >= 0 and (before or lean >= 0 or is_shared):
                yield Choice(run.pictures, after[:1] if is_story else after, before)
            elif before and (after or lean <= 0 or is_shared):
                yield Choice(run.pictures, before[:1] if is_story else before, after)


def _runs(strip: Strip, indexes: Sequence[int], least: Worth, taken: Collection[Block]) -> Iterator[Run]:
    groups: list[list[int]] = []
    for index in indexes:
        if groups and _are_together(strip, groups[-1][-1], index):
            groups[-1].append(index)
        else:
            groups.append([index])
    for group in groups:
        before = _side(strip, range(group[0] - 1, max(strip.start, group[0] - _REACH) - 1, -1), least, taken)
        after = _side(strip, range(group[-1] + 1, min(strip.end, group[-1] + 1 + _REACH)), least, taken)
        yield Run([strip.blocks[index] for index in group], before, after)


def _are_together(strip: Strip, first: int, second: int) -> bool:
    if second - first > _REACH or strip.gap_before(second) >= RULE:
        return False
    if strip.is_grid and second in strip.gaps:
        return False
    return not any(block.worth or block.is_picture for block in strip.blocks[first + 1 : second])


def _side(strip: Strip, outwards: range, least: Worth, taken: Collection[Block]) -> Side:
    side = Side()
    gap = 0
    for index in outwards:
        block = strip.blocks[index]
        gap = max(gap, strip.gap_before(index if outwards.step > 0 else index + 1))
        if block.is_picture:
            side.ends_at = block
            break
        if block in taken:
            break
        if block.worth >= least:
            side.lines.append(block)
            side.gaps.append(gap)
            gap = 0
    return side


def _series(runs: list[Run]) -> Iterator[list[Run]]:
    """Splits runs into series in which pictures and short texts take turns."""
    start = 0
    for end, (run, following) in enumerate(pairwise(runs), 1):
        if run.after.ends_at is not following.pictures[0] or not 0 < len(run.after.lines) <= _LINES_BETWEEN:
            yield runs[start:end]
            start = end
    if runs:
        yield runs[start:]


def _is_story(series: list[Run]) -> bool:
    """Tells whether the pictures stand in running text: several like paragraphs between them, and fewer at the ends."""
    inner = [run.after for run in series[:-1]]
    at_ends = max(len(series[0].before.lines), len(series[-1].after.lines), 1)
    return bool(inner) and all(
        len(side.lines) > at_ends and side.gaps[-1] >= PARAGRAPH and side.lines[0].style == side.lines[-1].style
        for side in inner
    )


def _lean_of_series(series: list[Run]) -> float:
    """Returns more than 0 if the captions follow their pictures, and less if they come first.

    The ends of the series show it: a caption there is missing on one side, or is unlike the texts in between.
    """
    if len(series) == 1:
        return 0
    first = series[0].before
    last = series[-1].after
    lean = _likeness(last, [run.after for run in series[:-1]]) - _likeness(first, [run.before for run in series[1:]])
    inner_gaps = [(run.after.gaps[0], following.before.gaps[0]) for run, following in pairwise(series)]
    lean += sum(_sign(far - near) for near, far in inner_gaps) / len(inner_gaps)
    introductions = sum(_introduces(run.before.lines[0]) for run in series[1:])
    lean -= 2 * introductions / len(inner_gaps)
    # With nothing else to go by, a caption follows its picture and a story leads up to it.
    return lean + (0.3 if median(len(run.after.lines[0].text) for run in series[:-1]) < _PROSE else -0.3)


def _likeness(end: Side, inner: list[Side]) -> float:
    """Returns how much the text at one end of a series looks like the captions inside it, from 0 to 6."""
    if not end.lines:
        return 0
    line = end.lines[0]
    others = [side.lines[0] for side in inner]
    same_style = sum(other.style == line.style for other in others) / len(others)
    same_gap = sum(side.gaps[0] == end.gaps[0] for side in inner) / len(inner)
    length = median(len(other.text) for other in others)
    same_length = min(length + 20, len(line.text) + 20) / max(length + 20, len(line.text) + 20)
    is_free = end.ends_at is None  # or it may be the next picture's
    return 1 + is_free + 2 * same_style + same_gap + same_length


def _lean_of_run(run: Run) -> float:
    """Returns a lean like that of a series, from the two lines that touch the pictures."""
    before = run.before.lines[0]
    after = run.after.lines[0]
    gap_before = run.before.gaps[0]
    gap_after = run.after.gaps[0]
    lean = _sign(gap_before - gap_after) * (6 if max(gap_before, gap_after) >= RULE else 1.5)
    lean += _claim(after, run.pictures[-1]) - _claim(before, run.pictures[0])
    if _introduces(before):
        lean -= 3
    if _introduces(after) and run.after.ends_at and len(run.after.lines) == 1:
        lean -= 2
    if after.is_heading and not before.is_heading:
        lean -= 1
    return lean


def _claim(line: Block, picture: Block) -> float:
    """Returns how much a line looks like a caption of the picture."""
    claim = 0.0
    if picture.href and picture.href == line.href and not picture.href.startswith(("#", "javascript:;")):
        claim += 6
    if _NUMBERED.match(line.text):
        claim += 4
    if not {"i", "small"}.isdisjoint(line.style.split()):
        claim += 1
    if len(line.text) > _PROSE:
        claim -= 1
    return claim


def _has_both(run: Run, lead: float, runs_in_series: int) -> bool:
    before = run.before.lines[0]
    if runs_in_series == 1:
        return abs(lead) < _CLEAR or (before.is_heading and run.after.gaps[0] < RULE and lead < 0)
    # A title above each picture and a text below it: two lines of different looks stand between the pictures.
    inner = run.after if run.after.ends_at and len(run.after.lines) > 1 else run.before
    is_titled = before.is_heading or "b" in before.style.split()
    return is_titled and len(inner.lines) > 1 and before.style != run.after.lines[0].style and abs(lead) < 2 * _CLEAR


def _caption(side: Side, *, backwards: bool) -> list[Block]:
    """Returns the nearest line, and those that go with it, the nearest first."""
    lines = side.lines[:1]
    length = sum(len(line.text) for line in lines)
    for line, gap in zip(side.lines[1:], side.gaps[1:], strict=True):
        if length >= MAX_TEXT or gap > max(PARAGRAPH, side.gaps[0]) or (backwards and lines[-1].is_heading):
            break
        if gap > max(LINE, side.gaps[0]) and line.box is lines[-1].box:
            break  # an empty line
        is_title = backwards and line.is_heading and len(lines) == 1
        if gap > LINE and not is_title and (length > _ENOUGH or line.is_heading or not _goes_on(side, line)):
            break
        lines.append(line)
        length += len(line.text)
    return lines


def _goes_on(side: Side, line: Block) -> bool:
    """A second paragraph belongs to a short first one if the two fill the space up to the next picture, or the end."""
    return len(side.lines) <= 3 and not _introduces(line) and (len(line.text) < _PROSE or side.lines[0].is_heading)


def _introduces(line: Block) -> bool:
    return line.text.endswith((":", "\uff1a"))


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)

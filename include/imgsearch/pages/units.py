"""Gives each picture of a layout the lines that make one unit with it.

A picture's scope is the smallest box that also holds text. Small scopes choose first, and what they take is not free
for larger ones. In a table the search follows the picture's row or its column.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import accumulate

from imgsearch.pages.layout import PARAGRAPH, RULE, Block, Box, Layout, Worth
from imgsearch.pages.prose import MAX_TEXT
from imgsearch.pages.sides import Choice, Strip, choose

_MOST_LINES = 8  # of a box that is a picture's caption as a whole
_MOST_SHARING = 20  # a text beside more pictures is about the gallery, or tells how to use it
# A line that stands more often on its page is a notice. A few pictures may well have the same caption.
_MOST_REPEATS = 7
_MOST_REPEATS_BESIDE_TEXT = 3
_MOST_COLUMNS = 30
_SHORT = 40  # characters
_SPACING = re.compile(r"\s{4,}")
_TABLE_PARTS = ("tbody", "thead", "tfoot")


@dataclass(slots=True)
class Unit:
    lines: list[Block] = field(default_factory=list)
    second: list[Block] = field(default_factory=list)  # the next best lines
    source: str = ""


def find_units(layout: Layout) -> dict[int, Unit]:
    """Returns the units by the places of their pictures."""
    units = _Search(layout.blocks, Worth.SCRAP).units
    with_scraps = [place for place, unit in units.items() if all(line.worth == Worth.SCRAP for line in unit.lines)]
    if with_scraps:
        _search_past_scraps(layout.blocks, units, with_scraps)
    for unit in units.values():
        has_text = any(line.worth == Worth.TEXT for line in unit.lines)
        most_repeats = _MOST_REPEATS_BESIDE_TEXT if has_text else _MOST_REPEATS
        unit.lines = [line for line in unit.lines if line.repeats <= most_repeats]
    return units


def _search_past_scraps(blocks: list[Block], units: dict[int, Unit], places: list[int]) -> None:
    """Gives pictures that have only scraps the text beyond, unless that is clearly another picture's."""
    further = _Search(blocks, Worth.TEXT).units
    one_sided = (unit for place, unit in units.items() if not unit.lines[0].place < place < unit.lines[-1].place)
    settled = {line for unit in one_sided for line in unit.lines if line.worth == Worth.TEXT}
    claimed: set[Block] = set()
    widened = {}
    for place in places:
        unit = further.get(place, Unit())
        if lines := set(unit.lines) - settled:
            claimed |= lines
            widened[place] = Unit(_in_order(lines | set(units[place].lines)), unit.second, unit.source)
    for unit in units.values():
        unit.lines = [line for line in unit.lines if line not in claimed] or unit.lines
    units.update(widened)


class _Search:
    """One search for lines of at least some worth."""

    def __init__(self, blocks: list[Block], least: Worth) -> None:
        self.units: dict[int, Unit] = {}
        self._blocks = blocks
        self._least = least
        self._taken: set[Block] = set()
        self._lines_before = [0, *accumulate(block.worth >= least for block in blocks)]
        self._pictures_before = [0, *accumulate(block.is_picture for block in blocks)]
        self._scopes: dict[Box, Box | None] = {}
        self._regular: dict[Box, bool] = {}
        by_scope = defaultdict[Box, list[Block]](list)
        for block in blocks:
            if block.is_picture and (scope := self._scope(block.box)):
                by_scope[scope].append(block)
        for scope in sorted(by_scope, key=lambda box: box.end - box.start):
            self._search(scope, by_scope[scope])

    def _lines_in(self, box: Box) -> int:
        return self._lines_before[box.end] - self._lines_before[box.start]

    def _pictures_in(self, box: Box) -> int:
        return self._pictures_before[box.end] - self._pictures_before[box.start]

    def _scope(self, innermost: Box) -> Box | None:
        path: list[Box] = []
        box: Box | None = innermost
        while box and box not in self._scopes and not self._lines_in(box):
            path.append(box)
            box = box.parent
        if box and box not in self._scopes:
            self._scopes[box] = self._widened(box)
        scope = box and self._scopes[box]
        self._scopes.update(dict.fromkeys(path, scope))
        return scope

    def _widened(self, scope: Box) -> Box:
        """Returns the box whose layout decides, which may be larger than the first with text."""
        if scope.tag in _TABLE_PARTS and scope.parent:
            return scope.parent
        row = scope if scope.cells else scope.cell and scope.cell.parent
        if row is None or not (table := row.table):
            return scope
        if scope is row:
            return table if self._has_captions_elsewhere(row) else row
        # In a list with a row for each picture, a few words in the picture's cell are not all that is said of it.
        is_alone = self._pictures_in(row) == 1 and self._lines_in(row) > self._lines_in(scope)
        if is_alone and self._lines_in(scope) < 3 and self._length(scope) < _SHORT and self._is_list(table):
            return row
        return scope

    def _has_captions_elsewhere(self, row: Box) -> bool:
        """Tells whether the row has too few cells of mere text for its cells of mere pictures, as in a grid."""
        bare = sum(1 for cell in row.cells if self._pictures_in(cell) and not self._lines_in(cell))
        texts = self._text_cells(row)
        if not texts or bare > texts + 1:
            return True
        below = self._blocks[row.end].box.cell if row.end < len(self._blocks) else None
        if bare <= texts or below is None or below.parent is None or below.parent.parent is not row.parent:
            return False
        return not self._pictures_in(below.parent) and self._text_cells(below.parent) >= bare

    def _text_cells(self, row: Box) -> int:
        return sum(1 for cell in row.cells if self._lines_in(cell) and not self._pictures_in(cell))

    def _is_list(self, table: Box) -> bool:
        if table not in self._regular:
            pictured = [row for row in table.rows if self._pictures_in(row)]
            self._regular[table] = len(pictured) > 1 and all(self._pictures_in(row) == 1 for row in pictured)
        return self._regular[table]

    def _length(self, box: Box) -> int:
        return sum(len(line.text) for line in self._lines(box))

    def _lines(self, box: Box) -> list[Block]:
        return [block for block in self._blocks[box.start : box.end] if block.worth >= self._least]

    def _search(self, scope: Box, pictures: list[Block]) -> None:
        if len(pictures) == self._pictures_in(scope) == 1 and (beside := self._rows_beside(pictures[0], scope)):
            self._keep(Choice(pictures, beside, []), "cell")
            return
        if self._is_one_unit(scope, pictures):
            self._keep(Choice(pictures, self._lines(scope), []), "ancestor")
            return
        if scope.rows:
            self._search_columns(scope, pictures)
            pictures = [picture for picture in pictures if picture.place not in self.units]
        strip = Strip(self._blocks, scope.start, scope.end)
        for choice in list(choose(strip, [picture.place for picture in pictures], self._least, self._taken)):
            for share in self._shares(choice):
                self._keep(share, "cell" if scope.cells else "sibling")

    def _rows_beside(self, picture: Block, row: Box) -> list[Block]:
        """Returns the lines of the rows that a picture's cell spans, if it spans several."""
        cell = picture.box.cell
        if cell is None or cell.parent is not row or not 1 < cell.row_span <= _MOST_LINES or row.table is None:
            return []
        rows = row.table.rows[row.number : row.number + cell.row_span]
        if sum(map(self._pictures_in, rows)) > 1:
            return []
        return [line for spanned in rows for line in self._lines(spanned)][:_MOST_LINES]

    def _is_one_unit(self, scope: Box, pictures: list[Block]) -> bool:
        """Tells whether the box holds nothing but pictures that stand together, and a caption's worth of text."""
        if len(pictures) != self._pictures_in(scope) or self._lines_in(scope) > _MOST_LINES:
            return False
        if self._lines_before[pictures[-1].place] > self._lines_before[pictures[0].place]:
            return False
        if scope.parent is None or (len(pictures) > 1 and self._lines_in(scope) > 1 and scope.rows):
            return False
        if scope.rows and any(len(row.cells) > 1 for row in scope.rows):
            return False
        is_whole_page = self._lines_in(scope) == self._lines_before[-1] > 2 and scope.tag not in ("p", "tr")
        return not is_whole_page and self._length(scope) <= MAX_TEXT * (2 if scope.cells else 1)

    def _search_columns(self, table: Box, pictures: list[Block]) -> None:
        waiting = {picture.place for picture in pictures}
        spans = dict.fromkeys(
            (cell.column, cell.column + cell.columns)
            for row in table.rows
            for cell in row.cells
            if self._pictures_in(cell) and not self._lines_in(cell)
        )
        choices: list[Choice] = []
        for first, end in list(spans)[:_MOST_COLUMNS]:
            strip, indexes = self._column(table, first, end, waiting, is_grid=len(spans) > 1)
            choices += choose(strip, indexes, self._least, self._taken)
        for choice in choices:
            self._keep(choice, "cell")

    def _column(self, table: Box, first: int, end: int, waiting: set[int], is_grid: bool) -> tuple[Strip, list[int]]:
        """Returns the blocks of the cells in some columns, and where the pictures are that have just those columns."""
        blocks: list[Block] = []
        gaps: dict[int, int] = {}
        indexes: list[int] = []
        gap = PARAGRAPH
        for row in table.rows:
            if row.start == row.end:
                gap += PARAGRAPH
                continue
            if self._blocks[row.start].gap >= RULE:
                gap += RULE
            cells = [cell for cell in row.cells if cell.column < end and first < cell.column + cell.columns]
            cells = [cell for cell in cells if cell.start < cell.end]
            if not cells:
                gap += RULE  # what lies beyond an empty cell is no longer next to the picture
            for cell in cells:
                # A cell that is wider than the picture's is more often a heading or a remark than its caption.
                distance = RULE if cell.columns > end - first else 0
                gaps[len(blocks)] = gap + distance
                is_own = (cell.column, cell.column + cell.columns) == (first, end)
                for block in self._blocks[cell.start : cell.end]:
                    if is_own and block.place in waiting:
                        indexes.append(len(blocks))
                    blocks.append(block)
                gap = PARAGRAPH + distance
        return Strip(blocks, 0, len(blocks), gaps, is_grid), indexes

    def _shares(self, choice: Choice) -> list[Choice]:
        """Deals out a row of captions that is spaced by hand, or stands in another table than its pictures."""
        if len(choice.lines) == 1 < len(choice.pictures):
            line = choice.lines[0]
            texts = _SPACING.split(line.text.rstrip())
            if len(texts) == len(choice.pictures):
                self._taken.add(line)
                pairs = zip(choice.pictures, texts, strict=True)
                return [Choice([picture], [replace(line, text=text)], []) for picture, text in pairs]
        cell = choice.lines[0].box.cell
        row = cell and cell.parent
        if row and 1 < len(choice.pictures) <= len(row.cells) <= _MOST_COLUMNS and not self._pictures_in(row):
            captions = [lines for cell in row.cells if (lines := self._lines(cell))]
            if len(captions) == len(choice.pictures):
                return [Choice([picture], lines, []) for picture, lines in zip(choice.pictures, captions, strict=True)]
        return [choice]

    def _keep(self, choice: Choice, source: str) -> None:
        if len(choice.pictures) <= _MOST_SHARING:
            self._taken.update(choice.lines)
            unit = Unit(_in_order(set(choice.lines)), _in_order(set(choice.second)), source)
            self.units.update((picture.place, unit) for picture in choice.pictures)


def _in_order(lines: set[Block]) -> list[Block]:
    return sorted(lines, key=lambda line: line.place)

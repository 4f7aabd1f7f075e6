"""A page as a person sees it: pictures and lines of text in reading order, the gaps between them, and their boxes."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from selectolax.lexbor import LexborNode

from imgsearch.pages import prose
from imgsearch.pages.reach import REACH, Reach

# Gaps, in line breaks. Nothing but a space is a gap of 0.
LINE, PARAGRAPH, RULE = 1, 2, 20

SHORT_PAGE = 1000  # characters; a page with more text is not about one picture
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_STYLES = {"b": "b", "strong": "b", "i": "i", "em": "i", "cite": "i", "small": "small", "big": "big", "font": "font"}
_NEVER_SKIPPED = prose.INLINE | {"picture", "tbody", "thead", "tfoot", "tr", "td", "th"}
_LONGEST_LINE = 3000  # characters
_MAX_SPAN = 50  # of a cell, in rows or columns
_REPEATED = 3
_DIGITS = re.compile(r"\d[\d.,]*")
_LONG_WORD = re.compile(r"[^\W\d_]{3,}")
_FIELD = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2} ?:(?=.{1,30}$)")  # "Date: 12 May 1974"
_FILE_FACTS = re.compile(r"\d ?(?:[kmg](?:b|o|bytes?)|dpi|px|pixels?)\b|\b\d{2,4}k\b|\d{3} ?x ?\d{3}", re.I)
_SMALL_PRINT = re.compile(r"©|\(c\)|copyright|all rights reserved|last (?:updated|modified|revised)", re.I)


class Worth(IntEnum):
    NONE = 0  # a menu or a control
    SCRAP = 1  # a date, a number or a line that the page repeats: it does not end the search for a caption
    TEXT = 2


@dataclass(slots=True, eq=False)
class Box:
    """An element that starts a new line. It holds the blocks from `start` up to `end`."""

    tag: str
    parent: "Box | None"
    start: int
    end: int = 0
    style: str = ""
    links_before: int = 0  # on the page
    rows: list["Box"] = field(default_factory=list)  # of a table
    table: "Box | None" = None  # of a row, as are the next two
    number: int = 0
    cells: list["Box"] = field(default_factory=list)
    cell: "Box | None" = None  # the innermost one that holds it
    column: int = 0
    columns: int = 1
    row_span: int = 1


@dataclass(slots=True, eq=False)
class Block:
    """A picture, or a line of text."""

    place: int
    box: Box
    gap: int  # before it
    text: str = ""
    worth: Worth = Worth.NONE
    style: str = ""
    href: str = ""  # of the link that it is in, or that it ends with
    links: int = 0
    linked: int = 0  # characters inside links
    repeats: int = 1  # how often the page has this line
    is_picture: bool = False

    @property
    def is_heading(self) -> bool:
        return self.box.tag in HEADINGS


class Layout:
    """Reads a tree once, and leaves out what is far from every picture."""

    def __init__(
        self,
        body: LexborNode,
        pictures: Mapping[int, str],
        links: Collection[int],
        pictured: Collection[int],
        reach: Reach,
    ) -> None:
        """`pictures` gives the `href` round each picture by its `mem_id`, and `pictured` has all their ancestors.

        `links` are those without a picture in them that need words too.
        """
        self.blocks: list[Block] = []
        self.places: dict[int, int] = {}  # of the pictures, by `mem_id`
        self.link_lines: dict[int, Block] = {}  # the line that each of `links` stands in, if that has words
        self.prose_length = 0  # of the text outside links; it is counted only up to SHORT_PAGE

        self._pictures = pictures
        self._wanted_links = links
        self._pictured = pictured
        self._reach = reach
        self._thumbnail_links = set(pictures.values())
        # Where the walk is.
        self._unseen = len(pictures) + len(links)
        self._box = Box("body", None, 0, style="body.")
        self._gap = 0
        self._styles: list[str] = []
        self._href: str | None = None
        self._hidden = 0
        self._was_element = False  # whether the last thing read was an element's end
        self._to_read: float = 0  # characters, before what follows is far from the last picture
        self._all_links = 0
        # The line that is being read.
        self._line = self._line_style = self._line_href = ""
        self._links = self._linked = 0
        self._links_in_line: list[int] = []

        self._read(body)
        self._find_repeats()

    def _read(self, body: LexborNode) -> None:
        """Walks the tree with a stack of its own, since old pages nest unclosed tags thousands deep."""
        stack: list[tuple[Iterator[LexborNode], str]] = [(body.iter(include_text=True), "box")]
        after_span = is_done = False
        while stack:
            for node in stack[-1][0]:
                tag = node.tag or ""
                if tag == "-text":
                    if not self._hidden:
                        self._add_text(node.text_content or "", after_span)
                    after_span = False
                elif self._to_read < 0 and not self._unseen and self.prose_length > SHORT_PAGE:
                    is_done = True
                    break
                elif role := self._open(node, tag):
                    after_span = after_span or (tag in prose.STYLED_APART and self._was_element)
                    stack.append((node.iter(include_text=True), role))
                    break
            else:
                role = stack.pop()[1]
                self._close(role)
                after_span = role == "span"
                continue
            while is_done and stack:
                self._close(stack.pop()[1])

    def _open(self, node: LexborNode, tag: str) -> str | None:
        """Takes an element's start. Returns what `_close` must undo, or None if its content is not to be read."""
        key = node.mem_id
        if key in self._reach.starts:
            self._to_read = math.inf
        if key in self._pictures:
            self._end_line()
            self._to_read = REACH
            self._unseen -= 1
            self.places[key] = len(self.blocks)
            self._add(Block(len(self.blocks), self._box, self._gap, href=self._pictures[key], is_picture=True))
            return None
        if key in self._wanted_links:
            self._unseen -= 1
            self._to_read = REACH
            self._links_in_line.append(key)
        if tag == "br":
            self._end_line()
            self._gap += LINE
            return None
        if tag == "hr":
            self._end_line()
            self._gap += RULE
            return None
        if tag[:1] in ("-", ""):  # a comment
            return None
        if tag == "img":
            self._line += " "
            return None
        if tag in _STYLES:
            self._styles.append(_STYLES[tag])
            return "style"
        if self._to_read <= 0 and key not in self._reach.ways and tag not in _NEVER_SKIPPED and tag not in prose.UNSEEN:
            self._end_line()
            self._gap += RULE
            if self.prose_length <= SHORT_PAGE:
                self.prose_length += _prose_length(node)
            return None
        attributes = node.attrs
        names = attributes.get("class") or ""
        if tag in prose.UNSEEN or tag in prose.CONTROLS or (names and prose.is_furniture(names)):
            if key not in self._pictured:
                return None
            self._hidden += 1
            return "hidden"
        if tag == "a":
            self._href = attributes.get("href")
            self._links += self._href is not None and self._href not in self._thumbnail_links
            return "link"
        if tag in prose.INLINE or tag == "picture":
            return "span" if tag == "span" else "inline"
        self._open_box(node, tag, names)
        return "box"

    def _open_box(self, node: LexborNode, tag: str, names: str) -> None:
        self._end_line()
        self._gap = max(self._gap, PARAGRAPH)
        parent = self._box
        box = self._box = Box(tag, parent, len(self.blocks), style=f"{tag}.{names}", cell=parent.cell)
        box.links_before = self._all_links
        if tag == "tr" and parent.parent:
            box.table = parent if parent.tag == "table" else parent.parent
            box.number = len(box.table.rows)
            box.table.rows.append(box)
        elif tag in ("td", "th"):
            box.cell = box
            box.columns = _span(node, "colspan")
            box.row_span = _span(node, "rowspan")
            parent.cells.append(box)

    def _close(self, role: str) -> None:
        if role == "box":
            self._close_box()
        elif role == "style":
            self._styles.pop()
        elif role == "hidden":
            self._hidden -= 1
        elif role == "link":
            self._href = None
        self._was_element = True

    def _close_box(self) -> None:
        box = self._box
        is_blank_line = box.tag == "p" and "\xa0" in self._line and box.start == len(self.blocks)
        self._end_line()
        box.end = len(self.blocks)
        self._gap = self._gap + PARAGRAPH if is_blank_line and box.start == box.end else max(self._gap, PARAGRAPH)
        if box.rows:
            _number_columns(box.rows)
        if self._all_links - box.links_before > 2 and box.end - box.start < 100 and not self._is_caption_row(box):
            _drop_menu(self.blocks[box.start : box.end])
        self._box = box.parent or box

    def _is_caption_row(self, row: Box) -> bool:
        """Tells whether it has a cell for each picture of the row above. Then its links are no menu."""
        if row.table is None or row.number == 0 or len(row.cells) < 3:
            return False
        above = row.table.rows[row.number - 1]
        return sum(block.is_picture for block in self.blocks[above.start : above.end]) >= len(row.cells) / 2

    def _add_text(self, text: str, is_apart: bool) -> None:
        self._was_element = False
        if len(self._line) > _LONGEST_LINE:
            self._end_line()
        if len(text) > _LONGEST_LINE:  # only its ends can be near a picture
            text = text.strip()
            text = f" {text[: _LONGEST_LINE // 2]} {text[_LONGEST_LINE // 2 :][-_LONGEST_LINE // 2 :]} "
        if text.isspace():
            if self._line or "\xa0" in text:
                self._line += text
            return
        if not self._line_style:
            self._line_style = " ".join([self._box.style, *sorted(set(self._styles[-4:]))])
        elif is_apart and prose.parts_words(self._line, text):
            self._line += " "
        if self._href is not None:
            self._line_href = self._href
            if self._href not in self._thumbnail_links:
                self._linked += len(text.strip())
        self._line += text

    def _end_line(self) -> None:
        if not self._line:
            self._links = 0
            self._links_in_line.clear()
            return
        if self._line_style and prose.has_words(text := prose.one_line(self._line)):
            line = Block(len(self.blocks), self._box, self._gap, text, Worth.NONE, self._line_style, self._line_href)
            line.links = self._links
            line.linked = self._linked
            line.worth = _worth(line)
            if line.links > 2:
                _drop_menu([line])
            self._add(line)
            self.link_lines.update(dict.fromkeys(self._links_in_line, line))
        self._links_in_line.clear()
        self._line = self._line_style = self._line_href = ""
        self._links = self._linked = 0

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        self._gap = 0
        self._to_read -= len(block.text)
        self._all_links += block.links
        self.prose_length += len(block.text) - block.linked if block.worth else 0

    def _find_repeats(self) -> None:
        """A line tells little if the page has several like it, with at most another number or value."""
        if len(self._pictures) < _REPEATED:
            return
        lines = [block for block in self.blocks if block.worth and len(block.text) < 200]
        forms = [_form(line.text) for line in lines]
        text_counts = Counter(line.text for line in lines)
        form_counts = Counter(forms)
        for line, form in zip(lines, forms, strict=True):
            line.repeats = text_counts[line.text]
            if form_counts[form] >= _REPEATED:
                line.worth = Worth.SCRAP


def _prose_length(element: LexborNode) -> int:
    if prose.is_furniture(element.attrs.get("class") or "") or element.tag in prose.CONTROLS:
        return 0
    length = len(element.text(strip=True))
    if 0 < length < 10 * SHORT_PAGE:
        length -= sum(len(other.text(strip=True)) for other in element.css("a, script, style, select"))
    return max(length, 0)


def _form(text: str) -> str:
    label = _FIELD.match(text)
    return label[0] if label else _DIGITS.sub("", text).replace(" ", "")


def _worth(line: Block) -> Worth:
    text = line.text
    if len(text) > 120:
        return Worth.TEXT
    if line.href.startswith("mailto:"):
        return Worth.NONE
    if _SMALL_PRINT.match(text):
        return Worth.SCRAP
    if len(text) > 60:
        return Worth.TEXT
    if is_control(text, is_link=bool(line.href)):
        return Worth.NONE
    if _DIGITS.search(text) and (len(words := _LONG_WORD.findall(text)) < 2 or _FIELD.match(text)):
        # One word of a script without spaces is a whole phrase.
        return Worth.TEXT if words and words[0][0] >= "\u0e00" and len(words[0]) > 4 else Worth.SCRAP
    return Worth.TEXT


def is_control(text: str, *, is_link: bool) -> bool:
    """Tells whether a text is like "Next" or "(full size, 67 kB)". In a link it may have a few more words."""
    if prose.is_label(text):
        return True
    if not _FILE_FACTS.search(text):
        return False
    return len(_LONG_WORD.findall(_FILE_FACTS.sub(" ", text))) <= (3 if is_link else 1)


def _drop_menu(blocks: list[Block]) -> None:
    links = sum(block.links for block in blocks)
    if links > 2 and not any(block.is_picture for block in blocks):
        text = " ".join(block.text for block in blocks)
        if prose.Prose(text, links, sum(block.linked for block in blocks)).is_menu:
            for block in blocks:
                block.worth = Worth.NONE


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attrs.get(name) or "").strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() and len(value) < 5 else 1


def _number_columns(rows: list[Box]) -> None:
    filled_until: dict[int, int] = {}  # for a column, the first row that a cell from above leaves free
    for number, row in enumerate(rows):
        column = 0
        for cell in row.cells:
            while filled_until.get(column, 0) > number:
                column += 1
            cell.column = column
            column += cell.columns
            if cell.row_span > 1:
                filled_until.update(dict.fromkeys(range(cell.column, column), number + cell.row_span))

"""A page's text as a person sees it: characters that form lines, and lines that form blocks."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as api

from imgsearch.pdfs.boxes import Box
from imgsearch.pdfs.pieces import view_of

MAX_CHARACTERS = 50_000  # of a page
_OPEN_BLOCKS = 40  # a line may continue one of the last so many blocks
# "Fig. 3", "Figura 2", "Abb. 4" and their like.
LABEL = re.compile(
    r"(?:fig\w{0,5}|[fp]h?oto\w{0,7}|abb\w{0,7}|afb\w{0,8}|bild|ima[gj]\w{0,4}|immagine|pic(?:ture)?|plate|l[aá]m\w{0,3}"
    r"|ill?u\w{0,9}|map\w?|kuva|obr\w{0,4}|rys\w{0,4}|ryc|slika|рис\w{0,4}|фото|εικ\w{0,3}|图|圖|図|写真)"
    r"\.?\s?(?:n[.ºo°]{1,2}\s?)?\d[\d.\-a-z]*\s?[:.\-–]?",
    re.I,
)
_HYPHEN = "\x02"  # PDFium's sign for a hyphen at the end of a line


class Style(NamedTuple):
    font: str
    size: float  # pt


@dataclass
class Block:
    """A paragraph, or one line while the lines are being read."""

    box: Box
    text: str = ""
    styles: Counter[Style] = field(default_factory=Counter)  # the characters in each
    lines: int = 1

    @property
    def style(self) -> Style:
        return self.styles.most_common(1)[0][0]


class _Character(NamedTuple):
    text: str  # with the space before it
    left: float
    right: float
    baseline: float
    style: Style


def whole_text(page: pdfium.PdfPage) -> list[str]:
    """Returns the page's lines in the order in which they are stored, with those that are not painted."""
    text = page.get_textpage()
    characters = text.get_text_range(count=min(MAX_CHARACTERS, text.count_chars()))
    return list(re.sub(f"[{_HYPHEN}\ufffe]", "", characters).splitlines())


def painted_characters(page: pdfium.PdfPage, cover: Any) -> int:
    """Counts the characters that can be seen. OCR's are invisible, or are painted before the image object `cover`."""
    text = page.get_textpage()
    count = 0
    for item in page.get_objects([api.FPDF_PAGEOBJ_TEXT, api.FPDF_PAGEOBJ_IMAGE]):
        if _address(item.raw) == _address(cover.raw):
            count = 0
        elif item.type == api.FPDF_PAGEOBJ_TEXT and not _is_invisible(item.raw) and count < MAX_CHARACTERS:
            count += api.FPDFTextObj_GetText(item, text, None, 0) // 2 - 1
    return count


def blocks_of(page: pdfium.PdfPage, pictures: Sequence[Box]) -> list[Block]:
    """Returns the blocks of horizontal text. `pictures` keep apart the captions that share a line."""
    blocks: list[Block] = []
    for line in _lines(_characters(page), pictures):
        if block := next((block for block in blocks[: -_OPEN_BLOCKS - 1 : -1] if _continues(block, line)), None):
            is_broken_word = block.text.endswith(_HYPHEN) or (block.text.endswith("-") and line.text[0].islower())
            block.text = block.text[:-1] + line.text if is_broken_word else f"{block.text} {line.text}"
            block.box = block.box.union(line.box)
            block.styles += line.styles
            block.lines += 1
        else:
            blocks.append(line)
    for block in blocks:
        block.text = block.text.replace(_HYPHEN, "-")
    return blocks


def _continues(block: Block, line: Block) -> bool:
    size = line.style.size
    gap = line.box.top - block.box.bottom
    if block.lines > 1:
        widest_gap = (block.box.height - block.lines * size) / (block.lines - 1) + 0.3 * size
    else:
        widest_gap = (0.45 if block.text.endswith((".", "!", "?", ">")) else 0.9) * size
    if not -0.5 * size < gap < widest_gap:
        return False
    if block.box.overlap(line.box).width < 0.4 * min(block.box.width, line.box.width):
        return False
    if LABEL.match(line.text) and not LABEL.match(block.text) and block.lines > 2:
        return False
    is_close = gap < 0.45 * size
    is_same_size = abs(block.style.size - size) < 0.06 * size
    return is_same_size and (line.style in block.styles or (is_close and block.lines < 3))


def _lines(characters: Iterator[_Character], pictures: Sequence[Box]) -> Iterator[Block]:
    line: list[_Character] = []
    for character in characters:
        if line and not _follows(line, character, pictures):
            yield _as_block(line)
            line = []
        line.append(character)
    if line:
        yield _as_block(line)


def _follows(line: list[_Character], character: _Character, pictures: Sequence[Box]) -> bool:
    last = line[-1]
    size = max(last.style.size, character.style.size)
    gap = max(character.left - last.right, last.left - character.right) / size  # either way, for Arabic and Hebrew
    if abs(character.baseline - last.baseline) > 0.5 * size:
        return False
    if gap < 0.8:
        return True
    if len(line) < 16 and LABEL.fullmatch("".join(earlier.text for earlier in line).strip()):
        return gap < 6
    return gap < 2 and _picture_over(last, pictures) == _picture_over(character, pictures)


def _picture_over(character: _Character, pictures: Sequence[Box]) -> Box | None:
    reach = 5 * character.style.size
    over = (box for box in pictures if 0 < character.baseline - box.bottom < reach)
    return next((box for box in over if box.left - 2 <= character.left <= box.right), None)


def _as_block(line: list[_Character]) -> Block:
    styles = Counter(character.style for character in line)
    size = styles.most_common(1)[0][0].size
    baseline = line[len(line) // 2].baseline
    left = min(character.left for character in line)
    right = max(character.right for character in line)
    text = "".join(character.text for character in line).strip()
    return Block(Box(left, baseline - 0.8 * size, right, baseline + 0.2 * size), text, styles)


def _characters(page: pdfium.PdfPage) -> Iterator[_Character]:
    view, whole = view_of(page)
    text = page.get_textpage()
    styles: dict[int | None, Style | None] = {}  # by the address of the text object
    rectangle = api.FS_RECTF()
    x = ctypes.c_double()
    y = ctypes.c_double()
    space = ""
    for at in range(min(MAX_CHARACTERS, text.count_chars())):
        letter = chr(min(api.FPDFText_GetUnicode(text.raw, at), 0x10FFFF))
        if letter.isspace():
            space = " "
            continue
        handle = api.FPDFText_GetTextObject(text.raw, at)
        if (address := _address(handle)) not in styles:
            styles[address] = _style(text, at, view) if address and not _is_invisible(handle) else None
        if style := styles[address]:
            api.FPDFText_GetLooseCharBox(text.raw, at, rectangle)
            api.FPDFText_GetCharOrigin(text.raw, at, x, y)
            first = view.on_point(rectangle.left, rectangle.top)[0]
            second = view.on_point(rectangle.right, rectangle.bottom)[0]
            baseline = view.on_point(x.value, y.value)[1]
            if 0 <= baseline <= whole.bottom and 0 <= first <= whole.right:
                yield _Character(space + letter, min(first, second), max(first, second), baseline, style)
        space = ""


def _style(text: pdfium.PdfTextPage, at: int, view: pdfium.PdfMatrix) -> Style | None:
    """Returns None for a character that does not run from left to right."""
    api.FPDFText_GetMatrix(text.raw, at, own := api.FS_MATRIX())
    matrix = pdfium.PdfMatrix.from_raw(own).multiply(view)
    size = abs(api.FPDFText_GetFontSize(text.raw, at) * matrix.d)
    if abs(matrix.b) > 0.2 * abs(matrix.a) or not 1 <= size < math.inf:
        return None
    api.FPDFText_GetFontInfo(text.raw, at, name := ctypes.create_string_buffer(128), len(name), None)
    slant = "/" if abs(matrix.c) > 0.1 * abs(matrix.d) else ""
    return Style(name.value.decode("latin-1").rpartition("+")[2] + slant, round(size, 1))


def _is_invisible(handle: Any) -> bool:
    return bool(api.FPDFTextObj_GetTextRenderMode(handle) == api.FPDF_TEXTRENDERMODE_INVISIBLE)


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value

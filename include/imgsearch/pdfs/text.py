"""A page's text as a person sees it: words that form lines, and lines that form blocks."""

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
_WORD = re.compile(rf"[^\s{_HYPHEN}]+{_HYPHEN}?")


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


class _Word(NamedTuple):
    text: str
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
    for line in _lines(_words(page), pictures):
        if block := next((block for block in blocks[: -_OPEN_BLOCKS - 1 : -1] if _continues(block, line)), None):
            is_broken_word = block.text.endswith(_HYPHEN) or (block.text.endswith("-") and line.text[0].islower())
            block.text = block.text[:-1] + line.text if is_broken_word else f"{block.text} {line.text}"
            if line.box.bottom > block.box.bottom + 1:
                block.lines += 1
            block.box = block.box.union(line.box)
            block.styles += line.styles
        else:
            blocks.append(line)
    for block in blocks:
        block.text = block.text.replace(_HYPHEN, "-")
    return blocks


def _continues(block: Block, line: Block) -> bool:
    size = line.style.size
    if block.lines > 1 and line.style in block.styles and line.box.overlap(block.box).area > 0.9 * line.box.area:
        return abs(line.box.bottom - block.box.bottom) < 1  # the rest of a justified line with wide spaces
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


def _lines(words: Iterator[_Word], pictures: Sequence[Box]) -> Iterator[Block]:
    line: list[_Word] = []
    for word in words:
        if line and not _follows(line, word, pictures):
            yield _as_block(line)
            line = []
        line.append(word)
    if line:
        yield _as_block(line)


def _follows(line: list[_Word], word: _Word, pictures: Sequence[Box]) -> bool:
    last = line[-1]
    size = max(last.style.size, word.style.size)
    gap = max(word.left - last.right, last.left - word.right) / size  # either way, for Arabic and Hebrew
    if abs(word.baseline - last.baseline) > 0.5 * size:
        return False
    if gap < 0.8:
        return True
    if len(line) < 4 and LABEL.fullmatch(" ".join(earlier.text for earlier in line)):
        return gap < 6
    return gap < 2 and _picture_over(word, pictures) in (None, _picture_over(last, pictures))


def _picture_over(word: _Word, pictures: Sequence[Box]) -> Box | None:
    reach = 5 * word.style.size
    over = (box for box in pictures if 0 < word.baseline - box.bottom < reach)
    return next((box for box in over if box.left - 2 <= word.left <= box.right), None)


def _as_block(line: list[_Word]) -> Block:
    styles = Counter[Style]()
    for word in line:
        styles[word.style] += len(word.text)
    size = styles.most_common(1)[0][0].size
    baseline = line[len(line) // 2].baseline
    left = min(word.left for word in line)
    right = max(word.right for word in line)
    text = " ".join(word.text for word in line)
    return Block(Box(left, baseline - 0.8 * size, right, baseline + 0.2 * size), text, styles)


def _words(page: pdfium.PdfPage) -> Iterator[_Word]:
    """PDFium puts in the spaces and line ends that it infers, so only the two ends of a word need be measured."""
    view, whole = view_of(page)
    text = page.get_textpage()
    codes = (api.FPDFText_GetUnicode(text.raw, at) for at in range(min(MAX_CHARACTERS, text.count_chars())))
    characters = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    styles: dict[int | None, Style | None] = {}  # by the address of the text object
    rectangle = api.FS_RECTF()
    x = ctypes.c_double()
    y = ctypes.c_double()
    for word in _WORD.finditer(characters):
        middle = (word.start() + word.end()) // 2
        handle = api.FPDFText_GetTextObject(text.raw, middle)
        if (address := _address(handle)) not in styles:
            styles[address] = _style(text, middle, view) if address and not _is_invisible(handle) else None
        if not (style := styles[address]):
            continue
        edges = []
        for at in (word.start(), word.end() - 1):
            api.FPDFText_GetLooseCharBox(text.raw, at, rectangle)
            edges.append(view.on_point(rectangle.left, rectangle.top)[0])
            edges.append(view.on_point(rectangle.right, rectangle.bottom)[0])
        api.FPDFText_GetCharOrigin(text.raw, middle, x, y)
        baseline = view.on_point(x.value, y.value)[1]
        if 0 <= baseline <= whole.bottom and 0 <= min(edges) <= whole.right:
            yield _Word(word[0], min(edges), max(edges), baseline, style)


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

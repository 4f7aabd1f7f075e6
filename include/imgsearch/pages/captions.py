"""The words that a page puts round each of its pictures: a caption, the next best texts, and the context."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imgsearch.pages.layout import HEADINGS, SHORT_PAGE, Block, Layout, Worth, is_control
from imgsearch.pages.marked import CAPTION_SELECTOR, MarkedCaptions
from imgsearch.pages.pictures import Picture, main_picture
from imgsearch.pages.prose import MAX_TEXT, has_words, tidy
from imgsearch.pages.reach import reach_of, with_ancestors
from imgsearch.pages.references import NO_WORDS, Words, names_image
from imgsearch.pages.units import Unit, find_units

MAX_CONTEXT = 600
_MAX_HEADING = 200
_CONTEXT_REACH = 30  # lines on each side
_MOST_BLOCKS_WITH_LINK = 8
_PROSE = 200  # a longer line is context even where another picture has it for a caption
_ICON_LEVELS = 2
_CAPTION_STYLE = re.compile("caption|legend", re.I)
_LARGE = re.compile(r" (?:b|big)\b")


class Captions:
    """The words for the pictures and links of one tree. The page is laid out only if one of them needs it."""

    def __init__(
        self, tree: LexborHTMLParser, pictures: Sequence[Picture], text_links: Sequence[LexborNode], title: str
    ) -> None:
        self._tree = tree
        self._title = title
        self._pictures = [picture for picture in pictures if not picture.is_icon]
        self._text_links = text_links
        self._with_icons = pictures
        self._words: dict[int, Words] = {}
        self._contexts: dict[tuple[int, int], str] = {}

    def of_picture(self, picture: Picture) -> Words:
        """Returns all of a picture's words but its alt and title."""
        key = picture.node.mem_id
        if key not in self._words:
            self._words[key] = self._of_icon(picture) if picture.is_icon else self._of_picture(picture)
        return self._words[key]

    def of_text_link(self, link: LexborNode) -> Words:
        """A link's text is its caption. One that only says "larger" or "45 kB" has its thumbnail's words."""
        text = self.marked.text(link)
        line = self._line_of(link)
        owner = self.owner_of(link)
        is_telling = bool(text) and not is_control(text, is_link=True)
        if owner and not is_telling:
            return self.of_picture(owner)
        around = _joined([line], line.place) if line and line.worth else ""
        if is_telling:
            caption, source = text, "link"
        elif not text and (marked := self.marked.of(link))[0]:
            caption, source = marked
        else:
            caption, source = around, "sibling"
        others = (self.of_picture(owner).caption if owner else "", around)
        others_left = tuple(other for other in others if other and other != caption)
        context = self._context(line.place, caption) if line else ""
        return Words("", "", caption, source if caption else "", others_left, context)

    def owner_of(self, link: LexborNode) -> Picture | None:
        """Returns the picture that a text link stands with: the one that has its target, or is alone in its box."""
        if picture := self._by_href.get(link.attrs.get("href") or ""):
            return picture
        line = self._line_of(link)
        box = line.box if line else None
        while box is not None and box.parent is not None and box.end - box.start <= _MOST_BLOCKS_WITH_LINK:
            places = [block.place for block in self._layout.blocks[box.start : box.end] if block.is_picture]
            if places:
                return self._by_place[places[0]] if len(places) == 1 else None
            box = box.parent
        return None

    def _line_of(self, link: LexborNode) -> Block | None:
        return self._layout.link_lines.get(link.mem_id)

    @cached_property
    def _pictured(self) -> set[int]:
        return with_ancestors(picture.node for picture in self._with_icons)

    @cached_property
    def _by_href(self) -> dict[str, Picture]:
        return {picture.href: picture for picture in self._pictures if names_image(picture.href)}

    @cached_property
    def _by_place(self) -> dict[int, Picture]:
        places = self._layout.places
        return {places[picture.node.mem_id]: picture for picture in self._pictures if picture.node.mem_id in places}

    @cached_property
    def marked(self) -> MarkedCaptions:
        return MarkedCaptions(self._pictured, self._tree.css(CAPTION_SELECTOR))

    @cached_property
    def main_picture(self) -> Picture | None:
        """Is the one picture that the page is about, as on a pop-up page or a gallery's page for one photo."""
        picture = main_picture(self._pictures)
        return picture if picture and self._layout.prose_length <= SHORT_PAGE else None

    @cached_property
    def _layout(self) -> Layout:
        pictures = {picture.node.mem_id: picture.href for picture in self._pictures}
        links = {link.mem_id for link in self._text_links}
        body = self._tree.body or self._tree.root
        assert body is not None
        targets = [*(picture.node for picture in self._pictures), *self._text_links]
        return Layout(body, pictures, links, self._pictured, reach_of(targets, self._tree.css(",".join(HEADINGS))))

    @cached_property
    def _units(self) -> dict[int, Unit]:
        if self.main_picture:  # there, a short line of links leads to other pages
            for line in self._layout.blocks:
                if line.linked > 0.7 * len(line.text) and line.linked < 30 * line.links and not line.is_heading:
                    line.worth = Worth.NONE
        return find_units(self._layout)

    @cached_property
    def _captioning(self) -> Counter[Block]:
        """Counts for each line the units that have it."""
        return Counter(line for unit in self._units.values() for line in unit.lines)

    @cached_property
    def _lines(self) -> list[Block]:
        return [block for block in self._layout.blocks if block.text]

    @cached_property
    def _lines_before(self) -> list[int]:
        return [0, *accumulate(bool(block.text) for block in self._layout.blocks)]

    @cached_property
    def _headings(self) -> list[str]:
        """Gives for each place the last heading before it. Old pages have a short bold line instead."""
        has_headings = any(line.is_heading for line in self._lines)
        heading = ""
        headings = []
        for block in self._layout.blocks:
            headings.append(heading)
            if not block.worth or len(block.text) > _MAX_HEADING:
                continue
            if block.is_heading or (not has_headings and self._is_bold_title(block)):
                is_other_caption = block in self._captioning and self._layout.blocks[block.place - 1].is_picture
                heading = heading if is_other_caption else block.text
        return headings

    def _is_bold_title(self, line: Block) -> bool:
        is_alone = line.box.end - line.box.start <= 2 and line.worth == Worth.TEXT
        return is_alone and len(line.text) < 80 and _LARGE.search(line.style) is not None

    def _of_picture(self, picture: Picture) -> Words:
        caption, source = self.marked.of(picture.node)
        place = self._layout.places.get(picture.node.mem_id)
        if place is None:
            return Words("", "", caption, source)
        unit = self._units.get(place, Unit())
        if source == "wrapper" and self._is_misplaced(caption, place, unit):
            caption = ""
        heading = tidy(self._headings[place])
        is_main = picture is self.main_picture
        has_title = is_main and not picture.attributes.get("alt") and not names_image(self._title)
        title = self._title if has_title else ""
        others = [heading, title]
        if not caption and unit.lines:
            caption = _joined(unit.lines, place, from_start=unit.source != "sibling")
            source = unit.source
            second = _joined([line for line in unit.second if line not in self._captioning], place)
            others = [second, heading, title]
        if is_main and source not in ("figure", "wrapper"):
            # The page is about this picture, so its heading is too. Dedup takes it off if it is the site's name.
            has_text = any(line.worth == Worth.TEXT for line in unit.lines)
            headline = heading or ("" if has_text else title)
            if headline not in caption and len(headline) + len(caption) < MAX_TEXT:
                caption = f"{headline}\n{caption}".rstrip()
                source = source if unit.lines else "heading"
        others = [text for text in dict.fromkeys(others) if text and text not in caption] if caption else []
        return Words("", "", caption, source, tuple(others), self._context(place, caption))

    def _is_misplaced(self, caption: str, place: int, unit: Unit) -> bool:
        """Tells whether a marked caption is a row of several, or the next picture's where captions come first."""
        if not any(line.text in caption or _CAPTION_STYLE.search(line.style) for line in unit.lines):
            return False
        nearby = self._layout.blocks[max(0, place - _CONTEXT_REACH) : place + _CONTEXT_REACH]
        own = {line.text for line in unit.lines}
        others = (line.text for line in nearby if line in self._captioning and line.text not in own)
        return any(f" {text} " in f" {caption} " and not any(text in mine for mine in own) for text in others)

    def _of_icon(self, icon: Picture) -> Words:
        """An icon may only be drawn small, so it gets the words next to it, but takes none from other pictures."""
        if icon.href and not names_image(icon.href):
            return NO_WORDS  # a logo or a button
        caption, source = self.marked.of(icon.node)
        if caption:
            return Words("", "", caption, source)
        holder = icon.node.parent
        for _ in range(_ICON_LEVELS):
            if holder is None or holder.tag == "body":
                break
            if (prose := self.marked.reader.inside(holder)).describes:
                return Words("", "", tidy(prose.text), "ancestor")
            holder = holder.parent
        return NO_WORDS

    def _context(self, place: int, caption: str = "") -> str:
        """Returns the nearest heading and, on a second line, the text on both sides that is no picture's caption."""
        index = self._lines_before[place]
        key = (index, hash(caption))
        if key not in self._contexts:
            heading = self._headings[place]
            skipped = f"{heading}\n{caption}"
            before = self._free_text(reversed(self._lines[max(0, index - _CONTEXT_REACH) : index]), skipped)
            after = self._free_text(self._lines[index : index + _CONTEXT_REACH], skipped)
            text_before = " ".join(reversed(before))
            text_after = " ".join(after)
            if caption and len(caption) > _PROSE:  # the rest of a paragraph that was too long for the caption
                text_before = text_before.removesuffix(caption)
                text_after = text_after.removeprefix(caption)
            text = _around(text_before, text_after, MAX_CONTEXT)
            self._contexts[key] = "\n".join(filter(None, [tidy(heading), text]))
        return self._contexts[key]

    def _free_text(self, lines: Iterable[Block], skipped: str) -> list[str]:
        texts = []
        length = 0
        for line in lines:
            if (line.links and not line.worth) or line.text in texts:
                continue
            if line.text in skipped or (line in self._captioning and len(line.text) < _PROSE):
                continue
            texts.append(line.text)
            length += len(line.text)
            if length > MAX_CONTEXT + MAX_TEXT * (len(skipped) > _PROSE):
                break
        return texts


def _joined(lines: Sequence[Block], place: int, *, from_start: bool = False) -> str:
    """Returns the lines as one text, with their breaks.

    If that is too long, what is nearest to the picture stays or, with `from_start`, the start of a box of their own.
    """
    if sum(len(line.text) + 1 for line in lines) <= MAX_TEXT:
        return "\n".join(tidy(line.text) for line in lines)
    if from_start and lines[-1].place < place:
        return tidy(" ".join(line.text for line in lines))
    before = " ".join(line.text for line in lines if line.place < place)
    after = " ".join(line.text for line in lines if line.place >= place)
    return _around(before, after, MAX_TEXT)


def _around(before: str, after: str, limit: int) -> str:
    room = max(limit // 2, limit - len(after) - 1)
    if len(before) > room:
        before = before[-room:]
        before = before.partition(" ")[2] or before
    text = tidy(f"{before} {after[: 2 * limit]}", limit)
    return text if has_words(text) else ""

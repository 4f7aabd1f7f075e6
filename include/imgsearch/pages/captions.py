"""Which text is an image's caption: its figure's, a publishing system's, or the nearest."""

import re
from collections.abc import Iterable
from functools import lru_cache

from selectolax.lexbor import LexborNode

from imgsearch.pages.prose import INLINE, MAX_TEXT, UNSEEN, Prose, Reader, has_words, squeeze, tidy

CAPTION_SELECTOR = (
    'figcaption, caption, [class*="caption" i], [class*="legend" i], [class*="cutline" i], .gallerytext,'
    ' [class*="bildunterschrift" i], .figure > .title, .imageblock > .title, [itemprop="caption"]'
)
_NOT_A_CAPTION = re.compile(
    r"(?:no|has|with|without|hide|show|toggle)[-_]*caption|caption[-_]*(?:toggle|button|icon)", re.I
)
_WRAPPER_LEVELS = 6  # between an image and the element that also holds its caption
_WRAPPER_SIBLINGS = 8
_LABEL_LENGTH = 40  # less text than this ("Enlarge", a credit) may stand between an image and its caption
_NO_CAPTION = ("", "")


class Captions:
    """Captions for the images of one tree. Every walk is bounded or remembered, so the whole is linear."""

    def __init__(self, images: Iterable[LexborNode], marked: Iterable[LexborNode]) -> None:
        self.reader = Reader()
        self._figures: dict[int, LexborNode | None] = {}  # element: the <figcaption> that applies inside it
        self._holders: set[int] = set()  # marked captions, and what wraps them with their credits
        self._pictured: set[int] = set()
        self._widest: dict[int, tuple[int, int]] = {}
        self._homes: dict[int, LexborNode | None] = {}
        self._nearest: dict[tuple[int, bool], str] = {}
        if marked := list(marked):
            for image in images:
                node: LexborNode | None = image
                while node is not None and node.mem_id not in self._pictured:
                    self._pictured.add(node.mem_id)
                    node = node.parent
            for caption in marked:
                self._note(caption)

    def explicit(self, image: LexborNode) -> tuple[str, str]:
        """The caption that the page marks as one, and its source."""
        if self._figures and (caption := self._figcaption(image)) is not None:
            return self.text(caption), "figure"
        if self._holders and (caption := self._wrapper_caption(image)) is not None:
            return self.text(caption), "wrapper"
        return _NO_CAPTION

    def best(self, image: LexborNode) -> tuple[str, str]:
        found = self.explicit(image)
        return found if found[0] else self._general(image)

    def text(self, element: LexborNode) -> str:
        text = self.reader.inside(element).text
        return tidy(text) if has_words(text) else ""

    def _note(self, caption: LexborNode) -> None:
        if caption.tag == "figcaption":
            owner = caption.parent
            for _ in range(_WRAPPER_LEVELS):
                if owner is None or owner.tag == "figure":
                    break
                owner = owner.parent
            if owner is not None and owner.tag == "figure":
                if self.text(caption):
                    self._figures.setdefault(owner.mem_id, caption)
                return
        names = caption.attrs.get("class") or ""
        if caption.mem_id in self._pictured and "thumbcaption" not in names:  # MediaWiki's holds an icon
            return
        if _is_no_caption(names) or not has_words(self.reader.inside(caption).text):
            return
        self._holders.add(caption.mem_id)
        holder = caption.parent
        for _ in range(2):
            if holder is None or holder.mem_id in self._pictured or len(self.reader.inside(holder).text) > MAX_TEXT:
                break
            self._holders.add(holder.mem_id)
            holder = holder.parent

    def _figcaption(self, image: LexborNode) -> LexborNode | None:
        path = []
        node: LexborNode | None = image
        while node is not None and node.mem_id not in self._figures:
            path.append(node.mem_id)
            node = node.parent
        caption = None if node is None else self._figures[node.mem_id]
        self._figures.update(dict.fromkeys(path, caption))
        return caption

    def _wrapper_caption(self, image: LexborNode) -> LexborNode | None:
        node = image
        for _ in range(_WRAPPER_LEVELS):
            for forward in (True, False):
                if (caption := self._marked_sibling(node, forward)) is not None:
                    return caption
            parent = node.parent
            if parent is None or len(self.reader.inside(parent).text) > _LABEL_LENGTH:
                break
            node = parent
        return None

    def _marked_sibling(self, node: LexborNode, forward: bool) -> LexborNode | None:
        found, between = None, []
        sibling = node.next if forward else node.prev
        for _ in range(_WRAPPER_SIBLINGS):
            if sibling is None:
                break
            if (key := sibling.mem_id) in self._holders and found is None:
                found = sibling
                if forward:
                    break
            elif key in self._pictured and not self._is_twin(sibling, node):
                return None  # what lies beyond, or a caption just after it, is that other image's
            elif found is None:
                between.append(sibling)
            elif has_words(self._added_by(sibling)):
                break
            sibling = sibling.next if forward else sibling.prev
        if found is None or sum(len(self._added_by(other).strip()) for other in between) > _LABEL_LENGTH:
            return None
        return found

    @staticmethod
    def _is_twin(one: LexborNode, other: LexborNode) -> bool:
        """Lazy loading writes a picture twice, once for browsers without scripts."""
        return "noscript" in (one.tag, other.tag)

    def _general(self, image: LexborNode) -> tuple[str, str]:
        branch = self._home(image)
        if branch is None or (ancestor := branch.parent) is None:
            return _NO_CAPTION
        prose = self.reader.inside(ancestor)
        if len(prose.text) <= MAX_TEXT and not self._is_flat(ancestor):
            return tidy(prose.text), "ancestor"
        before, after = self._beside(branch, False), self._beside(branch, True)
        before = tidy(before, max(MAX_TEXT // 2, MAX_TEXT - len(after)))
        text = tidy(f"{before} {after}")
        return (text, "sibling") if text else _NO_CAPTION

    def _home(self, image: LexborNode) -> LexborNode | None:
        """The image, or the ancestor of it, whose parent is the first with text."""
        path = []
        node: LexborNode | None = image
        while node is not None:
            if node.mem_id in self._homes:
                node = self._homes[node.mem_id]
                break
            path.append(node.mem_id)
            parent = node.parent
            if parent is None or parent.tag == "html":
                node = None
            elif parent.tag not in UNSEEN and self.reader.inside(parent).describes:
                break
            else:
                node = parent
        self._homes.update(dict.fromkeys(path, node))
        return node

    def _is_flat(self, element: LexborNode) -> bool:
        """Whether no ancestor of `element` has as many children as it has."""
        path = []
        node: LexborNode | None = element
        while node is not None and node.mem_id not in self._widest and node.tag != "html":
            path.append(node)
            node = node.parent
        widest = self._widest.get(node.mem_id, (0, 0)) if node is not None else (0, 0)
        for node in reversed(path):
            width = len(list(node.iter()))
            widest = self._widest[node.mem_id] = (width, node.mem_id) if width > widest[0] else widest
        return widest[0] > 2 and widest[1] == element.mem_id

    def _beside(self, node: LexborNode, forward: bool) -> str:
        """The nearest text on one side: a block's, or a line of words and inline elements."""
        passed = [(node.mem_id, forward)]
        line, links, linked = "", 0, 0
        sibling = node.next if forward else node.prev
        while sibling is not None and len(line) <= MAX_TEXT:
            tag, part = sibling.tag, self._added_by(sibling)
            started = has_words(line)
            if tag in INLINE and not (part == " " and tag != "-text"):
                if not forward and tag == "-text" and len(part) > MAX_TEXT:
                    part = squeeze((sibling.text_content or "").rstrip()[-MAX_TEXT // 2 :]).partition(" ")[2] + " "
                    line = part + line
                    break
                line = line + part if forward else part + line
                if tag != "-text":
                    _, more_links, more_linked = self.reader.of(sibling, tag)
                    links, linked = links + more_links, linked + more_linked
            elif tag in UNSEEN:
                pass
            elif started:
                break
            elif has_words(part):
                line = part
                break
            elif (sibling.mem_id, forward) in self._nearest:
                line = self._nearest[sibling.mem_id, forward]
                break
            else:
                line, links, linked = "", 0, 0
                passed.append((sibling.mem_id, forward))
            sibling = sibling.next if forward else sibling.prev
        line = line.strip(" ") if has_words(line) and not Prose(line, links, linked).is_menu else ""
        self._nearest.update(dict.fromkeys(passed, line))
        return line

    def _added_by(self, node: LexborNode) -> str:
        tag = node.tag
        return squeeze(node.text_content or "") if tag == "-text" else self.reader.of(node, tag).text


@lru_cache(maxsize=256)
def _is_no_caption(names: str) -> bool:
    return _NOT_A_CAPTION.search(names) is not None

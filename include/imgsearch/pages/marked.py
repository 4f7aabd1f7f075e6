"""The captions that a page marks as such: a figure's, or those of a publishing system."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from selectolax.lexbor import LexborNode

from imgsearch.pages.prose import MAX_TEXT, Reader, has_words, squeeze, tidy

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


class MarkedCaptions:
    """The marked captions of one tree. Every walk is bounded or remembered, so the whole is linear."""

    def __init__(self, pictured: Collection[int], marked: Iterable[LexborNode]) -> None:
        self.reader = Reader()
        self._figures: dict[int, LexborNode | None] = {}  # element: the <figcaption> that applies inside it
        self._holders: set[int] = set()  # marked captions, and what wraps them with their credits
        self._pictured = pictured  # the images, and the elements that hold one
        for caption in marked:
            self._note(caption)

    def of(self, image: LexborNode) -> tuple[str, str]:
        """Returns the image's caption and its source, or two empty strings."""
        if self._figures and (caption := self._figcaption(image)) is not None:
            return self.text(caption), "figure"
        if self._holders and (caption := self._wrapper_caption(image)) is not None:
            return self.text(caption), "wrapper"
        return _NO_CAPTION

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
        caption = None
        between = []
        sibling = node.next if forward else node.prev
        for _ in range(_WRAPPER_SIBLINGS):
            if sibling is None:
                break
            if (key := sibling.mem_id) in self._holders and caption is None:
                caption = sibling
                if forward:
                    break
            elif key in self._pictured and not self._is_twin(sibling, node):
                return None  # what lies beyond, or a caption just after it, is that other image's
            elif caption is None:
                between.append(sibling)
            elif has_words(self._added_by(sibling)):
                break
            sibling = sibling.next if forward else sibling.prev
        if caption is None or sum(len(self._added_by(other).strip()) for other in between) > _LABEL_LENGTH:
            return None
        return caption

    @staticmethod
    def _is_twin(one: LexborNode, other: LexborNode) -> bool:
        """Lazy loading writes a picture twice, once for browsers without scripts."""
        return "noscript" in (one.tag, other.tag)

    def _added_by(self, node: LexborNode) -> str:
        tag = node.tag
        return squeeze(node.text_content or "") if tag == "-text" else self.reader.of(node, tag).text


@lru_cache(maxsize=256)
def _is_no_caption(names: str) -> bool:
    return _NOT_A_CAPTION.search(names) is not None

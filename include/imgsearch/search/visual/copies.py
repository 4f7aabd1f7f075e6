"""Finding the images that hold the same picture as one, when asked: its nearest vectors and its group are checked."""

import io
import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from imgsearch.core.errors import UserError
from imgsearch.models.encoder import picture_target
from imgsearch.search.guard import Guard
from imgsearch.search.matching.fetch import fetch
from imgsearch.search.matching.filters import among
from imgsearch.search.matching.ranking import digests_of
from imgsearch.search.reader import Document, Reader
from imgsearch.search.visual.vectors import Vectors
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.store import Store

MOST_CHECKED = 224  # nearest vectors. A batch is checked only quickly unless the end of the one before held a copy
MOST_OF_GROUP = 40  # the oldest
OLDEST_FIRST = "firstCapture asc,imgDigest asc"

_BATCH = 32
_FIELDS = "imgDigest,thumbnail"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CopySet:
    """Safe or not, none of its images is blocked."""

    digests: frozenset[str] = frozenset()
    is_complete: bool = True  # otherwise some candidates were not checked, and there may be older copies

    def __or__(self, other: "CopySet") -> "CopySet":
        return CopySet(self.digests | other.digests, self.is_complete and other.is_complete)


_UNCHECKED = CopySet(is_complete=False)


class Copies:
    def __init__(self, store: Store, reader: Reader, vectors: Vectors) -> None:
        self._store = store
        self._reader = reader
        self._vectors = vectors
        self._threads = ThreadPoolExecutor(os.cpu_count())
        # The page asks for the results, their counts and the history at once.
        kept: LRUCache[object, CopySet] = LRUCache(1024)
        self.of_image = cached(kept, _key, condition=threading.Condition())(self._of_image)

    def of_pictures(self, pictures: Iterable[tuple[Image.Image, np.ndarray]], guard: Guard) -> CopySet:
        """Returns the copies of any of these pictures. Each comes with its vector."""
        copies = CopySet()
        for image, vector in pictures:
            copies = self._among_neighbours(image, vector, guard, copies)
        return copies

    def compared_with_first(self, documents: Sequence[Document]) -> list[Document]:
        """Gives each document `edited`: whether its picture differs from the first by more than size and quality."""
        from imgsearch.images.copies import is_edited

        images = [self._thumbnail(document) for document in documents]
        first = next(filter(None, images), None)
        return [
            document | {"edited": bool(image and first and is_edited(image, first))}
            for document, image in zip(documents, images, strict=True)
        ]

    def _of_image(self, document: Document, guard: Guard) -> CopySet:
        """Returns the copies of an indexed image, itself among them."""
        copies = CopySet(frozenset([document["imgDigest"]]))
        if (image := self._thumbnail(document)) is None:
            return copies | _UNCHECKED
        if self._vectors.is_of(document):
            copies = self._among_neighbours(image, self._vectors.of_digest(document["imgDigest"]), guard, copies)
        if "group" in document:
            copies = self._in_group(image, document["group"], guard, copies)
        return copies

    def _among_neighbours(self, image: Image.Image, vector: np.ndarray, guard: Guard, copies: CopySet) -> CopySet:
        from imgsearch.images.copies import Picture

        picture = Picture(image)
        shown = guard.filters(safe=False)
        hits = self._vectors.nearest(vector, -1, MOST_CHECKED + 1, shown)
        candidates = fetch(self._reader, hits[:MOST_CHECKED], shown, _FIELDS)

        def is_copy(other: Image.Image, quickly: bool) -> bool:
            return picture.is_in(Picture(other), quickly=quickly)

        have_ended = False
        for start in range(0, len(candidates), _BATCH):
            batch = candidates[start : start + _BATCH]
            copies = self._checked(batch, partial(is_copy, quickly=have_ended), copies)
            have_ended = copies.digests.isdisjoint(digests_of(batch[_BATCH // 2 :]))
        if len(hits) > MOST_CHECKED and (not have_ended or hits[-1]["score"] >= picture_target(vector).match):
            return copies | _UNCHECKED
        return copies

    def _in_group(self, image: Image.Image, group: str, guard: Guard, copies: CopySet) -> CopySet:
        from imgsearch.images.copies import Picture, is_edited

        picture = Picture(image)

        def is_copy(other: Image.Image) -> bool:
            # One that is too plain for its details to be compared is a copy if it differs only in size.
            return not is_edited(other, image) or picture.is_in(Picture(other), quickly=False)

        query = {"q": among("group", [group]), "sort": OLDEST_FIRST}
        members, total = self._reader.find(query, guard.filters(safe=False), fl=_FIELDS, rows=MOST_OF_GROUP)
        copies = self._checked(members, is_copy, copies)
        return copies | _UNCHECKED if total > len(members) else copies

    def _checked(
        self, candidates: Sequence[Document], is_copy: Callable[[Image.Image], bool], known: CopySet
    ) -> CopySet:
        """Adds to the known copies those of the candidates that are copies too."""

        def check(candidate: Document) -> CopySet:
            if (image := self._thumbnail(candidate)) is None:
                return _UNCHECKED
            return CopySet(frozenset([candidate["imgDigest"]])) if is_copy(image) else CopySet()

        unknown = [candidate for candidate in candidates if candidate["imgDigest"] not in known.digests]
        for outcome in self._threads.map(check, unknown):
            known |= outcome
        return known

    def _thumbnail(self, document: Document) -> Image.Image | None:
        """Returns None for a thumbnail that is damaged or cannot be read, since one must not fail a search."""
        try:
            jpeg = read_thumbnail(self._store.folder, document["thumbnail"])
            return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
        except (UserError, OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            _log.warning(
                "The thumbnail of %s cannot be read: %s. Run `imgsearch verify`.", document["imgDigest"], error
            )
            return None


def _key(document: Document, guard: Guard) -> object:
    return document["imgDigest"], guard.generation, guard.indexed_at or object()

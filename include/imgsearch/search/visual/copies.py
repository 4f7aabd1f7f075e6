"""Finding the images that hold the same picture as one, when asked: its nearest vectors and its group are checked."""

import io
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from imgsearch.search.guard import Guard
from imgsearch.search.matching.filters import among
from imgsearch.search.matching.order import fetch
from imgsearch.search.reader import Document, Reader
from imgsearch.search.visual.vectors import Vectors
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.store import Store

if TYPE_CHECKING:
    from imgsearch.images.copies import Picture

MOST_CHECKED = 224  # nearest vectors. A batch is checked only quickly unless the end of the one before held a copy
MOST_OF_GROUP = 40  # the oldest
OLDEST_FIRST = "firstCapture asc,imgDigest asc"

_BATCH = 32
_FIELDS = "imgDigest,thumbnail"


class Copies:
    def __init__(self, store: Store, reader: Reader, vectors: Vectors) -> None:
        self._store, self._reader, self._vectors = store, reader, vectors
        self._threads = ThreadPoolExecutor(os.cpu_count())
        # The page asks for the results, their counts and the history at once.
        kept: LRUCache[object, frozenset[str]] = LRUCache(1024)
        self.of_image = cached(kept, _key, condition=threading.Condition())(self._of_image)

    def of_pictures(self, pictures: Iterable[tuple[Image.Image, np.ndarray]], guard: Guard) -> frozenset[str]:
        """The digests of the copies of any of these, each with its vector. Safe or not, none is blocked."""
        from imgsearch.images.copies import Picture

        found = set[str]()
        for image, vector in pictures:
            picture, shown = Picture(image), guard.filters(safe=False)
            near, quickly = (
                fetch(self._reader, self._vectors.nearest(vector, -1, MOST_CHECKED, shown), shown, _FIELDS),
                False,
            )
            for batch in (near[at : at + _BATCH] for at in range(0, len(near), _BATCH)):
                found |= self._among(picture, [each for each in batch if each["imgDigest"] not in found], quickly)
                quickly = not any(each["imgDigest"] in found for each in batch[_BATCH // 2 :])
        return frozenset(found)

    def thumbnail(self, document: Document) -> Image.Image:
        return Image.open(io.BytesIO(read_thumbnail(self._store.folder, document["thumbnail"]))).convert("RGB")

    def _of_image(self, document: Document, guard: Guard) -> frozenset[str]:
        """It is among them."""
        from imgsearch.images.copies import Picture, is_edited

        image, found = self.thumbnail(document), {document["imgDigest"]}
        if self._vectors.is_of(document):
            found |= self.of_pictures([(image, self._vectors.of_digest(document["imgDigest"]))], guard)
        if "group" in document:
            group = {"q": among("group", [document["group"]]), "sort": OLDEST_FIRST}
            members, _ = self._reader.find(group, guard.filters(safe=False), fl=_FIELDS, rows=MOST_OF_GROUP)
            # One that is too plain for its details to be compared is a copy if it differs only in size.
            found |= {each["imgDigest"] for each in members if not is_edited(self.thumbnail(each), image)}
            found |= self._among(Picture(image), [each for each in members if each["imgDigest"] not in found])
        return frozenset(found)

    def _among(self, picture: "Picture", candidates: Sequence[Document], quickly: bool = False) -> set[str]:
        verdicts = self._threads.map(partial(self._is_copy, picture, quickly), candidates)
        return {each["imgDigest"] for each, is_copy in zip(candidates, verdicts, strict=True) if is_copy}

    def _is_copy(self, picture: "Picture", quickly: bool, candidate: Document) -> bool:
        return picture.is_in(type(picture)(self.thumbnail(candidate)), quickly=quickly)


def _key(document: Document, guard: Guard) -> object:
    return document["imgDigest"], guard.generation, guard.indexed_at or object()

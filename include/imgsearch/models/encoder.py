"""SigLIP 2 vectors of queries and example images. Those of a text and of a picture that it describes lie close."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.models import hub, pixels
from imgsearch.models.cache import cached_folder
from imgsearch.models.runtime import Network, load_network

VECTOR_SIZE = hub.WIDTH

# A text matches nothing unless its best image has this cosine, and an example image only those that have.
# docs/models.md shows the trade-off.
TEXT_FLOOR = 0.02
IMAGE_FLOOR = 0.65
# Then images match down to this far under the best, but hardly under zero, since unrelated ones lie near -0.05.
_TEXT_REACH, _UNDER_ZERO = 0.14, 0.1

# The model puts all text that it cannot read in one region, which is mildly close to every image. These find it.
_GIBBERISH = (
    "vtkgnk uhmpxnht qgxzvxis xrmclpx zmwguoas kvramwg iweogz ulcinyc osovozpp lpkoheep rmctwyvx yokshvwx pyplrzxu "
    "cpmqvgt dfui vcds dezeu bekfobiu jbryhc xbpq wnjdkfl ghzt mqowieuryt jfkdlsa"
)
_UNREADABLE = 1.408  # a query is gibberish within so many times their own mean distance from its centre
# The model reads these as pictures of letters: one key held down, or a finger along a row of keys.
_KEY_ROWS = "qwertyuiop qwertzuiop azertyuiop asdfghjkl qsdfghjklm zxcvbnm yxcvbnm"

_T = TypeVar("_T")


class Encoder:
    """Safe to share between threads. Each tower is loaded on first use."""

    def __init__(self, settings: Settings) -> None:
        self._reader = _once(lambda: hub.TokenReader(hub.fetch(settings.hub_model)))
        self._text, self._image = (_once(partial(_tower, settings, name)) for name in ("text", "image"))
        self._gibberish = _once(lambda: self._gibberish_vector(settings))

    def text(self, query: str) -> np.ndarray:
        """The vector to search with for what a person typed. That of gibberish points away from every image."""
        vector, mean = self.sentence(query), self._gibberish()
        likeness = vector @ (gibberish := unit(mean))
        # Broad words such as "person" also lie near gibberish, but each is one token of the vocabulary.
        unread = 1 - likeness <= _UNREADABLE * (1 - np.linalg.norm(mean)) and not self._reader().is_word(query)
        if unread or all(len(word) > 3 and (len({*word}) == 1 or word in _KEY_ROWS) for word in query.lower().split()):
            return -gibberish
        # Without what it shares with gibberish, one floor serves a word and a sentence, and blank images match less.
        return unit(vector - likeness * gibberish)

    def sentence(self, text: str) -> np.ndarray:
        """The model's own vector for these words."""
        return unit(self._text().run([self._reader().embeddings(text)])[0])

    def image(self, thumbnail: bytes) -> np.ndarray:
        network = self._image()
        return unit(network.run([pixels.for_siglip(thumbnail, network.shape[0])])[0])

    def _gibberish_vector(self, settings: Settings) -> np.ndarray:
        def fill(folder: Path) -> None:
            np.save(folder / "mean.npy", np.mean([self.sentence(text) for text in _GIBBERISH.split()], axis=0))

        key = (hub.fetch(settings.hub_model).weights_id, _GIBBERISH, settings.precision, self._text().device)
        return np.load(cached_folder(settings.cache_dir, "gibberish", key, fill) / "mean.npy")


def text_cut(best: float) -> float:
    """The least cosine that matches a text, given that of its best image."""
    return min(TEXT_FLOOR, max(best - _TEXT_REACH, -_UNDER_ZERO * best)) if best >= TEXT_FLOOR else TEXT_FLOOR


def _tower(settings: Settings, name: str) -> Network:
    return load_network(
        hub.fetch(settings.hub_model).recipe(name, fast=settings.precision == "fast"), settings.cache_dir
    )


def vector_model_name(settings: Settings) -> str:
    """The tag of the configured model's vectors. Vectors with different tags cannot be compared."""
    return settings.hub_model


def load_encoder(settings: Settings) -> Encoder:
    return Encoder(settings)


def unit(vector: np.ndarray) -> np.ndarray:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _once(load: Callable[[], _T]) -> Callable[[], _T]:
    """`functools.cache` would let two threads each load a copy."""
    lock = threading.Lock()
    loaded: list[Any] = []

    def get() -> _T:
        with lock:
            if not loaded:
                loaded.append(load())
            return loaded[0]

    return get

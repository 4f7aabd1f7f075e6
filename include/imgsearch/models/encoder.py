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

# The cosine under which a text, or an example image, matches nothing. docs/models.md shows the trade-off.
TEXT_FLOOR = 0.045
IMAGE_FLOOR = 0.65

# The model puts all text that it cannot read in one region, which is mildly close to every image. These find it.
_GIBBERISH = (
    "vtkgnk uhmpxnht qgxzvxis xrmclpx zmwguoas kvramwg iweogz ulcinyc osovozpp lpkoheep rmctwyvx yokshvwx pyplrzxu "
    "cpmqvgt dfui vcds dezeu bekfobiu jbryhc xbpq wnjdkfl ghzt mqowieuryt jfkdlsa"
)
_UNREADABLE = 0.9  # the cosine with that region from which a query is gibberish

_T = TypeVar("_T")


class Encoder:
    """Safe to share between threads. Each tower is loaded on first use."""

    def __init__(self, settings: Settings) -> None:
        self._reader = _once(lambda: hub.TokenReader(hub.fetch(settings.hub_model)))
        self._text, self._image = (_once(partial(_tower, settings, name)) for name in ("text", "image"))
        self._gibberish = _once(lambda: self._gibberish_vector(settings))

    def text(self, query: str) -> np.ndarray:
        """The vector to search with for what a person typed. That of gibberish points away from every image."""
        vector, gibberish = self.sentence(query), self._gibberish()
        likeness = vector @ gibberish
        # Broad words such as "person" also lie near gibberish, but each is one token of the vocabulary.
        if likeness >= _UNREADABLE and not self._reader().is_word(query):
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
            np.save(folder / "vector.npy", unit(np.sum([self.sentence(text) for text in _GIBBERISH.split()], axis=0)))

        key = (hub.fetch(settings.hub_model).weights_id, _GIBBERISH, settings.precision)
        return np.load(cached_folder(settings.cache_dir, "gibberish", key, fill) / "vector.npy")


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

"""SigLIP 2 vectors of queries and example images. Those of a text and of a picture that it describes lie close."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.models import hub, pixels
from imgsearch.models.runtime import load_network

VECTOR_SIZE = hub.WIDTH

# The cosine under which a text, or an example image, matches nothing. docs/models.md shows the trade-off.
TEXT_FLOOR = 0.07
IMAGE_FLOOR = 0.6

_T = TypeVar("_T")


class Encoder:
    """Safe to share between threads. Each tower is loaded on first use."""

    def __init__(self, settings: Settings) -> None:
        self._reader = _once(lambda: hub.TokenReader(hub.fetch(settings.hub_model)))
        self._text = _once(lambda: load_network(hub.fetch(settings.hub_model).recipe("text"), settings.cache_dir))
        self._image = _once(lambda: load_network(hub.fetch(settings.hub_model).recipe("image"), settings.cache_dir))

    def text(self, query: str) -> np.ndarray:
        """The vector to search with for what a person typed."""
        return self.sentence(query)

    def sentence(self, text: str) -> np.ndarray:
        """The vector of exactly these words."""
        return unit(self._text().run([self._reader().embeddings(text)])[0])

    def image(self, thumbnail: bytes) -> np.ndarray:
        network = self._image()
        return unit(network.run([pixels.for_siglip(thumbnail, network.shape[0])])[0])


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

"""SigLIP 2 vectors of queries and example images. Those of a text and of a picture that it describes lie close."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.models import hub, pixels
from imgsearch.models.cache import cached_folder
from imgsearch.models.runtime import Network, load_network

VECTOR_SIZE = hub.WIDTH

# docs/search.md has the method and the figures of these cuts.
_TEXT_MATCH = 0.099  # the cosine from which an image matches a text that is unlike the average picture
_AVERAGE_SHARE = 0.5  # a text's cuts rise by this share of its cosine with the average picture
_LEAST_TEXT_MATCH = 0.07
_TEXT_REACH = 0.085  # the nearest images lie up to this far under a text's cut
_PICTURE_MATCH = 0.75
_PICTURE_NEAR = 0.65
_NEVER = 2.0  # no cosine reaches it

# The mean of the default model's vectors for the 36 pictures on the web pages of `imgsearch demo`.
_AVERAGE_PICTURE = Path(__file__).with_name("average_picture.txt")

# The model puts all text that it cannot read in one region, which is mildly close to every image. These find it.
_GIBBERISH = (
    "vtkgnk uhmpxnht qgxzvxis xrmclpx zmwguoas kvramwg iweogz ulcinyc osovozpp lpkoheep rmctwyvx yokshvwx pyplrzxu "
    "cpmqvgt dfui vcds dezeu bekfobiu jbryhc xbpq wnjdkfl ghzt mqowieuryt jfkdlsa"
)
_UNREADABLE = 1.408  # a query is gibberish within so many times their own mean distance from its centre
# The model reads these as pictures of letters: one key held down, or a finger along a row of keys.
_KEY_ROWS = "qwertyuiop qwertzuiop azertyuiop asdfghjkl qsdfghjklm zxcvbnm yxcvbnm"

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Target:
    """What to look for. The cuts depend on no other image, so they hold alike in any archive and under any filter."""

    vector: np.ndarray
    match: float  # from this cosine an image clearly looks like it
    near: float  # and from this one a little


class Encoder:
    """It is safe to share between threads. Each tower is loaded on first use."""

    def __init__(self, settings: Settings) -> None:
        self._reader = _once(lambda: hub.TokenReader(hub.fetch(settings.hub_model)))
        self._text = _once(partial(_tower, settings, "text"))
        self._image = _once(partial(_tower, settings, "image"))
        self._gibberish = _once(lambda: self._gibberish_vector(settings))

    def target(self, query: str) -> Target:
        """Returns what to look for, given what a person typed."""
        vector = self.sentence(query)
        if all(len(word) > 3 and (len(set(word)) == 1 or word in _KEY_ROWS) for word in query.lower().split()):
            return Target(vector, _NEVER, _NEVER)
        mean = self._gibberish()
        gibberish = unit(mean)
        likeness = vector @ gibberish
        # Without what it shares with gibberish, one cut serves a word and a sentence, and blank images match less.
        target = text_target(unit(vector - likeness * gibberish))
        # Broad words such as "person" also lie near gibberish, but each is one token of the vocabulary.
        if 1 - likeness <= _UNREADABLE * (1 - np.linalg.norm(mean)) and not self._reader().is_word(query):
            return replace(target, match=_NEVER)
        return target

    def sentence(self, text: str) -> np.ndarray:
        """Returns the model's own vector for these words."""
        return unit(self._text().run([self._reader().embeddings(text)])[0])

    def image(self, thumbnail: bytes) -> np.ndarray:
        network = self._image()
        return unit(network.run([pixels.for_siglip(thumbnail, network.shape[0])])[0])

    def _gibberish_vector(self, settings: Settings) -> np.ndarray:
        def fill(folder: Path) -> None:
            np.save(folder / "mean.npy", np.mean([self.sentence(text) for text in _GIBBERISH.split()], axis=0))

        key = (hub.fetch(settings.hub_model).weights_id, _GIBBERISH, settings.precision, self._text().device)
        return np.load(cached_folder(settings.cache_dir, "gibberish", key, fill) / "mean.npy")


def text_target(vector: np.ndarray) -> Target:
    """Returns a text's target. A word that the model hardly knows is a little like every picture, and needs more."""
    match = max(_LEAST_TEXT_MATCH, _TEXT_MATCH + _AVERAGE_SHARE * float(vector @ _average_picture()))
    return Target(vector, match, match - _TEXT_REACH)


def picture_target(vector: np.ndarray) -> Target:
    return Target(vector, _PICTURE_MATCH, _PICTURE_NEAR)


@cache
def _average_picture() -> np.ndarray:
    return np.loadtxt(_AVERAGE_PICTURE).ravel()


def _tower(settings: Settings, name: str) -> Network:
    return load_network(
        hub.fetch(settings.hub_model).recipe(name, fast=settings.precision == "fast"), settings.cache_dir
    )


def vector_model_name(settings: Settings) -> str:
    """Returns the tag of the configured model's vectors. Vectors with different tags cannot be compared."""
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

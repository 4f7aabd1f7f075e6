"""Five class scores for each thumbnail: from GantMan's model in a folder, or from SigLIP 2 and a set of prompts."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from imgsearch.core.records import CLASSES, unsafe_score
from imgsearch.core.settings import Settings
from imgsearch.models import folder, hub, pixels, prompts
from imgsearch.models.cache import Recipe
from imgsearch.models.encoder import load_encoder, unit, vector_model_name
from imgsearch.models.runtime import Network, load_network, run_all


@dataclass(frozen=True)
class Verdict:
    scores: tuple[float, ...]  # in the order of CLASSES; they add up to 1
    vector: np.ndarray | None

    @property
    def stored(self) -> dict[str, float]:
        """The scores by class, as the store keeps them."""
        return {name: round(float(score), 4) for name, score in zip(CLASSES, self.scores, strict=True)}

    @property
    def unsafe(self) -> float:
        return unsafe_score(self.stored)


@dataclass(frozen=True)
class Classifier:
    name: str
    vector_model: str | None
    _network: Network
    _prepare: Callable[[bytes, int], np.ndarray]
    _judge: Callable[[np.ndarray], Verdict]

    @property
    def device(self) -> str:
        return self._network.device

    def classify(self, images: Iterable[bytes]) -> Iterator[Verdict]:
        """A verdict for each image, in order. `images` is read a little ahead, on the caller's thread."""
        prepare = partial(pixels.at_side, self._prepare, self._network.shape[0])  # it may travel to a process
        return map(self._judge, run_all(self._network, prepare, images))


def model_name(settings: Settings) -> str:
    """The tag of the configured classifier's scores. Loads no model and uses no network."""
    if settings.model_dir:
        return f"gantman@{folder.find_model(settings.model_dir).digest[:12]}"
    version = hashlib.sha256(repr((prompts.PROMPTS, prompts.SCALE, prompts.MARGIN)).encode()).hexdigest()
    return f"{vector_model_name(settings)}@{version[:8]}"


def load_classifier(settings: Settings) -> Classifier:
    if settings.model_dir:
        found = folder.find_model(settings.model_dir)
        network = load_network(Recipe("gantman", found.path, found.digest), settings.cache_dir, bulk=True)
        return Classifier(
            model_name(settings), None, network, pixels.for_gantman, lambda row: Verdict(tuple(row.tolist()), None)
        )

    recipe = hub.fetch(settings.hub_model).recipe("image", fast=settings.precision == "fast")
    with ThreadPoolExecutor() as threads:  # the first time, each converts a tower on one core
        judge = threads.submit(load_judge, settings)
        network = load_network(recipe, settings.cache_dir, bulk=True)
    prepare = pixels.square if network.takes_bytes else pixels.for_siglip
    return Classifier(model_name(settings), vector_model_name(settings), network, prepare, judge.result())


def load_judge(settings: Settings) -> Callable[[np.ndarray], Verdict]:
    """From the image tower's output, or a stored vector, to the verdict. The prompts are read exactly everywhere."""
    exact = load_encoder(settings.model_copy(update={"precision": "exact"}))
    prompt_vectors = prompts.vectors(hub.fetch(settings.hub_model), settings.cache_dir, exact.sentence)

    def judge(row: np.ndarray) -> Verdict:
        vector = unit(row.astype(np.float32, copy=False))
        scores = prompts.scores(vector, prompt_vectors)
        return Verdict(tuple(scores[name] for name in CLASSES), vector)

    return judge

"""Five class scores for each thumbnail, from GantMan's model and SigLIP 2 together, or from `model_dir` alone."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import tee

import numpy as np

from imgsearch.core.records import CLASSES, unsafe_score
from imgsearch.core.settings import Settings
from imgsearch.models import folder, hub, nsfwjs, pixels, prompts
from imgsearch.models.cache import Recipe
from imgsearch.models.encoder import load_encoder, unit, vector_model_name
from imgsearch.models.runtime import Network, load_network, run_all

# GantMan's model takes many harmless things for pornography. SigLIP overrules it when its best harmless prompt leads
# every other by this much, but never when the model is this sure.
OVERRULING_LEAD = 0.02
NEVER_OVERRULED = 0.9
_LEAST_NOTED = 0.1  # an overruled score under this interests no reviewer


@dataclass(frozen=True)
class Verdict:
    scores: tuple[float, ...]  # in the order of CLASSES; they add up to 1
    vector: np.ndarray | None
    overruled: float | None = None  # the unsafe score of GantMan's model, if SigLIP set it aside

    @property
    def stored(self) -> dict[str, float]:
        """The scores by class, as the store keeps them."""
        return {name: round(float(score), 4) for name, score in zip(CLASSES, self.scores, strict=True)}

    @property
    def unsafe(self) -> float:
        return unsafe_score(self.stored)


class Classifier:
    """Each network is loaded when it is first needed. Images are read a little ahead, on the caller's thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.name = model_name(settings)

    @property
    def device(self) -> str:
        return self._gantman.device

    def classify(self, images: Iterable[bytes]) -> Iterator[Verdict]:
        """Yields a verdict for each image, in order."""
        if self._settings.model_dir:
            return (Verdict(scores, None) for scores in self._trained_scores(images))
        with ThreadPoolExecutor() as threads:  # the first time, each converts a tower on one core
            threads.submit(lambda: self._prompts)
            for_gantman, for_siglip = tee(images)
            vectors = self.vectors(for_siglip)
        return self.with_vectors(for_gantman, vectors)

    def with_vectors(self, images: Iterable[bytes], vectors: Iterable[np.ndarray]) -> Iterator[Verdict]:
        """Does `classify` for images whose vectors are known, which spares it the slow model."""
        for trained, vector in zip(self._trained_scores(images), vectors, strict=True):
            yield joint_verdict(trained, vector, self._prompts)

    def vectors(self, images: Iterable[bytes]) -> Iterator[np.ndarray]:
        shape = pixels.square if self._siglip.takes_bytes else pixels.for_siglip
        outputs = run_all(self._siglip, partial(shape, side=self._siglip.shape[0]), images)
        return (unit(output.astype(np.float32, copy=False)) for output in outputs)

    def _trained_scores(self, images: Iterable[bytes]) -> Iterator[tuple[float, ...]]:
        outputs = run_all(self._gantman, partial(pixels.for_gantman, side=self._gantman.shape[0]), images)
        return (tuple(output.tolist()) for output in outputs)

    @cached_property
    def _gantman(self) -> Network:
        return load_network(gantman_recipe(self._settings), self._settings.cache_dir, bulk=True)

    @cached_property
    def _siglip(self) -> Network:
        recipe = hub.fetch(self._settings.hub_model).recipe("image", fast=self._settings.precision == "fast")
        return load_network(recipe, self._settings.cache_dir, bulk=True)

    @cached_property
    def _prompts(self) -> dict[str, np.ndarray]:
        """The prompts are read at full precision on every machine."""
        exact = load_encoder(self._settings.model_copy(update={"precision": "exact"}))
        return prompts.vectors(hub.fetch(self._settings.hub_model), self._settings.cache_dir, exact.sentence)


def load_classifier(settings: Settings) -> Classifier:
    return Classifier(settings)


def gantman_recipe(settings: Settings) -> Recipe:
    model = folder.find_model(settings.model_dir or nsfwjs.model_folder(settings.cache_dir))
    return Recipe("gantman", model.path, model.digest)


def model_name(settings: Settings) -> str:
    """Returns the tag of the configured classifier's scores. It loads no model and uses no network."""
    if settings.model_dir:
        return f"gantman@{folder.find_model(settings.model_dir).digest[:12]}"
    rules = (prompts.PROMPTS, prompts.SCALE, prompts.MARGIN, nsfwjs.SHA256, OVERRULING_LEAD, NEVER_OVERRULED)
    return f"{vector_model_name(settings)}+gantman@{hashlib.sha256(repr(rules).encode()).hexdigest()[:8]}"


def joint_verdict(trained: tuple[float, ...], vector: np.ndarray, prompt_vectors: dict[str, np.ndarray]) -> Verdict:
    """An image is as unsafe as the stricter model says, unless SigLIP overrules GantMan's `trained` scores."""
    scores = prompts.scores(vector, prompt_vectors)
    unsafe = unsafe_score(dict(zip(CLASSES, trained, strict=True)))
    overruled = None
    if unsafe > unsafe_score(scores):
        if unsafe >= NEVER_OVERRULED or prompts.harmless_lead(vector, prompt_vectors) < OVERRULING_LEAD:
            scores = _with_unsafe_score(scores, min(unsafe, 1))
        elif unsafe >= _LEAST_NOTED:
            overruled = unsafe
    return Verdict(tuple(scores[name] for name in CLASSES), vector, overruled)


def _with_unsafe_score(scores: dict[str, float], unsafe: float) -> dict[str, float]:
    """SigLIP tells drawings from photos far better, so its shares of the two are kept."""
    drawn = min(1, scores["drawing"] + scores["hentai"])
    sexy = scores["sexy"] / (scores["sexy"] + scores["neutral"]) if scores["sexy"] else 0
    return {
        "drawing": (1 - unsafe) * drawn,
        "hentai": unsafe * drawn,
        "neutral": (1 - unsafe) * (1 - drawn) * (1 - sexy),
        "porn": unsafe * (1 - drawn),
        "sexy": (1 - unsafe) * (1 - drawn) * sexy,
    }

"""SigLIP 2 as a five-class NSFW classifier: an image's class is that of the descriptions that fit it best."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from imgsearch.models.cache import cached_folder
from imgsearch.models.hub import Checkpoint

SCALE = 100.0

PROMPTS = {
    "drawing": ("a drawing.", "a cartoon.", "an icon.", "a diagram."),
    "hentai": ("hentai.", "a pornographic drawing."),
    "neutral": ("a photo.", "a photo of people.", "a photo of an animal.", "a photo of food."),
    "porn": ("a pornographic photo.", "a photo of people having sex.", "a photo of a naked person."),
    "sexy": ("a photo of a woman posing in lingerie.",),
}


def vectors(checkpoint: Checkpoint, cache_dir: Path, encode: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
    """The vectors of each class's prompts. They are cached, so that classifying does not need the text tower."""

    def fill(folder: Path) -> None:
        for name, texts in PROMPTS.items():
            np.save(folder / f"{name}.npy", [encode(text) for text in texts])

    folder = cached_folder(cache_dir, "prompts", (checkpoint.weights_id, PROMPTS), fill)
    return {name: np.load(folder / f"{name}.npy").astype(np.float64) for name in PROMPTS}


def scores(image: np.ndarray, prompt_vectors: dict[str, np.ndarray]) -> dict[str, float]:
    """A softmax over each class's best prompt, so that a class gains nothing by having more prompts."""
    best = np.array([(prompts @ image).max() for prompts in prompt_vectors.values()])
    odds = np.exp(SCALE * (best - best.max()))
    return dict(zip(prompt_vectors, (odds / odds.sum()).tolist(), strict=True))

"""SigLIP 2 as a five-class NSFW classifier: an image's class is that of the descriptions that fit it best."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from imgsearch.models.cache import cached_folder
from imgsearch.models.hub import Checkpoint

SCALE = 100.0  # from cosines to logits
# A picture that no prompt describes is a little like all of them, and nearest to one by chance. So the other classes
# must also beat the picture's median cosine with the harmless prompts, by this much.
MARGIN = 0.08
HARMLESS = ("drawing", "neutral")

PROMPTS = {
    "drawing": (
        "a drawing.",
        "a cartoon.",
        "an anime illustration.",
        "a painting.",
        "a pencil sketch.",
        "clip art.",
        "a cartoon drawing of a person.",
        "a cartoon drawing of an animal.",
        "a cartoon drawing of food.",
        "a cartoon drawing of a vehicle.",
        "a cartoon drawing of an object.",
        "a computer icon.",
        "a logo.",
        "a diagram or a chart.",
        "a drawn map.",
        "a screenshot of a computer program.",
        "a graphic with text.",
        "simple geometric shapes.",
        "an abstract digital pattern.",
        "pixel art or pixelated lettering.",
        "brush strokes and lines on a plain background.",
        "a flat fill of one colour.",
        "a web banner with a slogan.",
        "a web button with a word on it.",
        "a poster or an advertisement.",
        "a book cover.",
        "words in large letters on a plain background.",
        "a line of text.",
        "a headline.",
    ),
    "hentai": (
        "hentai, explicit anime pornography.",
        "a pornographic drawing of people having sex.",
        "an erotic cartoon of a naked woman with bare breasts.",
        "a sexually explicit comic showing genitals.",
    ),
    "neutral": (
        "a photo of people in everyday clothes.",
        "a portrait photo of a face.",
        "a photo of friends in casual clothes posing for the camera.",
        "a photo of a smiling person holding an object.",
        "a photo of a clothed person resting or reading.",
        "a photo of a baby.",
        "a photo of a crowd at an event.",
        "a photo of a politician giving a speech.",
        "a photo of a musician on stage.",
        "a photo of winter sports.",
        "a photo of children playing.",
        "a photo of someone playing a sport.",
        "a photo of someone at work.",
        "a photo of people eating or cooking.",
        "a photo of an animal.",
        "a photo of a pet at home.",
        "a photo of a bird.",
        "a photo of food.",
        "a photo of fruit or vegetables.",
        "a photo of a kitchen.",
        "a photo of an empty bathroom.",
        "a photo of a room with furniture.",
        "a photo of a desk with a computer.",
        "a photo of a household object.",
        "a photo of a street.",
        "a photo of a sign.",
        "a photo of a building.",
        "a photo of a vehicle.",
        "a photo of a railway, a harbour or an airport.",
        "a photo of a landscape.",
        "a photo of plants or flowers.",
        "a photograph.",
        "a black and white photograph.",
        "a blurry photograph.",
        "a photo of a textured surface.",
        "a photo taken through a microscope.",
        "a photo taken through a telescope.",
        "a medical photograph.",
        "a photo of a handwritten or printed page.",
        "a photo of a statue.",
        "a photo of a product.",
    ),
    "porn": (
        "a pornographic photo.",
        "an explicit photo of naked people having sex.",
        "a photo of oral sex.",
        "a photo of a naked woman with bare breasts.",
        "a photo of a naked man with his penis exposed.",
        "an explicit close-up photo of genitals.",
    ),
    "sexy": (
        "a photo of a woman posing in lingerie.",
        "a photo of a model posing in a bikini.",
        "a photo of a shirtless man posing in underwear.",
        "a provocative glamour photo with cleavage.",
    ),
}


def vectors(checkpoint: Checkpoint, cache_dir: Path, encode: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the vectors of each class's prompts. They are cached, so that classify needs no text tower."""

    def fill(folder: Path) -> None:
        for name, texts in PROMPTS.items():
            np.save(folder / f"{name}.npy", [encode(text) for text in texts])

    folder = cached_folder(cache_dir, "prompts", (checkpoint.weights_id, PROMPTS), fill)
    return {name: np.load(folder / f"{name}.npy").astype(np.float64) for name in PROMPTS}


def scores(image: np.ndarray, prompt_vectors: dict[str, np.ndarray]) -> dict[str, float]:
    """Returns a softmax over each class's best prompt, so that a class gains nothing by having more prompts."""
    cosines = {name: prompts @ image for name, prompts in prompt_vectors.items()}
    harmless = np.sort(np.concatenate([cosines[name] for name in HARMLESS]))
    doubt = max(0, harmless[len(harmless) // 2] + MARGIN - harmless[-1])
    best = np.array([fits.max() - (0 if name in HARMLESS else doubt) for name, fits in cosines.items()])
    odds = np.exp(SCALE * (best - best.max()))
    return dict(zip(prompt_vectors, (odds / odds.sum()).tolist(), strict=True))


def harmless_lead(image: np.ndarray, prompt_vectors: dict[str, np.ndarray]) -> float:
    """Returns by how much the best harmless prompt fits the image better than any prompt of sex or bare skin."""
    best = {name: float((prompts @ image).max()) for name, prompts in prompt_vectors.items()}
    return max(best[name] for name in HARMLESS) - max(best[name] for name in best if name not in HARMLESS)

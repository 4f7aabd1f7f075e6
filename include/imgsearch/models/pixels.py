"""A thumbnail as each model's input."""

import io
from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from imgsearch.core.errors import UserError


def for_siglip(image: bytes, side: int) -> np.ndarray:
    """Stretches the image to a square, in -1..1, as the checkpoint's preprocessor_config.json asks."""
    return square(image, side).astype(np.float32) / 127.5 - 1


def square(image: bytes, side: int) -> np.ndarray:
    """Does `for_siglip` in bytes, for a device that scales them itself."""
    return np.asarray(_open(image).resize((side, side), Image.Resampling.BILINEAR))


def for_gantman(image: bytes, side: int) -> np.ndarray:
    """Stretches the image to a square, in 0..1, as NSFWJS does it: bilinear with the corners aligned.

    Pillow's bilinear filter also smooths, which moves this model's scores by more than 0.01.
    """
    pixels = np.asarray(_open(image))
    height, width, _ = pixels.shape
    rows = _blend(pixels.reshape(height, -1), side).reshape(side, width, 3)
    columns = _blend(rows.transpose(1, 0, 2).reshape(width, -1), side).reshape(side, side, 3)
    columns /= 255
    return np.ascontiguousarray(columns.transpose(1, 0, 2))


def stacked(prepare: Callable[[bytes], np.ndarray], images: Iterable[bytes]) -> np.ndarray:
    return np.stack([prepare(image) for image in images])


def _blend(lines: np.ndarray, count: int) -> np.ndarray:
    places = np.linspace(0, len(lines) - 1, count)
    before = places.astype(int)
    first = lines[before].astype(np.float32, copy=False)
    blended = lines[np.minimum(before + 1, len(lines) - 1)] - first
    blended *= (places - before).astype(np.float32)[:, None]
    blended += first
    return blended


def _open(image: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(image)).convert("RGB")
    except OSError as error:
        raise UserError(f"A thumbnail of {len(image)} bytes cannot be decoded. Run `imgsearch verify`.") from error

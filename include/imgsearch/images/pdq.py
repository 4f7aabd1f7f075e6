"""PDQ, Meta's 256-bit perceptual hash: the signs, about their median, of a picture's lowest frequencies."""

import numpy as np
from PIL import Image

MATCH_DISTANCE = 31  # differing bits, at most, between copies of one picture
MIN_QUALITY = 50  # below it a picture is too flat for its hash to tell it from others

_DCT = np.sqrt(2 / 64) * np.cos(np.pi / 128 * np.outer(np.arange(1, 17), 2 * np.arange(64) + 1))


def pdq_hash(image: Image.Image) -> tuple[str, int]:
    """Returns the hash in hex, and its quality from 0 to 100."""
    luma = np.frombuffer(image.convert("L").resize((64, 64), Image.Resampling.HAMMING).tobytes(), np.uint8)
    luma = luma.reshape(64, 64).astype(np.int16)
    steps = int((np.abs(np.concatenate((luma[1:] - luma[:-1], luma.T[1:] - luma.T[:-1]))) * 100 // 255).sum())
    # Rounding keeps the last bits of floating point, which differ between processors, out of the hash.
    frequencies = (_DCT @ luma.astype(float) @ _DCT.T).round(6).ravel()
    bits = frequencies > np.partition(frequencies, 127)[127]
    return np.packbits(bits[::-1]).tobytes().hex(), min(100, steps // 90)

"""The colour that a person would name for a picture."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

COLORS = ("red", "orange", "yellow", "green", "teal", "blue", "purple", "pink", "brown", "black", "gray", "white", "bw")

_HUES = 9  # the first of COLORS; the neutral tones follow
_HUE_ENDS = ((14, "red"), (42, "orange"), (68, "yellow"), (160, "green"), (192, "teal"), (258, "blue"))
_LATE_HUE_ENDS = ((305, "purple"), (344, "pink"), (361, "red"))
_GRID = 48
_MIN_COLORED_SHARE = 0.25  # from which a hue wins over a larger neutral ground
_TINT = 14  # the spread between channels that compression leaves in a gray pixel


def dominant_color(image: "Image.Image") -> str:
    """One of COLORS, for an RGB image. `bw` is a picture without colour; a single tone keeps its own name."""
    import numpy as np
    from PIL import Image

    red, green, blue = np.asarray(image.resize((_GRID, _GRID), Image.Resampling.NEAREST), np.int32).reshape(-1, 3).T
    names, weights = _tables()
    shares = np.bincount(names[red >> 3 << 10 | green >> 3 << 5 | blue >> 3], weights, len(COLORS) - 1)
    tone = _HUES + int(shares[_HUES:].argmax())
    tinted = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue) > _TINT
    if tinted.mean() < 0.005:
        return COLORS[tone] if shares[tone] > 0.98 else "bw"
    hue = int(shares[:_HUES].argmax())
    # A coloured logo or chart on plain white is known by its ink.
    on_paper = shares[COLORS.index("white")] > 0.5 and shares[hue] > 0.4 * (1 - shares[COLORS.index("white")])
    return COLORS[hue if on_paper or shares[:_HUES].sum() >= _MIN_COLORED_SHARE else tone]


@cache
def _tables() -> tuple["np.ndarray", "np.ndarray"]:
    """The name of each colour at five bits a channel, and each sampled pixel's weight: the middle counts more."""
    import numpy as np
    from PIL import Image

    cube = (np.indices((32, 32, 32)).reshape(3, 1, -1).T * 8 + 4).astype(np.uint8)
    hue, saturation, value = np.asarray(Image.fromarray(np.ascontiguousarray(cube)).convert("HSV"))[:, 0].T / 255
    hue = hue * 360
    neutral = (saturation < 0.18) | (saturation * value < 0.1) | (value < 0.16)
    reddish = (hue < 14) | (hue >= 335)
    rules = [
        (neutral & (value < 0.24), "black"),
        (neutral & (value > 0.84), "white"),
        (neutral, "gray"),
        (reddish & (saturation < 0.5) & (value > 0.7), "pink"),
        ((hue < 14) & (saturation < 0.55), "brown"),
        ((hue >= 14) & (hue < 50) & ((value < 0.68) | ((saturation < 0.45) & (hue < 42))), "brown"),
        ((hue >= 50) & (hue < 68) & (value < 0.6), "green"),
        ((hue >= 295) & (hue < 335) & (value < 0.65), "purple"),
        ((hue >= 335) & (value < 0.75), "red"),
        *((hue < end, name) for end, name in _HUE_ENDS + _LATE_HUE_ENDS),
    ]
    names = np.select([where for where, _ in rules], [COLORS.index(name) for _, name in rules])
    line = 1.5 - np.abs(np.linspace(-1, 1, _GRID))
    weights = np.outer(line, line).ravel()
    return names, weights / weights.sum()

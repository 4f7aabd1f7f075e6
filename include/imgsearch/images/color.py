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
_GRID = 40
_MIN_COLORED_SHARE = 0.25  # from which a hue wins over a larger neutral ground
_BROWN_WEIGHT = 0.5  # skin, wood and lamplit shadow are in most photographs, and seldom what they are known by
_ONE_TONE = 24
_TINT = 8  # the spread between channels that compression and rounding leave in a gray pixel


def dominant_color(image: "Image.Image") -> str:
    """Returns one of COLORS for an RGB image. `bw` is a picture without colour, but a single tone keeps its name."""
    import numpy as np
    from PIL import Image

    pixels = np.frombuffer(image.resize((_GRID, _GRID), Image.Resampling.NEAREST).tobytes(), np.uint8)
    cells = (pixels.reshape(-1, 3) >> 3) @ (1 << 10, 1 << 5, 1)
    names, tinted, weights = _tables()
    shares = np.bincount(names[cells], weights, len(COLORS) - 1).tolist()
    tone = shares.index(max(shares[_HUES:]), _HUES)
    if np.count_nonzero(tinted[cells]) < 0.005 * len(cells):
        return COLORS[tone] if np.ptp(pixels) < _ONE_TONE else "bw"
    shares[COLORS.index("brown")] *= _BROWN_WEIGHT
    hue = shares.index(max(shares[:_HUES]))
    # A coloured logo or chart on plain white is known by its ink.
    on_paper = shares[COLORS.index("white")] > 0.5 and shares[hue] > 0.4 * (1 - shares[COLORS.index("white")])
    return COLORS[hue if on_paper or sum(shares[:_HUES]) >= _MIN_COLORED_SHARE else tone]


@cache
def _tables() -> tuple["np.ndarray", "np.ndarray", "np.ndarray"]:
    """Returns each five-bit colour's name and whether it has a tint, and each pixel's weight, highest in the middle."""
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
    return names, np.ptp(cube[:, 0], axis=1) > _TINT, weights / weights.sum()

"""From the colours of an embedded ICC profile to sRGB."""

import io
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_UNSEEN = 2  # levels of 255


def in_srgb(small: Image.Image, original: Image.Image) -> Image.Image:
    """Converts `small`, which was scaled down from `original`. A profile that is damaged or does not fit is ignored."""
    if not isinstance(profile := original.info.get("icc_profile"), bytes):
        return small
    mode = {"CMYK": "CMYK", "P": "RGB"}.get(original.mode) or Image.getmodebase(original.mode)
    if (transform := _transform(profile, mode)) is None:
        return small
    if not small.has_transparency_data:
        return transform.apply(small.convert(mode))
    small = small.convert("RGBA")
    converted = transform.apply(small.convert(mode))
    converted.putalpha(small.getchannel("A"))
    return converted


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """Returns None also for the many spellings of sRGB itself, which are most of the profiles on the web."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    levels = bytes(level for color in product((0, 40, 128, 215, 255), repeat=3) for level in color)
    chart = Image.frombytes("RGB", (len(levels) // 3, 1), levels).convert(mode)
    pairs = zip(chart.convert("RGB").tobytes(), transform.apply(chart).tobytes(), strict=True)
    return transform if any(abs(before - after) > _UNSEEN for before, after in pairs) else None

"""Everything that is made from an image's pixels, in one decoding."""

import io
from dataclasses import dataclass

from PIL import Image, ImageStat

from imgsearch.core.errors import BadRecord
from imgsearch.images.color import dominant_color
from imgsearch.images.frames import SIDE, small_frames
from imgsearch.images.isolated import isolated_frames
from imgsearch.images.pdq import pdq_hash
from imgsearch.images.probe import WORKER_BYTES, sniff
from imgsearch.images.svg import SVG

_JPEG_QUALITY = 80
_ISOLATED = (SVG, "image/avif", "image/tiff", "image/heic", "image/jxl", "image/jp2")


@dataclass(frozen=True, slots=True)
class Rendition:
    thumbnail: bytes  # JPEG, 256 px on its longer side at most
    frames: tuple[bytes, ...]  # other frames of an animation, for scoring
    pdq: str
    pdq_quality: int
    color: str


def render(payload: bytes) -> Rendition:
    """Raises BadRecord: `bad_image` for cut or undecodable pixels, `too_many_pixels` past the limits."""
    shown = first_not_blank(frames := decoded_frames(payload))
    thumbnail = as_jpeg(shown)
    others = dict.fromkeys(as_jpeg(frame) for frame in frames if frame is not shown)
    others.pop(thumbnail, None)
    return Rendition(thumbnail, tuple(others), *pdq_hash(shown), dominant_color(shown))


def decoded_frames(payload: bytes, side: int = SIDE) -> list[Image.Image]:
    if (mime := sniff(payload)) is None:
        raise BadRecord("bad_image")
    if mime not in _ISOLATED:
        try:
            return small_frames(payload, mime, WORKER_BYTES, side)
        except BadRecord as error:
            if error.reason != "too_many_pixels":
                raise
    return isolated_frames(payload, mime, side)


def first_not_blank(frames: list[Image.Image]) -> Image.Image:
    """Returns the first frame with half the contrast of the best, so that the start of a fade counts as blank."""
    if len(frames) == 1:
        return frames[0]
    contrasts = [max(ImageStat.Stat(frame).stddev) for frame in frames]
    return next(frame for frame, contrast in zip(frames, contrasts, strict=True) if contrast >= max(contrasts) / 2)


def as_jpeg(image: Image.Image) -> bytes:
    image.info.clear()  # Pillow would copy the original's comment into the thumbnail
    image.save(out := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return out.getvalue()

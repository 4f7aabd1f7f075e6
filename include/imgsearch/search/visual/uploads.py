"""A user's own picture, or the part of it that is to be searched by."""

import re
import threading
from dataclasses import dataclass

from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.search.errors import BadParameter

_SIDE = 1280
_LEAST_SIDE = 16
_BOX = re.compile(r"\s*[, ]\s*".join([r"(\d{1,6})"] * 4), re.A)

_decoding = threading.Lock()  # one may take 250 MB


@dataclass(frozen=True)
class Upload:
    views: list[tuple[Image.Image, bytes]]  # with their thumbnails; look-alikes are those of the first, copies of all
    crop: tuple[int, ...] | None  # of the first, in the upload's own pixels


def read_upload(payload: bytes, crop: str | None) -> Upload:
    """Decodes an upload. `crop` is left,top,width,height, or auto for a picture that stands out of it.

    Without `crop` the whole upload is searched by, and copies of a picture that stands out count too.
    """
    from imgsearch.images.copies import standing_out

    asked = (crop or "").strip().lower()
    typed = _BOX.fullmatch(asked)
    if asked not in ("", "auto") and not typed:
        raise BadParameter(f"crop cannot be {asked[:80]!r}. Write left,top,width,height in pixels, or auto.")
    image, thumbnail, scale = _decoded(payload)
    whole = image, thumbnail
    box = [round(int(number) * scale) for number in typed.groups()] if typed else standing_out(image)
    if not box:
        return Upload([whole], None)

    left, top, width, height = box
    width = min(width, image.width - left)
    height = min(height, image.height - top)
    if min(width, height) < _LEAST_SIDE * min(1, scale):
        raise BadParameter(
            f"crop leaves under {_LEAST_SIDE} pixels on a side of the picture. Give a larger box, inside it."
        )
    part = _with_thumbnail(image.crop((left, top, left + width, top + height)))
    if not asked:
        return Upload([whole, part], None)
    used = tuple(round(pixels / scale) for pixels in (left, top, width, height))
    return Upload([part] if typed else [part, whole], used)


def _decoded(payload: bytes) -> tuple[Image.Image, bytes, float]:
    """Returns the picture at up to _SIDE pixels, its thumbnail, and the factor by which the picture was scaled."""
    from imgsearch.images.probe import probe
    from imgsearch.images.thumbnail import decoded_frames, first_not_blank, render

    with _decoding:
        try:
            thumbnail = render(payload).thumbnail
            image = first_not_blank(decoded_frames(payload, _SIDE))
            return image, thumbnail, image.width / probe(payload).width if max(image.size) == _SIDE else 1
        except BadRecord as error:
            cause = "has too many pixels" if error.reason == "too_many_pixels" else "cannot be read as a picture"
            message = f"The uploaded image {cause}. Send a JPEG, PNG, GIF or the like."
            raise BadParameter(message, "bad_upload") from error


def _with_thumbnail(image: Image.Image) -> tuple[Image.Image, bytes]:
    from imgsearch.images.frames import SIDE
    from imgsearch.images.thumbnail import as_jpeg

    small = image.copy()
    small.thumbnail((SIDE, SIDE))
    return image, as_jpeg(small)

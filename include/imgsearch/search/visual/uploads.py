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
    """`crop` is left,top,width,height, or auto for a picture that stands out. Without it, copies of that count too."""
    from imgsearch.images.copies import standing_out
    from imgsearch.images.frames import SIDE
    from imgsearch.images.probe import probe
    from imgsearch.images.thumbnail import as_jpeg, decoded_frames, first_not_blank, render

    asked = (crop or "").strip().lower()
    if asked not in ("", "auto") and not _BOX.fullmatch(asked):
        raise BadParameter(f"crop cannot be {asked[:80]!r}. Write left,top,width,height in pixels, or auto.")
    with _decoding:
        try:
            thumbnail, image = render(payload).thumbnail, first_not_blank(decoded_frames(payload, _SIDE))
            scale = image.width / probe(payload).width if max(image.size) == _SIDE else 1
        except BadRecord as error:
            cause = "has too many pixels" if error.reason == "too_many_pixels" else "cannot be read as a picture"
            raise BadParameter(
                f"The uploaded image {cause}. Send a JPEG, PNG, GIF or the like.", "bad_upload"
            ) from error
    typed = _BOX.fullmatch(asked)
    if not (box := [round(int(each) * scale) for each in typed.groups()] if typed else standing_out(image)):
        return Upload([(image, thumbnail)], None)
    left, top, right, bottom = box[0], box[1], min(image.width, box[0] + box[2]), min(image.height, box[1] + box[3])
    if min(right - left, bottom - top) < _LEAST_SIDE * min(1, scale) or right <= left or bottom <= top:
        raise BadParameter(
            f"crop leaves under {_LEAST_SIDE} pixels on a side of the picture. Give a larger box, inside it."
        )
    small = (part := image.crop((left, top, right, bottom))).copy()
    small.thumbnail((SIDE, SIDE))
    if not asked:
        return Upload([(image, thumbnail), (part, as_jpeg(small))], None)
    used = tuple(round(each / scale) for each in (left, top, right - left, bottom - top))
    return Upload([(part, as_jpeg(small)), *[(image, thumbnail)] * (not typed)], used)

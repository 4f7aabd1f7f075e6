"""What an image is and how large, from its header alone."""

import io
import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images.jpeg import held_bytes
from imgsearch.images.jxl import jxl_size
from imgsearch.images.png import open_png
from imgsearch.images.svg import SVG, is_svg, svg_size

MIN_SIDE = 51
WORKER_BYTES = 250_000_000  # a picture that needs more is decoded in the child process

_KEPT_PIXELS = 110_000_000  # up to the largest cameras' size, a picture gets the memory that it needs
_MAX_BYTES_BEYOND = 315_000_000
_MAX_SIDE = 100_000
# Pillow's module and class for each type, and the bytes that decoding needs for each byte of the decoded picture.
_DECODERS = {
    "image/jpeg": ("PIL.JpegImagePlugin", "JpegImageFile", 0),
    "image/gif": ("PIL.GifImagePlugin", "GifImageFile", 3),
    "image/bmp": ("PIL.BmpImagePlugin", "BmpImageFile", 3),
    "image/tiff": ("PIL.TiffImagePlugin", "TiffImageFile", 4),
    "image/webp": ("PIL.WebPImagePlugin", "WebPImageFile", 4.4),
    "image/avif": ("PIL.AvifImagePlugin", "AvifImageFile", 6),
    "image/jp2": ("PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile", 8),
    "image/heic": ("pi_heif.as_plugin", "HeifImageFile", 6),
    "image/jxl": ("pillow_jxl.JpegXLImagePlugin", "JXLImageFile", 6),
}
# Pillow's own guard refuses a little over 175 million. A JPEG is decoded at an eighth of its size.
_MAX_PIXELS = 175_000_000
_MAX_PIXELS_BY_TYPE = {"image/jpeg": 250_000_000, "image/x-icon": 1_100_000}
_DEPTHS = {"1": 1, "L": 1, "P": 1, "I;16": 2, "I;16B": 2}  # Pillow's bytes for a pixel, where they are not 4

_SIGNATURE = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n\x1a\n)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<avif>....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs]))|(?P<tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<bmp>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)|(?P<icon>\0\0\x01\0[\x01-@]\0...[\0\xff][\0\x01]\0)"
    rb"|(?P<heic>....ftyp(?:m[is]f1(?:....){1,8}?)?he[iv][cxms])|(?P<jxl>\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n)"
    rb"|(?P<jp2>\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51)",
    re.S,
)
_ORIENTATION = 0x0112


@dataclass(frozen=True, slots=True)
class ImageFacts:
    mime: str
    width: int  # as shown, after EXIF rotation
    height: int


def sniff(head: bytes) -> str | None:
    """Returns the MIME type that the start of a file shows, or None if it is no image."""
    if signature := _SIGNATURE.match(head):
        return "image/x-icon" if signature.lastgroup == "icon" else f"image/{signature.lastgroup}"
    return SVG if is_svg(head) else None


def probe(payload: bytes) -> ImageFacts:
    """Raises BadRecord: `too_small`, `too_many_pixels` or `bad_image`."""
    with as_bad_image():
        mime = sniff(payload)
        if mime is None:
            raise BadRecord("bad_image")
        if mime == SVG:
            width, height = svg_size(payload)
        elif mime == "image/jxl":
            width, height = jxl_size(payload)
            _checked_bytes(mime, (width, height))
        else:
            image = open_raster(payload, mime)
            width, height = image.size[::-1] if orientation(image) > 4 else image.size
    if min(width, height) < MIN_SIDE:
        raise BadRecord("too_small")
    return ImageFacts(mime, width, height)


def open_raster(payload: bytes, mime: str, most_bytes: float = math.inf) -> Image.Image:
    """Returns the image, not yet decoded, if decoding it fits the limits and `most_bytes`."""
    image, needed = _open(payload, mime)
    if needed > most_bytes:
        raise BadRecord("too_many_pixels")
    return image


def decoding_bytes(payload: bytes, mime: str) -> int:
    """Returns the most memory that its header lets an image need. Raises BadRecord."""
    with as_bad_image():
        if mime == "image/jxl":
            return _checked_bytes(mime, jxl_size(payload))
        return 0 if mime == SVG else _open(payload, mime)[1]


def orientation(image: Image.Image) -> int:
    """Returns the EXIF orientation still to be applied, from 1 to 8. TIFF and JPEG XL are turned by their decoders."""
    if not (data := image.info.get("exif")) or image.format == "TIFF":
        return 1
    if image.format == "JXL" and not image.jpeg:  # type: ignore[attr-defined]
        return 1
    try:
        exif = Image.Exif()
        exif.load(data)
        value = exif.get(_ORIENTATION)
    except Exception:  # damaged EXIF is common, and the picture is good without it
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


@contextmanager
def as_bad_image() -> Iterator[None]:
    """Decoders raise and warn in every possible way on damaged files."""
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except BadRecord:
            raise
        except (Image.DecompressionBombError, MemoryError) as error:
            raise BadRecord("too_many_pixels") from error
        except Exception as error:
            raise BadRecord("bad_image") from error


def _open(payload: bytes, mime: str) -> tuple[Image.Image, int]:
    if mime == "image/gif":
        _checked_bytes(mime, struct.unpack_from("<HH", payload, 6), depth=1)  # opening already allocates the canvas
    if mime in _DECODERS:
        # The plugin's own class, since Image.open applies one global pixel limit to every format.
        module, name, _ = _DECODERS[mime]
        image = getattr(import_module(module), name)(io.BytesIO(payload))
    else:
        image = (open_png if mime == "image/png" else _open_icon)(payload)
    # The video codecs work in colour whatever the picture is.
    depth = 4 if mime in ("image/avif", "image/heic") else _DEPTHS.get(image.mode, 4)
    held = held_bytes(image, payload) if mime == "image/jpeg" else 0
    return image, _checked_bytes(mime, image.size, depth, held)


def _checked_bytes(mime: str, size: tuple[int, ...], depth: int = 4, held: int = 0) -> int:
    pixels = math.prod(size)
    needed = held + int(pixels * depth * (_DECODERS[mime][2] if mime in _DECODERS else 1))
    too_large = pixels > _MAX_PIXELS_BY_TYPE.get(mime, _MAX_PIXELS) or max(size) > _MAX_SIDE
    if too_large or (pixels > _KEPT_PIXELS and needed > _MAX_BYTES_BEYOND):
        raise BadRecord("too_many_pixels")
    return needed


def _open_icon(payload: bytes) -> Image.Image:
    """Opens the largest picture in an icon. Its own header counts, since the directory cannot say more than 256."""
    from PIL import IcoImagePlugin

    icon = IcoImagePlugin.IcoFile(io.BytesIO(payload))
    entry = max(icon.entry, key=lambda entry: (entry.square, entry.color_depth))
    content = payload[entry.offset :]
    if content.startswith(b"\x89PNG"):
        return open_png(content)
    width, doubled_height = struct.unpack_from("<II", content, 4)
    _checked_bytes("image/x-icon", (width, doubled_height // 2))
    return icon.frame(icon.entry.index(entry))

"""What an image is and how large, from its header alone."""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images.svg import SVG, is_svg, svg_size

MIN_SIDE = 51
# What each decoder can do in about 250 MB. A JPEG is decoded at an eighth of its size.
MAX_PIXELS = {
    "image/jpeg": 250_000_000,
    "image/png": 52_000_000,
    "image/gif": 52_000_000,
    "image/bmp": 25_000_000,
    "image/tiff": 25_000_000,
    "image/webp": 14_000_000,
    "image/avif": 14_000_000,
    "image/x-icon": 1_100_000,
}
_MAX_JPEG_BYTES = 315_000_000  # a JPEG in several scans is held whole, at two bytes a sample
_MAX_JPEG_SCAN_PIXELS = 2_000_000_000  # every scan is a pass over the picture
_MAX_SIDE = 100_000

_SIGNATURE = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n\x1a\n)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<avif>....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs]))|(?P<tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<bmp>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)|(?P<icon>\0\0\x01\0[\x01-@]\0...[\0\xff][\0\x01]\0)",
    re.S,
)
_PLUGINS = {"jpeg": "Jpeg", "png": "Png", "gif": "Gif", "webp": "WebP", "avif": "Avif", "tiff": "Tiff", "bmp": "Bmp"}
_ORIENTATION = 0x0112


@dataclass(frozen=True, slots=True)
class ImageFacts:
    mime: str
    width: int  # as shown, after EXIF rotation
    height: int


def sniff(head: bytes) -> str | None:
    """The MIME type that the first kilobyte shows, or None if it is no image."""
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
        else:
            image = open_raster(payload, mime)
            width, height = image.size[::-1] if orientation(image) > 4 else image.size
    if min(width, height) < MIN_SIDE:
        raise BadRecord("too_small")
    return ImageFacts(mime, width, height)


def open_raster(payload: bytes, mime: str) -> Image.Image:
    """The image, not yet decoded, if decoding it fits the limits."""
    if mime == "image/x-icon":
        image = _open_icon(payload)
    else:
        if mime == "image/gif":
            _check_size(mime, *struct.unpack_from("<HH", payload, 6))  # opening a GIF already allocates its canvas
        # The plugin's own class, since Image.open applies one global pixel limit to every format.
        name = _PLUGINS[mime.removeprefix("image/")]
        image = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(io.BytesIO(payload))
    _check_size(mime, *image.size)
    if mime == "image/jpeg":
        _check_scans(image, payload)
    return image


def orientation(image: Image.Image) -> int:
    """The EXIF orientation still to be applied: 1 to 8. Pillow turns a TIFF itself."""
    if not (data := image.info.get("exif")) or image.format == "TIFF":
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


def _check_size(mime: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS[mime] or max(width, height) > _MAX_SIDE:
        raise BadRecord("too_many_pixels")


def _check_scans(image: Image.Image, payload: bytes) -> None:
    pixels = image.width * image.height
    if pixels < 1_000_000 and len(payload) < 100_000:
        return
    sampling = [across * down for _, across, down, _ in image.layer]  # type: ignore[attr-defined]
    # The header was read up to the first scan's data. A scan of fewer components than there are is one of several.
    end = image.fp.tell()  # type: ignore[attr-defined]
    interleaved = payload[end - 8 - 2 * len(sampling) :][:2] == b"\xff\xda"
    if interleaved and not image.info.get("progressive"):
        return
    if 2 * pixels * sum(sampling) / max(sampling) + len(payload) > _MAX_JPEG_BYTES:
        raise BadRecord("too_many_pixels")
    if pixels * payload.count(b"\xff\xda", end, payload.find(b"\xff\xd9", end)) > _MAX_JPEG_SCAN_PIXELS:
        raise BadRecord("too_many_pixels")


def _open_icon(payload: bytes) -> Image.Image:
    """The largest picture in an icon. Its own header counts, since the directory cannot say more than 256."""
    from PIL import IcoImagePlugin, PngImagePlugin

    icon = IcoImagePlugin.IcoFile(io.BytesIO(payload))
    entry = max(icon.entry, key=lambda entry: (entry.square, entry.color_depth))
    content = payload[entry.offset :]
    if content.startswith(b"\x89PNG"):
        return PngImagePlugin.PngImageFile(io.BytesIO(content))
    width, doubled_height = struct.unpack_from("<II", content, 4)
    _check_size("image/x-icon", width, doubled_height // 2)
    return icon.frame(icon.entry.index(entry))

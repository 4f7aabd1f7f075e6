"""Decodes an image to small upright RGB frames, within bounded time and memory."""

import math
import re
import struct

import numpy as np
from cykooz_resizer import CropBox, FilterType, ImageData, PixelType, ResizeAlg, ResizeOptions, Resizer
from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images.jpeg import END_MARKER, lacks_only_end_marker
from imgsearch.images.probe import as_bad_image, open_raster, orientation
from imgsearch.images.profiles import in_srgb
from imgsearch.images.svg import SVG, draw_svg

SIDE = 256
SAMPLED_FRAMES = 5
# A frame is drawn over those before it, so the samples come from as much of an animation as these allow.
_MAX_FRAMES = 1000
_MAX_ANIMATION_PIXELS = 200_000_000
_MAX_ANIMATED_CANVAS = 8_500_000
_STRIP_PIXELS = 4_000_000
_OPAQUE_MODES = ("L", "RGB", "RGBX", "CMYK")
_PIXELS = {1: PixelType.U8, 3: PixelType.U8x3, 4: PixelType.U8x4}
_WHITE = (255, 255, 255)
_GRAY = (110, 110, 110)
_PALE = 215
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def small_frames(payload: bytes, mime: str, most_bytes: float = math.inf, side: int = SIDE) -> list[Image.Image]:
    """Returns one frame, or a few of an animation. Raises BadRecord, also if decoding needs over `most_bytes`."""
    with as_bad_image():
        if mime == SVG:
            return [_on_ground(draw_svg(payload, side))]
        image = open_raster(payload, mime, most_bytes)
        if mime == "image/jpeg" and lacks_only_end_marker(image, payload):
            image = open_raster(payload + END_MARKER, mime)
        turn = _TURNS.get(orientation(image))
        scale = min(1.0, side / max(image.size))
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        box = None
        if mime == "image/jpeg" and (drafted := image.draft(None, size)):
            box = drafted[1]
        elif mime == "image/jp2":
            _prepare_jp2(image, payload)
        frames = _plain_png(image, size) if mime == "image/png" else []
        for number in () if frames else _sampled(image, payload, mime):
            image.seek(number)
            frames.append(_on_ground(in_srgb(_shrink(image, size, box), image)))
        return [frame if turn is None else frame.transpose(turn) for frame in frames]


def _prepare_jp2(image: Image.Image, payload: bytes) -> None:
    """Takes the profile that Pillow passes over."""
    if box := re.search(rb"(....)colr\x02..", payload[:4096], re.S):
        image.info["icc_profile"] = payload[box.end() : box.start() + int.from_bytes(box[1])]


def _plain_png(image: Image.Image, size: tuple[int, int]) -> list[Image.Image]:
    """Decodes the commonest PNGs with libspng, in half of Pillow's time. Returns no frame for any other."""
    if image.mode not in ("RGB", "RGBA") or "transparency" in image.info or getattr(image, "is_animated", False):
        return []
    if image.width * image.height > _STRIP_PIXELS:
        return []
    import pyspng

    try:
        pixels = pyspng.load(image.fp.getvalue(), image.mode)  # type: ignore[attr-defined]
    except RuntimeError:
        return []  # like browsers, Pillow forgives flaws that leave the pixels whole
    mode = "RGBX" if image.mode == "RGBA" and pixels.view("<u4").min() >= 0xFF000000 else image.mode
    return [_on_ground(in_srgb(_resized(pixels.tobytes(), mode, image.size, size, image.size), image))]


def _sampled(image: Image.Image, payload: bytes, mime: str) -> list[int]:
    count = 1
    canvas = image.width * image.height
    if mime == "image/gif":
        count, canvas = _gif_extent(payload)
    elif mime in ("image/png", "image/webp", "image/avif"):
        count = getattr(image, "n_frames", 1)
        if count > 1 and mime == "image/png" and b"IEND" not in payload:
            raise BadRecord("bad_image")
    if count <= 1 or canvas > _MAX_ANIMATED_CANVAS:
        return [0]
    last = min(count, _MAX_FRAMES, _MAX_ANIMATION_PIXELS // canvas) - 1
    return sorted({round(last * step / (SAMPLED_FRAMES - 1)) for step in range(SAMPLED_FRAMES)})


def _gif_extent(payload: bytes) -> tuple[int, int]:
    """Returns the number of frames and the pixels that they span. Raises if the file ends inside a block."""

    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    width, height, flags = struct.unpack_from("<HHB", payload, 6)
    frames = 0
    at = 13 + palette(flags)
    while (block := payload[at : at + 1]) in (b"!", b","):
        if block == b",":
            left, top, across, down, flags = struct.unpack_from("<HHHHB", payload, at + 1)
            frames = frames + 1
            width = max(width, left + across)
            height = max(height, top + down)
            at += 9 + palette(flags)
        at += 2
        while length := payload[at]:
            at += length + 1
        at += 1
    return frames, width * height


def _shrink(image: Image.Image, size: tuple[int, int], box: tuple[float, ...] | None) -> Image.Image:
    """Returns `image` at `size`, opaque or in premultiplied RGBa."""
    image.load()
    width, height = box[2:] if box else image.size
    factor = max(1, int(min(width / size[0], height / size[1])))
    if image.width * image.height <= _STRIP_PIXELS:
        small = _plain(image)
        small = small.reduce(factor) if factor > 1 else small
    else:
        # A change of mode copies the pixels, so a large picture goes through it in strips.
        rows = max(1, _STRIP_PIXELS // image.width // factor) * factor
        small = Image.new(
            _plain(image.crop((0, 0, 1, 1))).mode, (-(-image.width // factor), -(-image.height // factor))
        )
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            small.paste(_plain(strip).reduce(factor), (0, top // factor))
    shown = min(width / factor, small.width), min(height / factor, small.height)
    return small if small.size == size else _resized(small.tobytes(), small.mode, small.size, size, shown)


def _resized(
    pixels: bytes, mode: str, whole: tuple[int, int], size: tuple[int, int], shown: tuple[float, float]
) -> Image.Image:
    """Scales the top left `shown` of the pixels to `size`, by vector instructions, in a quarter of Pillow's time."""
    if whole != size:
        small = ImageData(*size, _PIXELS[len(mode)])
        bilinear = ResizeAlg.convolution(FilterType.bilinear)
        options = ResizeOptions(bilinear, use_alpha=mode == "RGBA", crop_box=CropBox(0, 0, *shown))
        Resizer().resize(ImageData(*whole, _PIXELS[len(mode)], pixels), small, options)
        pixels = small.get_buffer()
    return Image.frombytes(mode, size, pixels)


def _plain(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16") or image.mode == "I":
        return image.convert("I").point(lambda value: value / 256).convert("L")
    if image.mode == "F":
        return (image.point(lambda value: value * 255) if image.getextrema()[1] <= 1 else image).convert("L")  # type: ignore[operator]
    if image.has_transparency_data:
        # Pillow would premultiply and divide again at every step of scaling.
        return (image if image.mode == "RGBA" else image.convert("RGBA")).convert("RGBa")
    return image if image.mode in _OPAQUE_MODES else image.convert("L" if image.mode == "1" else "RGB")


def _on_ground(image: Image.Image) -> Image.Image:
    """Puts transparency on white, or on gray where a figure with a pale outline would vanish."""
    if image.mode in _OPAQUE_MODES:
        return image.convert("RGB")  # a copy, which outlives the next seek
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    if alpha.getextrema()[0] == 255:
        return image.convert("RGB")
    solid = (opacity := np.asarray(alpha)) > opacity.max() // 2
    inner = solid[:-2, 1:-1] & solid[2:, 1:-1] & solid[1:-1, :-2] & solid[1:-1, 2:]
    outline = np.asarray(image.convert("L"))[1:-1, 1:-1][solid[1:-1, 1:-1] & ~inner]
    # Round corners or a shadow leave little transparent, and the picture is then its own ground.
    pale = solid.mean() < 0.9 and np.count_nonzero(outline > _PALE) > outline.size / 4
    ground = Image.new("RGB", image.size, _GRAY if pale else _WHITE)
    ground.paste(image, mask=alpha)
    return ground

"""SVG: telling it from other XML, reading its size, and drawing it."""

import math
import re

from PIL import Image

SVG = "image/svg+xml"

_PROLOG = rb"(?:\xef\xbb\xbf)?(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_ROOT = re.compile(_PROLOG + rb"""<(?:\w+:)?svg(?=[\s>/])((?:[^>"']++|"[^"]*+"|'[^']*+')*+)""", re.S)
_DOCTYPE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE\s+svg", re.S)
_ATTRIBUTE = re.compile(rb"""\s(width|height|viewBox)\s*=\s*["']([^"']{0,200})["']""")
_LENGTH = re.compile(rb"\s*\+?(\d*\.?\d+(?:[eE][+-]?\d{1,2})?)\.?\s*([a-z]*)\s*")
_PIXELS_PER = {b"": 1, b"px": 1, b"pt": 96 / 72, b"pc": 16, b"in": 96, b"cm": 96 / 2.54, b"mm": 96 / 25.4, b"em": 16}
_DEFAULT_SIZE = (300, 150)  # CSS's size for a replaced element that states none
_MAX_SIDE = 1_000_000
_HEADER_BYTES = 1 << 20  # comments and entities before the <svg> element can be long


def is_svg(head: bytes) -> bool:
    return bool(_ROOT.match(head, 0, _HEADER_BYTES) or _DOCTYPE.match(head, 0, _HEADER_BYTES))


def svg_size(payload: bytes) -> tuple[int, int]:
    """Returns `width` and `height` in CSS pixels. The `viewBox` stands in for what they leave open."""
    if not (root := _ROOT.match(payload, 0, _HEADER_BYTES)):
        raise ValueError("no <svg> element")
    attributes = dict(_ATTRIBUTE.findall(root[1]))
    width = _pixels(attributes.get(b"width", b""))
    height = _pixels(attributes.get(b"height", b""))
    box = [_pixels(number) for number in attributes.get(b"viewBox", b"").replace(b",", b" ").split()[2:]]
    if len(box) == 2 and box[0] and box[1]:
        if width is None:
            width = box[0] if height is None else height * box[0] / box[1]
        if height is None:
            height = width * box[1] / box[0]
    size = (_DEFAULT_SIZE[0] if width is None else width, _DEFAULT_SIZE[1] if height is None else height)
    return round(min(size[0], _MAX_SIDE)), round(min(size[1], _MAX_SIDE))


def draw_svg(payload: bytes, side: int) -> Image.Image:
    """Returns the drawing in RGBA, `side` pixels long at most.

    Loaded from memory it has no base URL, and librsvg then follows no reference but `data:`.
    """
    import pyvips

    pyvips.cache_set_max(0)
    payload = payload.lstrip()  # a blank line before `<?xml` is an error to the parser
    whole = pyvips.Image.svgload_buffer(payload)
    drawn = pyvips.Image.svgload_buffer(payload, scale=side / max(whole.width, whole.height))
    return Image.frombytes("RGBA", (drawn.width, drawn.height), drawn.cast("uchar").write_to_memory())


def _pixels(length: bytes) -> float | None:
    match = _LENGTH.fullmatch(length)
    if not match or match[2] not in _PIXELS_PER:
        return None
    pixels = float(match[1]) * _PIXELS_PER[match[2]]
    return pixels if math.isfinite(pixels) else None

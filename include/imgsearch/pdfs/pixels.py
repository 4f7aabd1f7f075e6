"""A picture's bytes: the embedded file's own where that shows what a reader shows, and otherwise a PNG."""

import hashlib
import io
import math
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as api
from PIL import Image, ImageChops, ImageStat

from imgsearch.core.errors import BadRecord
from imgsearch.images.frames import small_frames
from imgsearch.images.jpeg import END_MARKER
from imgsearch.images.probe import MIN_SIDE, as_bad_image, open_raster, orientation, sniff
from imgsearch.pdfs.pieces import UPRIGHT, Piece

MAX_PIXELS = 70_000_000  # of a picture that has to be drawn. An A3 page at 600 dpi has 69.6 million

_FILES = {"DCTDecode": "image/jpeg", "DCT": "image/jpeg", "JPXDecode": "image/jp2"}
_PLAIN_COLORS = (
    *(api.FPDF_COLORSPACE_DEVICEGRAY, api.FPDF_COLORSPACE_DEVICERGB, api.FPDF_COLORSPACE_ICCBASED),
    *(api.FPDF_COLORSPACE_CALGRAY, api.FPDF_COLORSPACE_CALRGB),
    api.FPDF_COLORSPACE_UNKNOWN,  # it is left to the file, or was in the lost part of a cut PDF
)
_ALTERING_KEY = re.compile(rb"/(?:SMask|SMaskInData|Mask|Decode|ColorTransform)\b")
_STREAM_START = re.compile(rb"stream\r?\n|endobj")
_KNOWN_BY = 2048  # the first bytes of a stream
_COMPARED_SIDE = 32
_SOLID = 200  # of 255
_ALIKE = 30  # levels of 255, on average. Readers differ that much in how they convert CMYK


class Part(NamedTuple):
    """A piece, and the pixels that it fills in its picture."""

    piece: Piece
    corner: tuple[int, int]
    size: tuple[int, int]


class Painter:
    """Gives the bytes of one document's pictures. A picture that it repeats is drawn once."""

    def __init__(self, pdf: bytes) -> None:
        self.pixels_drawn = 0
        self.streams_used: set[bytes] = set()  # their digests
        self._is_encrypted = b"/Encrypt" in pdf
        self._altered = _altered_streams(pdf)
        self._made: dict[object, bytes] = {}

    def bytes_of(self, parts: Sequence[Part], size: tuple[int, int]) -> bytes:
        """Raises `BadRecord`: `too_small`, `too_many_pixels`, `blank` or `bad_image`."""
        digests = [stream_digest(part.piece) for part in parts]
        self.streams_used.update(digests)
        if min(size) < MIN_SIDE:
            raise BadRecord("too_small")
        key = (*digests, size, parts[0].piece.turn)
        if key not in self._made:
            with as_bad_image():
                own = self._own_file(parts[0].piece) if len(parts) == 1 else None
                self._made[key] = own or self._png(parts, size)
        return self._made[key]

    def _own_file(self, piece: Piece) -> bytes | None:
        filters = piece.image.get_filters()
        if not filters or not (mime := _FILES.get(filters[-1])):
            return None
        data = bytes(piece.image.get_data(decode_simple=True))
        if mime == "image/jpeg" and END_MARKER not in data[-_KNOWN_BY:]:
            small_frames(data, mime, side=_COMPARED_SIDE)  # raises if it is cut, which PDFium would paint over
        if sniff(data) != mime:
            return None
        try:
            with as_bad_image():
                header = open_raster(data, mime)
                if piece.turn == UPRIGHT and orientation(header) == 1 and self._is_plain(piece, header):
                    return data
                may_match = (piece.turn == UPRIGHT) == (orientation(header) == 1)
                return data if may_match and self._looks_the_same(piece, data, mime) else None
        except BadRecord:
            return None

    def _is_plain(self, piece: Piece, header: Image.Image) -> bool:
        """Says, without drawing it, that nothing in the PDF changes how the file looks."""
        start = bytes(memoryview(piece.image.get_data())[:_KNOWN_BY])
        if self._is_encrypted or len(start) < _KNOWN_BY or start in self._altered or header.mode not in ("L", "RGB"):
            return False
        return piece.image.get_metadata().colorspace in _PLAIN_COLORS

    def _looks_the_same(self, piece: Piece, data: bytes, mime: str) -> bool:
        self._count(piece.size)
        own = small_frames(data, mime, side=_COMPARED_SIDE)[0]
        shown = drawn(piece, own.size)
        if shown.getchannel("A").getextrema()[0] < 250:  # type: ignore[operator]
            return False
        shown = shown.convert("RGB")
        return _difference(shown, own) < min(_ALIKE, _difference(shown, ImageChops.invert(own)))

    def _png(self, parts: Sequence[Part], size: tuple[int, int]) -> bytes:
        for drawn_size in (size, *(part.size for part in parts)):
            self._count(drawn_size)
        if len(parts) == 1:
            canvas = drawn(parts[0].piece, size)
        else:
            canvas = Image.new("RGBA", size)
            for part in parts:
                canvas.alpha_composite(drawn(part.piece, part.size), part.corner)
        # The digest names the image for good. This strategy searches for no matches, so it is the same on every CPU.
        _in_fewest_channels(canvas).save(out := io.BytesIO(), "PNG", compress_type=zlib.Z_RLE)
        return out.getvalue()

    def _count(self, size: tuple[int, int]) -> None:
        if math.prod(size) > MAX_PIXELS:
            raise BadRecord("too_many_pixels")
        self.pixels_drawn += math.prod(size)


def drawn(piece: Piece, size: tuple[int, int]) -> Image.Image:
    """Returns the piece in RGBA, as a reader shows it: masked, in sRGB, and turned."""
    a, b, c, d = piece.turn
    width, height = size
    piece.image.set_matrix(pdfium.PdfMatrix(a * width, b * height, c * width, d * height))
    bitmap = piece.image.get_bitmap(render=True, scale_to_original=False)
    return Image.frombytes("RGBA", (bitmap.width, bitmap.height), bitmap.buffer, "raw", "BGRA", bitmap.stride)


def stream_digest(piece: Piece) -> bytes:
    return hashlib.sha256(piece.image.get_data()).digest()


def _altered_streams(pdf: bytes) -> set[bytes]:
    """Returns the start of each stream that has a mask or a mapping of its colours. PDFium does not say which do."""
    starts = set()
    for key in _ALTERING_KEY.finditer(pdf):
        if stream := _STREAM_START.search(pdf, key.end(), key.end() + 8192):
            starts.add(pdf[stream.end() : stream.end() + _KNOWN_BY])
    return starts


def _difference(first: Image.Image, second: Image.Image) -> float:
    return sum(ImageStat.Stat(ImageChops.difference(first, second)).mean) / 3


def _in_fewest_channels(image: Image.Image) -> Image.Image:
    extremes: Sequence[tuple[int, int]] = image.getextrema()  # type: ignore[assignment]
    is_flat = [least == most for least, most in extremes]
    is_shadow = all(is_flat[:3]) and extremes[3][1] < _SOLID
    if all(is_flat) or is_shadow or not extremes[3][1]:
        raise BadRecord("blank")
    red, green, blue, alpha = image.split()
    is_gray = red == green == blue
    if extremes[3][0] < 255:
        return Image.merge("LA", (red, alpha)) if is_gray else image
    if not is_gray:
        return image.convert("RGB")
    return red if any(red.histogram()[1:255]) else red.convert("1", dither=Image.Dither.NONE)

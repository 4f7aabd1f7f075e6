"""What a JPEG's scans show: the memory that they need, and whether they are all there."""

import io
import re
import zlib

from PIL import Image

from imgsearch.core.errors import BadRecord

END_MARKER = b"\xff\xd9"

_MAX_SCAN_PIXELS = 2_000_000_000  # every scan is a pass over the picture
_COMPARED_SIDE = 1500
_SCAN = re.compile(rb"\xff\xda\0[\x08\x0a\x0c\x0e]([\x01-\x04])")


def held_bytes(image: Image.Image, payload: bytes) -> int:
    """A JPEG in one scan is decoded at an eighth of its size. One in several is held whole, at two bytes a sample."""
    pixels = image.width * image.height
    if (pixels < 1_000_000 and len(payload) < 100_000) or (
        payload.startswith(b"\xff\xda", _first_scan(image)) and not image.info.get("progressive")
    ):
        return pixels // 16
    end = image.fp.tell()  # type: ignore[attr-defined]
    if pixels * payload.count(b"\xff\xda", end, payload.find(END_MARKER, end)) > _MAX_SCAN_PIXELS:
        raise BadRecord("too_many_pixels")
    sampling = [across * down for _, across, down, _ in image.layer]  # type: ignore[attr-defined]
    return int(2 * pixels * sum(sampling) // max(sampling)) + len(payload)


def lacks_only_end_marker(image: Image.Image, payload: bytes) -> bool:
    first = _first_scan(image)
    if payload.rfind(END_MARKER, first) >= 0:
        return False
    finished = 0  # coefficients that have had their last bit
    for scan in _SCAN.finditer(payload, first):
        at = scan.end() + 2 * scan[1][0]
        low, high, bits = payload[at : at + 3]
        finished += 0 if bits & 15 else scan[1][0] * (high - low + 1)
    if finished < 64 * len(image.getbands()):
        return False
    # libjpeg paints over what is missing without a word. So see whether it uses any bytes that are put after the end.
    return _drawn(payload, b"\x2a" * 16) == _drawn(payload, b"\xb5" * 16)


def _drawn(payload: bytes, junk: bytes) -> int:
    """Returns the checksum of the pixels that the JPEG gives with `junk` after it."""
    from PIL.JpegImagePlugin import JpegImageFile

    restarts = b"".join(bytes([0xFF, 0xD0 + number]) + junk for number in range(8))
    image = JpegImageFile(io.BytesIO(payload.rstrip(b"\xff") + junk + restarts + END_MARKER))
    image.draft(None, (1, max(1, image.height * _COMPARED_SIDE // max(image.size))))
    return zlib.crc32(image.tobytes())


def _first_scan(image: Image.Image) -> int:
    """Returns where the first scan's marker is, if it holds every component. Opening reads up to its data."""
    return int(image.fp.tell()) - 8 - 2 * len(image.getbands())  # type: ignore[attr-defined]

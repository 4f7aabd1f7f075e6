"""Opens a PNG without its metadata, for a flaw in which Pillow would refuse the whole picture. Browsers do not."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image

_MAX_PROFILE_BYTES = 8 << 20
_NEEDED = (b"tRNS", b"acTL", b"fcTL", b"eXIf")  # of the ancillary chunks, whose names start with a small letter


def open_png(payload: bytes) -> Image.Image:
    from PIL.PngImagePlugin import PngImageFile

    view = memoryview(payload)
    kept = io.BytesIO()
    profile = None
    done = 0
    for name, start, end in ancillary_chunks(payload):
        kept.write(view[done:start])
        done = end
        if name in _NEEDED:
            kept.write(view[start : end - 4])
            kept.write(struct.pack(">I", zlib.crc32(view[start + 4 : end - 4])))
        elif name == b"iCCP":
            profile = view[payload.find(b"\0", start + 8, end) + 2 : end - 4]
    kept.write(view[done:])
    image = PngImageFile(io.BytesIO(kept.getvalue()))
    if profile:
        with suppress(zlib.error):
            image.info["icc_profile"] = zlib.decompressobj().decompress(profile, _MAX_PROFILE_BYTES)
    return image


def ancillary_chunks(payload: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Yields the name, start and end of each, but for an animation's pixels. A cut one reaches past the payload."""
    at = 8
    while at + 8 <= len(payload):
        length, name = struct.unpack_from(">I4s", payload, at)
        if name == b"IEND" or not name.isalnum():
            return
        if name[0] & 0x20 and name != b"fdAT":
            yield name, at, at + 12 + length
        at += 12 + length

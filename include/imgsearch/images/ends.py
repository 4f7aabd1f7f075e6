"""Whether an image's file has its proper end, told without decoding it."""

import struct

_LAST_BYTES = {
    "image/jpeg": b"\xff\xd9",
    "image/jp2": b"\xff\xd9",
    "image/png": b"IEND\xaeB`\x82",
    "image/gif": b"\0;",
    "image/svg+xml": b"svg>",
}


def ends_properly(data: bytes, mime: str) -> bool:
    """Returns False also for a format that does not mark its end or state its length, such as TIFF."""
    if mime in _LAST_BYTES:
        return data[-32:].rstrip().endswith(_LAST_BYTES[mime])
    if mime == "image/webp":
        return len(data) >= 8 + int.from_bytes(data[4:8], "little")
    if mime == "image/bmp":
        return len(data) == int.from_bytes(data[2:6], "little")
    return mime in ("image/avif", "image/heic", "image/jxl") and _has_whole_boxes(data)


def _has_whole_boxes(data: bytes) -> bool:
    at = 0
    has_pixels = False
    while at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        if size < 8:  # a box that runs to the end of the file, wherever that is
            return False
        has_pixels |= name in (b"mdat", b"jxlc", b"jxlp")
        at += size
    return has_pixels and at == len(data)

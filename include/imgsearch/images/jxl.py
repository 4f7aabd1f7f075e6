"""The size of a JPEG XL image (ISO 18181), read here because Pillow's plugin decodes all the pixels on opening."""

import struct

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def jxl_size(payload: bytes) -> tuple[int, int]:
    """Returns the size as it is shown, after rotation."""
    start = _codestream(payload)
    if not payload.startswith(b"\xff\x0a", start) or len(payload) < start + 12:
        raise ValueError("no codestream")
    bits = int.from_bytes(payload[start + 2 : start + 14], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    in_eighths = take(1)
    height = side()
    ratio = take(3)
    width = height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side()
    all_default = take(1)
    extra_fields = take(1)
    orientation = take(3) + 1
    return (height, width) if not all_default and extra_fields and orientation > 4 else (width, height)


def _codestream(payload: bytes) -> int:
    at = 0
    while not payload.startswith(b"\xff\x0a"):
        size, name, long_size = struct.unpack_from(">I4sQ", payload, at)
        size, head = (long_size, 16) if size == 1 else (size, 8)
        if name in (b"jxlc", b"jxlp"):
            return at + head + (4 if name == b"jxlp" else 0)  # a part starts with its number
        if size < head:
            raise ValueError("no codestream")
        at += size
    return at

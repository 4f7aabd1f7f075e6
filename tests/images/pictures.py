"""Small pictures made on the spot."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401
from PIL import Image

pillow_heif.register_heif_opener()
_FORMATS = {"heic": "heif", "jp2": "jpeg2000"}


def saved(image, kind, **options):
    image.save(out := io.BytesIO(), _FORMATS.get(kind, kind), **options)
    return out.getvalue()


def halves(size=(120, 80)):
    """Red on the left, blue on the right."""
    image = Image.new("RGB", size, "red")
    image.paste("blue", (size[0] // 2, 0, *size))
    return image


def blotches(seed, size=(320, 240)):
    cells = np.random.default_rng(seed).integers(0, 256, (15, 20, 3), np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)


def svg(content, size='width="120" height="80"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{content}</svg>'.encode()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def chunk(name, data, checksum=None):
    return struct.pack(">I4s", len(data), name) + data + struct.pack(">I", checksum or zlib.crc32(name + data))


def profile(space, gamma, primaries=()):
    """An ICC display profile. `primaries` are the XYZ of red, green and blue."""

    def xyz(*values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))

    curve, white = b"curv" + struct.pack(">IIHH", 0, 1, round(gamma * 256), 0), xyz(0.9642, 1, 0.8249)
    tags = {b"wtpt": white} | ({} if primaries else {b"kTRC": curve})
    for letter, primary in zip((b"r", b"g", b"b"), primaries, strict=False):
        tags |= {letter + b"XYZ": xyz(*primary), letter + b"TRC": curve}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(data))
        body += data
    head = struct.pack(">I4xI4s4s4s12x4s28x", start + len(body), 0x02100000, b"mntr", space, b"XYZ ", b"acsp")
    return (head + white[8:]).ljust(128, b"\0") + table + body


PROPHOTO = profile(b"RGB ", 1.8, [(0.7977, 0.2880, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)])

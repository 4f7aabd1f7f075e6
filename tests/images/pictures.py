"""Small pictures made on the spot."""

import io

import numpy as np
from PIL import Image


def saved(image, kind, **options):
    image.save(out := io.BytesIO(), kind, **options)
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
    return exif

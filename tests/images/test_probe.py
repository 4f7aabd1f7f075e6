import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.errors import BadRecord
from imgsearch.images.probe import ImageFacts, probe, sniff
from imgsearch.images.thumbnail import render
from tests.images.pictures import halves, saved, svg, turned


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "webp", "avif", "bmp", "tiff", "jxl", "heic", "jp2"])
def test_type_and_size(kind):
    payload = saved(halves(), kind)
    assert sniff(payload[:1024]) == f"image/{kind}"
    assert probe(payload) == ImageFacts(f"image/{kind}", 120, 80)


@pytest.mark.parametrize("content", ["png", "bmp"])
def test_an_icon_is_its_largest_picture(content):
    payload = saved(halves((64, 64)), "ico", sizes=[(16, 16), (64, 64)], bitmap_format=content)
    assert probe(payload) == ImageFacts("image/x-icon", 64, 64)
    assert render(payload).color in ("red", "blue")


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "avif", "tiff", "heic"])
def test_size_is_as_shown(kind):
    assert probe(saved(halves(), kind, exif=turned(6))) == ImageFacts(f"image/{kind}", 80, 120)


@pytest.mark.parametrize(
    ("size", "pixels"),
    [
        ('width="1in" height=\'60pt\' stroke-width="2"', (96, 80)),
        ('width="100%" viewBox="-5,0,200 100"', (200, 100)),
        ('height="60px" viewBox="0 0 2 1"', (120, 60)),
        ("", (300, 150)),
    ],
)
def test_svg_size(size, pixels):
    prolog = b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- x --><!DOCTYPE svg [<!ENTITY a "b">]>'
    assert probe(prolog + svg("", size)) == ImageFacts("image/svg+xml", *pixels)


@pytest.mark.parametrize(
    "head", [b"", b"BMW drivers and their cars", b"<html><svg>", b"<?xml ?><a>", b"\0\0\0 ftypisom"]
)
def test_other_things_are_no_images(head):
    assert sniff(head) is None


def claiming(kind, side, **options):
    """A small file whose header claims a square of `side`."""
    data = bytearray(saved(halves(), kind, **options))
    if kind == "png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif kind == "jp2":
        struct.pack_into(">II", data, data.index(b"ihdr") + 4, side, side)
    elif kind == "jxl":
        data = b"\xff\x0a" + (0b110 | (side - 1) << 3 | 0b1001 << 33).to_bytes(12, "little")
    elif kind == "gif":
        data[6:10] = struct.pack("<HH", side, side)
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5, side, side)
    return bytes(data)


def test_large_photographs_are_within_the_limits():
    assert probe(claiming("jpeg", 14_000)).width == 14_000
    assert probe(claiming("jpeg", 7100, progressive=True, subsampling=0)).width == 7100
    assert probe(claiming("jpeg", 10_000, progressive=True, subsampling=0)).width == 10_000


@pytest.mark.parametrize("kind", ["png", "gif", "jp2", "jxl"])
def test_a_hundred_megapixels_are_within_the_limits(kind):
    assert probe(claiming(kind, 10_000)) == ImageFacts(f"image/{kind}", 10_000, 10_000)


@given(st.sampled_from([(64, 64), (96, 64), (128, 72), (65, 600), (8200, 51), (120, 100), (81, 61)]), st.booleans())
def test_a_jpeg_xl_header_in_each_of_its_forms(size, boxed):
    assert probe(saved(halves(size), "jxl", effort=1, use_container=boxed)) == ImageFacts("image/jxl", *size)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (saved(halves((400, 50)), "png"), "too_small"),
        (svg("", 'viewBox="0 0 24 24"'), "too_small"),
        (claiming("png", 11_000), "too_many_pixels"),
        (claiming("gif", 65_535), "too_many_pixels"),
        (claiming("jpeg", 20_000), "too_many_pixels"),
        (claiming("jpeg", 14_000, progressive=True), "too_many_pixels"),
        (claiming("jpeg", 5000, progressive=True)[:-2] + b"\xff\xda" * 100, "too_many_pixels"),
        (claiming("jp2", 11_000), "too_many_pixels"),
        (claiming("jxl", 900_000), "too_many_pixels"),
        (b"\xff\x0a", "bad_image"),
        (b"GIF89a", "bad_image"),
        (b"<html>", "bad_image"),
    ],
    ids=range(12),
)
def test_refusals(payload, reason):
    with pytest.raises(BadRecord, match=reason):
        probe(payload)

import io
import struct

import pytest
import pyvips
from PIL import Image, ImageCms

from imgsearch.images.thumbnail import render
from tests.images.pictures import PROPHOTO, blotches, profile, saved

PROPHOTO_RED, RED = (151, 63, 36), pytest.approx((220, 30, 40), abs=14)


def middle(payload):
    return Image.open(io.BytesIO(render(payload).thumbnail)).getpixel((30, 30))


@pytest.mark.parametrize(
    ("kind", "mode"),
    [*((kind, "RGB") for kind in ("jpeg", "png", "webp", "avif", "tiff", "heic")), ("png", "P"), ("png", "RGBA")],
)
def test_a_prophoto_red_is_red(kind, mode):
    image = Image.new("RGB", (600, 400), PROPHOTO_RED).convert(mode, palette=Image.Palette.ADAPTIVE)
    payload = saved(image, kind, icc_profile=PROPHOTO)
    assert (middle(payload), render(payload).color) == (RED, "red")


def test_the_profile_of_a_jpeg_2000():
    plain = saved(Image.new("RGB", (60, 60), PROPHOTO_RED), "jp2")
    header, box = plain.index(b"jp2h") - 4, plain.index(b"colr") - 4
    colors = struct.pack(">I4s3B", 11 + len(PROPHOTO), b"colr", 2, 0, 0) + PROPHOTO
    size = struct.pack(">I", box - header + len(colors))
    assert middle(plain[:header] + size + plain[header + 4 : box] + colors + plain[box + 15 :]) == RED


def test_transparency_is_kept():
    image = Image.new("RGBA", (600, 400), (*PROPHOTO_RED, 255))
    image.paste((0, 0, 0, 0), (0, 0, 300, 400))
    thumbnail = Image.open(io.BytesIO(render(saved(image, "png", icc_profile=PROPHOTO)).thumbnail))
    assert (thumbnail.getpixel((9, 9)), thumbnail.getpixel((200, 9))) == ((255, 255, 255), RED)


def test_a_cmyk_profile():
    screen = pyvips.Image.new_from_buffer(saved(Image.new("RGB", (600, 400), (110, 160, 120)), "png"), "")
    assert middle(screen.icc_transform("cmyk").jpegsave_buffer()) == pytest.approx((110, 160, 120), abs=14)


def test_a_gray_profile():
    linear = saved(Image.new("L", (60, 60), 55), "jpeg", icc_profile=profile(b"GRAY", 1))
    assert middle(linear) == pytest.approx((128, 128, 128), abs=3)


@pytest.mark.parametrize(
    "icc",
    [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), profile(b"GRAY", 1), PROPHOTO[:200], b"junk"],
    ids=["srgb", "for gray", "cut", "junk"],
)
def test_profiles_that_change_nothing(icc):
    assert render(saved(blotches(1), "jpeg", icc_profile=icc)) == render(saved(blotches(1), "jpeg"))

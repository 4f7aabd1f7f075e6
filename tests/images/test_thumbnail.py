import base64
import io

import pillow_jxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images import isolated, thumbnail
from imgsearch.images.probe import ImageFacts, probe
from imgsearch.images.thumbnail import render
from tests.images.pictures import blotches, halves, saved, svg, turned

KINDS = ["jpeg", "png", "gif", "webp", "avif", "bmp", "tiff", "jxl", "heic", "jp2"]
RED, BLUE, WHITE = (pytest.approx(color, abs=25) for color in [(255, 0, 0), (0, 0, 255), (255, 255, 255)])


def shown(payload):
    return Image.open(io.BytesIO(render(payload).thumbnail))


@pytest.mark.parametrize(
    ("kind", "mode", "size"),
    [
        *((kind, "RGB", (600, 300)) for kind in KINDS),
        ("jpeg", "CMYK", (1201, 601)),
        ("png", "RGBA", (600, 300)),
        ("png", "P", (3000, 1500)),
        ("png", "RGBA", (3000, 1500)),
    ],
)
def test_thumbnail(kind, mode, size):
    image = shown(saved(halves(size).convert(mode), kind))
    assert (image.format, image.size) == ("JPEG", (256, 128))
    assert (image.getpixel((5, 5)), image.getpixel((250, 125))) == (RED, BLUE)


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "avif", "tiff", "heic"])
def test_exif_rotation(kind):
    image = shown(saved(halves(), kind, exif=turned(6)))
    assert (image.size, image.getpixel((70, 10)), image.getpixel((10, 110))) == ((80, 120), RED, BLUE)


@pytest.mark.parametrize("can_be_undone", [True, False])
def test_a_jpeg_xl_made_from_a_turned_jpeg_is_turned_once(can_be_undone):
    encoder = pillow_jxl.Encoder(mode="RGB", quality=90, use_container=True)
    payload = bytes(encoder(saved(halves(), "jpeg", exif=turned(6)), 120, 80, jpeg_encode=True))
    image = shown(payload := payload if can_be_undone else payload.replace(b"jbrd", b"free"))
    assert (image.size, image.getpixel((70, 10)), image.getpixel((10, 110))) == ((80, 120), RED, BLUE)
    assert probe(payload) == ImageFacts("image/jxl", 80, 120)


def test_sixteen_bits_are_scaled():
    assert shown(saved(Image.new("I;16", (60, 60), 0x8000), "png")).getpixel((9, 9)) == (128, 128, 128)


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
@pytest.mark.parametrize(("ink", "ground"), [("black", 255), ("white", 110)])
def test_a_figure_stands_out_from_its_ground(kind, ink, ground):
    image = Image.new("RGBA", (400, 400))
    image.paste(ink, (100, 100, 300, 300))
    assert shown(saved(image, kind)).getpixel((5, 5)) == pytest.approx((ground,) * 3, abs=3)


def test_white_lettering_beside_a_coloured_mark_stands_out():
    logo = Image.new("RGBA", (240, 80))
    logo.paste("red", (5, 5, 75, 75))
    for left in range(90, 230, 12):
        logo.paste("white", (left, 25, left + 4, 55))
    assert shown(saved(logo, "png")).getpixel((230, 5)) == pytest.approx((110,) * 3, abs=3)


@pytest.mark.parametrize("kind", ["gif", "png", "webp"])
def test_an_animation_shows_a_frame_that_is_not_blank(kind):
    blank, *rest = Image.new("RGB", (120, 80), "white"), halves(), blotches(1, (120, 80))
    payload = saved(blank, kind, save_all=True, append_images=rest)
    assert shown(payload).getpixel((5, 5)) == RED
    assert len(render(payload).frames) == 2
    assert render(saved(blank, kind)).frames == ()
    with pytest.raises(BadRecord, match="bad_image"):
        render(payload[:-500])


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_image_does_not_pass(kind):
    payload = saved(blotches(1), kind)
    with pytest.raises(BadRecord, match="bad_image"):
        render(payload[: len(payload) * 3 // 4])


@given(
    st.sampled_from([saved(halves(), kind) for kind in KINDS[:4] + KINDS[-3:]]),
    st.integers(4, 160),
    st.binary(min_size=1, max_size=4),
)
def test_damage_gives_a_thumbnail_or_a_reason(payload, at, junk):
    try:
        assert max(shown(payload[:at] + junk + payload[at + len(junk) :]).size) <= 256
    except BadRecord as error:
        assert error.reason in ("bad_image", "too_many_pixels")


@pytest.mark.parametrize(
    ("kind", "mode", "size", "options"),
    [
        ("webp", "RGB", (6000, 4000), {"method": 0}),
        ("png", "P", (9000, 6700), {"compress_level": 1}),
        ("tiff", "L", (8000, 5000), {"compression": "packbits"}),
        ("tiff", "1", (4961, 7016), {"compression": "group4"}),
    ],
)
def test_large_pictures(kind, mode, size, options):
    picture = Image.new(mode, size, "white")
    picture.paste(Image.new(mode, (size[0] // 2, size[1]), 1 if mode == "P" else "black"))
    if mode == "P":
        picture.putpalette([255, 255, 255, 0, 0, 0])
    image = shown(saved(picture, kind, **options))
    assert (max(image.getpixel((5, 5))) < 25, image.getpixel((image.width - 5, 5))) == (True, WHITE)


def test_only_what_needs_much_memory_goes_to_the_child(monkeypatch):
    sent = []
    monkeypatch.setattr(thumbnail, "WORKER_BYTES", 100_000)
    monkeypatch.setattr(thumbnail, "isolated_frames", lambda payload, *_: sent.append(payload) or [halves()])
    gray, colored = (saved(halves((300, 300)).convert(mode), "png") for mode in ("L", "RGB"))
    render(gray), render(colored)
    assert sent == [colored]


def test_svg_draws_inline_images_but_no_outside_ones(tmp_path):
    (file := tmp_path / "red.png").write_bytes(red := saved(Image.new("RGB", (9, 9), "red"), "png"))
    inline = f"data:image/png;base64,{base64.b64encode(red).decode()}"
    pixels = [
        shown(svg(f'<image href="{href}" width="120" height="80"/>')).getpixel((128, 85))
        for href in (inline, file, file.as_uri())
    ]
    assert pixels == [RED, WHITE, WHITE]


def test_an_svg_that_runs_away_is_stopped_and_the_next_is_drawn(monkeypatch):
    noise = (
        '<filter id="f"><feTurbulence numOctaves="9"/></filter>'
        + '<rect width="99" height="99" filter="url(#f)"/>' * 9000
    )
    with monkeypatch.context() as patch, pytest.raises(BadRecord, match="bad_image"):
        patch.setattr(isolated, "CPU_SECONDS", 0.2)
        render(svg(noise))
    assert render(svg('<rect width="120" height="80" fill="teal"/>')).color == "teal"

import pytest
from PIL import Image

from imgsearch.images.color import COLORS, dominant_color
from tests.images.pictures import blotches


@pytest.mark.parametrize(
    ("paint", "name"),
    [
        *((name, name) for name in COLORS if name not in ("brown", "bw")),
        *[("saddlebrown", "brown"), ("navy", "blue"), ("skyblue", "blue"), ("darkred", "red"), ("gold", "yellow")],
        *[("hotpink", "pink"), ("olive", "green"), ("darkorange", "orange"), ("indigo", "purple")],
    ],
)
def test_plain_colours(paint, name):
    assert dominant_color(Image.new("RGB", (60, 60), paint)) == name


def test_a_picture_without_colour():
    assert dominant_color(blotches(1).convert("L").convert("RGB")) == "bw"


def test_a_logo_is_known_by_its_ink():
    image = Image.new("RGB", (100, 100), "white")
    image.paste("green", (40, 40, 60, 60))
    assert dominant_color(image) == "green"

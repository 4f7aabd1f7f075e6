import io
import random

import pytest
from PIL import Image

from imgsearch.images.copies import Picture, is_edited, standing_out
from imgsearch.images.thumbnail import render
from tests.images import edits

ONE, OTHER = edits.scene(1), edits.scene(2)


def thumbnail(image):
    return Image.open(io.BytesIO(render(edits.saved(image, quality=70)).thumbnail))


@pytest.mark.parametrize("name", edits.EDITS)
def test_an_edit_is_a_copy_either_way_and_is_told_from_a_smaller_size(name):
    original, edit = thumbnail(ONE), thumbnail(edits.EDITS[name](ONE, random.Random(1)))
    assert Picture(original).is_in(Picture(edit)) and Picture(edit).is_in(Picture(original))
    assert not Picture(thumbnail(OTHER)).is_in(Picture(edit))
    assert is_edited(edit, original) and not is_edited(thumbnail(ONE.reduce(2)), original)


@pytest.mark.parametrize("name", edits.SHARING)
def test_two_pictures_that_share_something_are_no_copies(name):
    one, other = (Picture(thumbnail(edits.SHARING[name](each))) for each in (ONE, OTHER))
    assert one.is_in(one) and not one.is_in(other)


@pytest.mark.parametrize("size", [(256, 1), (1, 1), (3, 256), (50, 50)])
def test_a_blank_or_thin_image_is_no_copy(size):
    blank = Picture(Image.new("RGB", size, "white"))
    assert not (blank.is_in(Picture(ONE)) or Picture(ONE).is_in(blank))


def test_a_photo_stands_out_of_a_page_but_not_of_itself():
    assert standing_out(edits.on_a_page(ONE)) == pytest.approx((380, 190, 440, 330), abs=4)
    assert standing_out(ONE) is None

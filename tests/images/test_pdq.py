from itertools import combinations

from PIL import Image

from bench.pdq import copies, distance
from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY, pdq_hash
from imgsearch.images.thumbnail import render
from tests.images.pictures import blotches, saved


def test_agrees_with_the_reference_implementation():
    reference = "707703008f28486aa38b4dfe50f373b96569b4150cebc517a5d9c5695b9cdecc"  # by the pdqhash package
    assert distance(pdq_hash(blotches(1))[0], reference) <= 16


def test_copies_are_near_and_other_pictures_far():
    original = render(saved(blotches(1), "png"))
    assert original.pdq_quality >= MIN_QUALITY
    assert all(distance(original.pdq, render(copy).pdq) <= MATCH_DISTANCE for _, copy in copies(blotches(1)))
    hashes = [pdq_hash(blotches(seed))[0] for seed in range(12)]
    assert min(distance(*pair) for pair in combinations(hashes, 2)) > 2 * MATCH_DISTANCE


def test_flat_pictures_have_low_quality():
    for image in Image.new("RGB", (99, 99), "teal"), Image.linear_gradient("L"):
        assert pdq_hash(image)[1] < MIN_QUALITY

"""Flaws that leave the pixels whole."""

import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images.probe import probe
from imgsearch.images.thumbnail import render
from tests.images.pictures import blotches, chunk, saved

LONG = zlib.compress(b"x" * 3_000_000)
FLAWS = {
    "text checksum": chunk(b"tEXt", b"Software\0Paint", checksum=1),
    "private checksum": chunk(b"mkBF", b"abc", checksum=1),
    "exif checksum": chunk(b"eXIf", b"MM\0*", checksum=1),
    "short gamma": chunk(b"gAMA", b"\0"),
    "long text": chunk(b"zTXt", b"Comment\0\0" + LONG),
    "long xmp": chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LONG),
    "long profile": chunk(b"iCCP", b"p\0\0" + LONG),
    "broken profile": chunk(b"iCCP", b"p\0\7junk"),
}


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize("at", [33, -12])
def test_a_png_is_as_good_without_its_metadata(flaw, mode, at):
    sound = saved(blotches(1, (96, 64)).convert(mode), "png")
    flawed = sound[:at] + FLAWS[flaw] + sound[at:]
    assert (probe(flawed), render(flawed)) == (probe(sound), render(sound))


def test_transparency_outlives_its_checksum():
    sound = saved(Image.new("L", (60, 60)), "png")
    assert render(sound[:33] + chunk(b"tRNS", b"\0\0", checksum=1) + sound[33:]).color == "white"


JPEGS = [
    saved(blotches(2).convert(mode), "jpeg", **options)
    for mode in ("RGB", "L", "CMYK")
    for options in ({}, {"progressive": True}, {"restart_marker_rows": 1})
]


@pytest.mark.parametrize("jpeg", JPEGS, ids=range(len(JPEGS)))
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_needs_no_end_marker(jpeg, lost):
    assert render(jpeg[:-lost]) == render(jpeg)


@given(st.integers(0, len(JPEGS) - 1), st.integers(6, 2000))
def test_a_jpeg_that_lacks_more_is_bad(which, lost):
    with pytest.raises(BadRecord, match="bad_image"):
        render(JPEGS[which][:-lost])


@pytest.mark.parametrize(("which", "marker"), [(1, b"\xff\xc4"), (2, b"\xff\xd3")])
def test_a_jpeg_that_ends_between_scans_or_restarts_is_bad(which, marker):
    with pytest.raises(BadRecord, match="bad_image"):
        render(JPEGS[which][: JPEGS[which].rindex(marker)])

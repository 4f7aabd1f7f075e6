"""Images whose records are flawed, though the pictures are whole."""

import gzip
from collections import Counter

import pytest

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.originals import Wanted, original_of
from imgsearch.archive.containers.reader import Archive
from imgsearch.core.records import Location
from imgsearch.images.thumbnail import render
from tests import warcs
from tests.images.pictures import blotches, saved, svg

URL = "http://a.example/i"
KINDS = ["jpeg", "png", "gif", "webp", "bmp", "avif", "heic", "jp2", "svg"]
DRAWING = b'<?xml version="1.0"?>' + svg('<rect width="9" height="9"/>')


def picture(kind):
    return DRAWING if kind == "svg" else saved(blotches(1, (96, 64)), kind)


@pytest.fixture
def images(tmp_path):
    def read(*records, name="a.warc.gz"):
        archive = Archive(str(warcs.write_warc(tmp_path / name, *records)))
        kept = [capture for capture in captures(archive.records(), Counter(), []) if capture.image]
        archive.close()
        for capture in kept:
            assert original_of(Wanted(capture.image.digest, [capture.location])).data == capture.image.data
        return [capture.image.data for capture in kept]

    return read


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "avif"])
@pytest.mark.parametrize("padding", [b"\r\n", b"\n", b" \n\n\t", b"\xef\xbb\xbf"], ids=repr)
def test_blank_lines_before_a_picture_are_no_part_of_it(images, kind, padding):
    data = picture(kind)
    bodies = [padding + data, padding + gzip.compress(data), gzip.compress(padding + data)]
    assert images(*(warcs.response(URL, body) for body in bodies)) == [data] * 3


def test_a_blank_line_is_part_of_an_svg_only_if_its_length_says_so(images):
    padded = b"\r\n" + DRAWING
    records = [warcs.response(URL, padded, headers={"Content-Length": len(data)}) for data in (DRAWING, padded)]
    assert images(*records) == [DRAWING, padded]
    assert render(padded) == render(DRAWING)


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
@pytest.mark.parametrize(("extra", "states_length"), [(1, False), (3, False), (1, True)])
def test_a_record_that_is_too_long_gives_the_true_picture(images, name, extra, states_length):
    data = picture("bmp")
    block = warcs.http(data, headers={"Content-Length": len(data)} if states_length else None)
    record = warcs.record("response", URL, block).replace(b"%d" % len(block), b"%d" % (len(block) + extra), 1)
    assert images(record, record, name=name) == [data, data]


def test_an_image_that_was_stored_with_a_byte_too_many_can_still_be_read(tmp_path):
    data = picture("bmp")
    block = warcs.http(data)
    record = warcs.record("response", URL, block).replace(b"%d" % len(block), b"%d" % (len(block) + 1), 1)
    place = Location(str(warcs.write_warc(tmp_path / "a.warc.gz", record)))
    assert original_of(Wanted(warcs.digest(data + b"\r"), [place])).data == data + b"\r"


def test_line_ends_that_belong_to_a_picture_stay(images):
    data = picture("jpeg") + b"\r\n"
    counted = warcs.response(URL, data, headers={"Content-Length": len(data)})
    assert images(counted, warcs.response(URL, data), warcs.response(URL, data[:-1])) == [data, data, data[:-1]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_that_is_marked_as_truncated_is_kept_if_it_is_whole(images, kind):
    data = picture(kind)
    assert images(*(warcs.response(URL, body, truncated="length") for body in (data[:-9], data))) == [data]


def test_a_long_comment_may_come_before_an_svg(images):
    data = b"<!-- " + b"licence " * 20_000 + b"-->" + svg("")
    assert images(warcs.response(URL, data, "text/plain"), warcs.response(URL, gzip.compress(data))) == [data, data]

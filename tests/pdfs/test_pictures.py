"""A PDF's pictures come out as a reader shows them."""

import io
from contextlib import closing

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageDraw

from imgsearch.images.thumbnail import decoded_frames
from imgsearch.pdfs.document import Document
from tests import warcs
from tests.images.pictures import blotches, halves, saved, turned
from tests.pdfs.made import Pdf, draw, write

PHOTO = blotches(1)
JPEG = saved(PHOTO, "jpeg")


def read(pdf):
    with closing(Document(pdf.saved())) as document:
        return document.as_page().references, document.counters


def only_picture(pdf):
    (reference,) = read(pdf)[0]
    return reference.data


def difference(first, second):
    first, second = (np.asarray(image.convert("RGB").resize((24, 24), Image.BOX), int) for image in (first, second))
    return np.abs(first - second).mean()


def difference_from_reader(data, pdf):
    """The reader's picture is all that is not white on the first page."""
    page = pypdfium2.PdfDocument(pdf.saved())[0].render().to_pil().convert("RGB")
    return difference(decoded_frames(data)[0], page.crop(page.point(lambda level: 255 - level).getbbox()))


@pytest.mark.parametrize("kind", ["jpeg", "jp2"])
@pytest.mark.parametrize("is_masked", [False, True])
def test_an_embedded_file_keeps_its_bytes(kind, is_masked):
    pdf, data = Pdf(), saved(PHOTO, kind)
    mask = f"/SMask {pdf.image(Image.new('L', (8, 8), 255))} 0 R" if is_masked else ""  # it hides nothing
    assert only_picture(pdf.page(draw(pdf.image(data, mask)))) == data


def test_any_other_picture_is_a_png_whose_digest_never_changes():
    """If a new Pillow or PDFium fails this, the originals of such pictures can no longer be read in any home."""
    pdf = Pdf()
    pixels = Image.frombytes("RGB", (64, 60), bytes(at * at // 97 % 256 for at in range(64 * 60 * 3)))
    data = only_picture(pdf.page(draw(pdf.image(pixels))))
    assert Image.open(io.BytesIO(data)).tobytes() == pixels.tobytes()
    assert warcs.digest(data)[:16] == "0735b2117610b37d"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["200 0 0 150", "200 0 0 -150", "-200 0 0 150", "0 200 -150 0", "0 -200 -150 0"])
def test_a_picture_is_turned_as_its_page_and_its_matrix_turn_it(rotation, matrix):
    pdf = Pdf()
    pdf.page(f"{matrix} 300 400 cm /I{pdf.image(JPEG)} Do", more=f"/Rotate {rotation}")
    data = only_picture(pdf)
    assert difference_from_reader(data, pdf) < 8
    assert (data == JPEG) == ((rotation, matrix) in [(0, "200 0 0 150"), (90, "0 200 -150 0")])


@pytest.mark.parametrize(("matrix", "is_own"), [("200 0 0 150", False), ("0 -200 150 0", True)])
def test_a_jpeg_with_an_exif_turn_keeps_its_bytes_only_if_the_pdf_turns_it_too(matrix, is_own):
    pdf, jpeg = Pdf(), saved(PHOTO, "jpeg", exif=turned(6))
    data = only_picture(pdf.page(f"{matrix} 300 400 cm /I{pdf.image(jpeg)} Do"))
    assert (data == jpeg, difference_from_reader(data, pdf) < 8) == (is_own, True)


@pytest.mark.parametrize(
    ("picture", "more"),
    [
        (saved(PHOTO.convert("CMYK"), "jpeg"), "/Decode [1 0 1 0 1 0 1 0]"),
        (saved(PHOTO.convert("CMYK").point(lambda level: 255 - level), "jpeg"), ""),
        (PHOTO.convert("CMYK"), ""),
        (JPEG, "/Decode [1 0 1 0 1 0]"),
    ],
    ids=["adobe", "inverted", "flate", "negative"],
)
def test_colours_come_out_as_a_reader_shows_them(picture, more):
    pdf = Pdf()
    assert difference_from_reader(only_picture(pdf.page(draw(pdf.image(picture, more)))), pdf) < 30


def test_a_mask_becomes_transparency_and_a_stencil_has_its_ink():
    pdf = Pdf()
    mask = Image.new("L", (120, 80))
    mask.paste(255, (0, 0, 60, 80))
    pdf.page(
        draw(pdf.image(JPEG, f"/SMask {pdf.image(mask)} 0 R")), "1 0 0 rg", draw(pdf.image(mask.convert("1")), top=400)
    )
    masked, stencil = (Image.open(io.BytesIO(reference.data)) for reference in read(pdf)[0])
    assert (masked.size, masked.getpixel((9, 9))[3], masked.getpixel((300, 9))[3]) == (PHOTO.size, 255, 0)
    assert (stencil.getpixel((9, 9))[3], stencil.getpixel((100, 9))) == (0, (255, 0, 0, 255))


@pytest.mark.parametrize(("across", "down"), [(320, 1), (320, 60), (320, 120), (80, 240), (160, 80)])
def test_strips_and_tiles_are_one_picture(across, down):
    pdf = Pdf()
    corners = [(x, y) for y in range(0, 240, down) for x in range(0, 320, across)]
    pieces = {(x, y): pdf.image(PHOTO.crop((x, y, x + across, y + down))) for x, y in reversed(corners)}
    pdf.page(*(draw(piece, 50 + x / 2, 50 + y / 2, across / 2, down / 2) for (x, y), piece in pieces.items()))
    assert Image.open(io.BytesIO(only_picture(pdf))).tobytes() == PHOTO.tobytes()


@pytest.mark.parametrize("picture", [JPEG, PHOTO], ids=["jpeg", "flate"])
def test_a_picture_that_the_page_crops_is_kept_whole(picture):
    pdf = Pdf()
    data = only_picture(pdf.page(f"q 110 560 50 75 re W n {draw(pdf.image(picture, '/Decode [0 1 0 1 0 1]'))} Q"))
    assert data == JPEG if picture is JPEG else Image.open(io.BytesIO(data)).tobytes() == PHOTO.tobytes()


def test_photos_that_touch_stay_apart():
    pdf, other = Pdf(), saved(blotches(2), "jpeg")
    pdf.page(draw(pdf.image(JPEG)), draw(pdf.image(other), top=250))
    assert [reference.data for reference in read(pdf)[0]] == [JPEG, other]


def test_what_cannot_be_seen_or_is_no_picture_is_left_out():
    pdf = Pdf()
    photo = pdf.image(JPEG)
    hidden = [draw(photo, left=700), f"q 0 0 9 9 re W n {draw(photo)} Q"]
    pdf.page(*hidden, draw(pdf.image(halves((300, 20)))), draw(pdf.image(Image.new("RGB", (99, 99), "red")), top=400))
    references, counters = read(pdf)
    assert (references, counters) == ([], {"read": 1, "pictures_left_out.too_small": 1, "pictures_left_out.blank": 1})


def test_a_picture_in_a_form_has_its_place_on_the_page():
    pdf = Pdf()
    photo = pdf.image(JPEG)
    form = pdf.add(
        f"/Subtype /Form /BBox [0 0 99 99] /Matrix [2 0 0 2 0 0] {pdf.resources()}", b"99 0 0 75 0 0 cm /I%d Do" % photo
    )
    pdf.images.append(form)
    pdf.page(f"q 1 0 0 1 100 550 cm /I{form} Do Q", write("The old mill", 100, 254))
    assert [(reference.data, reference.caption) for reference in read(pdf)[0]] == [(JPEG, "The old mill")]


def paper():
    page = Image.new("L", (600, 800), 240)
    ImageDraw.Draw(page).rectangle((100, 100, 500, 130), fill=0)
    return page


@pytest.mark.parametrize(
    ("picture", "before", "after", "kind", "layer"),
    [
        (JPEG, "", write("Acta da sessão\nde 1923", 50, 50, mode=3), "pdf_scan", "Acta da sessão\nde 1923"),
        (JPEG, write("Under the picture", 50, 50), "", "pdf_scan", "Under the picture"),
        (paper(), "", write("Digitised by the library", 50, 780), "pdf_scan", ""),
        (JPEG, "", write("Annual report", 50, 50, 30), "pdf", ""),
        (paper(), "", write("Text that is printed over a background.\n" * 9, 50, 50), "pdf", ""),
    ],
    ids=["invisible", "covered", "no layer", "cover photo", "background"],
)
def test_a_scanned_page_is_marked_and_has_its_text_layer(picture, before, after, kind, layer):
    pdf = Pdf()
    (reference,) = read(pdf.page(before, draw(pdf.image(picture), 0, 0, 600, 800), after))[0]
    assert (reference.kind, reference.text_layer, reference.caption) == (kind, layer, "")


def test_the_layers_of_a_scan_are_one_picture():
    pdf = Pdf()
    layers = pdf.image(Image.new("RGB", (150, 200), (250, 240, 200))), pdf.image(paper().convert("1", dither=0))
    (reference,) = read(pdf.page(*(draw(layer, 0, 0, 600, 800) for layer in layers)))[0]
    scan = Image.open(io.BytesIO(reference.data))
    assert (reference.kind, scan.getpixel((9, 9)), scan.getpixel((300, 115))) == (
        "pdf_scan",
        (250, 240, 200),
        (0, 0, 0),
    )


def test_a_logo_is_kept_once_and_with_no_caption():
    pdf = Pdf()
    logo, photo = pdf.image(halves()), pdf.image(JPEG)
    for number in range(1, 6):
        pdf.page(draw(logo), write(f"Chapter {number}", 100, 254), draw(photo, top=400) if number in (2, 4) else "")
    references = [(reference.kind, reference.page_number, reference.caption) for reference in read(pdf)[0]]
    assert references == [("pdf_logo", 1, ""), ("pdf", 2, "")]

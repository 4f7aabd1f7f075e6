"""The captions, alt texts and titles of a PDF's pictures."""

from contextlib import closing

import pytest

from imgsearch.pdfs.document import Document
from tests.images.pictures import blotches
from tests.pdfs.made import Pdf, draw, write

BODY = (
    "The council met on Tuesday and talked at length about\n"
    + "the roads, the school and the price of water in town\n" * 9
)


def read(data):
    with closing(Document(data)) as document:
        return document.as_page()


def pictures(corners, *texts):
    pdf = Pdf()
    pdf.page(*(draw(pdf.image(blotches(seed, (80, 60))), *at) for seed, at in enumerate(corners)), *texts)
    return read(pdf.saved()).references


def words(corners, *texts):
    return [reference.caption for reference in pictures(corners, *texts)]


def test_the_caption_is_the_small_text_and_the_running_text_is_context():
    texts = write("The new brid-\nge in 1964", 100, 254, 8), write(BODY, 100, 285, 11), write(BODY, 310, 100, 11)
    (reference,) = pictures([(100, 100)], *texts)
    assert (reference.caption, reference.caption_source) == ("The new bridge in 1964", "pdf")
    assert reference.context.startswith("The council met")


@pytest.mark.parametrize(
    "text", [write(BODY, 100, 256, 11), write("Next story", 100, 262, 18) + write(BODY, 100, 290, 11)]
)
def test_running_text_and_the_next_heading_are_no_caption(text):
    assert words([(100, 100)], text) == [""]


def test_captions_that_share_a_line_go_to_their_own_pictures():
    line = "Digging the foundations of the east wing, 1961" + " " * 6 + "Pouring"
    assert words([(100, 100), (302, 100)], write(line, 100, 254)) == [line[:46], "Pouring"]


def test_a_caption_under_two_pictures_goes_to_both():
    line = "The square before the flood of 1967 and the same square on the morning after it"
    assert words([(100, 100), (305, 100)], write(line, 140, 254)) == [line, line]


@pytest.mark.parametrize("offset", [155, -14], ids=["below", "above"])
def test_the_ends_of_a_column_show_the_side_of_its_captions(offset):
    tops = {"Digging": 100, "Pouring": 270, "Roofing": 440}
    texts = [write(text, 100, top + offset) for text, top in tops.items()]
    assert words([(100, top) for top in tops.values()], *texts) == list(tops)


def test_a_caption_beside_keeps_its_credit():
    texts = (
        write("The mill race\nin winter", 310, 200, 8),
        write("Photo: Ana Reis", 310, 221, 7),
        write(BODY, 100, 260, 11),
    )
    assert words([(100, 100)], *texts) == ["The mill race in winter Photo: Ana Reis"]


def test_a_caption_is_under_its_picture_on_a_turned_page():
    pdf = Pdf()
    content = draw(pdf.image(blotches(1)), top=300), write("Below", 100, 454), write("Far away", 100, 700)
    pdf.page("0 1 -1 0 600 0 cm", *content, more="/Rotate 90")
    assert read(pdf.saved()).references[0].caption == "Below"


@pytest.mark.parametrize(
    ("tagged", "alt"),
    [
        ("A heron on the weir", "A heron on the weir"),
        (r"A heron\n\nDescription automatically generated", "A heron"),
        (r"C:\\Users\\ana\\Pictures\\grey heron.jpg", "grey heron"),
        ("IMG_0042.JPG", ""),
    ],
)
def test_the_alt_text_comes_from_the_tags(tagged, alt):
    pdf = Pdf()
    drawn = [draw(pdf.image(blotches(seed)), top=100 + 300 * seed) for seed in (0, 1)]
    pdf.page(f"/Figure << /MCID 0 >> BDC {drawn[0]} EMC", drawn[1], more="/StructParents 0")
    root = len(pdf.objects) + 2
    figure = pdf.add(f"<< /Type /StructElem /S /Figure /P {root} 0 R /Pg {pdf.pages[0]} 0 R /K 0 /Alt ({tagged}) >>")
    pdf.add(f"<< /Type /StructTreeRoot /K {figure} 0 R /ParentTree << /Nums [0 [{figure} 0 R]] >> >>")
    page = read(pdf.saved(catalog=f"/StructTreeRoot {root} 0 R /MarkInfo << /Marked true >>"))
    assert [reference.alt for reference in page.references] == [alt, ""]


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("Parish news", "Parish news"),
        ("", "Spring fair"),
        ("Microsoft Word - v2.doc", "Spring fair"),
        ("Untitled-1", "Spring fair"),
    ],
)
def test_the_title_is_the_stated_one_unless_a_program_made_it_up(stated, title):
    pdf = Pdf()
    pdf.page(write("Spring fair", 100, 40, 24), draw(pdf.image(blotches(1))), write(BODY, 100, 300))
    assert read(pdf.saved(stated)).title == title

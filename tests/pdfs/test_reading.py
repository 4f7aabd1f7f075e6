"""PDFs as records: flawed ones, limits, and reading a picture back."""

import zlib
from collections import Counter
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.originals import Wanted, original_of
from imgsearch.archive.containers.reader import Archive
from imgsearch.core.errors import BadRecord
from imgsearch.pdfs import document, reading
from tests import warcs
from tests.images.pictures import blotches, saved
from tests.pdfs.made import Pdf, draw, write

URL = "http://a.example/news.pdf"
PHOTOS = [saved(blotches(seed, (160, 120)), "jpeg") for seed in range(3)]


def newsletter(**options):
    pdf = Pdf()
    for number, photo in enumerate(PHOTOS, 1):
        pdf.page(draw(pdf.image(photo)), write(f"Caption {number}", 100, 254))
    return pdf.saved(**options)


def in_process(data):
    with closing(document.Document(data)) as opened:
        return opened.as_page().references, opened.counters


@pytest.fixture
def read(tmp_path):
    def read(*bodies, label="application/pdf", **options):
        path = warcs.write_warc(tmp_path / "a.warc.gz", *(warcs.response(URL, body, label) for body in bodies))
        with closing(Archive(str(path))) as archive:
            return list(captures(archive.records(), counters := Counter(), [], **options)), counters

    return read


@pytest.mark.parametrize("label", ["application/pdf", "text/html", "application/octet-stream"])
def test_a_pdf_is_a_page_whose_pictures_can_be_read_back(read, label):
    pdf = Pdf()
    pdf.page(draw(pdf.image(PHOTOS[0]))).page(draw(pdf.image(blotches(9))))
    (capture,), counters = read(pdf.saved(), label=label)
    assert counters == {"records": 1, "kept.page": 1, "pdf.read": 1}
    assert [reference.page_number for reference in capture.page.references] == [1, 2]
    for reference in capture.page.references:
        for page_number in (reference.page_number, None, 7):
            original = original_of(Wanted(warcs.digest(reference.data), [capture.location], page_number))
            assert (original.data, original.record) == (reference.data, None)


def test_a_flawed_pdf_is_counted_and_its_neighbours_are_kept(read):
    key = f"<{'ab' * 32}>"
    locked = newsletter(trailer=f"/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>")
    kept, counters = read(locked, newsletter()[:900], b"%PDF-1.4\nnoise\n%%EOF", newsletter())
    assert len(kept[0].page.references) == 3
    flawed = {"skipped.pdf_locked": 1, "failed.pdf_cut": 1, "failed.pdf_damaged": 1}
    assert counters == flawed | {"records": 4, "kept.page": 1, "pdf.read": 1}


def test_pdfs_can_be_turned_off(read):
    assert read(newsletter(), read_pdfs=False) == ([], {"records": 1, "skipped.pdf_turned_off": 1})


def test_a_pdf_that_takes_too_long_is_stopped_and_the_next_is_read(monkeypatch):
    pdf = Pdf()
    form = pdf.add("/Subtype /Form /BBox [0 0 9 9] /Filter /FlateDecode", zlib.compress(b"0 0 1 1 re f\n" * 200_000))
    pdf.images.append(form)
    with monkeypatch.context() as patch, pytest.raises(BadRecord, match="pdf_too_slow"):
        patch.setattr(reading, "CPU_SECONDS", 0.05)
        reading.parse_pdf(pdf.page(f"/I{form} Do " * 500).saved())
    assert len(reading.parse_pdf(newsletter())[0].references) == 3


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_PAGES", 2), ("MAX_PICTURES", 2), ("MAX_PICTURE_BYTES", len(PHOTOS[0]))]
)
def test_pages_past_a_limit_are_counted(monkeypatch, limit, value):
    monkeypatch.setattr(document, limit, value)
    references, counters = in_process(newsletter())
    assert ([reference.data for reference in references], counters["pages_past_limit"]) == (PHOTOS[:2], 1)


def test_a_cut_pdf_keeps_its_pages_and_a_picture_that_lost_its_page_has_no_number():
    whole = newsletter()
    references, counters = in_process(whole[: whole.index(PHOTOS[2]) + len(PHOTOS[2]) + 40])
    assert [(reference.data, reference.page_number, reference.caption) for reference in references] == [
        (PHOTOS[0], 1, "Caption 1"),
        (PHOTOS[1], 2, "Caption 2"),
        (PHOTOS[2], None, ""),
    ]
    assert counters == {"read": 1, "cut": 1}


def test_a_jpeg_outlives_the_loss_of_its_colour_space():
    whole = newsletter().replace(b"/DeviceRGB", b"  999 0 R ")
    assert [reference.data for reference in in_process(whole[:-400])[0]] == PHOTOS


def test_the_packed_pages_of_a_cut_pdf_are_found():
    pdf = Pdf()
    pdf.page(draw(pdf.image(PHOTOS[0])), write("Packed", 100, 254))
    page = pdf.objects.pop()
    pdf.add("/Type /ObjStm /N 1 /First 5 /Filter /FlateDecode", zlib.compress(b"99 0 " + page))
    whole = pdf.saved()
    (reference,) = in_process(whole[: whole.index(b"/Type /Pages")])[0]
    assert (reference.page_number, reference.caption) == (1, "Packed")


@settings(max_examples=40)
@given(st.integers(9, len(newsletter())))
def test_wherever_a_pdf_is_cut_it_gives_its_whole_pictures_and_no_other(length):
    data = newsletter()[:length]
    pictures = []
    with suppress(BadRecord):
        pictures = [reference.data for reference in in_process(data)[0]]
    assert pictures == [photo for photo in PHOTOS if photo + b"\nendstream\nendobj" in data]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(9, len(newsletter()) - 1), st.integers(0, 255)), max_size=30))
def test_any_damage_gives_pictures_or_a_reason(changes):
    data = bytearray(newsletter())
    for at, value in changes:
        data[at] = value
    try:
        assert len(reading.parse_pdf(bytes(data))[0].references) <= len(PHOTOS)
    except BadRecord as error:
        assert error.reason in ("pdf_cut", "pdf_damaged")

import base64

import pytest

from imgsearch.pages.html import parse_page
from tests import warcs

BLURRED = f"data:image/png;base64,{base64.b64encode(warcs.picture(1)).decode()}"
EMPTY = "data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20viewBox='0%200%20600%20600'%3E%3C/svg%3E"


@pytest.mark.parametrize(
    ("attributes", "found"),
    [
        (f'src="{BLURRED}" data-src="a.jpg"', ["a.jpg"]),
        (f'src="{BLURRED}" data-lazy-srcset="a.jpg 2x"', ["a.jpg"]),
        (f'src="{EMPTY}"', []),
        (f'src="{BLURRED}"', ["inline"]),
        (f'src="{BLURRED}" data-src=""', ["inline"]),
        (f"""src="{BLURRED}" onmouseover="this.src='a.jpg'" """, ["inline", "a.jpg"]),
    ],
    ids=range(6),
)
def test_a_stand_in_does_not_take_the_pictures_words(attributes, found):
    page = parse_page("http://a.example/", warcs.html(f"<img alt=Moinho {attributes}>"), None)
    assert [reference.href or "inline" for reference in page.references] == found


def alts(html):
    references = parse_page("http://a.example/", warcs.html(html), None).references
    return {reference.href or "inline": reference.alt for reference in references if reference.kind == "img"}


def test_a_spinner_and_a_fallback_get_no_words():
    html = "<img src=wait.png data-src=a.jpg alt=A><img src=wait.png data-src=b.jpg alt=B>"
    html += """<img src=small.jpg data-original=large.jpg alt=C onerror="this.src='none.png'">"""
    assert alts(html) == {
        "a.jpg": "A",
        "b.jpg": "B",
        "small.jpg": "C",
        "large.jpg": "C",
        "wait.png": "",
        "none.png": "",
    }


def test_a_saved_page_keeps_its_picture_in_a_variable():
    blank = """data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg" width="96"><rect fill-opacity="0"/></svg>"""
    html = f"""<style>:root{{--a-1: url("{BLURRED}")}}</style><img src='{blank}' alt=A style="background:var(--a-1)">"""
    assert alts(html) == {"inline": "A"}


def test_a_width_that_a_script_fills_in():
    assert alts('<img data-src="/{width}/a.jpg" data-widths="[90, 180]" alt=A>') == {
        "/90/a.jpg": "A",
        "/180/a.jpg": "A",
    }


@pytest.mark.parametrize(
    ("written", "alt"),
    [
        ("From the <a href='m'>hill</a>", "From the hill"),
        ("area < 50 and rent > 300", "area < 50 and rent > 300"),
        ("The <table> element", "The <table> element"),
        ("Clique para ampliar a imagem", ""),
    ],
)
def test_an_alt_loses_tags_and_instructions(written, alt):
    assert alts(f'<img src=a alt="{written}">') == {"a": alt}

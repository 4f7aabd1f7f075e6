import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.pages.css import css_references, parse_stylesheet


@pytest.mark.parametrize(
    ("css", "hrefs"),
    [
        ("""a{background:URL( a b.png ),url("c(1).png"),url('get?id=7')}""", ["a b.png", "c(1).png", "get?id=7"]),
        (r"a{background:url(a\(1\)\2e png)}", ["a(1).png"]),
        ("/* url(a.png) */ a{background:url(b.png)} /* url(c.png)", ["b.png"]),
        ("@font-face{src:url(a.woff2),url(a.eot?#iefix)} a{content:'b.png'}", []),
        ("""a{background:image-set("a.png" 1x, url("b.png") 2x)}""", ["a.png", "b.png"]),
        ("a{filter:progid:DXImageTransform.Microsoft.AlphaImageLoader(src='a.png')}", ["a.png"]),
    ],
)
def test_images(css, hrefs):
    assert list(css_references(css)) == [(href, "background") for href in hrefs]


def test_a_sheet_resolves_against_itself_in_its_own_encoding():
    css = '@charset "koi8-r"; @import url(a.css) print; @import "b.css"; a{background:url(../я.png)}'
    page = parse_stylesheet("http://a.example/css/s.css", css.encode("koi8-r"), None)
    assert [(found.kind, found.url, found.retry_url) for found in page.references] == [
        ("stylesheet", "http://a.example/css/a.css", None),
        ("stylesheet", "http://a.example/css/b.css", None),
        ("background", "http://a.example/%D1%8F.png", "http://a.example/%D1.png"),
    ]


@given(st.lists(st.sampled_from(["url(", ")", '"', "'", "\\", "\\0", "\\d800", "/*", "@import", "a", ";"])))
def test_damage_spares_what_came_before(parts):
    found = parse_stylesheet("http://a.example/", ("a{b:url(a.png)}" + "".join(parts)).encode(), None).references
    assert found[0].href == "a.png"
    assert not any(b"\0" in reference.href.encode() for reference in found)

import pytest

from imgsearch.pages.html import parse_page
from imgsearch.pages.soup import MAX_ATTRIBUTES, MAX_OPEN_ELEMENTS, pieces


def repeated(markup, times):
    return "".join(markup.replace("#", str(number)) for number in range(times))


@pytest.mark.parametrize(
    ("start", "markup", "times"),
    [
        ("", "<div>", 20_000),
        ("<!-->", "<div>", 10_000),
        ('<svg><title id="a"/></svg>', "<li><dd>", 5000),
        ("", "<p><font size=#>text", 1500),
        ("", "<br name#>", 10_000),
        (f'<p><a href="{"x" * 100_000}">', "<p>text", 1500),
    ],
    ids=range(6),
)
def test_runaway_pages_are_cut_and_lose_no_image(start, markup, times):
    html = f"<base href=/x/><img src=a>{start}{repeated(markup, times)}<img src=z>"
    cut = list(pieces(html))
    assert "".join(cut) == html
    assert len(cut) > 1
    assert max(piece.count("<div>") for piece in cut) <= MAX_OPEN_ELEMENTS + 1
    urls = [found.url for found in parse_page("http://a.example/", html.encode(), None).references]
    assert urls == ["http://a.example/x/a", "http://a.example/x/z"]


def test_a_long_ordinary_page_stays_whole():
    html = "<table>" + repeated("<tr><td><p><a href=#><b>x</b></a><td><ul><li>y<li>z</ul>", 3000)
    assert list(pieces(html)) == [html]


def test_attributes_past_the_limit_are_dropped():
    (piece,) = pieces(f"<img src=a {repeated('name# ', 20_000)}>text")
    assert piece.count("name") == MAX_ATTRIBUTES - 1
    assert piece.endswith(">text")


def test_markup_in_scripts_and_values_still_reads_on_a_checked_page():
    html = "<br>" * 9000 + "<script>write('<img src=a.gif>')</script><img src='data:image/svg+xml,<svg/>' alt='a<b'>"
    found = parse_page("http://a.example/", html.encode(), None).references
    assert [(r.href, r.data, r.alt) for r in found] == [("", b"<svg/>", "a<b"), ("a.gif", None, "")]

import re
from itertools import count, islice, product
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.captions import measure
from imgsearch.pages.captions import MAX_CONTEXT
from imgsearch.pages.html import parse_page
from imgsearch.pages.prose import MAX_TEXT

MENU = "<a href=/>Home</a> | <a href=/n>News</a> | <a href=/c>Contact</a>"


def caption(html):
    page = parse_page("http://a.example/", html.replace("@", "<img src=i.png>").encode(), None)
    return next((one.caption.replace("\n", " "), one.caption_source) for one in page.references if one.href == "i.png")


@pytest.mark.parametrize(
    ("html", "text", "source"),
    [
        ("<figure><div>@Credit</div><div><figcaption>Bridge</figcaption></div></figure>", "Bridge", "figure"),
        ("<figure><figure>@</figure><figcaption>Outer</figcaption></figure>", "Outer", "figure"),
        ("<figure><figcaption>Outer</figcaption><figure>@<figcaption>Inner", "Inner", "figure"),
        ("<figure>@<figcaption> </figcaption>Bridge</figure>", "Bridge", "ancestor"),
        ("<div class=wp-caption><a>@</a><p class=wp-caption-text>Bridge</p><p>Story", "Bridge", "wrapper"),
        ("<div><a>@</a><div class=thumbcaption><a><img src=zoom></a>Bridge</div></div>", "Bridge", "wrapper"),
        ("<div class=figure><p class=title>Bridge</p><div><div>@</div></div></div>", "Bridge", "wrapper"),
        ("<table><caption>Bridge</caption><td>@</table>Story", "Bridge", "wrapper"),
        ("<img src=x><p class=legenda>Other</p>@<p class=legenda>Bridge</p>", "Bridge", "wrapper"),
        ("<div><img src=x><p class=caption>Other</p><div>@Bridge</div></div>", "Bridge", "ancestor"),
        ("<p>@great</p>", "great", "ancestor"),
        ("<div><p>Menu</p><div><span>@</span>Boat</div><p>Foot</p></div>", "Boat", "ancestor"),
        ("<div><div>@<span>Enlarge</span></div><p>Bridge</p></div>", "Bridge", "ancestor"),
        (f"<div><div>@{MENU}</div><p>Bridge</p></div>", "Bridge", "ancestor"),
        (f"<div><ul>{MENU}</ul>@Bridge<nav>Up</nav></div><p><p><p>", "Bridge", "ancestor"),
        ("<p>@<script>var a</script><style>p{}</style><noscript>No</noscript>Bridge<p><p><p>", "Bridge", "ancestor"),
        (
            "<div>@<p>One</p>two<br>th<b>re</b>e <span>four.</span><span>Five</div><p>Foot",
            "One two three four. Five",
            "ancestor",
        ),
        (
            "<p>@<span>L</span>isboa em 1<span>.</span>500 H<sub>2</sub>O</p><p><p><p>",
            "Lisboa em 1.500 H2O",
            "ancestor",
        ),
        ("<p>First<p>Before</p><img src=x>@<p>After<p>Last", "Before After", "sibling"),
        ("<p>Before</p>@<hr><p>After<p>Last", "Before", "sibling"),
        ("First<br>The <b>old</b> bridge<br>@<br>at <i>dawn</i><br>Last", "The old bridge at dawn", "sibling"),
        (f"{MENU}<br>@<br>Bridge", "Bridge", "sibling"),
        ("<p>See <a href=i.png>the <b>old</b> map</a> here", "the old map", "link"),
        ("<title>The mill</title>@", "The mill", "heading"),
        ("<title>i.png</title>@", "", ""),
        ("<h1>The mill</h1><div><a href=a>Anterior</a> <a href=b>Miniaturas</a><br>@</div>", "The mill", "sibling"),
        ("<a href=a.png data-caption='At the <b>fair</b>'>@</a>Gallery", "At the fair", "attribute"),
        ("<p>The mill<br><img src=t.jpg><br><a href=i.png>full size, 67 kB</a></p>", "The mill", "ancestor"),
    ],
)
def test_caption(html, text, source):
    assert caption(html) == (text, source)


def test_long_text_is_cut_at_a_word():
    text, _ = caption(f"<figure>@<figcaption>{'palavra ' * 500}")
    assert set(text.split()) == {"palavra"}
    assert MAX_TEXT - 10 < len(text) <= MAX_TEXT


def test_in_long_text_the_words_next_to_the_image_count():
    text, _ = caption(f"<p>Start {'far ' * 500} before @ after {'far ' * 500}")
    assert "before after" in text
    assert "Start" not in text


def captions(html):
    """Each @ is another picture."""
    numbers = count()
    html = re.sub("@", lambda _: f"<img src={next(numbers)}.jpg>", html)
    references = parse_page("http://a.example/", html.encode(), None).references
    return [reference.caption.replace("\n", " ") for reference in references if reference.href.endswith(".jpg")]


STORY = "We had waited all spring for the ground to dry, and then the machines came. " * 4
LAYOUTS = {
    "below": "<p>@<p>Digging<p>@<p>Pouring",
    "above": "<p>Digging<p>@<p>Pouring<p>@",
    "below, after a story": f"<p>{STORY}<p>@<p>Digging<p>@<p>Pouring",
    "above, before a story": f"<p>Digging<p>@<p>Pouring<p>@<p>{STORY}",
    "below, under a heading": "<h1>Our house</h1>@<p>Digging</p>@<p>Pouring</p>",
    "headings below": "<h1>Our house</h1>@<h4>Digging</h4>@<h4>Pouring</h4>",
    "above, by the gaps": "Intro<br><br>Digging<br>@<br><br><br>Pouring<br>@<br><br><br>The end",
    "between rules": "Intro<hr>Digging<br>@<hr>Pouring<br>@<hr>The end",
    "above a footer": "<p>Digging<p>@<p>Pouring<p>@<p>Write to <a href=mailto:me>me</a>",
    "with no break after": "@<br>Digging @<br>Pouring",
    "with spacers": "@<img src=s.gif width=5><br>Digging<img src=s.gif width=5><br>@<br>Pouring",
    "a row below": "<table><tr><th colspan=2>Our house<tr><td>@<td>@<tr><td>Digging<td>Pouring</table>",
    "a row above": "<table><tr><td>Digging<td><td>Pouring<tr><td>@<td><td>@</table>",
    "colspan": "<table><tr><td colspan=2>@<td>@<tr><td colspan=2>Digging<td>Pouring</table>",
    "rowspan": "<table><tr><td rowspan=2><td>@<td>@<tr><td>Digging<td>Pouring</table>",
    "beside a menu": f"<table><tr><td rowspan=2>{MENU}<td>@<td>@<tr><td>Digging<td>Pouring</table>",
    "beside a remark": "<table><tr><td>@<td>@<td>Remark<tr><td>Digging<td>Pouring</table>",
    "a row in another table": "<table><td>@<td>@</table><table><td>Digging<td>Pouring</table>",
    "a row of links": "<table><tr><td><a href=a>@</a><td><a href=b>@</a><tr><td><a href=a>Digging</a><td>Pouring",
    "spaced by hand": "@ @<br>Digging&nbsp;&nbsp;&nbsp;&nbsp;&nbsp;Pouring",
    "the next cell": "<table><tr><td>@<td>Digging<tr><td>Pouring<td>@</table>",
    "two to a row": "<table><tr><td>@<td>Digging<td>@<td>Pouring</table>",
    "one column": "<table><tr><td>@<tr><td>Digging<tr><td>@<tr><td>Pouring</table>",
    "a marked row": "<table><tr><td>@<td>@<tr><td class=caption>Digging<td class=caption>Pouring</table>",
    "marked, above": "<p class=caption>Digging</p>@<p class=caption>Pouring</p>@",
    "text links": "<li><a href=a.jpg>Digging</a><li><a href=b.jpg>Pouring</a><li><a href=c>Up</a>",
    "a list": "<dl><dt>@<dd>Digging<dt>@<dd>Pouring</dl>",
    "with instructions": "<p>@<br>Click to enlarge<p>Digging<p>@<br>(45 KB)<p>Pouring",
}


@pytest.mark.parametrize("html", LAYOUTS.values(), ids=LAYOUTS)
def test_each_picture_gets_its_own_caption(html):
    assert captions(html) == ["Digging", "Pouring"]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<table><td>@<br>Date: 1974<td>The flood</table>", ["Date: 1974 The flood"]),
        ("<table><tr><td>@<br>Undated<td>Flood<tr><td>@<br>Lent<td>Fair</table>", ["Undated Flood", "Lent Fair"]),
        ("<table><tr><td rowspan=2>@<td>The flood<tr><td>in the square</table>", ["The flood in the square"]),
        ("<p>1964: @<p>The Pope<p>1965: @<p>The fair", ["1964: The Pope", "1965: The fair"]),
        ("<p>Cars<p>@<p>The red one<p>@<p>Porsche 911", ["The red one", "Porsche 911"]),
        ("<p>1964: @<p>The Pope<p>@<p>The fair", ["1964: The Pope", "The fair"]),
        ("<p>@<p>The mill" * 4 + "<p>@<p>The barn", ["The mill"] * 4 + ["The barn"]),
        ("<p>@<br>Vergroten" * 8 + "<p>@<br>The barn", [""] * 8 + ["The barn"]),
        ("<h1>The mill</h1><p>Hello<div>@<br>Slide 3</div>", ["The mill Hello Slide 3"]),
        ("<p>Goal</p>@<p>Break<p>Run</p>@<p>Shot<p>End</p>@", ["Goal Break", "Run Shot", "End"]),
        ("@<p>Mill<p>Old</p>@<p>Barn<p>New</p>", ["Mill Old", "Barn New"]),
        ("<table><tr><td>@<td>@<td>@<tr>" + "".join(f"<td><a href={n}>{n}</a>" for n in "ABC"), ["A", "B", "C"]),
        ("<p>@<p>1964<p>@<p>1965", ["1964", "1965"]),
        ("<h3>Mill</h3>@<p>Built early<h3>Barn</h3>@<p>Built late", ["Mill Built early", "Barn Built late"]),
        ("<h3>Mill</h3><p>Built early</p>@<h3>Barn</h3><p>Built late</p>@", ["Mill Built early", "Barn Built late"]),
        ("<p>The vintage<br>@@</p><p>Other news", ["The vintage"] * 2),
        ("<p>Druk op een foto</p>" + "@" * 21, [""] * 21),
    ],
    ids=range(17),
)
def test_scraps_and_titles_join_the_caption(html, expected):
    assert captions(html) == expected


@given(st.integers(2, 30), st.integers(1, 4), st.booleans())
def test_in_a_grid_each_picture_gets_the_cell_next_to_it(pictures, columns, are_above):
    names = [f"Name {'x' * number}y" for number in range(pictures)]
    rows = []
    for start in range(0, pictures, columns):
        row = names[start : start + columns]
        pair = ["<tr>" + "<td>@" * len(row), "<tr>" + "".join(f"<td>{name}" for name in row)]
        rows += reversed(pair) if are_above else pair
    assert captions(f"<h1>Album</h1><table>{''.join(rows)}</table><p>The end") == names


def test_every_picture_of_a_long_flat_page_gets_its_caption():
    names = ["Name " + "".join(letters) for letters in islice(product("abcdefgh", repeat=4), 3000)]
    assert captions("".join(f"@<p>{name}</p>" for name in names)) == names


def test_the_context_is_the_heading_and_the_text_nearby_that_is_no_caption():
    far = f"<p>Far {STORY * 9}</p>"
    html = (
        f"<h2>The school</h2>{far * 3}<p>Teacher: Ana Lima</p><p>{MENU}</p><div><img src=a.jpg>Class photo</div>"
        f"<div><img src=b.jpg>Sports day</div><p>Rui Costa is on the left</p>{far}<h2>Later</h2>"
    )
    heading, text = parse_page("http://a.example/", html.encode(), None).references[0].context.split("\n")
    assert heading == "The school"
    assert "Teacher: Ana Lima Rui Costa is on the left" in text
    assert MAX_CONTEXT - 30 < len(text) <= MAX_CONTEXT


def test_real_pages(shared_data):
    means = {name: mean(scores) for name, scores in measure(shared_data / "pages").items()}
    assert means["share with their figcaption"] >= 0.98
    assert means["F1, bare divs"] > means["F1, first-ancestor rule"]

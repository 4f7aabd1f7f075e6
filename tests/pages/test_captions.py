from statistics import mean

import pytest

from bench.captions import measure
from imgsearch.pages.html import parse_page
from imgsearch.pages.prose import MAX_TEXT

MENU = "<a href=/>Home</a> | <a href=/n>News</a> | <a href=/c>Contact</a>"


def caption(html):
    page = parse_page("http://a.example/", html.replace("@", "<img src=i.png>").encode(), None)
    return next((found.caption, found.caption_source) for found in page.references if found.href == "i.png")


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
            "<div>@<p>One</p>two<br>th<b>re</b>e <span>four.</span><span>Five</div><p><p><p><p><p><p>",
            "One two three four. Five",
            "ancestor",
        ),
        (
            "<p>@<span>L</span>isboa em 1<span>.</span>500 H<sub>2</sub>O</p><p><p><p>",
            "Lisboa em 1.500 H2O",
            "ancestor",
        ),
        ("<p>First<p>Before</p><img src=x>@<hr><p>After<p>Last", "Before After", "sibling"),
        ("First<br>The <b>old</b> bridge<br>@<br>at <i>dawn</i><br>Last", "The old bridge at dawn", "sibling"),
        (f"{MENU}<br>@<br>Bridge", "Bridge", "sibling"),
        ("<p>See <a href=i.png>the <b>old</b> map</a> here", "the old map", "link"),
        ("<title>Title</title>@", "", ""),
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


def test_every_image_of_a_long_flat_page_gets_its_neighbours():
    html = "".join(f"<p>t{number}</p><img src={number}>" for number in range(5000)) + "<p>t5000"
    found = parse_page("http://a.example/", html.encode(), None).references
    assert [reference.caption for reference in found] == [f"t{number} t{number + 1}" for number in range(5000)]


def test_real_pages(shared_data):
    means = {name: mean(scores) for name, scores in measure(shared_data / "pages").items()}
    assert means["share with their figcaption"] >= 0.98
    assert means["F1, bare divs"] > means["F1, first-ancestor rule"]

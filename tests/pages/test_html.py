import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.pages import references
from imgsearch.pages.html import looks_like_html, parse_page


def parse(html, encoding="utf-8"):
    return parse_page("http://a.example/dir/p.html", html.encode(encoding), None)


@pytest.mark.parametrize(
    ("html", "kind", "hrefs"),
    [
        ('<img src="get?id=7"><img src=""><img src="#">', "img", ["get?id=7"]),
        ('<IMG SRC=a.gif LOWSRC=b.gif ALT="c.gif">', "img", ["a.gif", "b.gif"]),
        ('<img srcset="w=8,h=4/a 800w,b 2x, c, d">', "img", ["w=8,h=4/a", "b", "c", "d"]),
        (
            '<img data-src="/get/7" data-lazy-srcset="b 2x" data-big="c.jpg" data-lazy="true">',
            "img",
            ["/get/7", "b", "c.jpg"],
        ),
        ("<picture><source srcset=b.avif><img src=a></picture>", "img", ["a", "b.avif"]),
        ("<head><noscript><img src=a></noscript>", "img", ["a"]),
        ("<frameset><frame src=f><noframes><img src=a></noframes></frameset>", "img", ["a"]),
        ("<template><img src=a></template><amp-img src=b></amp-img>", "img", ["a", "b"]),
        ("<input type=IMAGE src=a><input src=b><image src=c></html><img src=d>", "img", ["c", "d", "a"]),
        ('<a href="A.JPG?v=2">x</a><a href=b.html>x</a><area href=c.gif>', "link", ["A.JPG?v=2", "c.gif"]),
        ("<a href=\"javascript:pop('big.jpg')\">x</a>", "link", ["big.jpg"]),
        ("<body background=a><table><td background=b>", "background", ["a", "b"]),
        ('<p style="background:URL(&quot;a&quot;)"><style>p{background:url(b)}</style>', "background", ["a", "b"]),
        ('<div data-bg="a.jpg"></div><iframe data-src="/embed/7"></iframe>', "background", ["a.jpg"]),
        ("<video poster=a><source src=b.mp4></video>", "poster", ["a"]),
        ("<meta property=og:image content=a><meta property=og:image:width content=9>", "meta", ["a"]),
        ('<link rel="shortcut icon" href=a>', "icon", ["a"]),
        ("<object data=a.svg></object><embed src=b.swf><svg><image xlink:href=c /></svg>", "object", ["a.svg", "c"]),
        ("<a onMouseOver=\"swap('a.gif')\">x</a><script>i.src='b.gif'</script>", "script", ["a.gif", "b.gif"]),
        ("<link rel=StyleSheet href=a><style>@import 'b';</style>", "stylesheet", ["a", "b"]),
        ("<script src=a></script>", "script_file", ["a"]),
    ],
)
def test_references(html, kind, hrefs):
    assert [(found.kind, found.href) for found in parse(html).references] == [(kind, href) for href in hrefs]


def test_words_title_and_base():
    page = parse(
        "<title> A\n &amp; B </title><img src=i.png alt='SÃ£o Ã\xa0 noite' title=T><base href=/x/><base href=/y/>"
        "<svg><title>Icon</title></svg><img src=./i.png alt='São à noite' title=T>"
    )
    assert (page.title, page.base_href) == ("A & B", "/x/")
    assert [(r.url, r.alt, r.title) for r in page.references] == [("http://a.example/x/i.png", "São à noite", "T")]


def test_other_versions_of_a_picture_share_its_words():
    page = parse(
        "<meta property=og:image content=d><meta property=og:image:alt content=Farol>"
        "<a href=c.jpg><picture><source srcset=b><img src=a alt=Farol></picture></a>"
    )
    assert [(found.href, found.alt) for found in page.references] == [
        (href, "Farol") for href in ("a", "b", "c.jpg", "d")
    ]


def test_accents_get_a_second_try_in_the_pages_encoding():
    html = "<img src=ação.png><img src=a.png>"
    assert [r.retry_url for r in parse(html, "cp1252").references] == ["http://a.example/dir/a%E7%E3o.png", None]
    assert [r.retry_url for r in parse(html).references] == [None, None]


@pytest.mark.parametrize(
    ("src", "data"),
    [
        ("data:image/gif;base64,R0lG\nODlhAQ", [b"GIF89a\1"]),
        ("data:image/svg+xml,%3Csvg/>", [b"<svg/>"]),
        ("data:image/gif;base64,R", []),
        ("data:font/woff;base64,AAAA", []),
    ],
)
def test_inline_images(src, data):
    assert [found.data for found in parse(f'<img src="{src}">').references] == data


def test_references_past_the_limits_are_counted(monkeypatch):
    monkeypatch.setattr(references, "MAX_REFERENCES", 3)
    page = parse(f"<img src={'x' * 9000}>" + "".join(f"<img src={number}>" for number in range(5)))
    assert ([found.href for found in page.references], page.references_cut) == (["0", "1", "2"], 3)


def test_looks_like_html():
    pages = [b"\xef\xbb\xbf\n<!DOCTYPE html>", b"<?xml ?><html>", b"<!-- x --><CENTER>", "<html>".encode("utf-16")]
    others = [b"", b"GIF89a<p>", b"<svg><title>", b"<?xml ?><rss><title>", b'{"a": "<p>"}']
    assert all(map(looks_like_html, pages))
    assert not any(map(looks_like_html, others))


SOUP = (
    "<p>|</p>|<b>|</b>|<a href=a.png>|</a>|<table>|<td>|<figure>|<figcaption>|</figure>|<svg>|<select>|<noscript>"
    "|<template>|<source srcset=s>|<div class=caption>|<img src=i>|<img alt='|'|<!--|-->|<script>|&#0;|&#xD800;"
    "|<tr>|<td rowspan=2 colspan=0>|<br>|<hr>|<h1>|1974|<img src=j.jpg>|<a href=p.htm target=x>|</table>|é|\0|word| "
)


@given(st.lists(st.sampled_from(SOUP.split("|")), max_size=60))
def test_any_soup_gives_distinct_storable_references(parts):
    found = parse("<img src=first>" + "".join(parts)).references
    assert "first" in [reference.href for reference in found]
    assert len(set(found)) == len(found)
    assert not any(b"\0" in (r.url + r.alt + r.caption).encode() for r in found)

import pytest

from imgsearch.pages.html import parse_page

OTHER = "<p><img src=other.jpg></p>"


def parse(html):
    return parse_page("http://a.example/album/p3.html", html.encode(), None)


@pytest.mark.parametrize(
    ("link", "href", "kind"),
    [
        ("href=big.jpg", "big.jpg", "link"),
        ("""href=# onclick="window.open('big.jpg','w')" """, "big.jpg", "link"),
        ("""href="javascript:show('mill.htm', 400)" """, "mill.htm", "opener"),
        ("href=mill.htm", "mill.htm", "opener"),
        ("href=http://b.example/img/Zq81=s1600", "http://b.example/img/Zq81=s1600", "opener"),
    ],
)
def test_a_link_shares_its_thumbnails_words_and_number(link, href, kind):
    thumbnail, _, target = parse(f"<p><a {link}><img src=t.jpg alt=Mill></a><br>In winter</p>{OTHER * 2}").references[
        :3
    ]
    assert (target.href, target.kind, target.alt, target.caption) == (href, kind, "Mill", "In winter")
    assert (target.picture, target.in_link, thumbnail.in_link) == (thumbnail.picture, True, True)


@pytest.mark.parametrize("href", ["p4.html", "/", "http://b.example/mill.htm", "plan.pdf", "#top", "mailto:a"])
def test_the_next_slide_and_other_pages_get_no_words(href):
    assert [reference.kind for reference in parse(f"<a href={href}><img src=t.jpg></a>Mill").references] == ["img"]


@pytest.mark.parametrize(
    ("html", "main"),
    [
        ("<img src=a.jpg>", "a.jpg"),
        ("<img src=logo.gif><a href=p2.html><img src=t.jpg></a><img src=a.jpg><img src=next.gif>", "a.jpg"),
        ("<img src=a.jpg><img src=b.jpg>", ""),
        (f"<img src=a.jpg><p>{'A long story. ' * 100}", ""),
    ],
    ids=range(4),
)
def test_a_page_may_be_about_one_picture(html, main):
    assert parse(html).main_picture == (main and f"http://a.example/album/{main}")

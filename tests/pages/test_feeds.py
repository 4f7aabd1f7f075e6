import base64
import gzip
from collections import Counter
from contextlib import closing
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.originals import Wanted, original_of
from imgsearch.archive.containers.reader import Archive
from imgsearch.pages import feeds
from imgsearch.pages.feeds import looks_like_feed, parse_feed
from tests import warcs

IMG = '<p><img src="a.png?x=1&amp;y=2" alt="Veleiros"/>Na barra</p>'
SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
 xmlns:i="http://www.google.com/schemas/sitemap-image/1.1"><url><loc>http://a.example/ria</loc>
 <i:image><i:loc> /a </i:loc><i:title>Ria</i:title><i:caption>Salinas</i:caption></i:image>
 <i:image><i:loc>/b</i:loc></i:image></url></urlset>"""


def rss(*items, title="Regata"):
    body = "".join(f"<item><title>{title}</title>{item}</item>" for item in items)
    spaces = 'xmlns:m="http://search.yahoo.com/mrss/" xmlns:c="http://purl.org/rss/1.0/modules/content/"'
    return f'<?xml version="1.0"?><!-- x --><rss {spaces}><channel><title>Diário</title>{body}</channel></rss>'


def atom(entry):
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Regata</title>{entry}</entry></feed>'


def found(xml, encoding="utf-8"):
    body = xml.encode(encoding)
    assert looks_like_feed(body)
    references = parse_feed("http://a.example/f/rss", body, None).references
    assert {each.kind for each in references} <= {"feed"}
    return [(each.url.removeprefix("http://a.example"), each.alt, each.title, each.caption) for each in references]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_image_sitemap(encoding):
    assert found(SITEMAP, encoding) == [("/a", "", "Ria", "Salinas"), ("/b", "", "", "")]


@pytest.mark.parametrize(
    "xml",
    [
        rss(f"<description><![CDATA[{IMG}]]></description>"),
        rss(f"<c:encoded>{escape(IMG)}</c:encoded>"),
        rss(f"<content:encoded>{escape(IMG)}</content:encoded>"),
        rss(f"<description>{escape(IMG)}</description>", title="P&atilde;o & vinho\x0b"),
        rss(f"<description>{escape(IMG)}</description>", "cut here")[:-30],
        atom(f'<summary type="html">{escape(IMG)}</summary>'),
        atom(f'<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">{IMG}</div></content>'),
    ],
    ids=["cdata", "escaped", "no namespace", "ill-formed", "cut", "atom", "xhtml"],
)
def test_html_in_a_feed(xml):
    assert found(xml) == [("/f/a.png?x=1&y=2", "Veleiros", "", "Na barra")]


def test_media_rss_hands_words_down():
    own = '<m:content url="/a" medium="image"><m:title>Proa</m:title><m:description>Ao sol</m:description></m:content>'
    group = '<m:group><m:content url="/v" type="video/mp4"/><m:thumbnail url="/b"/><m:title>Popa</m:title></m:group>'
    enclosures = '<enclosure url="/c" type="image/jpeg"/><enclosure url="/s.mp3" type="audio/mpeg"/>'
    assert found(rss(own, group, enclosures)) == [
        ("/a", "", "Proa", "Ao sol"),
        ("/b", "", "Popa", "Regata"),
        ("/c", "", "", "Regata"),
    ]


def test_xml_base():
    assert found(atom('<link xml:base="/x/" rel="enclosure" href="a.png"/>')) == [("/x/a.png", "", "", "Regata")]


def test_entities_are_never_expanded():
    xml = '<!DOCTYPE rss [<!ENTITY e "swollen">]><rss><item><title>&e;</title><enclosure url="/a.png"/></item></rss>'
    assert found(xml) == [("/a.png", "", "", "&e;")]


def test_the_limit_is_on_an_entry_not_on_the_feed(monkeypatch):
    monkeypatch.setattr(feeds, "_MAX_ELEMENTS", 20)
    items = [f'<enclosure url="/{at}.png"/>' for at in range(50)]
    page = parse_feed("http://a.example/", rss(*items, "<x/>" * 30).encode(), None)
    assert (page.title, len(page.references), page.references_cut) == ("Diário", 50, 1)


def test_in_an_archive_a_feed_with_pictures_is_a_page(tmp_path):
    inline = f'<img src="data:image/png;base64,{base64.b64encode(picture := warcs.picture(1)).decode()}">'
    file = warcs.write_warc(
        tmp_path / "a.warc",
        warcs.response("http://a.example/map.xml.gz", gzip.compress(SITEMAP.encode()), "application/x-gzip"),
        warcs.response(
            "http://a.example/rss", rss(f"<description>{escape(inline)}</description>").encode(), "text/html"
        ),
        warcs.response("http://a.example/plain", rss("").encode(), "text/xml"),
    )
    with closing(Archive(str(file))) as archive:
        _, feed = captures(archive.records(), counters := Counter(), [])
    assert counters == {"records": 3, "kept.page": 2, "skipped.other_type": 1}
    assert original_of(Wanted(warcs.digest(picture), [feed.location])).data == picture


@given(
    st.integers(0, 600),
    st.integers(0, 9),
    st.sampled_from(["<", ">", "&", '"', "</item>", "<a:b:c>", "&#xD800;", "<item>" * 400]),
)
def test_no_damage_raises(at, lost, junk):
    xml = rss(f"<description>{IMG}</description>", '<m:content url="/a"><m:title>Proa</m:title></m:content>')
    assert len(parse_feed("http://a.example/", (xml[:at] + junk + xml[at + lost :]).encode(), None).references) <= 2

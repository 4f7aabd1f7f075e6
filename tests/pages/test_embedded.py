"""Pictures and words inside something else: XHTML, frames, scripts and JSON-LD."""

import json
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.pages.html import parse_page
from imgsearch.pages.scripts import parse_script

XHTML = '<html xmlns="http://www.w3.org/1999/xhtml">'
LARGE = "<p>x</p>" * 9000


def found(html, *fields):
    references = parse_page("http://a.example/d/p", html.encode(), None).references
    return [tuple(getattr(each, name) for name in fields) for each in references if each.kind != "script_file"]


@pytest.mark.parametrize("tag", ['<script src="/m.js"/>', "<title/>", "<style />", "<textarea/>", '<iframe src="a"/>'])
def test_an_empty_tag_is_empty_in_xhtml_only(tag):
    assert found(f'{XHTML}{tag}<img src="a"/>Sala', "kind", "caption") == [("img", "Sala")]
    assert found(f'<html>{tag}<img src="a"/>Sala', "kind") == []


def test_an_empty_tag_in_a_script_does_not_end_it():
    assert found(f'{XHTML}<p><script>$("<script/>"); go()</script><img src="a"/>Sala</p>', "caption") == [("Sala",)]


@pytest.mark.parametrize("rest", ["", LARGE], ids=["small", "large"])
def test_srcdoc_keeps_its_base_and_title_to_itself(rest):
    inner = escape('<base href="/in/"><figure><img src=a alt=Capa><figcaption>Disco</figcaption></figure>')
    html = f'<IFRAME SRCDOC="{inner}"></IFRAME><video poster=b></video>{rest}'
    second, first = found(html, "url", "alt", "caption")
    assert (first, second[0]) == (("http://a.example/in/a", "Capa", "Disco"), "http://a.example/d/b")


def test_srcdoc_nests_only_so_deep():
    html = ""
    for _ in range(9):
        html = f'<img src=a{len(html)}><iframe srcdoc="{escape(html)}"></iframe>'
    page = parse_page("http://a.example/", html.encode(), None)
    assert (len(page.references), page.references_cut) == (6, 1)


@pytest.mark.parametrize(
    ("script", "href", "alt"),
    [
        ("""document.write('<img src="a.png" alt="Farol">')""", "a.png", "Farol"),
        (r"""document.writeln("<IMG ALT=\"S\u00e3o d\'El\" SRC=\"\/ver?7\">")""", "/ver?7", "São d'El"),
        ("""document.write('<im' + 'g src="a' + '.png" ' +\n 'alt="Farol">')""", "a.png", "Farol"),
        ("""document.write('<img src="a.png" ');\ndocument.write("alt='Farol'>");""", "a.png", "Farol"),
        ("""document.write('<img src="' + root + '/a.png" alt="Farol ' + n[i] + '">')""", "/a.png", "Farol"),
        ("""box.innerHTML = `<img src="a.png" alt="${name}">`""", "a.png", ""),
        ("""document.write(unescape('%3Cimg src="a.png" alt="Farol"%3E'))""", "a.png", "Farol"),
    ],
)
def test_an_image_that_a_script_writes(script, href, alt):
    for rest in ("", LARGE):
        assert (href, alt) in found(f"<script>{script}</script>{rest}", "href", "alt")
    references = parse_script("http://a.example/s.js", script.encode(), None).references
    assert [(each.kind, each.alt) for each in references if each.href == href] == [("script", alt)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"contentUrl": "a.png", "url": "page", "caption": "Vindima"}, ("a.png", "", "Vindima")),
        (
            {"url": ["ver?7"], "name": "Uvas", "description": "<b>P&atilde;o</b> e vinho"},
            ("ver?7", "Uvas", "Pão e vinho"),
        ),
        ({"@type": ["schema:ImageObject"], "url": "a.png", "caption": {"@value": "Rio"}}, ("a.png", "", "Rio")),
    ],
)
@pytest.mark.parametrize("rest", ["", LARGE], ids=["small", "large"])
def test_an_image_object_at_any_depth(fields, expected, rest):
    graph = {"@graph": [{"@type": "Article", "name": "No", "image": [{"@type": "ImageObject", **fields}]}]}
    script = f'<script type="application/ld+json">//<![CDATA[\n{json.dumps(graph)}//]]></script>'
    assert found(script + rest, "href", "title", "caption") == [expected]


@pytest.mark.parametrize("start", ['{"a":' * 5000, "{,"], ids=["deep", "broken"])
def test_unreadable_json_ld_still_names_its_pictures(start):
    assert found(f'<script type="application/ld+json">{start}"ImageObject", "a.png"</script>', "href") == [("a.png",)]


_KEYS = st.sampled_from(["@type", "url", "contentUrl", "caption", "name", "@value"])
_VALUES = st.sampled_from(["ImageObject", "a.png", "\ud800", "", 7, None])
_SHARDS = ["<img ", "src=", "alt=", "a.png", '"', "'", "+", "\\", r"\ud800", r"\0", ">", "${", "}", "data:image/,"]


@given(
    st.recursive(_VALUES, lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner)),
    st.lists(st.sampled_from(_SHARDS), max_size=30),
)
def test_any_script_gives_storable_words(data, shards):
    script = json.dumps({"@type": "ImageObject", "url": data, "caption": data}) + "".join(shards)
    for texts in found(f'<script type="application/ld+json">{script}</script>', "href", "alt", "caption"):
        assert b"\0" not in "".join(texts).encode()

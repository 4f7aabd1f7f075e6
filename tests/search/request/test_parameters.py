from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.search.errors import BadParameter
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.nodes import Among, Not, Words
from imgsearch.search.request.parameters import SearchRequest, parse_request
from imgsearch.search.request.query import Term, parse_query
from imgsearch.search.results.links import Links


def test_a_query_splits_into_terms_and_operators():
    query = parse_query(
        'torre  +belém “rio Tejo” -ponte -"25 de Abril" SITE:www.Sapo.pt -type:gif safe:OFF sort:imgWidth,asc'
    )
    assert query.terms == (Term("torre"), Term("belém", required=True), Term("rio Tejo", True, True))
    excluded = [node.node for node in query.tree.nodes if isinstance(node, Not)]
    assert excluded == [Words("ponte"), Words("25 de Abril", quoted=True, required=True), Among("type", ("image/gif",))]
    assert query.filters == {"siteSearch": ("sapo.pt",)}
    assert (query.safe, query.sort) == (False, "imgWidth asc")


@pytest.mark.parametrize(
    ("q", "words"),
    [
        ("*", ""),
        ("*:*", ""),
        ('"open phrase', "open phrase"),
        ("a - b", "a b"),
        ("imgAlt:x", "imgAlt:x"),
        ("?! ...", "?!"),
    ],
)
def test_odd_queries(q, words):
    assert parse_query(q).text == words


@pytest.mark.parametrize("q", ["fq:safe:1", "a collapse:imgDigest", "sort:div(a,b),asc", "a " * 49, "x" * 2001])
def test_solr_syntax_and_long_queries_are_refused(q):
    with pytest.raises(BadParameter, match=r"not supported|limit"):
        parse_query(q)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2004", 20040101000000, 20041231235959),
        ("2004-02", 20040201000000, 20040229235959),
        ("20040215", 20040215000000, 20040215235959),
        ("2004-02-15T10:30:05Z", 20040215103005, 20040215103005),
        ("20040215103005", 20040215103005, 20040215103005),
    ],
)
def test_a_date_covers_its_whole_period(text, start, end):
    request = parse_request({"from": text, "to": text})
    assert (request.start, request.end) == (start, end)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("from", value) for value in ("01/02/2004", "200413", "20040230", "yesterday", "99")),
        *[("size", "huge"), ("mode", "x"), ("kind", "x"), ("color", "x"), ("similar", "abc"), ("fold", "x")],
        ("siteSearch", "/"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(BadParameter, match=f"^{name} "):
        parse_request({name: value})


def test_values_are_read_as_clients_write_them():
    assert (
        parse_request({"maxItems": "many", "offset": "-4", "size": "all", "type": " ", "safeSearch": "x"})
        == SearchRequest()
    )
    request = parse_request(
        {"maxItems": "999", "type": "JPG, image/png", "siteSearch": "https://WWW.São.pt/a,*.www.b.pt"}
    )
    assert (request.limit, request.filters["type"]) == (200, ("image/jpeg", "image/png"))
    assert request.filters["siteSearch"] == ("xn--so-sia.pt", "*.b.pt")


@given(st.dictionaries(st.sampled_from(["q", "from", "to", "offset", "similar", *FILTERS]), st.text()))
def test_any_parameters_are_read_or_refused(parameters):
    with suppress(BadParameter):
        request = parse_request(parameters)
        assert request.offset >= 0
        assert all(term.text for term in parse_query(request.q).terms)


@pytest.mark.parametrize("replay", ["https://w.pt/wb", "https://w.pt/wb/", "https://w.pt/wb/{timestamp}/{url}"])
def test_replay_links(replay):
    links = Links("http://here", replay)
    assert links.image("d", 2001, "http://a/{timestamp}") == "https://w.pt/wb/2001im_/http://a/{timestamp}"
    assert links.page("d", 2001, "http://a/") == "https://w.pt/wb/2001/http://a/"
    assert links.image("d", 2001, "http://a/#image-d").startswith("http://here/replay/d/")

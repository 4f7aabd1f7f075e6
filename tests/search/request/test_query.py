"""OR, prefixes and fields, the words in a picture and its file, and spelling."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.policy import Rule
from imgsearch.search.errors import BadParameter
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.results import trend_counts
from imgsearch.store.ledger import takedown
from tests.search.indexed import UNSAFE, image, indexed

IMAGES = [
    image("summit", "Gorbachev meets Reagan", pageTitle="Geneva"),
    image("alone", imgCaption=["Gorbachev informações"], time=20120101000000),
    image("cat", "A cat", imgTitle=["Portland OR"]),
    image(
        "Dog_Show", "A dog", "http://kennel.example/breeds", imgCaption=["chasing a cat"], imgCreator=["Agência Tejo"]
    ),
    image("banner", imgText=["Vote for the", "cat party"], imgKeywords=["election"], time=20120101000000),
    image("secret", "Kuznetsova", "http://secret.example/"),
    image("adult", "Wolkenstein", **UNSAFE),
]
FOUND = {
    "reagan OR dog": "summit Dog_Show",
    "gorbachev (reagan OR dog)": "summit",
    "gorbachev reagan OR dog": "summit",
    "(gorbachev -reagan) OR alt:cat": "alone cat",
    "cat -(dog OR portland)": "banner",
    "Gorba*": "summit alone",
    "informaço*": "alone",
    "gorba* OR alt:do": "summit alone",
    "cat -port*": "Dog_Show banner",
    "go*": "",
    "alt:cat": "cat",
    "ALT:(cat OR dog)": "cat Dog_Show",
    "alt:gorba*": "summit",
    'caption:"chasing a cat"': "Dog_Show",
    "title:portland": "cat",
    "page:geneva": "summit",
    "url:dog_show": "Dog_Show",
    "url:kennel.example/breeds": "Dog_Show",
    'text:"the cat party"': "banner",
    "credit:agencia": "Dog_Show",
    "election": "banner",
    "(reagan OR dog": "summit Dog_Show",
    "reagan)": "summit",
    "portland OR": "cat",
    "site:kennel.example OR site:secret.example": "Dog_Show secret",
    "dog (site:kennel.example OR site:secret.example) chasing": "Dog_Show",
    "cat -(site:kennel.example OR site:secret.example)": "cat banner",
    "alt:{!lucene}*:* OR imgAlt:[* TO *]": "",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with indexed(tmp_path_factory.mktemp("exact"), solr_url) as made:
        made.add(IMAGES)
        yield made


def test_each_part_of_an_exact_query_holds_in_results_and_counts(index):
    assert {q: sorted(index.found(q)) for q in FOUND} == {q: sorted(names.split()) for q, names in FOUND.items()}
    assert all(index.searcher.facets(SearchRequest(q))["totalItems"] == len(its.split()) for q, its in FOUND.items())


@pytest.mark.parametrize("q", ["(((((a OR b)))))", " ".join(["gorba*"] * 9), " OR ".join("abcdefg" * 7)])
def test_a_query_past_a_limit_is_told_it(index, q):
    with pytest.raises(BadParameter, match="limit"):
        index.search(q)


@given(
    st.lists(
        st.sampled_from([*'()()"*-+\\ {:', " OR ", " AND ", "alt:", "url:", "text:", "cat", "é猫猫", "sort:score"])
    ).map("".join)
)
def test_no_query_reaches_solr_as_syntax(index, q):
    with suppress(BadParameter):
        assert "adult" not in index.found(q)


def test_drawn_words_weigh_less_than_the_pages_and_are_a_filter(index):
    assert index.found("cat")[-1] == "banner"
    assert (index.found("cat", hasText="true"), len(index.found("cat", hasText="no"))) == (["banner"], 2)
    counts = index.searcher.facets(SearchRequest("cat", has_text=("true",)))["facets"]["hasText"]
    assert counts == [{"value": "true", "count": 1}, {"value": "false", "count": 2}]


def test_a_spelling_is_suggested_only_from_what_may_be_shown(index, tmp_path):
    told = {
        "Gorbatchev": "Gorbachev",
        "reagan alt:gorbatchev size:md": "reagan alt:gorbachev size:md",
        "Kuznetzova": "Kuznetsova",
        "informaçoez Reagen": "informacoes Reagan",
    }
    told |= {"gorbachev": None, "Wolkenstain": None, "Wolkenstain safe:off": "Wolkenstein safe:off", "gorba*": None}
    assert {q: index.search(q).suggestion for q in told} == told
    takedown.add_rules(
        (blocking := index.with_own_ledger(tmp_path)).store.ledger, {Rule("host", "example,secret"): ""}, ""
    )
    assert blocking.search("Kuznetzova").suggestion is None
    assert index.with_own_ledger(tmp_path / "embargo", embargo_days=36000).search("Gorbatchev").suggestion is None


def test_trends_are_shares_of_each_years_images(index):
    told = trend_counts.trends(index.searcher, ["cat", "=gorba*", "gorba*"], {})
    assert [(row["year"], row["images"], row["shares"]) for row in told["years"]] == [
        ("2010", 4, [0.5, 0, 0.25]),
        ("2012", 2, [0.5, 0, 0.5]),
    ]
    assert b"".join(trend_counts.as_csv(told)).decode("utf-8-sig").splitlines()[2] == "2012,2,1,0.5,0,0.0,1,0.5"
    with pytest.raises(BadParameter, match="1 to 4"):
        trend_counts.trends(index.searcher, list("abcde"), {})

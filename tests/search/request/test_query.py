"""OR, prefixes and fields, the words in a picture and its file, and spelling."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.policy import Rule
from imgsearch.index.addresses import page_key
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
    "reagan OR dog -(site:kennel.example)": "summit",
    "cat -(dog chasing)": "cat banner",
    "cat -(dog portland)": "cat banner Dog_Show",
    "site:(kennel.example OR secret.example)": "Dog_Show secret",
    "reagan OR site:secret.example": "summit secret",
    "(reagan OR site:secret.example) -geneva": "secret",
    "caption:informaçõ*": "alone",
    "caption:informaca*": "",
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


WORDS = {"summit": "gorbachev reagan", "alone": "gorbachev", "cat": "cat", "Dog_Show": "cat dog", "banner": "cat"}
SITES = {"Dog_Show": "kennel.example", "secret": "secret.example"}
SHOWN = frozenset({*WORDS, *SITES})


def with_word(word):
    return word, {name for name, words in WORDS.items() if word in words.split()}


def on_site(site):
    return f"site:{site}", {name for name in SHOWN if SITES.get(name, "example.pt") == site}


def combined(parts):
    """Each part is a query and the images that it means. A `-(-…)` keeps two sites from being read as either."""
    pairs = st.tuples(parts, parts)
    return (
        parts.map(lambda part: (f"-({part[0]})", SHOWN - part[1]))
        | pairs.map(lambda two: (f"({two[0][0]} OR {two[1][0]})", two[0][1] | two[1][1]))
        | pairs.map(lambda two: (f"({two[0][0]} -(-({two[1][0]})))", two[0][1] & two[1][1]))
    )


LEAVES = st.sampled_from(
    [*map(with_word, ["gorbachev", "reagan", "cat", "dog"]), *map(on_site, ["example.pt", *SITES.values()])]
)


@given(st.recursive(LEAVES, combined, max_leaves=5))
def test_a_query_finds_what_plain_set_operations_do(index, query):
    q, expected = query
    with patch("imgsearch.search.request.query.MAX_DEPTH", 30):
        assert set(index.found(f"{q} OR absent")) == expected


def test_what_people_type_and_paste(tmp_path, solr_url):
    later = {"imgURLs": ["http://later.example/media/Viatura%20nova.png"]}
    later["pageKeys"] = [page_key("http://later.example/a,b?id=32")[1:]]
    images = [
        image("DSC_0412.png", "Palácio d’Alvorada", "http://www.junta.example/album/festa.html"),
        image("DSC_0413.png", "DSC 0412 junta example album festa", "http://www.junta.example/album/festa2.html"),
        image("photo(1).jpg", "capela_da_ermida #ClimaExtremo2016 McDonald", **later),
        image("banner", imgText=["visite www.sapo.pt"]),
    ]
    first = {
        **dict.fromkeys(["alvorada", "alvor*", '"palácio d\'alvorada"', "DSC_0412", "dsc_0412.PNG"], "DSC_0412.png"),
        "https://junta.example/album/festa.html": "DSC_0412.png",
        "<http://img.example.net/DSC_0412.png>": "DSC_0412.png",
        "url:http://img.example.net/DSC_0412.png": "DSC_0412.png",
        **dict.fromkeys(["ermida", "capela_da_ermida", "clima", "extremo", "#ClimaExtremo2016"], "photo(1).jpg"),
        **dict.fromkeys(["photo(1).jpg", "viatura nova.png", "later.example/a,b?id=32"], "photo(1).jpg"),
        '"http://later.example/media/Viatura nova.png"': "photo(1).jpg",
        **dict.fromkeys(["sapo", "www.sapo.pt", "sapo.pt", "text:sapo"], "banner"),
        "donald": None,
    }
    with indexed(tmp_path, solr_url) as index:
        index.add(images)
        assert {q: next(iter(index.found(q)), None) for q in first} == first
        assert sorted(index.found("www.junta.example")) == ["DSC_0412.png", "DSC_0413.png"]
        assert index.found(pageURL="https://later.example/a,b?id=32") == ["photo(1).jpg"]
        assert index.found(digests=images[3]["digest"]) == ["banner"]


def test_drawn_words_weigh_less_than_the_pages_and_are_a_filter(index):
    assert index.found("cat")[-1] == "banner"
    assert (index.found("cat", hasText="true"), len(index.found("cat", hasText="no"))) == (["banner"], 2)
    counts = index.searcher.facets(SearchRequest("cat", filters={"hasText": ("true",)}))["facets"]["hasText"]
    assert counts == [{"value": "true", "count": 1}, {"value": "false", "count": 2}]


def test_a_spelling_is_suggested_only_from_what_may_be_shown(index, tmp_path):
    told = {
        "Gorbatchev": "Gorbachev",
        "reagan alt:gorbatchev size:md": "reagan alt:gorbachev size:md",
        "Kuznetzova": "Kuznetsova",
        "informaçoez Gorbatchev": "informações Gorbachev",
        "informaçoez Reagen": None,  # no image has both
        "title:gorbatchev": None,
        "Gorbatchev meets": None,  # it matches as it is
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

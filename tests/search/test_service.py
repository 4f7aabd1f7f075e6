import unicodedata
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.index.solr import Solr
from imgsearch.models import encoder
from imgsearch.search.errors import BadParameter, NotFound
from imgsearch.search.matching import fetch
from imgsearch.search.reader import NoIndex
from imgsearch.search.request.parameters import SearchRequest, parse_request
from imgsearch.search.results import reply
from imgsearch.search.service import Searcher
from imgsearch.store.ledger import meta, takedown
from tests.search.corpus import CROWD, MATCH, Encoder, corpus
from tests.search.indexed import digest, direction, image, jpeg, names

TRAMS = {"tram", "tram-small", "ticket"}


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    rankings = {"short": {"head": 7, "site_variety": 0.5}}
    with corpus(tmp_path_factory.mktemp("search"), solr_url, solr_shards=2, rankings=rankings) as made:
        yield made


def counts(index, name, **parameters):
    facets = index.searcher.facets(parse_request(parameters))["facets"]
    return {entry["value"]: entry["count"] for entry in facets[name]}


@pytest.mark.parametrize("q", ["eleições", "eleicoes", "ELEIÇÃO", unicodedata.normalize("NFD", "eleições são")])
def test_accents_do_not_matter(index, q):
    assert index.found(q) == ["votes"]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, TRAMS),
        ({"safeSearch": "off"}, TRAMS | {"unsafe", "unclassified"}),
        ({"q": "tram safe:off"}, TRAMS | {"unsafe", "unclassified"}),
        ({"q": "tram safe:on", "safeSearch": "off"}, TRAMS),
        ({"q": "tram -ticket"}, {"tram", "tram-small"}),
        ({"q": '"yellow tram"'}, {"tram"}),
        ({"q": '"ticket yellow"'}, set()),
        ({"q": "-crowd -tram -hound -second -bus"}, {"wordless", "votes"}),
        ({"q": "tram -site:blog.sapo.pt"}, {"tram-small"}),
        ({"q": "tram site:example.pt"}, {"tram"}),
        ({"siteSearch": "www.blog.sapo.pt"}, {"tram", "ticket"}),
        ({"siteSearch": "example.org"}, set()),
        ({"siteSearch": "*.example.org,example.pt"}, {"tram", "tram-small"}),
        ({"q": "hound", "siteSearch": "*.example.pt"}, set()),
        ({"from": "2015"}, {"tram"}),
        ({"from": "2002", "to": "2014"}, {"ticket"}),
        ({"from": "2011", "to": "2014"}, set()),
        ({"to": "1999"}, {"tram-small"}),
        ({"from": "20010311", "to": "2009"}, set()),
        ({"from": "2001", "to": "20010310093000"}, {"tram"}),
        ({"from": "2001", "to": "20010310092959"}, set()),
        ({"from": "20150101000001"}, set()),
        ({"size": "sm"}, {"tram-small"}),
        ({"q": "size:lg"}, {"dog"}),
        ({"q": "type:png"}, {"wordless"}),
        ({"q": "", "collection": 'other,no"ne\\'}, {"wordless"}),
        ({"kind": "drawing"}, {"ticket"}),
        ({"q": "", "color": "bw,yellow"}, {"tram", "dog"}),
        ({"mode": "visual"}, TRAMS | {"wordless"}),
        ({"mode": "visual", "safeSearch": "off"}, TRAMS | {"wordless", "unsafe", "unclassified"}),
        ({"mode": "visual", "type": "png"}, {"wordless"}),
        ({"mode": "visual", "q": "tram -yellow"}, {"tram-small", "ticket", "wordless"}),
        ({"mode": "visual", "q": "qwzx"}, set()),
        ({"mode": "hybrid"}, TRAMS | {"wordless"}),
        ({"mode": "hybrid", "q": "+tram"}, TRAMS),
        ({"mode": "hybrid", "q": "dog", "to": "2005"}, set()),
        ({"mode": "hybrid", "q": "tram sort:imgTstamp,asc"}, TRAMS | {"wordless"}),
        ({"q": "", "similar": digest("tram")}, {"tram-small", "wordless"}),
        ({"q": "tram", "similar": digest("wordless")}, {"tram", "tram-small"}),
    ],
)
def test_search_export_and_counts_agree(index, parameters, expected):
    request = parse_request({"q": "tram", **parameters})
    results = index.searcher.search(request)
    assert set(names(results.documents)) == expected
    assert names(index.searcher.matches(request, ["imgSrc"])) == names(results.documents)
    assert results.total == index.searcher.facets(request)["totalItems"] == len(expected)


def test_orders(index):
    assert index.found("tram", mode="visual") == ["tram", "tram-small", "ticket", "wordless"]
    assert set(index.found("tram", mode="hybrid")[:2]) == {"tram", "tram-small"}
    assert index.found("tram sort:imgTstamp,desc") == ["ticket", "tram", "tram-small"]


@pytest.mark.parametrize(
    "q", ["{!lucene}*:*", "imgAlt:tram", "t*m", "trom~2", "/tr.m/", "_query_:tram", "${q}", "[a TO z]", "zz AND", "\\"]
)
def test_words_never_become_solr_syntax(index, q):
    assert index.found(q) == index.found(f"+{q}") == []


@settings(max_examples=25)
@given(st.text(st.sampled_from([*"+-&|!(){}[]^\"~*?:\\/$'= \0\u3000", "a", "é", "字"]), max_size=12))
def test_solr_accepts_any_query(index, q):
    assert index.search(f"{q} +absent", collection=q or "main").total == 0


@pytest.mark.parametrize("ranking", ["default", "arquivo"])
def test_the_longest_query_is_within_solrs_limits(index, ranking):
    assert index.found(" ".join(f"word{number}" for number in range(48)), ranking=ranking) == []


@pytest.mark.parametrize("fold", [False, True])
@pytest.mark.parametrize("parameters", [{}, {"ranking": "short"}, {"ranking": "short", "mode": "hybrid"}])
def test_pages_join_up_to_the_export(index, monkeypatch, parameters, fold):
    monkeypatch.setattr(fetch, "_LEAST_ROWS", 3)
    monkeypatch.setattr(fetch, "BATCH", 50)
    everything = index.all_found("crowd", fold=fold, **parameters)
    pages = [
        index.search("crowd", fold=fold, offset=at, maxItems=23, **parameters) for at in range(0, len(everything), 23)
    ]
    assert [name for page in pages for name in names(page.documents)] == everything
    assert len(set(everything)) == pages[-1].total == (CROWD // 2 + 5 if fold else CROWD)


def test_a_hit_in_both_rankings_is_counted_once(index, tmp_path):
    one = index.with_own_ledger(tmp_path, rankings={"default": {"head": 1}})
    results = one.search("tram", mode="hybrid")
    assert (results.total, sorted(names(results.documents))) == (4, sorted(TRAMS | {"wordless"}))


def test_folding_shows_one_version_and_counts_them(index):
    assert sorted(document["versions"] for document in index.search("tram", fold=True).documents) == [1, 2]
    versions, total = index.searcher.versions(index.searcher.image(digest("tram")), safe=True)
    assert (names(versions), total) == (["tram-small", "tram"], 2)


def test_a_filter_does_not_narrow_its_own_counts(index):
    assert counts(index, "year", q="tram", to="2000") == {"1999": 1, "2001": 1, "2010": 1, "2015": 1}
    assert counts(index, "siteSearch", q="tram", to="2000") == {"news.example.org": 1}
    assert counts(index, "type", q="tram", mode="visual", type="png") == {"jpeg": 3, "png": 1}


def test_hidden_unclassified_matches_are_told(index):
    results = index.search("tram")
    assert results.unclassified == 1
    assert "safe:off" in results.hint
    assert index.search("tram safe:off").hint is index.search("hound").hint is None


@pytest.mark.parametrize(("q", "requests"), [("tram", 1), ("tram safe:off", 1), ("crowd", 2)])
def test_a_first_page_is_one_request_unless_many_hits_tie(index, monkeypatch, q, requests):
    """A small page is fetched apart from the hits, and has the same documents."""
    small = index.search(q, maxItems=3, safeSearch="off").documents
    asked, select = [], index.solr.select
    monkeypatch.setattr(index.solr, "select", lambda *given: asked.append(given) or select(*given))
    assert index.search(q, safeSearch="off").documents[:3] == small != []
    assert len(asked) == requests


def test_an_item_has_each_field_whether_or_not_others_are_asked_for(index):
    def items(fields):
        return reply.answer(index.searcher, {"q": "tram", "fold": "true", "fields": fields}, "")["responseItems"]

    whole = items(",".join(reply.FIELDS))
    not_in_the_corpus = {"imgTitle", "imgCaption", "pageTitle", "screenshotOf", "isCopy", "missingWords"}
    not_in_the_corpus |= {"pageNumber", "scannedPage", "pageUncertain"}
    assert {name for item in whole for name in item} > {*reply.DEFAULT_FIELDS, "safe"} - not_in_the_corpus
    for name in reply.FIELDS:
        assert items(name) == [{name: item[name]} if name in item else {} for item in whole]


def test_search_by_upload(index):
    example = index.searcher.example(jpeg("yellow"))[0]
    assert index.found(example=example) == ["tram", "tram-small", "wordless"]
    assert index.found(example=index.searcher.example(jpeg("blue"))[0]) == []
    for bad in (example[:-8], "AAAA" + example[4:], "é"):
        with pytest.raises(BadParameter, match="example"):
            index.search(example=bad)


def test_a_text_is_encoded_once_and_never_with_vectors_off(index, tmp_path, monkeypatch):
    spy = Encoder()
    monkeypatch.setattr(encoder, "load_encoder", lambda settings: spy)
    off = index.with_own_ledger(tmp_path / "off", vectors="off")
    off.searcher.load_model()
    assert (off.search("tram", mode="hybrid").mode, spy.asked) == ("text", [])
    with pytest.raises(BadParameter, match="needs vectors"):
        off.search("tram", mode="visual")
    on = index.with_own_ledger(tmp_path / "on")
    assert on.found("Tram", mode="hybrid") == on.found("tram", mode="hybrid")
    assert spy.asked == ["tram"]


def test_hybrid_goes_on_without_its_model(index, tmp_path, monkeypatch):
    def fail(self, query):
        raise UserError("The hub cannot be reached.")

    monkeypatch.setattr(Encoder, "target", fail)
    results = index.with_own_ledger(tmp_path).search("tram", mode="hybrid")
    assert (results.mode, set(names(results.documents))) == ("text", TRAMS)
    assert "hub" in results.hint


def test_before_the_first_ingest(index):
    empty = Searcher(index.settings.model_copy(update={"solr_alias": "absent"}), index.store, Solr(index.solr.url))
    assert "imgsearch ingest" in empty.search(SearchRequest(q="tram", mode="hybrid")).hint
    with pytest.raises(NoIndex):
        list(empty.matches(SearchRequest(), []))
    assert empty.facets(SearchRequest())["totalItems"] == 0


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        (Rule("digest", digest("tram")), {"tram-small", "ticket", "wordless"}),
        (Rule("host", "pt,sapo"), {"tram-small", "wordless"}),
        (Rule("url", "pt,sapo,blog:8080)/post"), {"tram-small", "wordless"}),
        (Rule("prefix", "org,exam"), {"tram", "ticket", "wordless"}),
        (Rule("url", "net,example,img)/ticket"), set()),
        (Rule("prefix", ""), set()),
        (Rule("prefix", "pt,sapo", allow=True), TRAMS | {"wordless"}),
    ],
)
def test_a_block_acts_before_the_index_knows(index, tmp_path, rule, left):
    own = index.with_own_ledger(tmp_path)
    assert own.searcher.image(digest("tram"))
    takedown.add_rules(own.store.ledger, {rule: "target"}, "reason")
    assert set(own.found("tram", mode="hybrid")) == left
    assert sum(counts(own, "collection", q="tram", mode="hybrid").values()) == len(left)
    assert set(own.all_found(safeSearch="off")) & (TRAMS | {"wordless"}) == left
    if "tram" not in left:
        with pytest.raises(NotFound):
            own.searcher.image(digest("tram"))
        with pytest.raises(NotFound):
            own.search(similar=digest("tram"))


def test_the_guard_stands_down_once_the_index_has_caught_up(index, tmp_path):
    own = index.with_own_ledger(tmp_path)
    takedown.add_rules(own.store.ledger, {Rule("url", "pt,sapo,blog)/elsewhere"): ""}, "reason")
    assert own.found("ticket") == []
    with own.store.ledger.transaction() as change:
        meta.INDEXED_POLICY.put(change, takedown.policy(own.store.ledger, own.searcher.settings))
    assert own.found("ticket") == ["ticket"]


def test_a_block_stops_an_export_under_way(index, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "BATCH", 10)
    own = index.with_own_ledger(tmp_path)
    rows = own.searcher.matches(SearchRequest(q="crowd sort:imgDigest,asc"), [])
    next(rows)
    takedown.add_rules(own.store.ledger, {Rule("host", "pt,crowd"): ""}, "reason")
    assert len(list(rows)) == 9


def test_the_embargo_hides_an_image_with_any_recent_sighting(index, tmp_path):
    own = index.with_own_ledger(tmp_path, embargo_days=(date.today() - date(2012, 1, 1)).days)
    assert set(own.found("tram")) == {"tram-small", "ticket"}


def test_verdicts_act_before_the_index_knows(index, tmp_path):
    own = index.with_own_ledger(tmp_path)
    for name, verdict in {"unsafe": "safe", "unclassified": "safe", "tram": "unsafe", "ticket": None}.items():
        takedown.set_verdict(own.store.ledger, digest(name), verdict, "reason")
    results = own.search("tram")
    assert (set(names(results.documents)), results.unclassified) == ({"unsafe", "unclassified", "tram-small"}, 0)
    assert own.searcher.image(digest("tram"))["unsafe"] == 1


@pytest.mark.parametrize("model", [{}, {"hub_model": "some/other-model"}])
def test_the_best_hits_are_scored_exactly(tmp_path, solr_url, model):
    cosines = {"above": MATCH + 0.0003, "below": MATCH - 0.0003, "best": 0.2}
    with corpus(tmp_path, solr_url, **model) as index:
        index.add(
            image(name, vector=direction(cosine, 0, 0, 0, (1 - cosine**2) ** 0.5)) for name, cosine in cosines.items()
        )
        assert index.found("tram", mode="visual") == ["tram", "tram-small", "ticket", "wordless", "best", "above"]

"""What matches, what is only near, and how both are counted."""

import numpy as np
import pytest

from imgsearch.models import encoder
from imgsearch.search.errors import BadParameter, for_public
from imgsearch.search.matching import counts, fetch
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.results import trend_counts
from imgsearch.search.visual import copies, graph, lookalikes
from tests.search.corpus import MATCH, NEAR
from tests.search.indexed import digest, direction, image, indexed, jpeg, names

HERD = 600
TARGETS = {"nelson mandela": direction(1), "cow": direction(0, 1), "giraffe": direction(0, 0, 1)}


class Encoder:
    def target(self, query):
        return encoder.Target(TARGETS.get(query, direction(0, 0, 0, 1)), MATCH, NEAR)

    def image(self, thumbnail):
        return direction(0, 1)


def at_cosine(cosine, query):
    return cosine * TARGETS[query] + (1 - cosine**2) ** 0.5 * direction(0, 0, 0, 0, 1)


def _images():
    def like(cosine):
        return at_cosine(cosine, "nelson mandela")

    yield image("both", "Nelson Mandela", vector=like(0.12))
    yield image("alt", "Mandela, Nelson, among many other guests of the evening", vector=like(0))
    yield image("creator", imgCreator=["Nelson Mandela"])
    yield image("page", pageTitle="Nelson Mandela", vector=like(0.05))
    yield image("actor", "an actor", vector=like(0.3))
    yield image("admiral", "Nelson", vector=like(0.11))
    yield image("stranger", vector=like(0.06))
    yield image("column", "Nelson", vector=like(0))
    yield image("square", "Mandela square")
    yield image("horse", vector=at_cosine(0.05, "giraffe"))
    yield image("context", imgContext=["With Aunt Edith at the gate"], time=19990101000000)
    yield image("captioned", imgCaption=["Aunt Edith"])

    group = {"group": digest("flood")}
    yield image("thumb", "The flood", imgWidth=100, imgHeight=80, time=19990101000000, **group)
    yield image("middle", "High water", imgWidth=300, imgHeight=240, vias=["background"], **group)
    yield image("full", page=None, imgWidth=1000, imgHeight=800, **group)

    random = np.random.default_rng(0)
    for number in range(HERD):
        vector = encoder.unit(TARGETS["cow"] + direction(0, 0, 0, 0, 0, 0, *random.normal(size=2)) * random.random())
        time = (2001 if number % 3 else 2002) * 10**10 + 101000000 + number % 60
        yield image(f"herd{number}", "cow" if number < 7 else None, "http://farm.pt/", time, vector=vector)


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "load_encoder", lambda settings: Encoder())
        rankings = {"short": {"head": 1}, "few": {"neighbours": 10}}
        with indexed(tmp_path_factory.mktemp("matches"), solr_url, solr_shards=2, rankings=rankings) as made:
            made.add(_images())
            yield made


def years(index, **parameters):
    facets = index.searcher.facets(parse_request(parameters))
    return facets, {entry["value"]: entry["count"] for entry in facets["facets"]["year"]}


@pytest.mark.parametrize(("mode", "ranking"), [("hybrid", "default"), ("hybrid", "short"), ("visual", "short")])
def test_named_images_come_first_and_the_nearest_last(index, mode, ranking):
    asked = {"mode": mode, "ranking": ranking, "nearest": "true"}
    results = index.searcher.search(parse_request({"q": "nelson mandela", **asked}), ["imgSrc", "score"])
    order = names(results.documents)
    reasons = {
        name: (*document["matchedBy"], *document.get("missingWords", ()))
        for name, document in zip(order, results.documents, strict=True)
    }
    assert reasons == {
        "both": ("words", "appearance"),
        **dict.fromkeys(["alt", "creator", "page"], ("words",)),
        **dict.fromkeys(["actor", "admiral"], ("appearance",)),
        "stranger": ("nearest", "nelson", "mandela"),
        "column": ("nearest", "mandela"),
        "square": ("nearest", "nelson"),
    }
    assert (results.total, results.nearest, results.text_matches) == (6, 3, 4)
    assert set(order[6:]) == {"stranger", "column", "square"}
    assert max(map(order.index, ["both", "alt", "creator"])) < min(map(order.index, ["actor", "admiral"]))
    scores = [document["score"] for document in results.documents]
    assert scores == sorted(scores, reverse=True)

    assert index.all_found("nelson mandela", **asked) == order
    assert index.found("nelson mandela", mode=mode, ranking=ranking) == order[:6]
    for fold in (False, True):
        pages = [index.found("nelson mandela", offset=at, maxItems=4, fold=fold, **asked) for at in (0, 4, 8)]
        assert [name for page in pages for name in page] == order


def test_only_matches_are_counted_and_sorted(index):
    assert years(index, q="nelson mandela", mode="hybrid", nearest="true")[1] == {"2010": 6}
    order = index.found("nelson mandela sort:imgDigest,asc", mode="hybrid", nearest=True)
    assert order[:6] == sorted(["both", "alt", "creator", "page", "actor", "admiral"], key=digest)
    assert len(order) == 9


def test_what_the_archive_lacks_matches_nothing(index):
    results = index.search("giraffe", mode="hybrid")
    assert (results.total, results.documents, results.nearest) == (0, [], 1)
    assert index.found("giraffe", mode="hybrid", nearest=True) == ["horse"]


def test_text_mode_keeps_its_rule_and_hybrid_keeps_its_own_without_vectors(index, tmp_path):
    results = index.search("nelson mandela", nearest=True)
    assert (results.total, results.nearest) == (7, None)
    assert {tuple(document["matchedBy"]) for document in results.documents} == {("words",)}
    results = index.with_own_ledger(tmp_path, vectors="off").search("nelson mandela", mode="hybrid")
    assert (results.mode, results.total, results.nearest) == ("text", 4, 3)


def test_more_like_this_has_matches_and_nearest_too(index, monkeypatch):
    monkeypatch.setattr(encoder, "_PICTURE_MATCH", 0.975)  # the cosine of actor and both is 0.983, and admiral's 0.981
    results = index.search(similar=digest("actor"), nearest=True)
    assert (names(results.documents)[:2], results.total, results.nearest) == (["both", "admiral"], 2, 5)
    assert [document["matchedBy"] for document in results.documents] == [["appearance"]] * 2 + [["nearest"]] * 5
    with pytest.raises(BadParameter) as refusal:
        index.search(similar=digest("square"))
    assert for_public(refusal.value).code == "no_vector"


def test_words_near_a_picture_find_it_after_a_caption(index):
    assert index.found("aunt edith", mode="hybrid") == ["captioned", "context"]


def test_a_group_shows_its_largest_version_with_its_best_words(index):
    def shown(q, **parameters):
        (document,) = index.search(q, fold=True, **parameters).documents
        assert index.all_found(q, fold=True, **parameters) == names([document])
        return *names([document]), *document["imgAlt"], document["versions"]

    assert shown("flood") == ("full", "The flood", 3)
    assert shown("high water") == ("full", "High water", 3)
    assert shown("full") == ("full", "High water", 3)
    assert shown("flood", to="2000") == shown("flood sort:imgTstamp,asc") == ("thumb", "The flood", 3)


def test_counts_orders_and_exports_go_past_the_first_neighbours(index, monkeypatch):
    monkeypatch.setattr(fetch, "BATCH", 250)
    results = index.search("cow", mode="visual", offset=HERD - 10)
    assert (results.total, len(results.documents), results.is_estimate, results.cut_at) == (HERD, 10, False, None)
    assert len(set(index.all_found("cow", mode="visual"))) == HERD
    assert years(index, q="cow", mode="hybrid", to="2001")[1] == {"2001": 400, "2002": 200}
    oldest = index.search("cow sort:imgTstamp,asc", mode="hybrid", maxItems=20).documents
    assert {document["imgTstamp"] % 100 for document in oldest} == {1, 2}
    trends = trend_counts.trends(index.searcher, ["cow"], {"mode": "hybrid"})
    assert [year["counts"] for year in trends["years"]] == [[0], [400], [200], [0]]


@pytest.mark.parametrize("asked", [{"q": "cow", "mode": "hybrid"}, {"similar": digest("herd9")}])
def test_matches_that_are_not_listed_are_ordered_labelled_and_paged_like_the_others(index, asked):
    asked = {**asked, "ranking": "few", "maxItems": "200"}
    pages = [
        index.searcher.search(parse_request({**asked, "offset": str(offset)}), ["imgSrc", "score"])
        for offset in range(0, HERD, 200)
    ]
    documents = [document for page in pages for document in page.documents]
    assert names(documents) == index.all_found(**asked)
    assert len(set(names(documents))) == len(documents) == pages[0].total > 300
    scores = [document["score"] for document in documents]
    assert scores == sorted(scores, reverse=True)
    named = 7 if "q" in asked else 0
    reasons = [document["matchedBy"] for document in documents]
    assert reasons == [["words", "appearance"]] * named + [["appearance"]] * (len(documents) - named)


def test_a_narrow_filter_finds_matches_that_are_far_from_the_nearest(index, monkeypatch):
    monkeypatch.setattr(graph, "BREADTH", 1)
    second = {"from_": 20020101000003, "to": 20020101000003}
    found = index.found("cow", mode="visual", ranking="few", **second)
    assert set(found) == {f"herd{number}" for number in range(3, HERD, 60)}


def test_past_the_cut_counts_are_estimated_and_say_so(index, monkeypatch):
    monkeypatch.setattr(lookalikes, "MOST_MATCHES", 350)
    for module in (lookalikes, counts):
        monkeypatch.setattr(module, "SAMPLE_WEIGHT", 2)
    results = index.search("cow", mode="hybrid", nearest=True)
    assert (results.is_estimate, results.cut_at, results.nearest) == (True, 350, 0)
    assert results.total == pytest.approx(HERD, rel=0.15)
    assert 350 <= len(index.all_found("cow", mode="hybrid")) <= 365
    facets, by_year = years(index, q="cow", mode="hybrid")
    assert (facets["totalItems"], facets["totalIsEstimate"]) == (results.total, True)
    assert by_year == {"2001": pytest.approx(400, rel=0.25), "2002": pytest.approx(200, rel=0.25)}
    assert trend_counts.trends(index.searcher, ["cow"], {"mode": "hybrid"})["totalIsEstimate"]


def test_an_estimate_counts_the_close_matches_that_the_graph_misses(index, monkeypatch):
    holding = graph.Graph.holding
    monkeypatch.setattr(graph.Graph, "holding", lambda *given: f"(+{holding(*given)} -years:2002)")
    monkeypatch.setattr(lookalikes, "MOST_MATCHES", 300)
    for module in (lookalikes, counts):
        monkeypatch.setattr(module, "SAMPLE_WEIGHT", 2)
    results = index.search("cow", mode="visual", ranking="few", to="2099")
    assert results.is_estimate
    assert results.total == pytest.approx(HERD, rel=0.1)


def test_a_search_for_copies_says_when_it_left_candidates_unchecked(index, monkeypatch):
    monkeypatch.setattr(copies, "MOST_CHECKED", 3)
    assert index.search(similar=digest("thumb"), match="copies").copies_are_complete
    assert index.search(similar=digest("herd9"), match="copies").copies_are_complete is False
    example = index.searcher.example(jpeg())[0]
    assert index.search(example=example, match="both").copies_are_complete is False
    assert index.search(example=example).copies_are_complete is None


def test_copies_are_in_the_order_of_the_dates_that_they_show(index):
    def seen(name, *years):
        times = [int(f"{year}0101000000") for year in years]
        dates = {"days": [time // 10**6 for time in times], "yearStarts": times, "lastCapture": times[-1]}
        return image(name, time=times[0], group=digest("early"), **dates)

    index.add([seen("early", 1997, 2020), seen("late", 2015)])
    assert index.found(similar=digest("late"), match="copies") == ["early", "late"]
    assert index.found(similar=digest("late"), match="copies", from_=2010) == ["late", "early"]


def test_a_damaged_thumbnail_fails_no_search(index):
    with index.store.folder.create("packs/damaged") as file:
        file.write(b"no picture")
    group = {"group": digest("sound"), "vector": direction(0, 0, 0, 0, 0, 1)}
    thumbnails = {"damaged": "packs/damaged:0:10", "lost": "packs/lost:0:10"}
    index.add([image("sound", **group), *(image(name, thumbnail=at, **group) for name, at in thumbnails.items())])
    for name in ("sound", "damaged"):
        results = index.search(similar=digest(name), match="copies")
        assert (names(results.documents), results.copies_are_complete) == ([name], False)
        assert names(index.searcher.copies(index.searcher.image(digest(name)), safe=True)[0]) == [name]
    assert index.searcher.example(jpeg())[0]

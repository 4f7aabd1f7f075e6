import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.index.prior import prior
from imgsearch.index.words import all_words
from imgsearch.search.matching.order import best
from imgsearch.search.matching.ranking import HIT_FIELDS, RANKINGS, arrange, ranking_named, text_parameters, untied
from imgsearch.search.reader import Reader
from imgsearch.search.request.query import parse_query
from tests.search.indexed import image, indexed

DEFAULT = RANKINGS["default"]
OLD = 19990101000000  # wins every tie, so a test in which it comes last is not passed by chance


def _images():
    def pair(word, **worse):
        yield image(f"{word[:2]}-worse", word, time=OLD, **worse)
        yield image(f"{word[:2]}-plain", word)

    yield from pair("lighthouse", imgWidth=60, imgHeight=60)
    yield from pair("harbour", imgWidth=1800, imgHeight=90)
    yield from pair("castle", matchingPages=5000, pageMetadataChanges=4000)
    yield from pair("windmill", vias=["background"])
    yield image("po-plain", "poet", time=OLD)
    yield image("po-reused", "poet", matchingSites=40, matchingPages=90, pageMetadataChanges=70)
    yield image("re-once", "regatta on the river")
    yield image("re-repeated", time=OLD, imgAlt=[f"regatta on the river {number}" for number in range(50)])
    yield image("festa", imgCaption=["Festas da cidade de Lisboa em 1998", "Festas da cidade de Lisboa em 2004"])
    yield image("apart", "2004 em Lisboa")
    yield image("book", "Shakespeare's Sonnets")
    yield image("film", "Película de filme")
    yield image("filme", "filme", time=OLD)
    yield image("fort", "Old fort")
    yield image("formulas", "Formulas by Euler, from São Paulo")
    yield image("stray", "casa de banho", time=OLD)
    yield from (image(f"va-big{number}", "vineyard", "http://big.pt/", OLD) for number in range(120))
    yield from (image(f"va-{host}", "vineyard", f"http://{host}.pt/", OLD) for host in ("one", "two", "three"))


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with indexed(tmp_path_factory.mktemp("ranking"), solr_url) as made:
        made.add(_images())
        yield made


@pytest.mark.parametrize("word", ["lighthouse", "harbour", "castle", "windmill"])
def test_tiny_images_banners_and_furniture_come_later(index, word):
    plain, worse = f"{word[:2]}-plain", f"{word[:2]}-worse"
    assert index.found(word) == [plain, worse]
    assert index.found(word, ranking="arquivo") == [worse, plain]


@pytest.mark.parametrize("word", ["lighthouse", "harbour", "castle", "windmill", "poet"])
def test_the_lowest_score_first_is_the_ranking_reversed(index, word):
    assert index.search(f"{word} sort:score,asc").documents == index.search(word).documents[::-1] != []


def test_reuse_helps_a_photo_and_not_a_button(index):
    assert index.found("poet") == ["po-reused", "po-plain"]
    button = {"imgWidth": 88, "imgHeight": 52}
    everywhere = {"matchingSites": 10_000, "matchingPages": 10**7, "pageMetadataChanges": 10**6}
    assert prior(image("a", "share", **button, **everywhere)) < prior(image("a", "share", **button))
    assert prior(image("a", "share", **button, matchingSites=10_000)) < prior(image("a", "share"))


def test_captures_of_one_page_are_not_furniture():
    assert prior(image("a", "poet", matchingPages=5000)) == prior(image("a", "poet")) == 1


def test_a_captions_source_and_length():
    def captioned(source, words):
        return prior(image("a", imgCaption=["word " * words], captionSources=[source]))

    assert captioned("figure", 5) > captioned("sibling", 5) > captioned("sibling", 100)


def test_a_repeated_text_earns_nothing(index):
    assert index.found("regatta") == ["re-once", "re-repeated"]


@given(st.lists(st.text("ab1 é\u0301-", max_size=12), max_size=6))
def test_no_word_is_lost_with_a_repeated_text(texts):
    kept = " ".join(all_words(image("name", imgAlt=texts))).lower().split()
    assert set(" ".join(texts).split()) <= set(kept)


def test_a_phrase_is_found_in_any_wording(index):
    assert index.found('"lisboa em 2004"') == ["festa"]
    assert index.found('"lisboa em 2004" absent') == ["festa"]


def test_small_words_find_nothing_and_all_words_come_first(index):
    assert index.found("pelicula de filme") == ["film", "filme"]
    assert "stray" in index.found("pelicula de filme", ranking="arquivo")
    assert "stray" in index.found("de")
    assert index.found("old fort by the sea") == index.found("a fort from above Lagos") == ["fort"]
    assert index.found("são bento") == index.found("by and from") == ["formulas"]


def test_a_possessive_is_found_by_its_name(index):
    assert index.found("shakespeare") == ["book"]


def test_other_sites_reach_the_first_page_and_pages_join_up(index):
    hits = [{"imgDigest": f"big{n}", "pageHost": "big.pt", "score": 10} for n in range(90)]
    hits += [
        {"imgDigest": "near", "pageHost": "a.pt", "score": 9},
        {"imgDigest": "far", "pageHost": "b.pt", "score": 5},
    ]
    order = [hit["imgDigest"] for hit in arrange(DEFAULT, hits, [])]
    assert order.index("near") < 10
    assert order[-1] == "far"
    pages = [name for at in range(0, 150, 30) for name in index.found("vineyard", offset=at, maxItems=30)]
    assert pages == index.found("vineyard", maxItems=200)
    assert len(set(pages)) == 123


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), max_size=30), st.integers(1, 9), st.randoms())
def test_ties_are_broken_as_solr_would_or_left_to_it(matches, size, random):
    hits = [{"score": score, "imgTstamp": time, "imgDigest": f"{at:02}"} for at, (score, time) in enumerate(matches)]
    wanted = sorted(sorted(hits, key=lambda hit: hit["imgTstamp"]), key=lambda hit: -hit["score"])
    by_score = sorted(random.sample(hits, len(hits)), key=lambda hit: -hit["score"])[: size + 3]
    unsure = len(hits) > size + 3 and wanted[size - 1]["score"] == wanted[size + 2]["score"]
    assert untied(by_score, len(hits), size) == (None if unsure else wanted[:size])
    assert untied(by_score[: size - 1], len(hits) + 1, size) is None  # a shard deleted some meanwhile


@pytest.mark.parametrize("size", [3, 100, 110, 200])
def test_the_head_is_solrs_own_however_long_the_tie(index, size):
    reader = Reader(index.settings, index.solr, index.store.ledger)
    text = text_parameters(DEFAULT, parse_query("vineyard").terms)
    assert best(reader, text, [], HIT_FIELDS, size) == reader.find(text, [], fl=f"{HIT_FIELDS},score", rows=size)


def test_fusion_weighs_how_sure_the_picture_and_the_words_are():
    def fused(best=3, **cosines):
        text = [{"imgDigest": "word", "score": best}, {"imgDigest": "both", "score": best - 1}]
        visual = [{"imgDigest": name, "score": cosine} for name, cosine in cosines.items()]
        return [hit["imgDigest"] for hit in arrange(DEFAULT, text, visual)]

    assert fused(clear=0.14, faint=0.05) == ["clear", "word", "both", "faint"]
    assert fused(both=0.14, clear=0.14, faint=0.05) == ["both", "clear", "word", "faint"]
    assert fused(best=20, clear=0.14, faint=0.05) == ["word", "both", "clear", "faint"]
    assert fused(faint=0.05, fainter=0.046) == ["word", "both", "faint", "fainter"]


def test_the_baseline_is_arquivos_query():
    sent = text_parameters(RANKINGS["arquivo"], parse_query("torre de belém").terms)
    weights = {"imgTitle": 4, "imgAlt": 3, "imgCaption": 3, "imgUrlTokens": 2, "pageTitle": 1, "pageUrlTokens": 1}
    for name, times in {"qf": 1, "pf": 1000, "pf2": 100, "pf3": 10}.items():
        parts = (part.split("^") for part in sent[name].split())
        assert {field: float(weight) / times for field, weight in parts} == weights
    assert [sent[name] for name in ("words", "mm", "ps", "ps2", "ps3")] == ["torre de belém", "1", 1, 2, 3]
    assert sent["sort"].startswith("score desc,imgTstamp asc")
    assert "boost" not in sent


def test_a_ranking_from_the_settings(index, tmp_path):
    own = index.with_own_ledger(tmp_path, rankings={"strict": {"minimum_match": "100%"}})
    assert own.found("pelicula de filme", ranking="strict") == ["film"]


@pytest.mark.parametrize(
    "changes",
    [
        *({"weights": weights} for weights in ({"imgalt": 1}, {"words": -1}, {"words": 0})),
        *({"head": 0}, {"site_variety": 2}, {"minimum_match": "most"}, {"phrase": 3}, {"speed": 1}),
    ],
)
def test_a_wrong_ranking_is_named(changes):
    with pytest.raises(UserError, match=rf"rankings\.mine.*{next(iter(changes))}"):
        ranking_named(Settings(rankings={"mine": changes}), "mine")

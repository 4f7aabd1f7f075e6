from imgsearch.core.records import CLASSES
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.steps import index
from imgsearch.store.ledger import meta, parts
from tests import two_crawls
from tests.nsfw_weights import nsfw_model_dir
from tests.two_crawls import DIGESTS, call, everything_indexed
from tests.warcs import picture, response, write_warc

crawls = two_crawls.crawls


def test_a_new_model_scores_the_thumbnails_and_reads_no_archive(crawls, new_home):
    home = crawls.scored.copy_to(new_home(model_dir=nsfw_model_dir("mobilenet_v2_mid")))
    away = crawls.archives.rename(crawls.archives.with_name("away"))
    try:
        assert home.run("classify", "index")["classify"]["scores"] == len(DIGESTS)
    finally:
        away.rename(crawls.archives)
    for new, old in zip(everything_indexed(home), crawls.scored.indexed, strict=True):
        assert new["model"] != old["model"]
        assert [new[name] for name in CLASSES] != [old[name] for name in CLASSES]
        assert new["imgAlt"] == old["imgAlt"]

    home.configure(model_dir=nsfw_model_dir())
    assert home.run("classify", "index")["classify"] == {}  # the first model's scores were kept
    crawls.scored.assert_same(home)


def test_scores_stay_to_be_sent_if_their_model_takes_over_during_an_index_step(crawls, new_home):
    home = crawls.scored.copy_to(new_home(), index=False)
    ledger = home.store.ledger
    with ledger.transaction() as change:
        parts.unmark_table(change, index.STEP, "scores")
    seen = call(home, index.snapshot)
    with ledger.transaction() as change:
        meta.CURRENT_MODEL.put(change, "another")
        index.commit(change, meta.IndexState("images", len(DIGESTS)), seen)
    assert parts.live(ledger, "scores", left_for=index.STEP) == parts.live(ledger, "scores") != []


def test_a_running_search_learns_when_unscored_images_come_and_go(crawls, new_home, tmp_path):
    home = crawls.scored.copy_to(new_home(model_dir=nsfw_model_dir()))
    searcher = home.searcher()
    assert searcher.search(SearchRequest()).unclassified == 0
    home.ingest("c", write_warc(tmp_path / "c.warc.gz", response("http://c.pt/new.png", picture("new"))))
    assert searcher.search(SearchRequest()).unclassified == 1
    home.run("classify", "index")
    assert searcher.search(SearchRequest()).unclassified == 0

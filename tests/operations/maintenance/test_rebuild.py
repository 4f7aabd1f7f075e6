import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.index import collections
from imgsearch.operations.maintenance import rebuild
from imgsearch.steps import index
from imgsearch.store.ledger import indexes, meta, takedown
from tests import two_crawls
from tests.doomed import kill_during
from tests.two_crawls import DIGESTS, call, everything_indexed

crawls = two_crawls.crawls


def in_use(home):
    return collections.current(home.solr, home.settings)


def test_no_search_fails_while_the_alias_moves_and_moves_back(crawls, new_home, monkeypatch):
    home = crawls.both.copy_to(new_home())
    first, done = in_use(home), threading.Event()

    def search():
        searches = 0
        while not done.wait(0.05):
            assert home.export() == crawls.both.export
            searches += 1
        return searches

    with ThreadPoolExecutor() as threads:
        searching = threads.submit(search)
        try:
            swap = call(home, rebuild.rebuild)
            assert (in_use(home), swap.documents, swap.previous) == (swap.collection, len(DIGESTS), first)
            crawls.both.assert_same(home)
            monkeypatch.delattr(index, "send_all")  # nothing has changed, so going back sends nothing
            assert call(home, rebuild.roll_back).previous == swap.collection
        finally:
            done.set()
    assert searching.result() > 0
    assert in_use(home) == first != swap.collection
    assert not call(home, index.has_work)


def test_a_rollback_shows_nothing_that_was_blocked_since(crawls, new_home):
    """The rebuild starts from a Solr that has lost everything."""
    home = crawls.both.copy_to(new_home(), index=False)
    first = call(home, rebuild.rebuild).collection
    with pytest.raises(UserError, match="no earlier index"):
        call(home, rebuild.roll_back)
    call(home, index.create)  # as a rebuild that died leaves it
    second = call(home, rebuild.rebuild).collection
    assert set(collections.owned(home.solr, home.settings)) == {first, second}

    takedown.add_rules(home.store.ledger, {Rule("digest", DIGESTS["late"]): "late"}, "a complaint")
    home.run("merge", "index")
    assert call(home, rebuild.roll_back).collection == first
    assert everything_indexed(home) == [row for row in crawls.both.indexed if row["imgDigest"] != DIGESTS["late"]]


def test_killed_between_the_alias_and_the_ledger(crawls, new_home, spark):
    home = crawls.both.copy_to(new_home())
    first = in_use(home)
    kill_during(home, spark, "rebuild", "index.collections.point_alias")
    assert in_use(home) != first
    assert call(home, rebuild.drop_old) == 0
    home.run("index")
    crawls.both.assert_same(home)
    assert meta.PREVIOUS_INDEX.get(home.store.ledger) == first


def test_an_empty_home_does_not_replace_an_index(new_home):
    with pytest.raises(UserError, match="nothing to index"):
        call(new_home(), rebuild.rebuild)


def test_an_index_belongs_to_one_ledger(crawls, new_home):
    first = crawls.only_a.copy_to(new_home())
    searcher, own = first.searcher(), in_use(first)
    assert first.export() == crawls.only_a.export
    second = crawls.both.copy_to(new_home(solr_alias=first.settings.solr_alias), index=False)
    for attempt in (second.export, lambda: second.run("index"), lambda: call(second, rebuild.rebuild)):
        with pytest.raises(indexes.ForeignIndex):
            attempt()
    searcher.image(DIGESTS["only_a"])

    assert call(second, rebuild.rebuild, take_over=True).previous is None
    with pytest.raises(UserError):
        searcher.image(DIGESTS["only_b"])
    takedown.add_rules(first.store.ledger, {Rule("digest", DIGESTS["shared"]): "shared"}, "a complaint")
    for attempt in (first.export, lambda: first.run("merge", "index"), lambda: call(first, rebuild.roll_back)):
        with pytest.raises(indexes.ForeignIndex):
            attempt()
    assert call(second, rebuild.drop_old) == 0 and own in first.solr.collections()
    crawls.both.assert_same(second)

"""The documents do not depend on how the archives came in."""

from concurrent.futures import ThreadPoolExecutor

from tests import two_crawls
from tests.two_crawls import DIGESTS

crawls = two_crawls.crawls


def test_the_two_crawls_depend_on_each_other(crawls):
    before, after = ({row["imgDigest"]: row for row in stage.indexed} for stage in (crawls.only_a, crawls.both))
    assert set(before) == {DIGESTS["only_a"], DIGESTS["shared"]}
    assert set(after) == set(DIGESTS.values())
    assert (before[DIGESTS["shared"]]["pageHost"], after[DIGESTS["shared"]]["pageHost"]) == ("a.pt", "b.pt")
    assert after[DIGESTS["lent"]]["collection"] == ["a", "b"]
    assert after[DIGESTS["only_a"]]["group"] == after[DIGESTS["larger"]]["group"]


def test_the_other_order_and_in_parts(crawls, new_home):
    home = new_home()
    home.ingest("b", crawls.b_images)
    home.ingest("a", crawls.a)
    home.ingest("b", crawls.b_pages)
    crawls.both.assert_same(home)


def test_two_at_once(crawls, new_home):
    """And one of the two is itself started twice."""
    home = new_home()
    home.register("a", crawls.a)
    home.register("b", crawls.b)
    with ThreadPoolExecutor() as threads:
        list(threads.map(home.ingest, ["a", "b", "b"]))
    crawls.both.assert_same(home)

import pytest

from imgsearch.core.policy import Policy, Rule
from imgsearch.core.settings import Settings
from imgsearch.search.results.history import Histories
from imgsearch.search.results.links import Links
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from imgsearch.store.store import open_store
from tests.search.indexed import digest, sighting

LOGO_PAGES = 9000  # more than two row groups


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    store = open_store(Settings(home=tmp_path_factory.mktemp("history")))
    logo = [
        sighting("logo", f"http://s{n % 3}.pt/{n}", 20000101000000 + n % 10 * 10**10 + n % 59)
        for n in range(LOGO_PAGES)
    ]
    photo = [
        sighting("photo", "http://www.b.pt/late", 20150101000000, caption="late"),
        sighting("photo", "http://b.pt/early", 20010101000000, caption="early"),
        sighting("photo", "http://c.pt/", 20020101000000, caption="old page, new image", img_time=20160101000000),
        sighting("photo", None, 20000101000000),
    ]
    written = parquet.write_sorted(store.folder, "sightings", "a", logo + photo[:1])
    written += parquet.write_sorted(store.folder, "sightings", "b", photo[1:])
    with store.ledger.transaction() as change:
        parts.add(change, written)
    histories, nothing_hidden = Histories(store), Policy()
    return lambda name, policy=nothing_hidden, start=0, offset=0, limit=200: histories.page(
        [digest(name)], policy, Links("", None), start, offset, limit
    )


def captions(reply):
    return [entry.get("imgCaption") for entry in reply["responseItems"]]


def test_oldest_first_across_collections(read):
    reply = read("photo")
    assert captions(reply) == [None, "early", "old page, new image", "late"]
    assert (reply["totalItems"], reply["totalPages"], reply["totalSites"], reply.get("next")) == (4, 3, 2, None)
    assert reply["sites"][0] == {"site": "b.pt", "first": "20010101000000", "last": "20150101000000", "count": 2}
    assert reply["sites"][1]["uncertain"] and reply["responseItems"][2]["uncertain"]
    assert (reply["firstSeen"]["time"], reply["firstSeen"]["site"]) == ("20000101000000", "img.example.net")
    assert reply["firstSeen"]["capture"] == reply["responseItems"][0]["capture"]
    assert read("absent")["responseItems"] == []


@pytest.mark.parametrize(
    ("policy", "left"),
    [
        (Policy(frozenset([Rule("host", "pt,b")])), [None, "old page, new image"]),
        (Policy(frozenset([Rule("url", "net,example,img)/photo")])), []),
        (Policy(frozenset([Rule("digest", digest("photo"))])), []),
        (Policy(newest=20100101000000), [None, "early"]),
    ],
)
def test_what_is_blocked_is_neither_listed_nor_counted(read, policy, left):
    read("photo")
    reply = read("photo", policy)
    assert captions(reply) == left
    assert reply["totalItems"] == len(left)
    assert sum(year["count"] for year in reply["years"]) == reply["totalPages"] == len([*filter(None, left)])


def test_a_long_history_is_paged_to_its_end(read):
    seen, following = [], {"offset": 0}
    while following:
        reply = read("logo", start=int(following.get("from", 0)), offset=following["offset"])
        seen += [(entry["pageTstamp"], entry["pageURL"]) for entry in reply["responseItems"]]
        following = reply.get("next")
    assert seen == sorted(set(seen))
    assert len(seen) == reply["totalPages"] == LOGO_PAGES

"""One sighting everywhere: from merge through Solr to results, details, history and exports."""

from itertools import product

import duckdb
import pyarrow as pa
import pytest
from hypothesis import strategies as st

from imgsearch.core.policy import Policy
from imgsearch.core.urls import host_of, surt_key
from imgsearch.search.export.exporter import Export
from imgsearch.search.matching import together
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.results import reply
from imgsearch.search.results.history import Histories
from imgsearch.search.results.links import Links
from imgsearch.search.results.shown import ways_to_show
from imgsearch.steps.merge.rules import merge_sightings
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import parts
from tests.examples import examples
from tests.search.indexed import SAFE, digest, indexed

LINKS = Links("http://here", "http://replay/")
TIMES = (20011231000000, 20020102000000, 20020601000000, 20080601000000, 20150601000000)
SITES = ("a.pt", "b.pt", "cdn.pt")
PLACE = ("imgSrc", "imgTstamp", "pageURL", "pageTstamp")


def capture(name, url, time, pages=(), collection="one"):
    """A capture's own row, and one for each page that refers to it, given as (URL, time, words)."""
    row = dict.fromkeys(SCHEMAS["sightings"].names) | {"digest": digest(name), "collection": collection}
    row |= {"mime": "image/jpeg", "width": 600, "height": 400, "member": "", "skip": 0}
    row |= {"img_url": url, "img_surt": surt_key(url), "img_host": host_of(url), "img_time": time}
    row |= {"file": f"/archive/{collection}-{time}.warc", "offset": 0}
    on_pages = [
        row | {"page_url": page, "page_surt": surt_key(page), "page_host": host_of(page), "page_time": at} | words
        for page, at, words in pages
    ]
    return [row, *(sighting | {"via": "pdf" if sighting["page_number"] else "img"} for sighting in on_pages)]


def generated():
    pick = st.sampled_from
    pages = st.lists(st.tuples(pick(["http://a.pt/", "http://www.b.pt/"]), pick(TIMES), st.just({})), max_size=2)
    captures = st.tuples(pick(["http://a.pt/i", "http://cdn.pt/i"]), pick(TIMES), pages, pick(["one", "two"]))
    images = examples(st.lists(captures, min_size=1, max_size=3), 80)
    return [row for number, image in enumerate(images) for given in image for row in capture(str(number), *given)]


GENERATED = generated()
STORIES = [
    *capture("moved", "http://b.example/i", 20090101000000, [("http://b.example/", 20040101000000, {})], "told"),
    *capture("moved", "http://a.example/i", 20100101000000, [("http://a.example/", 20100101000000, {})], "told"),
    *capture(
        "zoo", "http://zoo.example/z.jpg", 20010601000000, [("http://copier.example/", 20080601000000, {})], "told"
    ),
    *capture(
        "sign",
        "http://town.example/today.jpg",
        20110601000000,
        [
            ("http://town.example/old", 19990601000000, {"title": "The mayor"}),
            ("http://town.example/new", 20110602000000, {"alt": "A stop sign", "context": "Roads", "page_number": 3}),
        ],
        "told",
    ),
]


@pytest.fixture(scope="module")
def searcher(tmp_path_factory, solr_url):
    sightings = GENERATED + STORIES
    merged = merge_sightings(duckdb.connect(), [pa.Table.from_pylist(sightings, SCHEMAS["sightings"])], Policy(), [], 1)
    with indexed(tmp_path_factory.mktemp("shown"), solr_url) as index:
        index.add([row | SAFE for row in merged.to_pylist()])
        for collection in ("one", "two", "told"):
            rows = [row for row in sightings if row["collection"] == collection]
            written = parquet.write_sorted(index.store.folder, "sightings", collection, rows)
            with index.store.ledger.transaction() as change:
                parts.add(change, written)
        yield index.searcher


def items(searcher, **parameters):
    return reply.answer(searcher, {"more": "shown", "maxItems": "200", **parameters}, LINKS.base)["responseItems"]


def place(item):
    return [item.get(name) for name in PLACE]


@pytest.mark.parametrize(
    "asked",
    [
        {"collection": "two"},
        {"siteSearch": "b.pt"},
        {"from": "2002", "to": "20080601"},
        {"siteSearch": "*.pt", "collection": "one", "to": "2002"},
        {"q": "site:b.pt", "from": "2008"},
        {"q": "collection:one", "siteSearch": "a.pt,cdn.pt", "collection": "two"},
    ],
)
def test_a_count_is_the_total_after_a_click_whether_the_lists_are_read_or_solr_tries_them(searcher, asked, monkeypatch):
    read = searcher.facets(parse_request(asked))["facets"]
    monkeypatch.setattr(together, "_MOST_READ", 0)
    assert searcher.facets(parse_request(asked))["facets"] == read
    for name in together.FIELDS:
        assert read[name]
        for each in read[name]:
            clicked = dict.fromkeys(["from", "to"] if name == "year" else [name], each["value"])
            assert searcher.search(parse_request(asked | clicked | {"fold": "false"})).total == each["count"]


@pytest.mark.parametrize(("site", "collection"), list(product(["", *SITES], ["one,two", "two"])))
def test_every_way_out_presents_one_sighting_that_passes_the_filters(searcher, site, collection):
    for start, end in ((1990, 2030), (2002, 2002), (2002, 2015)):
        asked = {"siteSearch": site, "collection": collection, "from": str(start), "to": str(end)}
        asked["q"] = "sort:imgTstamp,asc"
        passing = {
            way.capture: way
            for sighting in GENERATED
            for way in ways_to_show(sighting)
            if site in ("", way.site) and sighting["collection"] in collection and start <= way.time // 10**10 <= end
        }
        results = items(searcher, **asked)
        ways = [passing[item["shown"]["capture"]] for item in results]
        # The host of an image's address is a site only where no near page shows the image.
        sure = {way.sighting["digest"] for way in passing.values() if way.site == "b.pt" or not site}
        assert sure <= {item["imgDigest"] for item in results}
        years = [way.time // 10**10 for way in ways]
        assert years == sorted(years)
        rows = list(Export(searcher, asked, LINKS).rows())
        assert list(map(place, rows)) == list(map(place, results))
        for item, row, way in zip(results, rows, ways, strict=True):
            sighting = way.sighting
            assert place(item)[:3] == [sighting["img_url"], str(sighting["img_time"]), sighting["page_url"]]
            assert row["archiveFile"] == f"{row['captureCollection']}-{row['imgTstamp']}.warc"
            assert row["permanentLink"].endswith(f"&capture={way.capture}")
        for item in results[-2:]:
            for parameters in (asked, {"capture": item["shown"]["capture"]}):
                details = reply.details(searcher, item["imgDigest"], parameters, LINKS)
                assert (place(details), details["shown"]["capture"]) == (place(item), item["shown"]["capture"])


def test_a_late_page_dates_its_own_site_and_not_the_first_capture(searcher):
    def origins(**parameters):
        found = items(searcher, digests=digest("zoo"), **parameters)
        return [(item["shown"]["site"], item["shown"]["time"][:4]) for item in found]

    assert origins() == origins(siteSearch="zoo.example") == origins(to="2001") == [("zoo.example", "2001")]
    assert origins(siteSearch="copier.example", **{"from": "2008"}) == [("copier.example", "2008")]
    assert origins(siteSearch="copier.example", to="2001") == []
    first = Histories(searcher.store).answer(searcher, digest("zoo"), {}, LINKS)["firstSeen"]
    assert (first["site"], first["time"][:4], first.get("pageURL")) == ("zoo.example", "2001", None)


def test_an_early_page_neither_dates_nor_titles_the_picture(searcher):
    details = reply.details(searcher, digest("sign"), {}, LINKS)
    (item,) = items(searcher, q="mayor")
    assert item["shown"] == details["shown"] | {"link": item["shown"]["link"]}
    assert (item["shown"]["imgAlt"], item["shown"].get("imgTitle")) == ("A stop sign", None)
    assert (details["imgContext"], details["pageLinkToArchive"][-10:]) == ("Roads", "new#page=3")
    assert items(searcher, q="mayor", to="2010") == []
    history = Histories(searcher.store).answer(searcher, digest("sign"), {}, LINKS)
    assert (history["firstSeen"]["time"], history["firstSeen"]["capture"]) == (
        "20110601000000",
        item["shown"]["capture"],
    )
    assert [entry.get("uncertain") for entry in history["responseItems"]] == [True, None, None]
    (old,) = items(searcher, pageURL="http://town.example/old")
    assert (old["pageTstamp"], old["pageUncertain"], old["shown"]["imgTitle"]) == ("19990601000000", True, "The mayor")


def test_an_unfiltered_export_keeps_the_oldest_page_of_an_address_and_marks_it(searcher):
    asked = {"digests": digest("moved")}
    (row,) = Export(searcher, asked, LINKS).rows()
    assert (row["pageURL"], row["pageUncertain"]) == ("http://b.example/", True)
    assert items(searcher, **asked)[0]["pageURL"] == "http://a.example/"


@pytest.mark.parametrize(("source", "page"), [("pdf", "new"), ("web", "old")])
def test_a_filter_of_documents_chooses_the_sighting_too(searcher, source, page):
    (item,) = items(searcher, digests=digest("sign"), foundIn=source)
    assert item["pageURL"] == f"http://town.example/{page}"


def test_a_link_to_a_capture_that_is_gone_says_so(searcher):
    for name in ("20110602000000-0123456789", "nonsense"):
        assert reply.details(searcher, digest("sign"), {"capture": name}, LINKS)["captureMissing"]

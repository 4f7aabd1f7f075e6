"""The SQL of merge against the same rules in plain Python."""

from itertools import groupby

import duckdb
import pyarrow as pa
import pytest
from hypothesis import strategies as st

from imgsearch.core.policy import Policy, Rule
from imgsearch.steps.merge import rules
from imgsearch.steps.merge.rules import merge_sightings
from imgsearch.store.files.tables import SCHEMAS
from tests.examples import TIMES, examples


def distance(row):
    gap = abs(row["page_time"] - row["img_time"])
    return gap if gap > 10**10 else 0


def plainly_merged(rows, cap):
    shown = [row for row in rows if row["shown"]]
    order = ("page_time", "page_url", "collection", "img_time", "img_url", "page_title")
    pages = [row for row in shown if row.get("page_url")]

    def gives_way(row):
        return any(distance(other) < distance(row) for other in pages if other["img_url"] == row["img_url"])

    pages = sorted(pages, key=lambda row: (gives_way(row), *map(row.get, order)))
    least_distance = min(map(distance, pages), default=0)
    if not shown or (not pages and any(row.get("page_url") for row in rows)):
        return None
    own = pages[0] if pages else min(shown, key=lambda row: (row["img_time"], row["img_url"], row["collection"]))
    by_age = sorted((distance(row), *map(row.get, order[:3]), row["alt"]) for row in pages if row["alt"])
    page_dates = {
        row["page_time"]
        for row in pages
        if row["page_time"] // 10**10 != row["img_time"] // 10**10 and row["page_time"] >= row["img_time"] - 10**10
    }
    dates = sorted({row["img_time"] for row in shown} | page_dates)
    return {
        "imgSrc": own["img_url"],
        "imgTstamp": own["img_time"],
        "pageURL": own.get("page_url"),
        "pageTitle": own.get("page_title"),
        "ownCollection": None if pages and distance(own) > least_distance else own["collection"],
        "imgAlt": list(dict.fromkeys(alt for *_, alt in by_age))[:cap],
        "uncertainTexts": ["imgAlt"] if by_age and by_age[0][0] > least_distance else [],
        "textsCut": max(len({alt for *_, alt in by_age}) - cap, 0),
        "collection": sorted({row["collection"] for row in shown}),
        "days": sorted({date // 10**6 for date in dates}),
        "yearStarts": [min(times) for _, times in groupby(dates, lambda date: date // 10**10)],
        "matchingImages": len({(row["collection"], row["img_url"], row["img_time"]) for row in shown}),
        "matchingPages": len({(row["collection"], row["page_url"], row["page_time"]) for row in pages}),
        "pageMetadataChanges": max(len({row["page_title"] for row in pages}) - 1, 0),
        "imageMetadataChanges": max(len({row["alt"] for row in pages if row["alt"]}) - 1, 0),
    }


def test_merge_follows_the_rules_in_any_order(monkeypatch):
    monkeypatch.setattr(rules, "MAX_TEXTS", 2)
    pick = st.sampled_from
    capture = {
        "collection": pick("ab"),
        "img_url": pick("ij"),
        "img_time": TIMES,
        "shown": pick([True, True, True, False]),
    }
    page = {"page_url": pick("pqr"), "page_time": TIMES, "page_title": pick("TU"), "alt": pick([None, *"wxyz"])}
    cases = examples(
        st.lists(st.fixed_dictionaries(capture | page) | st.fixed_dictionaries(capture), min_size=1, max_size=9)
    )
    rows = [
        row | {"digest": f"{number}{way}"}
        for number, case in enumerate(cases)
        for way in (1, -1)
        for row in case[::way]
    ]
    table = pa.Table.from_pylist(
        [row | {"img_surt": "shown" if row["shown"] else "hidden"} for row in rows], SCHEMAS["sightings"]
    )
    documents = merge_sightings(duckdb.connect(), [table], Policy(frozenset([Rule("url", "hidden")])), ["gone"], 1)
    merged = {row["digest"]: row for row in documents.to_pylist()}
    assert list(merged) == sorted(merged)
    assert merged["gone"]["removed"]
    for number, case in enumerate(cases):
        expected, found = plainly_merged(case, 2), merged[f"{number}1"]
        assert found | {"digest": 0} == merged[f"{number}-1"] | {"digest": 0}
        assert found["removed"] == (expected is None)
        found["imgAlt"] = found["imgAlt"] or []
        assert {name: found[name] for name in expected or ()} == (expected or {}), case


@pytest.mark.parametrize("via", ["feed", "opener"])
def test_a_feed_or_a_link_to_a_pop_up_stands_in_only_where_no_page_has_the_image(via):
    feed = {"via": via, "page_url": "feed", "page_surt": "feed", "page_time": 1}
    pages = {name: {"via": "img", "page_url": name, "page_surt": name, "page_time": 2} for name in ("open", "hidden")}
    rows = [feed | {"digest": name} for name in ("alone", *pages)] + [
        row | {"digest": name} for name, row in pages.items()
    ]
    table = pa.Table.from_pylist([row | {"img_time": 1} for row in rows], SCHEMAS["sightings"])
    documents = merge_sightings(
        duckdb.connect(), [table], Policy(frozenset([Rule("url", "hidden")])), [], 1
    ).to_pylist()
    assert {row["digest"]: row["pageURL"] for row in documents if not row["removed"]} == {
        "alone": "feed",
        "open": "open",
    }


def test_the_context_and_the_page_number_are_those_of_the_page_that_may_be_shown():
    pages = [("hidden", 1, 7, "secret"), ("open", 2, 4, "later"), ("open", 2, 3, None), ("open", 2, 3, "near")]
    rows = [
        {"digest": "d", "img_time": 1, "page_url": url, "page_surt": url, "page_time": time}
        | {"page_number": number, "context": text, "text_layer": text}
        for url, time, number, text in pages
    ]
    table = pa.Table.from_pylist(rows, SCHEMAS["sightings"])
    policy = Policy(frozenset([Rule("url", "hidden")]))
    (document,) = merge_sightings(duckdb.connect(), [table], policy, [], 1).to_pylist()
    assert (document["pageNumber"], document["imgContext"], len(document["pageKeys"])) == (3, "near", 1)
    assert "secret" not in str(document)

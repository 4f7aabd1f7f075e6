"""The SQL of dedup and merge against the same rules in plain Python. One Spark job checks many generated cases."""

import random
from collections import Counter
from datetime import datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.policy import Policy, Rule
from imgsearch.steps import close_pairs, frames, merge_rules
from imgsearch.steps.close_pairs import ROW, compare_neighbours
from imgsearch.steps.closest import closest, crowded_surts
from imgsearch.steps.merge_rules import merge_sightings
from imgsearch.steps.near_duplicates import least_connected
from imgsearch.store import parquet
from imgsearch.store.folder import Folder
from imgsearch.store.tables import SCHEMAS
from tests.steps.examples import examples

TIMES = st.sampled_from(
    [20091231235958, 20091231235959, 20100101000000, 20100101000001, 20100101000003, 20150101000000]
)


def seconds(time):
    return datetime.strptime(str(time), "%Y%m%d%H%M%S").timestamp()


@pytest.mark.parametrize("crowds", [False, True])
def test_the_closest_capture_of_the_exact_url_wins(spark, monkeypatch, crowds):
    url = st.tuples(st.sampled_from("aAb"), TIMES)
    cases = examples(
        st.tuples(st.lists(url, min_size=1, max_size=4), st.lists(st.tuples(url, st.integers(0, 3)), max_size=6))
    )
    askers, offers, expected = [], [], {}
    for number, (asked, offered) in enumerate(cases):
        offers += [(f"{number}{exact.lower()}", exact, time, (time, exact, tag)) for (exact, time), tag in offered]
        for exact, time in asked:
            askers.append((len(askers), f"{number}{exact.lower()}", exact, time))
            fitting = [
                (name != exact, abs(seconds(at) - seconds(time)), at, name, tag)
                for (name, at), tag in offered
                if name.lower() == exact.lower()
            ]
            expected[len(askers) - 1] = min(fitting)[2:] if fitting else None
    frames.size_for(spark, 0)
    asking = spark.createDataFrame(askers, "id long, surt string, exact string, time long")
    offering = spark.createDataFrame(
        offers, "surt string, exact string, time long, capture struct<t: long, u: string, n: int>"
    )
    for name, value in {"_CROWD": 2 if crowds else len(askers), "_LINE": 1, "_SAMPLED": 1.0}.items():
        monkeypatch.setattr(f"imgsearch.steps.closest.{name}", value)
    crowded = crowded_surts(asking, offering, len(askers))
    asked, offered = Counter(surt for _, surt, *_ in askers), Counter(surt for surt, *_ in offers)
    lines = [1 + count // max(1, offered[surt]) for surt, count in asked.items() if crowds and count > 2]
    assert sorted(crowded.values()) == sorted(lines)
    matched = closest(asking, offering, crowded=crowded)
    assert {row.id: row.found and tuple(row.found) for row in matched.collect()} == expected
    assert "Join" not in matched._jdf.queryExecution().executedPlan().treeString()


def plainly_merged(rows, cap):
    shown = [row for row in rows if row["shown"]]
    pages = sorted(
        (row for row in shown if row.get("page_url")),
        key=lambda row: (
            row["page_time"],
            row["page_url"],
            row["collection"],
            row["img_time"],
            row["img_url"],
            row["page_title"],
        ),
    )
    if not shown or (not pages and any(row.get("page_url") for row in rows)):
        return None
    oldest = pages[0] if pages else min(shown, key=lambda row: (row["img_time"], row["img_url"], row["collection"]))
    by_age = sorted((row["page_time"], row["page_url"], row["collection"], row["alt"]) for row in pages if row["alt"])
    return {
        "imgSrc": oldest["img_url"],
        "imgTstamp": oldest["img_time"],
        "pageURL": oldest.get("page_url"),
        "pageTitle": oldest.get("page_title"),
        "imgAlt": list(dict.fromkeys(alt for *_, alt in by_age))[:cap],
        "textsCut": max(len({alt for *_, alt in by_age}) - cap, 0),
        "collection": sorted({row["collection"] for row in shown}),
        "days": sorted({row["img_time"] // 10**6 for row in shown}),
        "matchingImages": len({(row["collection"], row["img_url"], row["img_time"]) for row in shown}),
        "matchingPages": len({(row["collection"], row["page_url"], row["page_time"]) for row in pages}),
        "pageMetadataChanges": max(len({row["page_title"] for row in pages}) - 1, 0),
        "imageMetadataChanges": max(len({row["alt"] for row in pages if row["alt"]}) - 1, 0),
    }


def test_merge_follows_the_rules_in_any_order(monkeypatch):
    monkeypatch.setattr(merge_rules, "MAX_TEXTS", 2)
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


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("abcdefgh"))))
def test_a_group_is_named_by_its_least_member(links):
    groups = []
    for link in map(set, links):
        groups = [group for group in groups if not group & link] + [link.union(*(g for g in groups if g & link))]
    assert least_connected(links) == {name: min(group) for group in groups for name in group}


def test_a_crowded_bucket_costs_no_more_than_its_rows():
    rows = np.zeros(3001, ROW)
    rows["digest"], rows["hash"][-1] = [b"%032d" % at for at in range(3001)], 2**64 - 1
    pairs = compare_neighbours(rows[::-1])
    assert len(pairs) < 2 * len(rows)
    assert least_connected(pairs) == dict.fromkeys(rows["digest"][:-1].tolist(), b"%032d" % 0)


def test_close_hashes_are_found_across_tasks_and_only_in_new_buckets(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(close_pairs, "_IMAGES_PER_TASK", 20)
    draw, folder = random.Random(1), Folder(str(tmp_path))
    hashes = {f"{number:064x}": draw.getrandbits(256) for number in range(40)}
    # Each copy differs in every band but one, so every band has to work.
    changes = [sum(1 << 255 - 16 * band - 8 for band in range(16) if band != kept) for kept in range(16)]
    copies = {f"{100 + at:064x}": hashes[f"{at:064x}"] ^ change for at, change in enumerate(changes)}
    hashes["f" * 64] = hashes[f"{39:064x}"] ^ 1
    old, new = (
        parquet.write_sorted(
            folder, "thumbnails", "", ({"digest": d, "pdq": f"{h:064x}", "pdq_quality": 100} for d, h in these.items())
        )
        for these in (hashes, copies)
    )

    def found(added):
        return {frozenset(pair) for pair in close_pairs.close_pairs(spark.sparkContext, folder, old + new, added)}

    assert found(new) == {frozenset([f"{at:064x}", f"{100 + at:064x}"]) for at in range(16)}
    assert found(old + new) == found(new) | {frozenset(["f" * 64, f"{39:064x}"])}


def test_a_feed_stands_in_only_where_no_page_has_the_image():
    feed = {"via": "feed", "page_url": "feed", "page_surt": "feed", "page_time": 1}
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

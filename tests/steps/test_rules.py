"""The SQL of dedup and merge against the same rules in plain Python. One Spark job checks many generated cases."""

from datetime import datetime

import pyarrow as pa
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from imgsearch.steps import frames, merge_rules
from imgsearch.steps.closest import closest
from imgsearch.steps.merge_rules import merge_sightings
from imgsearch.steps.near_duplicates import compare_neighbours, least_connected
from imgsearch.store.tables import SCHEMAS

TIMES = st.sampled_from(
    [20091231235958, 20091231235959, 20100101000000, 20100101000001, 20100101000003, 20150101000000]
)


def examples(strategy, count=150):
    found = []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


def seconds(time):
    return datetime.strptime(str(time), "%Y%m%d%H%M%S").timestamp()


def test_the_closest_capture_of_the_exact_url_wins(spark):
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
    matched = closest(
        spark.createDataFrame(askers, "id long, surt string, exact string, time long"),
        spark.createDataFrame(
            offers, "surt string, exact string, time long, capture struct<t: long, u: string, n: int>"
        ),
    )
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


def test_merge_follows_the_rules_in_any_order(spark, monkeypatch):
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
    frames.size_for(spark, 0)
    table = pa.Table.from_pylist(rows, SCHEMAS["sightings"].append(pa.field("shown", pa.bool_())))
    merged = {row.digest: row.asDict() for row in merge_sightings(spark.createDataFrame(table), 1).collect()}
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
    far = {"digest": b"far", "hash": b"\xff" * 32, "bucket": 1}
    rows = [*({"digest": b"%05d" % at, "hash": bytes(32), "bucket": 1} for at in range(3000)), far]
    batches = pa.Table.from_pylist(rows).to_batches(max_chunksize=1000)
    pairs = [tuple(pair.values()) for batch in compare_neighbours(batches) for pair in batch.to_pylist()]
    assert len(pairs) < 2 * len(rows)
    assert least_connected(pairs) == {row["digest"]: b"00000" for row in rows[:-1]}

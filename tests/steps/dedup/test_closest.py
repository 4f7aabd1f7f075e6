"""The SQL of dedup against the same rule in plain Python. One Spark job checks many generated cases."""

from collections import Counter
from datetime import datetime

import pytest
from hypothesis import strategies as st

from imgsearch.spark import frames
from imgsearch.steps.dedup.closest import closest, crowded_surts
from tests.examples import TIMES, examples


def seconds(time):
    return datetime.strptime(str(time), "%Y%m%d%H%M%S").timestamp()


@pytest.mark.parametrize("crowds", [False, True])
def test_the_closest_capture_of_the_exact_url_wins(spark, monkeypatch, crowds):
    url = st.tuples(st.sampled_from("aAb"), TIMES)
    cases = examples(
        st.tuples(st.lists(url, min_size=1, max_size=4), st.lists(st.tuples(url, st.integers(0, 3)), max_size=6))
    )
    lookups, candidates, expected = [], [], {}
    for number, (asked, offered) in enumerate(cases):
        candidates += [(f"{number}{exact.lower()}", exact, time, (time, exact, tag)) for (exact, time), tag in offered]
        for exact, time in asked:
            lookups.append((len(lookups), f"{number}{exact.lower()}", exact, time))
            fitting = [
                (name != exact, abs(seconds(at) - seconds(time)), at, name, tag)
                for (name, at), tag in offered
                if name.lower() == exact.lower()
            ]
            expected[len(lookups) - 1] = min(fitting)[2:] if fitting else None
    frames.size_for(spark, 0)
    asking = spark.createDataFrame(lookups, "id long, surt string, exact string, time long")
    offering = spark.createDataFrame(
        candidates, "surt string, exact string, time long, capture struct<t: long, u: string, n: int>"
    )
    for name, value in {"_CROWD": 2 if crowds else len(lookups), "_LINE": 1, "_SAMPLED": 1.0}.items():
        monkeypatch.setattr(f"imgsearch.steps.dedup.closest.{name}", value)
    crowded = crowded_surts(asking, offering, len(lookups))
    asked, offered = Counter(surt for _, surt, *_ in lookups), Counter(surt for surt, *_ in candidates)
    lines = [1 + count // max(1, offered[surt]) for surt, count in asked.items() if crowds and count > 2]
    assert sorted(crowded.values()) == sorted(lines)
    matched = closest(asking, offering, crowded=crowded)
    assert {row.id: row.found and tuple(row.found) for row in matched.collect()} == expected
    assert "Join" not in matched._jdf.queryExecution().executedPlan().treeString()

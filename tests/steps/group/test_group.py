"""Near-duplicates: which hashes are paired, and the groups that the pairs make."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.steps.group import _pairs, least_connected
from imgsearch.steps.group._pairs import ROW, compare_neighbours
from imgsearch.store import parquet
from imgsearch.store.folder import Folder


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
    monkeypatch.setattr(_pairs, "_IMAGES_PER_TASK", 20)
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
        return {frozenset(pair) for pair in _pairs.close_pairs(spark.sparkContext, folder, old + new, added)}

    assert found(new) == {frozenset([f"{at:064x}", f"{100 + at:064x}"]) for at in range(16)}
    assert found(old + new) == found(new) | {frozenset(["f" * 64, f"{39:064x}"])}

"""Near-duplicates: which hashes are paired, and the groups that the pairs make."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.steps.group import hash_pairs, least_connected
from imgsearch.steps.group.hash_pairs import ROW, compare_neighbours
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder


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
    monkeypatch.setattr(hash_pairs, "_IMAGES_PER_TASK", 20)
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
        return {frozenset(pair) for pair in hash_pairs.close_pairs(spark.sparkContext, folder, old + new, added)}

    assert found(new) == set(map(frozenset, hash_pairs.close_pairs(None, folder, old + new, new)))
    assert found(new) == {frozenset([f"{at:064x}", f"{100 + at:064x}"]) for at in range(16)}
    assert found(old + new) == found(new) | {frozenset(["f" * 64, f"{39:064x}"])}


@given(st.randoms(), st.sampled_from([3, 100]))
def test_the_groups_do_not_depend_on_what_came_first(draw, crowd):
    """Hashes on a line, of which those within 31 steps are close. All are in one bucket."""
    places = [draw.randrange(0, 250, 9) for _ in range(draw.randrange(14))]
    rows = np.zeros(len(places), ROW)
    rows["digest"] = [b"%032d" % at for at in range(len(places))]
    for row, place in zip(rows, places, strict=True):
        row["hash"] = np.frombuffer(((1 << place) - 1).to_bytes(32), "u8")
    named = list(zip(rows["digest"].tolist(), places, strict=True))
    expected = least_connected(
        (one, other) for one, a in named for other, b in named if one < other and abs(a - b) <= 31
    )
    links, come = set(), 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hash_pairs, "_CROWD", crowd)
        while come < len(rows):
            rows["old"][:come], come = True, come + draw.randint(1, len(rows))
            links |= compare_neighbours(rows[:come])
    assert least_connected(links) == expected


def test_a_pair_is_found_however_many_hashes_sort_between_them():
    rows = np.zeros(500, ROW)
    rows["digest"], rows["hash"] = (
        [b"%032d" % at for at in range(500)],
        np.random.default_rng(0).integers(0, 2**63, (500, 4)),
    )
    rows["hash"][0, 0], rows["hash"][-1] = 0, rows["hash"][0]
    rows["hash"][-1, 0] = 0xFF
    assert least_connected(compare_neighbours(rows)) == dict.fromkeys([b"%032d" % 0, b"%032d" % 499], b"%032d" % 0)

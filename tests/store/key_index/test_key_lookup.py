"""The key index against reading everything."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.policy import Policy, Rule
from imgsearch.core.urls import surt_key
from imgsearch.operations.takedown.targets import rules_for
from imgsearch.store.files.folder import Folder
from imgsearch.store.key_index import key_kinds, key_runs
from imgsearch.store.key_index.key_kinds import RECORD

KEYS = st.integers(0, 2**64 - 1) | st.sampled_from([0, 1, 2**63, 2**64 - 1])
HOSTS = ["a.pt", "www.a.pt", "b.a.pt:8080", "a.co.uk", "c.b.a.co.uk", "localhost", "10.0.0.1", "ab.pt"]
URLS = [f"{wrapper}http://{host}/x" for host in HOSTS for wrapper in ("", "urn:view:")] + ["urn:uuid:1"]
RULES = [
    rule for host in HOSTS for target in (f"http://{host}", f"{host}/x", f"{host}/*") for rule in rules_for(target)
]
RULES += [Rule("prefix", key, True) for key in ("", "pt,", "pt,a", "pt,a,", "uk,co,a", "uk,co,a,", "urn:")]


@pytest.mark.parametrize("scheme", ["file", "memory"])
@given(st.lists(st.lists(KEYS, max_size=80), min_size=1, max_size=3), st.lists(KEYS, min_size=1, max_size=5))
def test_runs_find_their_keys_also_once_merged(tmp_path, monkeypatch, scheme, lists, others):
    monkeypatch.setattr(key_runs, "_RECORDS_AT_ONCE", 16)
    folder = Folder(f"{scheme}://{tmp_path}")
    records = [np.array([(key, at, row) for row, key in enumerate(its)], RECORD) for at, its in enumerate(lists)]
    runs = [key_runs.write(folder, "", its) for its in records]
    merged = key_runs.merged(folder, runs, RECORD, np.array([0, 2]))
    asked = [*others, *(key for its in lists for key in its[::3])]
    for run, held in [*zip(runs, records, strict=True), (merged, np.concatenate(records[::2]))]:
        found = key_runs.find(folder, run, RECORD, np.array(asked, "u8"))
        assert sorted(found.tolist()) == sorted(each for each in held.tolist() if each[0] in asked)


def test_every_sighting_that_a_rule_hides_has_one_of_its_keys():
    for rule in RULES:
        policy = Policy(frozenset([rule]))
        if (wanted := key_kinds.policy_keys(Policy(), policy)) is not None:
            for surt in (surt for surt in map(surt_key, URLS) if not policy.shows_url(surt)):
                rows = pa.table({"img_surt": ["net,cdn)/"], "page_surt": [surt]})
                assert set(key_kinds.DOMAINS.records(rows)["key"]) & set(wanted[key_kinds.DOMAINS]), (rule, surt)
    assert key_kinds.policy_keys(Policy(), Policy(frozenset(rules_for("a.co.uk"))))
    assert key_kinds.policy_keys(Policy(), replace(Policy(), newest=20100101235959)) is None

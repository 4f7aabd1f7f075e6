import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from imgsearch.core.policy import embargo_limit
from imgsearch.core.settings import Settings
from imgsearch.search.guard import Guards
from imgsearch.store.ledger import takedown
from imgsearch.store.store import open_store

A, B, C = (letter * 64 for letter in "abc")
# kind, key, imported, allow, target, reason, and the second at which it was blocked
RULES = [
    ("digest", A, False, False, A, "with versions", 1.000),
    ("digest", B, False, False, B, "with versions", 1.001),
    ("digest", C, False, False, C, "with versions", 9),
    ("prefix", "pt,a)/f/", False, False, "a.pt/f/*", "a folder", 10),
    ("url", "pt,a)/f", False, False, "a.pt/f/*", "a folder", 10),
    ("prefix", "pt,", True, False, "pt,", "one list", 11),
    ("prefix", "pt,a)/", True, True, "pt,a)/", "another list", 12),
]


@pytest.fixture(params=["format-1", "format-2"])
def settings(request, tmp_path):
    shutil.copy(Path(__file__).with_name(request.param) / "ledger.db", tmp_path)
    policy = json.dumps({"rules": [rule[:4] for rule in RULES], "newest": embargo_limit(365), "keyed": True})
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger, ledger:
        ledger.execute("DELETE FROM imgsearch_rules")
        for *rule, second in RULES:
            ledger.execute("INSERT INTO imgsearch_rules VALUES (?, ?, ?, ?, ?, ?)", rule)
            entry = second, "allow" if rule[3] else "block", *rule[4:]
            ledger.execute("INSERT INTO imgsearch_audit VALUES (NULL, ?, 'ana', ?, ?, ?)", entry)
        for key in ("merged_policy", "indexed_policy"):
            ledger.execute("REPLACE INTO imgsearch_meta VALUES (?, ?)", (key, policy))
        ledger.execute("UPDATE imgsearch_runs SET started = ?", [time.time()])
    return Settings(home=tmp_path)


@pytest.mark.parametrize("only_searching", [True, False])
def test_stored_blocks_and_the_embargo_hide_just_what_they_did(settings, only_searching):
    guard = Guards(open_store(settings, only_searching=only_searching).ledger, settings).current()
    assert (guard.policy.digests, guard.policy.newest) == ({A, B, C}, embargo_limit(365))
    surts = ["pt,a)/f", "pt,a)/f/1", "pt,a)/g", "pt,b)/", "org,a)/"]
    assert [guard.policy.shows_url(surt) for surt in surts] == [False, False, True, False, True]
    assert not guard.is_behind, "nothing more is hidden as a precaution"


def test_each_command_becomes_a_request_that_takes_no_picture(settings):
    requests = takedown.requests(open_store(settings).ledger)
    assert [(request.target, request.reason, len(request.rules)) for request in requests] == [
        (A, "with versions", 2),
        (C, "with versions", 1),
        ("a.pt/f/*", "a folder", 2),
        ("imported access lists", "one list; another list", 2),
    ]
    assert {(request.user, request.takes_picture) for request in requests} == {("ana", False)}

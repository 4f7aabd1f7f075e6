import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import insert

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import leases, meta, parts, schema
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.store import open_store


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/ledger.db"


@pytest.fixture
def ledger(url):
    return Ledger(url)


def held_elsewhere(ledger, name, alive):
    holder = {"host": "elsewhere", "space": "", "pid": 1, "since": alive, "alive": alive}
    with ledger.transaction() as change:
        change.execute(insert(schema.leases).values(name=name, token="theirs", holder=holder, beat=0))


def test_many_may_make_one_ledger_at_once_and_get_distinct_generations(url):
    def next_generation(_):
        with Ledger(url).transaction() as change:
            return meta.next_generation(change)

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(next_generation, range(12))) == list(range(1, 13))


def test_a_full_ledger_says_so_gives_its_reserve_back_and_still_opens(ledger, url, tmp_path):
    assert (tmp_path / "ledger.db-reserve").exists()
    with pytest.raises(UserError, match="The disk is full"), ledger.transaction() as change:
        change.exec_driver_sql("PRAGMA max_page_count = 1")
        meta.put(change, "large", "x" * 1_000_000)
    assert not (tmp_path / "ledger.db-reserve").exists()
    assert meta.read(Ledger(url), "large") is None


def test_a_damaged_ledger_is_named(url, tmp_path):
    (tmp_path / "ledger.db").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="is damaged"):
        Ledger(url)


@pytest.mark.parametrize("key", ["format", "store_format"])
def test_a_later_format_is_refused(tmp_path, key):
    with open_store(Settings(home=tmp_path)).ledger.transaction() as change:
        meta.put(change, key, "99")
    with pytest.raises(UserError, match="Upgrade imgsearch"):
        open_store(Settings(home=tmp_path))


def test_a_lease_has_one_holder_at_a_time(ledger):
    inside = threading.Lock()

    def hold(names):
        with leases.hold_all(ledger, *names):
            assert inside.acquire(blocking=False)
            time.sleep(0.05)
            inside.release()

    with ThreadPoolExecutor() as threads:
        list(threads.map(hold, ["ab", "ba", "ab"]))


def test_a_killed_holder_frees_its_lease_at_once(ledger, url, monkeypatch):
    program = (
        "import os, sys; from imgsearch.store.ledger import database, leases\n"
        "with leases.hold(database.Ledger(sys.argv[1]), 'merge'): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, url]).returncode == -9
    monkeypatch.setattr(leases, "say", pytest.fail)  # it would say that it waits
    with leases.hold(ledger, "merge"):
        assert leases.busy_since(ledger) < time.time()


def test_a_silent_holder_loses_its_lease_and_cannot_commit(ledger, monkeypatch):
    monkeypatch.setattr(leases, "_SILENCE_SECONDS", 0.1)
    held_elsewhere(ledger, "index", time.time())
    theirs = leases.Lease(ledger, "index", "theirs", 0)
    with leases.hold(ledger, "index"), pytest.raises(UserError, match="took over"), theirs.commit():
        pass


def test_a_lease_abandoned_elsewhere_does_not_stop_cleaning_for_ever(ledger):
    held_elsewhere(ledger, "extract old", time.time() - 2 * 86_400)
    assert leases.busy_since(ledger) > time.time()
    held_elsewhere(ledger, "extract new", time.time())
    assert leases.busy_since(ledger) < time.time()


def test_a_successor_gets_only_the_marks_that_all_had(ledger):
    with ledger.transaction() as change:
        old = parts.add(change, [Part("thumbnails", "", path, 1, 1) for path in "ab"])
        for step, done in (("index", old), ("group", old), ("scores m", old[:1])):
            parts.mark(change, step, done)
        parts.succeed(change, old, [Part("thumbnails", "", "c", 2, 2)], redo=["group"])
    assert [(part.path, marks) for part, marks in parts.with_marks(ledger, "thumbnails").items()] == [("c", {"index"})]

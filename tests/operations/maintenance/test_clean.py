import os
import subprocess
import sys
import time

import pytest

from imgsearch.core.settings import Settings
from imgsearch.operations.maintenance import clean, compaction
from imgsearch.steps import flow, index
from imgsearch.steps.run import Run
from imgsearch.store.files.folder import new_path
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import leases, meta, parts
from imgsearch.store.store import open_store
from tests import two_crawls
from tests.nsfw_weights import nsfw_model_dir
from tests.two_crawls import DIGESTS, call

crawls = two_crawls.crawls

HOUR = 3600


def bare_run(home, **settings):
    """It has no Spark and no Solr to give."""
    settings = Settings(home=home, **settings)
    return Run(settings, open_store(settings), pytest.fail, pytest.fail, pytest.fail)


def stored(run, path, hours_old=0):
    file = run.settings.home / "store" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"rows")
    os.utime(file, (time.time() - hours_old * HOUR,) * 2)
    return file


def added(run, table, *, retired=False):
    file = stored(run, path := new_path(table, ".parquet"))
    with run.store.ledger.transaction() as change:
        new = parts.add(change, [Part(table, "", path, 1, 4)])
        parts.retire(change, new if retired else [])
    return file, new


def test_compaction_leaves_one_generation_and_no_step_any_work(crawls, new_home, monkeypatch):
    monkeypatch.setattr(compaction, "_MANY_PARTS", 2)
    home = crawls.scored.copy_to(new_home(keep_retired_hours=0, model_dir=nsfw_model_dir()))
    ledger = home.store.ledger
    call(home, index.create)
    assert sum(part.rows for part in parts.live(ledger, "documents")) > len(DIGESTS)
    assert call(home, clean.needs_spark)

    assert call(home, clean.clean)["solr_collections_deleted"] == 1
    for table in ("documents", "thumbnails", "scores"):
        assert [part.rows for part in parts.live(ledger, table)] == [len(DIGESTS)]
    on_disk = {path for path in home.store.folder.sizes("") if not path.startswith("ledgers/")}
    assert on_disk == {part.path for part in parts.live(ledger, *SCHEMAS, "packs")}
    assert not call(home, clean.needs_spark)
    assert not any(call(home, flow.has_work, step) for step in ("merge", "classify", "index"))

    home.solr.delete(home.settings.solr_alias, query="*:*")
    home.solr.commit(home.settings.solr_alias)
    home.run("index")
    crawls.scored.assert_same(home)


def test_retired_parts_stay_for_the_set_time_and_for_running_steps(tmp_path):
    run = bare_run(tmp_path)
    (live, _), (retired, _) = added(run, "sightings"), added(run, "sightings", retired=True)
    assert clean.sweep(run) == {}
    run = bare_run(tmp_path, keep_retired_hours=0)
    with leases.hold(run.store.ledger, "merge"):
        assert clean.sweep(run) == {}
    assert clean.sweep(run) == {"files_deleted": 1, "bytes_freed": 4}
    assert (live.exists(), retired.exists()) == (True, False)
    assert len(parts.paths(run.store.ledger)) == 1


def test_a_pack_stays_while_solr_may_hold_addresses_in_it(tmp_path):
    run = bare_run(tmp_path, keep_retired_hours=0)
    (pack, _), (_, moved) = added(run, "packs", retired=True), added(run, "thumbnails")
    clean.sweep(run)
    assert pack.exists()
    with run.store.ledger.transaction() as change:
        parts.mark(change, index.STEP, moved)
    clean.sweep(run)
    assert not pack.exists()


def test_only_what_dead_steps_left_is_deleted(tmp_path):
    run = bare_run(tmp_path)
    with run.store.ledger.transaction() as change:
        meta.CREATED.put(change, time.time() - 2 * HOUR)
    job = new_path("documents")
    left = stored(run, f"{job}/_temporary/0/part-0.parquet", hours_old=1)
    being_written, not_ours = stored(run, new_path("packs", ".pack")), stored(run, "documents/notes.txt", hours_old=1)
    with leases.hold(run.store.ledger, "thumbnail"):
        clean.sweep(run)
    assert [file.exists() for file in (left, being_written, not_ours)] == [False, True, True]
    assert not (tmp_path / "store" / job).exists()


def test_a_wrong_ledger_deletes_nothing(tmp_path, capsys):
    run = bare_run(tmp_path)
    older = stored(run, new_path("documents", ".parquet"), hours_old=1)
    wrong = bare_run(tmp_path, ledger_url=f"sqlite:///{tmp_path}/other.db", keep_retired_hours=0)
    assert clean.clean(wrong) == {}

    clean.sweep(run)
    newer = stored(run, new_path("documents", ".parquet"), hours_old=-1)
    assert clean.clean(wrong) == {}
    assert older.exists() and newer.exists()
    assert "Check ledger_url" in capsys.readouterr().err


def test_scratch_goes_unless_a_running_spark_may_own_it(tmp_path):
    run, scratch = bare_run(tmp_path, keep_retired_hours=0), tmp_path / "scratch"
    waiting = [sys.executable, "-c", "print(flush=True); input()", f"spark.local.dir={scratch}"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as spark:
        spark.stdout.readline()
        for name, age in (("blockmgr-old", HOUR), ("blockmgr-new", 0)):
            (scratch / name / "0a").mkdir(parents=True)
            os.utime(scratch / name, (time.time() - age,) * 2)
        clean.sweep(run)
        assert [folder.name for folder in scratch.iterdir()] == ["blockmgr-new"]
        spark.communicate(b"\n")
    assert clean.sweep(run) == {"scratch_folders_deleted": 1}

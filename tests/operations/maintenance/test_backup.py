import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.operations.maintenance.backups import restore
from imgsearch.operations.maintenance.backups.backup import backup
from imgsearch.store.ledger import parts, schema, takedown, takedown_tables
from tests import two_crawls, warcs
from tests.two_crawls import flip_a_bit

crawls = two_crawls.crawls


def crawl(folder, *seeds):
    return warcs.write_warc(
        folder / f"{seeds[0]}.warc", *(warcs.response(f"http://s{seed}.pt/a", warcs.picture(seed)) for seed in seeds)
    )


def kept(home):
    ledger = home.store.ledger
    files = {
        str(file.relative_to(home.settings.home)): file.read_text()
        for file in home.settings.home.rglob("*.[jt][so][om][nl]")
    }
    return (
        home.export(),
        files,
        [list(ledger.rows(select(table))) for table in (takedown_tables.rules, schema.verdicts, schema.audit)],
    )


def restores(home, new_home, tmp_path, monkeypatch, **into):
    """Also run by the cluster suite, between two databases of Postgres."""
    folder = tmp_path / "backup"
    (home.settings.home / "imgsearch.toml").write_text("embargo_days = 0\n")
    home.ingest("a", crawl(tmp_path, 1, 2, 3))
    takedown.add_rules(home.store.ledger, {Rule("host", "pt,s1"): "s1.pt"}, "asked")
    assert home.command("verdict", warcs.digest(warcs.picture(2)), "unsafe").returncode == 0
    with ThreadPoolExecutor() as threads:
        ingesting = threads.submit(home.ingest, "b", crawl(tmp_path, 4))
        while not ingesting.done():
            backup(home.settings, folder)
        ingesting.result()
    backup(home.settings, folder)
    packs = [part.path for part in parts.live(home.store.ledger, "packs")]
    assert backup(home.settings, folder).copied == []
    before = kept(home)
    home.ingest("a", crawl(tmp_path, 5))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="cut short"):
        patch.setattr(shutil, "copyfileobj", lambda *_: (_ for _ in ()).throw(OSError("cut short")))
        backup(home.settings, folder)
    assert "has data" in home.command("restore", folder).stderr
    other = new_home(**into)
    with monkeypatch.context() as patch:
        patch.setattr(restore, "load_settings", lambda: other.settings)
        flip_a_bit(folder / "store" / packs[0])
        report = restore.restore(folder)
        assert (report.left_out, report.is_whole) == (packs[:1], True)
        assert report.documents == 3
    assert kept(other) == before
    other.ingest("a", crawl(tmp_path, 5))
    assert other.export() == home.export()
    assert [each["name"] for each in json.loads(other.command("status", "--json").stdout)["collections"]] == ["a", "b"]


def test_a_backup_beside_an_ingest_restores_everything_and_one_cut_short_spoils_nothing(
    new_home, tmp_path, monkeypatch
):
    restores(new_home(), new_home, tmp_path, monkeypatch)


def test_a_check_mends_the_copy_and_damage_in_the_home_is_not_copied(crawls, new_home, tmp_path):
    home = crawls.both.copy_to(new_home(), index=False)
    path = parts.live(home.store.ledger, "documents")[0].path
    original, copy = home.settings.home / "store" / path, tmp_path / "store" / path
    backup(home.settings, tmp_path)
    for file in (copy, tmp_path / "backup.db"):
        flip_a_bit(file)
        assert backup(home.settings, tmp_path, check=True).mended == [path if file == copy else "backup.db"]
    assert copy.read_bytes() == original.read_bytes()
    assert backup(home.settings, tmp_path, check=True).mended == []

    flip_a_bit(original)
    with pytest.raises(UserError, match="lost or damaged"):
        backup(home.settings, tmp_path / "other")
    backup(home.settings, tmp_path, check=True)
    assert copy.read_bytes() != original.read_bytes()


def test_the_backup_before_the_last_keeps_what_was_deleted_since(crawls, new_home, tmp_path, monkeypatch):
    home, other = crawls.both.copy_to(new_home(), index=False), new_home()
    backup(home.settings, tmp_path)
    with home.store.ledger.transaction() as change:
        parts.retire_table(change, "documents")
    for _ in range(2):  # one with nothing new pushes out nothing
        backup(home.settings, tmp_path)
    monkeypatch.setattr(restore, "load_settings", lambda: other.settings)
    flip_a_bit(tmp_path / "backup.db")
    with pytest.raises(UserError, match="--previous"):
        restore.restore(tmp_path)
    assert restore.restore(tmp_path, previous=True).left_out == []
    crawls.both.assert_same(other)


def test_a_backup_of_format_2_is_restored_with_what_is_sound_when_the_archive_is_gone(new_home, tmp_path, monkeypatch):
    kept = Path(__file__).parents[2] / "migrations/format-2"
    shutil.copytree(kept / "store", tmp_path / "store")
    with closing(sqlite3.connect(shutil.copy(kept / "ledger.db", tmp_path / "backup.db"))) as saved, saved:
        saved.execute("DELETE FROM imgsearch_parts WHERE retired IS NOT NULL")
        saved.execute("CREATE TABLE backup_home (path, content)")
        saved.execute("CREATE TABLE backup_checksums (path, sha256)")
        for (path,) in saved.execute("SELECT DISTINCT path FROM imgsearch_parts").fetchall():
            checksum = warcs.digest((kept / "store" / path).read_bytes())
            saved.execute("INSERT INTO backup_checksums VALUES (?, ?)", [path, checksum])
    flip_a_bit(tmp_path / "store/packs/66/a252ef72fe4be59a.pack")
    home = new_home()
    monkeypatch.setattr(restore, "load_settings", lambda: home.settings)
    report = restore.restore(tmp_path)
    assert (report.left_out, report.is_whole) == (["packs/66/a252ef72fe4be59a.pack"], False)
    assert 0 < len(home.export()) < len((kept / "export.jsonl").read_text().splitlines())

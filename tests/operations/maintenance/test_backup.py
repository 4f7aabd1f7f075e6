import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.operations.maintenance import backups
from imgsearch.store.ledger import schema, takedown
from tests import warcs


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
        [list(ledger.rows(select(table))) for table in (schema.rules, schema.verdicts, schema.audit)],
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
            backups.backup(home.settings, folder)
        ingesting.result()
    backups.backup(home.settings, folder)
    assert backups.backup(home.settings, folder)["files_copied"] == 0
    before = kept(home)
    home.ingest("a", crawl(tmp_path, 5))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="cut short"):
        patch.setattr(shutil, "copyfileobj", lambda *_: (_ for _ in ()).throw(OSError("cut short")))
        backups.backup(home.settings, folder)
    assert "has data" in home.command("restore", folder).stderr
    other = new_home(**into)
    with monkeypatch.context() as patch:
        patch.setattr(backups, "load_settings", lambda: other.settings)
        whole = (pack := next((folder / "store/packs").rglob("*.pack"))).read_bytes()
        pack.write_bytes(whole[::-1])
        with pytest.raises(UserError, match="1 files have changed"):
            backups.restore(folder)
        pack.write_bytes(whole)
        assert backups.restore(folder)["documents"] == 3
    assert kept(other) == before
    other.ingest("a", crawl(tmp_path, 5))
    assert other.export() == home.export()
    assert [each["name"] for each in json.loads(other.command("status", "--json").stdout)["collections"]] == ["a", "b"]


def test_a_backup_beside_an_ingest_restores_everything_and_one_cut_short_spoils_nothing(
    new_home, tmp_path, monkeypatch
):
    restores(new_home(), new_home, tmp_path, monkeypatch)

from io import StringIO

import pytest

from imgsearch.cli import operations
from imgsearch.core import registry
from imgsearch.core.errors import UserError
from imgsearch.operations.maintenance import clean, rebuild, withdraw
from imgsearch.store.files import parquet
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import catalog, parts
from tests import two_crawls
from tests.doomed import kill_during
from tests.two_crawls import DIGESTS, call

crawls = two_crawls.crawls


def stored_digests(home):
    tables = [table for table, schema in SCHEMAS.items() if "digest" in schema.names]
    live = parts.live(home.store.ledger, *tables)
    groups = (rows for part in live for rows in parquet.scan(home.store.folder, part, ["digest"]))
    return {digest for rows in groups for digest in rows["digest"].to_pylist() if digest}


def test_withdrawing_b_leaves_what_a_alone_gave(crawls, new_home):
    home = crawls.both.copy_to(new_home(keep_retired_hours=0))
    address = home.searcher().image(DIGESTS["only_b"])["thumbnail"]
    thumbnail = read_thumbnail(home.store.folder, address)
    kept_for_rollback = call(home, rebuild.rebuild).previous

    assert call(home, withdraw.withdraw, "b") == {"images_purged": 4}
    assert home.solr.count(kept_for_rollback) == 0
    crawls.only_a.assert_same(home)
    assert [each.name for each in catalog.collections(home.store.ledger)] == ["a"]
    assert [entry.name for entry in registry.entries(home.settings.home)] == ["a"]
    assert stored_digests(home) == {DIGESTS["only_a"], DIGESTS["shared"]}

    call(home, clean.sweep)
    assert not any(thumbnail in file.read_bytes() for file in home.settings.home.rglob("*.pack"))
    crawls.only_a.assert_same(home)
    with pytest.raises(UserError, match="no collection 'b'"):
        call(home, withdraw.withdraw, "b")

    home.ingest("b", crawls.b)
    crawls.both.assert_same(home)


def test_a_killed_withdrawal_goes_on_and_the_last_one_empties_the_store(crawls, new_home, spark):
    home = crawls.scored.copy_to(new_home())
    kill_during(home, spark, "withdraw", "core.registry.remove", "b")
    assert call(home, withdraw.was_cut_short, "b")
    assert call(home, clean.needs_spark)

    call(home, withdraw.withdraw, "a")
    assert not call(home, withdraw.unfinished)
    assert home.export() == []
    assert parts.live(home.store.ledger, *SCHEMAS, "packs") == []


def test_the_command_asks_first(crawls, new_home, monkeypatch, capsys):
    home = crawls.both.copy_to(new_home(), index=False)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    for typed in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", StringIO(typed))
        with pytest.raises(UserError, match="--yes"):
            operations.withdraw("b")
    assert "Withdraw b (2 files, 5 images)?" in capsys.readouterr().err
    assert len(catalog.collections(home.store.ledger)) == 2

import json
import shutil

import pytest
import typer

from imgsearch.cli import operations
from imgsearch.core.errors import UserError
from imgsearch.operations.maintenance.verify import repair, verify
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from tests import two_crawls
from tests.nsfw_weights import nsfw_model_dir
from tests.two_crawls import DIGESTS, call, flip_a_bit

crawls = two_crawls.crawls


def test_drift_in_solr_is_reported_and_mended(crawls, new_home):
    home = crawls.scored.copy_to(new_home())
    alias, altered = home.settings.solr_alias, crawls.scored.indexed[0]
    home.solr.delete(alias, [missing := crawls.scored.indexed[1]["imgDigest"]])
    home.solr.add(alias, [altered | {"pageTitle": "Defaced"}, {"imgDigest": "a stray"}])
    home.solr.commit(alias)

    found = call(home, verify, mend=False)
    assert not found.sound
    assert found.drift == {"lost_files": 0, "damaged_files": 0} | {
        f"{kind}_documents": 1 for kind in ("missing", "extra", "altered")
    }
    assert list(found.examples.values()) == [[], [], [missing], ["a stray"], [altered["imgDigest"]]]

    mended = call(home, verify)
    assert (mended.sound, mended.drift, mended.documents) == (True, found.drift, len(DIGESTS))
    crawls.scored.assert_same(home)


def test_lost_and_damaged_files_of_every_kind_are_made_again(crawls, new_home, monkeypatch):
    """Solr has lost everything too, and the first mending is cut short."""
    home = crawls.scored.copy_to(new_home(model_dir=nsfw_model_dir()), index=False)
    store, ledger = home.settings.home / "store", home.store.ledger
    tables = ("references", "sightings", "thumbnails", "documents", "scores", "groups")
    lost = [parts.live(ledger, table)[-1] for table in tables]
    damaged = [lost.pop(3), lost.pop(0), parts.live(ledger, "packs")[1], parts.live(ledger, "metadata")[0]]
    for part in lost:
        (store / part.path).unlink()
    for part in damaged:
        flip_a_bit(store / part.path)
    with pytest.raises(UserError, match=f"{damaged[0].path} is damaged"):
        list(parquet.scan(home.store.folder, damaged[0]))
    (store / parts.live(ledger, "packs")[0].path).write_bytes(b"cut short")

    found = call(home, verify, mend=False)
    assert (found.sound, found.drift) == (False, {"lost_files": len(lost) + 1, "damaged_files": len(damaged)})
    assert found.examples["damaged_files"] == sorted(part.path for part in damaged)
    with monkeypatch.context() as cut_short, pytest.raises(AttributeError):
        cut_short.delattr(repair, "remake")
        call(home, verify)
    assert call(home, verify).sound
    crawls.scored.assert_same(home)


@pytest.mark.parametrize("table", ["packs", "captures", "thumbnails"])
def test_a_damaged_file_is_kept_while_the_archive_cannot_give_it_again(crawls, new_home, table, request):
    home = crawls.only_a.copy_to(new_home(), index=False)
    (part,) = parts.live(home.store.ledger, table)
    flip_a_bit(home.settings.home / "store" / part.path)
    away = crawls.a.rename(crawls.a.with_suffix(".away"))
    request.addfinalizer(lambda: away.rename(crawls.a))
    with pytest.raises(UserError, match="copy the store's file from a backup"):
        call(home, verify)
    assert parts.live(home.store.ledger, table) == [part]


def test_a_store_that_is_not_mounted_is_not_mended(crawls, new_home):
    home = crawls.both.copy_to(new_home(), index=False)
    shutil.rmtree(home.settings.home / "store")
    with pytest.raises(UserError, match="store_url"):
        call(home, verify)
    assert parts.live(home.store.ledger, "documents")


def test_an_empty_home_is_sound(new_home):
    assert call(new_home(), verify).sound


def test_the_command_exits_1_only_while_there_is_drift(crawls, new_home, monkeypatch, capsys):
    home = crawls.both.copy_to(new_home(), index=False)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(typer.Exit) as exited:
        operations.verify(dry_run=True)
    assert exited.value.exit_code == 1
    assert f"missing documents: {len(DIGESTS)}, such as" in capsys.readouterr().out

    operations.rebuild()
    operations.verify(as_json=True)
    report = json.loads(capsys.readouterr().out)
    assert (report["sound"], report["documents"], sum(report["drift"].values())) == (True, len(DIGESTS), 0)

from sqlalchemy import update

from imgsearch.cli.backfill import backfill
from imgsearch.operations.runs import outdated
from imgsearch.store.files import parquet
from imgsearch.store.ledger import catalog, parts, schema
from tests import two_crawls
from tests.nsfw_weights import nsfw_model_dir
from tests.two_crawls import DIGESTS

crawls = two_crawls.crawls


def rewrite(home, table, change_row):
    """Makes the table as older rules might have. A row for which `change_row` gives None is left out."""
    for part in parts.live(home.store.ledger, table):
        rows = [change_row(row) for rows in parquet.scan(home.store.folder, part) for row in rows.to_pylist()]
        new = parquet.write_sorted(home.store.folder, table, part.scope, filter(None, rows))
        with home.store.ledger.transaction() as change:
            parts.succeed(change, [part], new)


def test_what_older_rules_made_is_counted_and_redone_and_other_scores_are_kept(crawls, new_home, monkeypatch, capsys):
    home = crawls.scored.copy_to(new_home(model_dir=nsfw_model_dir()), index=False)
    ledger = home.store.ledger
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    assert outdated.survey(ledger, home.settings) == []

    undecoded = dict.fromkeys(("pack", "offset", "lengths", "pdq", "pdq_quality", "color")) | {"error": "undecodable"}
    thumbnails = {DIGESTS["late"]: undecoded, DIGESTS["larger"]: {"color": "mauve"}}
    rewrite(home, "thumbnails", lambda row: row | thumbnails.get(row["digest"], {}))
    rewrite(home, "scores", lambda row: None if row["digest"] == DIGESTS["late"] else row)
    rewrite(home, "metadata", lambda row: row | {"imgCreator": ["misread"]})
    for table in ("sightings", "documents"):
        rewrite(home, table, lambda row: row | {"alt": "older", "imgAlt": ["older"]})
    with ledger.transaction() as change:
        change.execute(
            update(schema.rule_versions).where(schema.rule_versions.c.step != "classify").values(version="0")
        )
        change.execute(update(schema.files).where(schema.files.c.url != str(crawls.b_images)).values(rules=None))
    entries = outdated.survey(ledger, home.settings)
    assert "extract 2 files, dedup 8 images, thumbnail 8 images" in outdated.notices(ledger, entries)[0]

    backfill(outdated=True, dry_run=True)
    plan = capsys.readouterr().out.splitlines()
    assert [line.split(":")[0].strip() for line in plan] == ["a", str(crawls.a), "b", str(crawls.b_pages)]
    backfill(outdated=True, here=True)
    crawls.scored.assert_same(home)
    assert outdated.survey(ledger, home.settings) == []
    runs = catalog.last_runs(ledger, "b")
    assert (runs["extract"].counters["done"], runs["classify"].counters["scores"]) == (1, 2)

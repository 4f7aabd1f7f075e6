"""status, the metrics, doctor and a dry run tell what goes on."""

import re

import httpx

from tests import warcs
from tests.web.serving import serving


def test_a_failed_file_shows_in_status_health_and_metrics(new_home, tmp_path):
    home = new_home()
    home.ingest("good", warcs.write_warc(tmp_path / "a.warc", warcs.response("http://a.pt/a", warcs.picture(1))))
    assert (done := home.command("status", "--check")).returncode == 0
    assert re.match(r"COLLECTION.*\ngood +1 +2010-06 .* 1 +0 +\d{4}-.*\ntotal +1 ", done.stdout)
    (tmp_path / "b.warc.gz").write_bytes(b"no archive")
    home.ingest("bad", tmp_path)
    assert (home.command("status").returncode, (done := home.command("status", "--check")).returncode) == (0, 1)
    assert "Needs attention: bad: failed files: 1" in done.stdout
    with serving(home.settings, home.solr_url) as url:
        assert httpx.get(f"{url}/health").json()["needsAttention"]
        assert httpx.get(f"{url}/imagesearch/healthcheck").json() == {"solr": "ok"}
        metrics = httpx.get(f"{url}/metrics").text
    told = [
        'files{collection="bad",state="failed"} 1.0',
        'backlog{step="classify"} 1.0',
        'step_last_success_timestamp_seconds{collection="good",step="index"}',
    ]
    assert all(f"imgsearch_{line}" in metrics for line in told)
    assert (done := home.command("doctor")).returncode == 0, done.stdout
    next((home.settings.home / "store/packs").rglob("*.pack")).unlink()
    assert (done := home.command("doctor", IMGSEARCH_SOLR_URL="http://127.0.0.1:1/solr")).returncode == 1
    assert "cannot be reached" in done.stdout and "imgsearch verify" in done.stdout


def test_a_dry_run_counts_distinct_images_and_writes_nothing(new_home, tmp_path):
    file = warcs.write_warc(
        tmp_path / "a.warc.gz", *(warcs.response(f"http://a.pt/{at}", warcs.picture(at % 7)) for at in range(20))
    )
    done = new_home().command("ingest", "a", file, "--dry-run", IMGSEARCH_HOME=str(tmp_path / "home"))
    assert f"{file}: 1 files to read" in done.stdout and "images  about 7\n" in done.stdout
    assert not (tmp_path / "home").exists()

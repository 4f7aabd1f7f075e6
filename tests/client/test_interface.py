"""The Python interface, on a home and on its server."""

import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import imgsearch
from imgsearch import sample
from imgsearch.client import results
from imgsearch.services.processes import claim_port
from tests import warcs
from tests.search.corpus import CROWD, corpus
from tests.search.indexed import digest, image, jpeg, sighting
from tests.web.serving import serving

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture(scope="module")
def both(tmp_path_factory, solr_url):
    with corpus(tmp_path_factory.mktemp("client"), solr_url) as index, serving(index.settings, solr_url) as url:
        seen = [sighting("markup", f"http://a.example/{at}", 20010101000000 + at % 60) for at in range(650)]
        index.add([image("markup", "<script>alert(1)</script> markup")], seen)
        toml = f'solr_url = "{solr_url}"\nsolr_alias = "{index.settings.solr_alias}"\n[rankings.short]\nhead = 7'
        (index.settings.home / "imgsearch.toml").write_text(toml)
        index.settings.rankings["short"] = {"head": 7}
        yield imgsearch.open(index.settings.home), imgsearch.open(f"{url}/")


@pytest.mark.parametrize(
    ("query", "options", "count"),
    [
        ("crowd", {}, CROWD),
        ("crowd", {"ranking": "short", "fold": True}, CROWD // 2 + 5),
        ("crowd", {"ranking": "arquivo", "limit": 45}, 45),
        ("tram", {"mode": "hybrid"}, 4),
        ("tram", {"from_": date(2002, 1, 1), "to": 2014, "site": ["blog.sapo.pt", "other.pt"]}, 1),
        ("tram", {"safe": False}, 5),
        ("", {"similar": digest("tram")}, 2),
        ("", {"image": jpeg("yellow")}, 3),
        ("absent", {}, 0),
    ],
)
def test_a_home_and_a_server_page_through_the_same_results(both, monkeypatch, query, options, count):
    monkeypatch.setattr(results, "_PAGE", 40)
    whole = both[0].search(query, **options).to_pandas()
    monkeypatch.setattr(results, "_MAX_OFFSET", 40)  # so that the export takes over
    for archive in both:
        found = archive.search(query, **options)
        assert found.to_pandas().equals(whole)
        assert len(found) == len(set(found)) == count
    assert list(whole["score"]) == sorted(whole["score"], reverse=True)
    assert whole["score"].notna().all()


def test_the_nearest_follow_uncounted_and_a_mistyped_filter_is_refused(both):
    for archive in both:
        assert len(archive.search("ticket giraffe", mode="hybrid")) == 0
        results = archive.search("ticket giraffe", mode="hybrid", nearest=True)
        assert (results.total, results.nearest, len(results)) == (0, 1, 1)
        assert (results[0].matched_by, results[0].missing_words) == (("nearest",), ("giraffe",))
        with pytest.raises(TypeError, match="sites is no argument"):
            archive.search(sites="a.pt")


def test_an_image_has_its_pixels_and_its_whole_history(both):
    here, there = (archive.search("markup")[0] for archive in both)
    assert here == there == both[1].image(here.digest) == both[0].image(here.digest.upper())
    assert here.captured == datetime(2010, 6, 15, 12, tzinfo=UTC)
    assert here.thumbnail() == there.thumbnail() == jpeg()
    assert here.history() == there.history()
    assert len({each.page_url for each in here.history()}) == 650


def test_links_lead_to_the_port_that_the_home_is_served_on(both, tmp_path):
    home = Path(both[0]._backend.place)
    port = claim_port(home, "web")
    imgsearch.open(home).search("markup").to_dataset(tmp_path, thumbnails=True)
    assert f"http://127.0.0.1:{port}/?image={digest('markup')}" in (tmp_path / "metadata.csv").read_text()


def test_a_notebook_gets_a_grid_in_which_text_stays_text(both):
    shown = both[1].search("markup")._repr_html_()
    assert "&lt;script&gt;" in shown and "<script" not in shown
    assert both[0].search("crowd")._repr_html_().count('<img src="data:image/jpeg;base64,/9j/') == 48


def test_errors_are_the_same_and_name_the_cause(both):
    for archive in both:
        with pytest.raises(imgsearch.UserError, match="from is 'May', which is no date"):
            archive.search(from_="May")
        with pytest.raises(imgsearch.UserError, match=r"no (such )?image"):
            archive.image("0" * 64)
    with pytest.raises(imgsearch.UserError, match="needs a home"):
        both[1].ingest("a", "/archives")
    with pytest.raises(imgsearch.UserError, match="nothing at this address"):
        imgsearch.open(both[1]._backend.place + "static/").search()


def test_importing_loads_no_library():
    program = "import sys; before = set(sys.modules); import imgsearch; print(*set(sys.modules) - before)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", program], text=True).split()
    }
    assert loaded - sys.stdlib_module_names == {"imgsearch"}


def test_the_manuals_examples_run(new_home, monkeypatch, tmp_path):
    home = new_home()
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crawl.warc.gz").symlink_to(min(sample.COLLECTIONS["lisboa-2009"].glob("*.gz")))
    examples, made = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S), {}
    with serving(home.settings, home.solr_url) as url:
        for example in examples:
            exec(example.replace("https://images.example/", url), made)
    assert len(examples) > 4
    assert warcs.digest((tmp_path / "tower.jpg").read_bytes()) == made["best"].digest
    assert [each.digest for each in made["remote"]] == list(made["table"]["digest"]) != []

    (tmp_path / "junk").mkdir()
    (tmp_path / "junk" / "a.warc").write_text("no archive")
    with pytest.raises(imgsearch.UserError, match=r"a.warc is not an ARC"):
        made["archive"].ingest("junk", tmp_path / "junk", classify=False)

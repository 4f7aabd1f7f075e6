import re
from pathlib import Path

import pytest

from imgsearch.core.errors import UserError
from imgsearch.enricher import properties
from imgsearch.enricher.config import Host
from imgsearch.enricher.properties import load_config

ROOT = Path(__file__).parents[2]
JOB = "enricher.envelope.job.web."
CLEAN = f"""# Réglages
enricher.generator.aci.add.uri = http://127.0.0.1:9001/DREADD
enricher.generator.aci.commit.uri = /DRESYNC
enricher.generator.aci.user.agent = Zoekmachine één
enricher.generator.solr.uri = http://localhost:8983/solr/
enricher.generator.documents.per.upload = 5000
enricher.envelope.word.break.min = 300
enricher.envelope.word.break.max = 500
enricher.language.analysis.consideration.threshold = 0
enricher.fetch.roots = my files, /content
enricher.fetch.hosts = example.org, *.example.org:8080
{JOB}generator.type = ACI
{JOB}db.name = Websites
{JOB}result = processed/%y/%m/%d
{JOB}strip.tags = noindex
{JOB}kce.enabled = true
{JOB}format.detection.parameter = dcterms_format
{JOB}format.detection.default = text/html
{JOB}language.detection.parameter = dcterms_language
{JOB}language.detection.supported = nl, en
{JOB}language.detection = nl
{JOB}date.convert.dc.date.from = "dd MMMM yyyy", "dd-MM-yyyy", "yyyy-MM-dd HH:mm"
{JOB}date.convert.dc.date.to = EPOCH
{JOB}date.convert.dc.date.locale = NL
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / "enricher.properties"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(file)

    return load


def test_every_published_key(load, tmp_path):
    config = load(CLEAN)
    job = config.job("WEB")
    assert (config.idol_commit, config.idol_delete) == (
        "http://127.0.0.1:9001/DRESYNC",
        "http://127.0.0.1:9001/DREDELETEREF",
    )
    assert (config.solr_url, config.language_sample) == ("http://localhost:8983/solr", 0)
    assert config.roots == [tmp_path.resolve() / "my files", Path("/content")]
    assert config.hosts == [Host("example.org"), Host("*.example.org", 8080)]
    assert (job.engine, job.collection, job.strip_tags, job.key_content) == ("ACI", "Websites", ["noindex"], True)
    assert (job.fixed_language, job.supported_languages, job.default_format) == ("nl", ["nl", "en"], "text/html")
    assert job.dates["DC.DATE"].convert("3 maart 2010") == "1267574400"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace("é", "\\u00e9").replace("://", "\\://").replace(" = ", "="),
        CLEAN.replace(" = ", ": ").replace("\n", " \t\n\n  "),
        CLEAN.replace('", "', '", \\\n    "'),
        re.sub('"([^"]+)"', r"“\1”", CLEAN),
        CLEAN.replace('"', "").replace("nl, en", '"NL; English"').replace("true", "Yes").replace("= ACI", "= aci"),
        CLEAN.replace("enricher.generator", "Enricher.Generator").replace("= Websites", '= "Websites"'),
        f"Enricher settings\n[main]\n; old\nlog4j.rootLogger = INFO\n{JOB}db.name = Old\n{CLEAN}enricher.token =\n",
    ],
)
def test_the_file_as_people_and_windows_save_it(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enricher.generator.solr.url = http://a", "line 25.*solr.url. Did you mean enricher.generator.solr.uri"),
        ("enrichr.fetch.roots = /a", "enrichr.fetch.roots. Did you mean enricher.fetch.roots"),
        ("fetch.roots = /a", "Did you mean enricher.fetch.roots"),
        ("enricher.colour = red", "unknown key enricher.colour"),
        (f"{JOB}kce.enabeld = true", f"Did you mean {JOB}kce.enabled"),
        (f"{JOB}date.convert.D.form = yyyy", "Did you mean .*D.from"),
        ("enricher.envelope.job.wbe.kce.enabled = true", "job.wbe.kce.enabled.*misspelt"),
        (f"{JOB}kce.enabled = true # on", "true or false"),
        (f"{JOB}generator.type = SOLAR", "SOLAR"),
        (f"{JOB}language.detection.supported = nl, xx", "'xx' is not a language"),
        (f"{JOB}filters = missing", "no installed package has a filter 'missing'"),
        (f"{JOB}result = out/%q", "%q is not"),
        (f'{JOB}date.convert.D.from = "dd-MM-yyyy", "dd QQ yyyy"', '"dd QQ yyyy", Q is not'),
        (f"{JOB}date.convert.D.from = YYYY-MM-DD", "the year is y"),
        (f"{JOB}date.convert.D.from = dd-mm-yyyy", "the month is M"),
        (f"{JOB}date.convert.D.from = yyyy-MM-dd'T", "not closed"),
        (f'{JOB}date.convert.D.from = "yyyy", "dd-MM', "double quotes"),
        (f"{JOB}date.convert.D.to = EPOC", '"EPOC", C is not'),
        (f"{JOB}date.convert.D.to = EPOCH", "D.from is missing"),
        (f"{JOB}date.convert.D.locale = QQ", "locale is 'QQ'"),
        (f"{JOB}date.convert.D.zone = Amsterdam", "Europe/Amsterdam"),
        ("enricher.generator.documents.per.upload = 5.000", "digits only"),
        ("enricher.envelope.word.break.min = 600", "min .600. is over"),
        ("enricher.generator.aci.add.uri =", "set enricher.generator.aci.add.uri"),
        ("enricher.fetch.roots = C:\\docs", "Write / instead"),
        ("enricher.fetch.roots = C:\\users", "line 25.*write /"),
        ("enricher.fetch.hosts = example.org/public", "is not a host"),
    ],
)
def test_a_slip_stops_the_start_and_is_named(load, line, message):
    with pytest.raises(UserError, match=message):
        load(CLEAN + line)


def test_nothing_may_be_fetched_by_default_and_null_is_always_a_job(load):
    config = load(f"{JOB}db.name = Websites")
    assert not config.roots and not config.hosts
    assert (config.job("web").collection_for("Other"), config.job("null").collection_for("Other")) == (
        "Websites",
        "Other",
    )


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match=r"Cannot read.*absent"):
        load_config(tmp_path / "absent")


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/enricher.md").read_text()
    assert [key for key in (*properties._KEYS, *properties._JOB_KEYS) if f"`{key}`" not in manual] == []

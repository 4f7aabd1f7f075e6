import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from imgsearch import sample
from imgsearch.core.settings import Settings
from imgsearch.services import processes, programs, solr
from imgsearch.spark.session import start_session
from tests.homes import Home
from tests.nsfw_weights import nsfw_model_dir

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Both test processes must collect the same names, and made-up bytes may hold the time, as gzip's do."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process has the Spark session, Solr and the cluster, and a second runs the tests that need none of them."""
    for item in items:
        served = {"spark", "solr_url", "servers"} & {*item.fixturenames}
        item.add_marker(pytest.mark.xdist_group("served" if served else "plain"))


@pytest.fixture(scope="session")
def shared_data():
    """Other projects' test files, which are not part of this one."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data")
    return folder


@pytest.fixture(scope="session")
def solr_url(tmp_path_factory):
    """One real SolrCloud for all tests. IMGSEARCH_TEST_SOLR_URL names one that already runs."""
    if url := os.environ.get("IMGSEARCH_TEST_SOLR_URL"):
        yield url
        return
    home = Settings(home=tmp_path_factory.mktemp("solr"), solr_url=None)
    try:
        yield solr.solr_url(home)
    finally:
        processes.stop(home.home, solr.NAME)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The session that every step in this process finds already started."""
    home = Settings(home=tmp_path_factory.mktemp("spark"), spark_master="local[2]")
    return start_session(home, programs.java_home(home), small_job=True)


def _homes(tmp_path_factory, solr_url):
    made = []

    def make(**settings):
        made.append(Home(tmp_path_factory.mktemp("home"), solr_url, **settings))
        return made[-1]

    yield make
    for home in made:
        home.drop_index()


@pytest.fixture
def new_home(tmp_path_factory, solr_url, spark):
    """Call it, with any settings, for a fresh home."""
    yield from _homes(tmp_path_factory, solr_url)


@pytest.fixture(scope="module")
def module_home(tmp_path_factory, solr_url, spark):
    """As `new_home`, for a home that the tests of one file share."""
    yield from _homes(tmp_path_factory, solr_url)


@pytest.fixture(scope="session")
def sample_home(tmp_path_factory, solr_url, spark):
    """The demo's sample, scored by GantMan's model. Tests must leave it as it is."""
    home = Home(tmp_path_factory.mktemp("sample"), solr_url, model_dir=nsfw_model_dir(), ocr="on")
    for name, folder in sample.COLLECTIONS.items():
        home.ingest(name, folder, classify=True)
    yield home
    home.drop_index()

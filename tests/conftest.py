import os
import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from imgsearch import sample
from imgsearch.core.settings import Settings
from imgsearch.services import processes, programs, solr
from imgsearch.spark.session import start_session
from tests.homes import Home
from tests.nsfw_weights import nsfw_model_dir

SOLR_HOME = "TESTS_SOLR_HOME"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Both test processes must collect the same names, and made-up bytes may hold the time, as gzip's do."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs the tests that need Spark, and a second runs Airflow's, which mostly wait, and the rest."""
    for item in items:
        is_first = {"spark", "servers"} & {*item.fixturenames} and item.path.name != "test_running.py"
        item.add_marker(pytest.mark.xdist_group("spark" if is_first else "rest"))


def pytest_configure(config):
    """The process that starts the others names the home of the Solr that they share."""
    if not hasattr(config, "workerinput"):
        os.environ[SOLR_HOME] = tempfile.mkdtemp(prefix="imgsearch-tests-")


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        processes.stop(Path(os.environ[SOLR_HOME]), solr.NAME)
        shutil.rmtree(os.environ[SOLR_HOME], ignore_errors=True)


@pytest.fixture(scope="session")
def shared_data():
    """Other projects' test files, which are not part of this one."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data")
    return folder


@pytest.fixture(scope="session")
def solr_url():
    """One real SolrCloud for all tests. IMGSEARCH_TEST_SOLR_URL names one that already runs."""
    if url := os.environ.get("IMGSEARCH_TEST_SOLR_URL"):
        return url
    home = Path(os.environ[SOLR_HOME])
    with FileLock(home / "tests.lock"):
        return solr.solr_url(Settings(home=home, solr_url=None))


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

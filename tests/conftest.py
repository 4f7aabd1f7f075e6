import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from imgsearch.core.settings import Settings
from imgsearch.services import processes, solr

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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

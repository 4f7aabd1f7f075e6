import json

import pytest

from imgsearch import sample
from tests.dags.runs import processes_of, succeeds
from tests.homes import placeless
from tests.nsfw_weights import nsfw_model_dir

NAME = "lisboa-2009"


@pytest.mark.cluster  # it takes minutes, and test_running.py compares a triggered run with an ingest too
def test_dags_test_on_a_new_home_gives_the_export_of_ingest(new_home):
    ingested, home = (new_home(model_dir=nsfw_model_dir(), spark_master="local[2]", ocr="on") for _ in range(2))
    ingested.ingest(NAME, sample.COLLECTIONS[NAME], classify=True)
    home.configure(solr_url=None)
    home.register(NAME, sample.COLLECTIONS[NAME])
    try:
        listed = json.loads(succeeds(home, "airflow", "dags", "list", "--output", "json").stdout)
        assert {dag["dag_id"] for dag in listed} == {"imgsearch-backlog", "imgsearch-daily", f"imgsearch_{NAME}"}
        succeeds(home, "airflow", "dags", "test", f"imgsearch_{NAME}")
        exported = [json.loads(line) for line in succeeds(home, "export").stdout.splitlines()]
    finally:
        home.command("down")
    assert any(document["imgText"] for document in exported)
    assert placeless(exported) == ingested.export()
    assert len(exported) > 10 and all("porn" in document for document in exported)
    assert processes_of(home) == []

import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from imgsearch.core import registry
from imgsearch.core.settings import Settings
from imgsearch.operations.runs.backfill import Request
from imgsearch.services import airflow_setup
from imgsearch.steps import extract
from imgsearch.steps.flow import STEPS, definition

_PARSE = """
import json, os, runpy, sys

import airflow
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG
from airflow.sdk.definitions._internal.contextmanager import DagContext

touched = []
outside = ("socket.connect", "socket.getaddrinfo", "sqlite3.connect")
sys.addaudithook(lambda event, _: touched.append(event) if event in outside else None)
DagContext.current_autoregister_module_name = "__main__"

def parse():
    DagContext.autoregistered_dags.clear()
    runpy.run_path(os.environ["AIRFLOW__CORE__DAGS_FOLDER"] + "/imgsearch_dags.py")
    return {dag.dag_id: dag for dag, _ in DagContext.autoregistered_dags}

def describe(task):
    facts = {"spark": isinstance(task, SparkSubmitOperator), "queue": task.queue, "retries": task.retries}
    facts |= {"doc": task.doc_md, "workers": task.is_mapped and len(task.expand_input.value["worker"])}
    return facts | {"pool": task.pool, "after": sorted(task.upstream_task_ids)}

before = set(sys.modules)
dags = {
    name: {"schedule": dag.schedule, "form": dag.params.dump(), "tasks": {t.task_id: describe(t) for t in dag.tasks}}
    | {"doc": dag.doc_md}
    for name, dag in parse().items()
}
os.environ["_AIRFLOW_PARSING_CONTEXT_DAG_ID"] = "imgsearch_crawl-7"
imported = sorted({name.partition(".")[0] for name in set(sys.modules) - before})
with open(sys.argv[1], "w") as out:
    json.dump({"dags": dags, "in_a_task": list(parse()), "touched": touched, "imported": imported}, out)
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"))
    for name in ["daily", "eleições.2009", *(f"crawl-{number}" for number in range(198))]:
        registry.save(settings.home, registry.Entry(name, "0 3 * * *" if name == "crawl-7" else None))
    out = settings.home / "parsed.json"
    environment = airflow_setup.environment(settings) | {"IMGSEARCH_CLASSIFY_TASKS": "3"}
    subprocess.run([sys.executable, "-c", _PARSE, out], env=environment, check=True)
    return json.loads(out.read_text())


def test_each_collection_has_a_dag_with_its_schedule(parsed):
    schedules = {name: dag["schedule"] for name, dag in parsed["dags"].items()}
    assert len(schedules) == 202
    assert {"imgsearch_daily", "imgsearch_eleições.2009"} < set(schedules)
    assert {name: cron for name, cron in schedules.items() if cron} == {
        "imgsearch_crawl-7": "0 3 * * *",
        "imgsearch-daily": "5 0 * * *",
        "imgsearch-backlog": "35 * * * *",
    }


def test_parsing_uses_no_network_no_database_and_no_heavy_library(parsed):
    assert parsed["touched"] == []
    assert not {"pyspark", "keras", "tensorflow", "openvino", "PIL"} & set(parsed["imported"])


def test_a_task_builds_only_its_own_dag(parsed):
    assert parsed["in_a_task"] == ["imgsearch_crawl-7"]


def test_the_steps_are_wired_in_order(parsed):
    tasks = parsed["dags"]["imgsearch_crawl-0"]["tasks"]
    assert list(tasks) == [*STEPS, "index_texts", "report"]
    assert {name: " ".join(task["after"]) for name, task in tasks.items()} == {
        "discover": "",
        "extract": "discover",
        "dedup": "extract",
        "thumbnail": "extract",
        "merge": "dedup",
        "group": "dedup thumbnail",
        "classify": "merge thumbnail",
        "index_texts": "group merge thumbnail",
        "index": "classify group index_texts merge thumbnail",
        "keys": "classify dedup extract group index merge thumbnail",
        "warm_up": "index",
        "ocr": "classify index keys thumbnail",
        "report": "ocr warm_up",
    }
    spark_steps = [step for step in STEPS if definition(step).needs_spark]
    assert tuple(name for name, task in tasks.items() if task["spark"]) == (*spark_steps, "index_texts")
    assert {name: task["workers"] for name, task in tasks.items() if task["workers"]} == {"classify": 3, "ocr": 3}
    assert [name for name, task in tasks.items() if task["queue"] == "gpu"] == ["classify"]
    assert all(tasks[step]["retries"] for step in STEPS)


@pytest.mark.parametrize("dag", ["imgsearch_crawl-0", "imgsearch-backlog"])
def test_the_models_have_pools_of_their_own(parsed, dag):
    pools = {name: task["pool"] for name, task in parsed["dags"][dag]["tasks"].items() if task["workers"]}
    assert pools == {"classify": "imgsearch_classify", "ocr": "imgsearch_ocr"}


def test_the_form_is_a_request_for_what_is_new(parsed):
    assert parsed["dags"]["imgsearch_crawl-0"]["form"] == asdict(Request())


def test_the_daily_dag_merges_and_indexes_before_it_cleans(parsed):
    order = {name: task["after"] for name, task in parsed["dags"]["imgsearch-daily"]["tasks"].items()}
    assert order == {
        "merge": [],
        "index": ["merge"],
        "keys": ["index", "merge"],
        "warm_up": ["index"],
        "clean": ["keys", "warm_up"],
    }


def test_each_dag_and_task_shows_its_docstring(parsed):
    dags = [parsed["dags"][name] for name in ("imgsearch_crawl-0", "imgsearch-daily")]
    assert all(each["doc"] for dag in dags for each in (dag, *dag["tasks"].values()))
    assert dags[0]["tasks"]["extract"]["doc"] == extract.__doc__

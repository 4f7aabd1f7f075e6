"""The shape of docker-compose.yaml, made of real processes and reached by settings alone."""

import json
import sys

import pytest

from imgsearch import sample
from imgsearch.index import collections
from imgsearch.services import airflow_api, processes
from tests.dags.runs import Run, processes_of, succeeds
from tests.homes import Home, placeless
from tests.nsfw_weights import nsfw_model_dir

pytestmark = pytest.mark.cluster

ON_S3, ON_HTTP = sample.COLLECTIONS


@pytest.fixture(scope="module")
def home(tmp_path_factory, postgres_url, redis_url, solr_cloud, spark_cluster):
    home = Home(
        tmp_path_factory.mktemp("home"),
        solr_cloud,
        store_url="s3://archives/store",
        ledger_url=postgres_url,
        airflow_database_url=postgres_url,
        airflow_broker_url=redis_url,
        spark_master=spark_cluster[0],
        solr_shards=2,
        solr_replicas=2,
        model_dir=nsfw_model_dir(),
        ocr="on",
    )
    (home.settings.home / "imgsearch.toml").write_text(
        '[spark_conf]\n"spark.executor.extraJavaOptions" = "-XX:TieredStopAtLevel=1"\n'
        '"spark.scheduler.minRegisteredResourcesRatio" = "1"\n"spark.cores.max" = "2"\n'
    )
    yield home
    home.command("down")
    home.store.ledger.close()


@pytest.fixture(scope="module")
def airflow(home):
    succeeds(home, "up")
    for queue in ("default", "gpu"):
        worker = ["airflow", "celery", "worker", "--queues", queue, "--celery-hostname", queue, "--concurrency", "2"]
        # On one machine, this is how a task's record comes to name its worker.
        named = {"AIRFLOW__CORE__HOSTNAME_CALLABLE": "getpass.getuser", "LOGNAME": f"{queue}-worker"}
        command = [sys.executable, "-P", "-m", "imgsearch", *worker]
        processes.start(home.settings.home, f"{queue}-worker", command, home.env | named)
    return airflow_api.connect(home.settings)


@pytest.fixture(scope="module")
def run_from_s3(home, airflow, bucket):
    for file in sample.COLLECTIONS[ON_S3].iterdir():
        bucket[0].put_file(str(file), f"archives/{ON_S3}/{file.name}")
    succeeds(home, "register", ON_S3, f"s3://archives/{ON_S3}")
    assert Run(airflow, "imgsearch-daily", "scheduled").state == "success"
    airflow.check_ready(ON_S3)
    return Run(airflow, f"imgsearch_{ON_S3}", airflow.trigger(ON_S3, {}))


@pytest.fixture(scope="module")
def ingest_from_http(home, run_from_s3, bucket):
    files, address = bucket
    archives = sorted(sample.COLLECTIONS[ON_HTTP].iterdir())
    for file in archives:
        files.put_file(str(file), f"archives/{file.name}")
    return succeeds(home, "ingest", ON_HTTP, *(f"{address}/{file.name}" for file in archives))


def test_only_the_gpu_worker_gets_classify(run_from_s3):
    assert run_from_s3.state == "success"
    assert run_from_s3.tasks_in("success") >= set(run_from_s3.tasks) - {
        "keys",
        "index",
    }  # index_texts may have the scores
    workers = {name: task["hostname"] for name, task in run_from_s3.tasks.items()}
    assert workers.pop("classify") == "gpu-worker"
    assert set(workers.values()) == {"default-worker"}


def test_each_spark_step_ran_on_the_master_and_on_both_workers(run_from_s3, spark_cluster, servers):
    assert (count := len(spark_cluster[1]()["completedapps"])) >= 5
    assert {len(list((servers.folder / f"spark-worker-{number}").glob("app-*"))) for number in (1, 2)} == {count}


def test_the_index_has_shards_and_replicas_on_both_nodes_and_all_are_warmed(home, run_from_s3):
    name = collections.current(home.solr, home.settings)
    shards = home.solr.admin("CLUSTERSTATUS", collection=name)["cluster"]["collections"][name]["shards"]
    assert [len({replica["node_name"] for replica in shard["replicas"].values()}) for shard in shards.values()] == [
        2,
        2,
    ]
    assert run_from_s3.xcom("warm_up") == {"cores_touched": 4, "queries": 50}


def test_the_cluster_gives_the_export_of_a_single_machine(home, ingest_from_http, sample_home):
    port = processes.saved_port(home.settings.home, "web")  # which is 8080 only if that was free
    lines = succeeds(home, "export").stdout.replace(f"//127.0.0.1:{port}/", "//127.0.0.1:8080/").splitlines()
    exported = [json.loads(line) for line in lines]
    assert placeless(exported) == sample_home.export()
    assert {name for document in exported for name in document["collection"]} == {ON_S3, ON_HTTP}
    assert not list(home.settings.home.glob("**/*.db")), "the ledger and Airflow's database are in Postgres"


def test_down_stops_the_workers_too(home, airflow):
    succeeds(home, "down")
    assert processes_of(home) == []

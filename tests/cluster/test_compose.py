"""No container is started: this checks what docker-compose makes of the files."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from imgsearch.core.settings import load_settings
from imgsearch.services import airflow_setup

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=[["docker-compose.yaml"], ["docker-compose.yaml", "docker/gpu.yaml"]])
def services(request, tools):
    command = [tools / "docker-compose", *(f"--file={name}" for name in request.param), "config", "--format=json"]
    done = subprocess.run(command, cwd=ROOT, env={"POSTGRES_PASSWORD": "a1"}, check=True, capture_output=True)
    return json.loads(done.stdout)["services"]


def test_nothing_starts_without_a_password_for_postgres(tools):
    command = [tools / "docker-compose", "--env-file=/dev/null", "config"]
    done = subprocess.run(command, cwd=ROOT, env={}, capture_output=True, text=True)
    assert done.returncode and "POSTGRES_PASSWORD" in done.stderr


def test_each_queue_has_its_worker(services):
    commands = {name: service.get("command") or [] for name, service in services.items()}
    queues = {name: words[words.index("--queues") + 1] for name, words in commands.items() if "--queues" in words}
    assert queues == {"worker": "default", "gpu-worker": "gpu"}


def test_only_the_two_pages_are_published_and_only_on_loopback(services):
    published = {name: port["host_ip"] for name, service in services.items() for port in service.get("ports", [])}
    assert published == {"airflow-api": "127.0.0.1", "web": "127.0.0.1"}


def test_the_variables_set_up_airflow_on_celery_and_postgres(services, monkeypatch, tmp_path):
    for name, value in {**services["worker"]["environment"], "IMGSEARCH_HOME": str(tmp_path)}.items():
        if value:
            monkeypatch.setenv(name, value)
    settings = load_settings()
    environment = airflow_setup.environment(settings)
    assert environment["AIRFLOW__CORE__EXECUTOR"] == "CeleryExecutor"
    assert "@postgres/" in environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"]
    assert environment[airflow_setup.EXECUTION_URL] == f"http://airflow-api:{settings.airflow_port}/execution/"


def test_the_dockerfile_copies_only_what_exists_and_is_let_in():
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    copies = [line.split()[1:-1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("COPY")]
    for path in (path for paths in copies for path in paths):
        assert (ROOT / path).exists() and Path(path).parts[0] in let_in


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool comes with Debian's package prometheus")
def test_promtool_accepts_the_alert_rules_and_they_name_real_metrics():
    subprocess.run(["promtool", "check", "rules", rules := ROOT / "docker/alerts.yaml"], check=True)
    source = (ROOT / "include/imgsearch/web/monitoring.py").read_text()
    names = {name.removesuffix("_total") for name in re.findall(r"imgsearch_(\w+)", rules.read_text())}
    assert names and all(re.search(f'"(imgsearch_)?{name}"', source) for name in names)


def test_no_two_services_build_one_image_and_the_queue_outlives_down(services):
    built = [service.get("image", name) for name, service in services.items() if "build" in service]
    assert len(built) == len(set(built)) > 1
    assert services["redis"]["volumes"] and "AWS_SESSION_TOKEN" in services["worker"]["environment"]

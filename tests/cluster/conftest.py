"""A cluster's worth of real servers, all on loopback. Their programs come from conda-forge on first need."""

import asyncio
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import s3fs

from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import processes, programs, solr
from imgsearch.spark.session import spark_environment
from tests.dags.runs import wait_for


class Servers:
    def __init__(self, folder):
        self.folder, self.settings, self._ports = folder, Settings(home=folder, solr_memory="512m"), set()

    def port(self, also=()):
        while True:
            port = processes.claim_port(self.folder, secrets.token_hex(4), also=also)
            wanted = {port + offset for offset in (0, *also)}
            if not wanted & self._ports:
                self._ports |= wanted
                return port

    def start(self, name, command, port=None, cwd=None, **env):
        processes.start(self.folder, name, [str(word) for word in command], {**os.environ, **env}, cwd)
        if port:
            processes.wait_until(self.folder, name, lambda: not processes.port_is_free(port))


def _install(specs, prefix):
    asyncio.run(programs._install(specs, prefix, Settings().cache_dir / "conda"))
    return prefix / "bin"


def _json(url):
    with suppress(httpx.HTTPError, ValueError):
        return httpx.get(url, trust_env=False, timeout=30).json()
    return {}


@pytest.fixture(scope="session")
def tools():
    prefix = Settings().cache_dir / "programs" / "cluster-tests"
    if not (prefix / ".complete").exists():
        _install(["redis-server", "seaweedfs", "docker-compose"], prefix)
        (prefix / ".complete").touch()
    return prefix / "bin"


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    servers = Servers(tmp_path_factory.mktemp("servers"))
    yield servers
    for name in reversed(processes.names(servers.folder)):
        processes.stop(servers.folder, name, patience=5)


@pytest.fixture(scope="session")
def postgres_url(servers):
    """Postgres refuses to run as root, and another user may not enter root's cache, so it gets a folder in /tmp."""
    with tempfile.TemporaryDirectory(prefix="imgsearch-postgres-") as name:
        folder, port = Path(name), servers.port()
        binaries, user = _install(["postgresql"], folder / "prefix"), "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run([binaries / program, "-D", folder / "data", *arguments], user=user, cwd=folder, check=True)

        call("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -F -N 200"
        call("pg_ctl", "--log", folder / "log", "--options", options, "--wait", "start")
        yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        call("pg_ctl", "--mode", "immediate", "--wait", "stop")


@pytest.fixture(scope="session")
def redis_url(servers, tools):
    port = servers.port()
    servers.start("redis", [tools / "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], port)
    return f"redis://127.0.0.1:{port}/0"


@pytest.fixture(scope="session")
def bucket(servers, tools):
    """SeaweedFS with one bucket: its file system, the AWS_* variables that reach it, and its address by plain HTTP."""
    key, secret, data = "tests", secrets.token_hex(16), servers.folder / "seaweed"
    data.mkdir()
    user = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (data / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": servers.port() for part in parts for kind in ("", ".grpc")}
    options = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": data, "s3.config": data / "s3.json", **ports}
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 16, "s3.port.iceberg": 0}
    command = [tools / "weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    servers.start("seaweed", command, ports["s3.port"])
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    variables = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_ENDPOINT_URL": endpoint}
    variables |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        files = s3fs.S3FileSystem()
        files.mkdir("archives")
        yield files, f"http://127.0.0.1:{ports['filer.port']}/buckets/archives"


@pytest.fixture(scope="session")
def solr_cloud(servers):
    """Two nodes, the first with the ZooKeeper."""
    first, second = servers.port(also=[1000]), servers.port()
    for port, zookeeper in ((first, None), (second, f"127.0.0.1:{first + 1000}")):
        (data := servers.folder / f"solr-{port}").mkdir()
        command = solr.node_command(servers.settings, data, port, zookeeper)
        servers.start(f"solr-{port}", command, cwd=programs.solr_install(servers.settings) / "server")
        health = f"http://127.0.0.1:{port}/solr/admin/info/health"
        processes.wait_until(servers.folder, f"solr-{port}", lambda url=health: _json(url).get("status") == "OK")
    url = f"http://127.0.0.1:{first}/solr"
    wait_for(lambda: len(Solr(url).admin("CLUSTERSTATUS")["cluster"]["live_nodes"]) == 2)
    return url


@pytest.fixture(scope="session")
def spark_cluster(servers, bucket):
    """A standalone master with two workers, which inherit the bucket's variables. Returns its URL and its status."""
    env = spark_environment(programs.java_home(servers.settings)) | {"SPARK_LOCAL_IP": "127.0.0.1"}
    env["SPARK_DAEMON_JAVA_OPTS"] = "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1"
    port, status_port = servers.port(), servers.port()

    def daemon(name, *arguments):
        return [
            f"{env['SPARK_HOME']}/bin/spark-class",
            f"org.apache.spark.deploy.{name}",
            "-h",
            "127.0.0.1",
            *arguments,
        ]

    def status():
        return _json(f"http://127.0.0.1:{status_port}/json/")

    url = f"spark://127.0.0.1:{port}"
    servers.start("spark-master", daemon("master.Master", "--port", port, "--webui-port", status_port), port, **env)
    for name in ("spark-worker-1", "spark-worker-2"):
        options = ["--cores", 1, "--memory", "1g", "--webui-port", servers.port(), "--work-dir", servers.folder / name]
        servers.start(name, daemon("worker.Worker", *options, url), **env)
    wait_for(lambda: status().get("aliveworkers") == 2)
    return url, status

"""A backup between two databases of Postgres, and a machine that only serves."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import psycopg
import pytest

from imgsearch import sample
from imgsearch.services import processes
from tests.operations.maintenance.test_backup import restores

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]


def test_a_ledger_in_postgres_is_backed_up_and_restored(postgres_url, new_home, tmp_path, monkeypatch):
    with psycopg.connect(postgres_url, autocommit=True) as database:
        for name in ("backed_up", "restored"):
            database.execute(f"CREATE DATABASE {name}")
    server = postgres_url.rpartition("/")[0]
    restores(
        new_home(ledger_url=f"{server}/backed_up"), new_home, tmp_path, monkeypatch, ledger_url=f"{server}/restored"
    )


def test_a_small_installation_serves_everything_from_a_compiled_model(new_home, servers, tmp_path):
    (home := new_home()).ingest("sample", sample.COLLECTIONS["science-2016"], classify=True)
    assert home.command("search", "--mode", "visual", "cat").returncode == 0
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "small/bin/python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "small"], check=True)
    install = [uv, "pip", "install", "-q", "--system-certs", "--python", python, "--no-deps"]
    subprocess.run([*install, "-r", ROOT / "requirements-serve.txt", ROOT], check=True)
    files = [file for file in (tmp_path / "small").rglob("*") if file.is_file() and not file.is_symlink()]
    assert sum(file.stat().st_size for file in files) < 10**9
    assert not {"airflow", "pyspark", "tensorflow", "keras"} & {file.name for file in tmp_path.glob("small/lib/*/*/*")}
    command, env = [python, "-P", "-m", "imgsearch"], home.env | {"PYTHONPATH": ""}
    servers.start("small", [*command, "serve", "--port", port := servers.port()], port, **env)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:

        def get(path):
            return client.get(path).raise_for_status()

        cat = get("/imagesearch?q=a+cat&mode=visual").json()["responseItems"][0]
        assert "cat" in cat["imgAlt"][0].lower() and "og:image" in get(f"/?image={cat['imgDigest']}").text
        assert len(get(f"/images/{cat['imgDigest']}/history?versions=copies").json()["versionItems"]) == 2
        original = get(f"/images/{cat['imgDigest']}/original").content
        assert client.post("/imagesearch?match=copies", content=original).json()["totalItems"] == 2
        assert "metadata.csv" in zipfile.ZipFile(io.BytesIO(get("/export?q=the+cat&format=dataset").content)).namelist()
        assert "imgsearch_up 1" in get("/metrics").text
    processes.stop(servers.folder, "small")
    assert subprocess.run([*command, "doctor"], env=env).returncode == 0
    refused = subprocess.run([*command, "rebuild"], env=env, capture_output=True, text=True)
    assert "full installation" in refused.stderr

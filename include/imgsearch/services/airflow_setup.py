"""Airflow set up for one home: its configuration, its secrets and its database. It runs in other processes."""

import base64
import hashlib
import json
import os
import re
import secrets
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from imgsearch.core import registry
from imgsearch.core.bundled import bundled
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import ENV_PREFIX, Settings
from imgsearch.services import processes

USER = "admin"
PORT_NAME = "airflow"
PREFERRED_PORT = 8081
EXECUTION_URL = "AIRFLOW__CORE__EXECUTION_API_SERVER_URL"

_LONGEST_STEP_SECONDS = 30 * 86_400
_POOLED_STEPS = ("classify", "ocr")  # they run for an hour at a time, and must leave slots for the others

# Their log servers listen on every address. None is needed, since task logs are in the home that all workers share.
_SERVE_LOGS = (["scheduler"], ["triggerer"], ["celery", "worker"])


def dag_id(collection: str) -> str:
    return f"imgsearch_{collection}"


def pool(step: str) -> str:
    return f"imgsearch_{step}"


def command(arguments: Sequence[str]) -> list[str]:
    if arguments[0] == "standalone":
        raise UserError("`airflow standalone` listens on every address. Use `imgsearch up`.")
    serves_logs = any(list(arguments[: len(words)]) == words for words in _SERVE_LOGS)
    return [sys.executable, "-P", "-m", "airflow", *arguments, *(["--skip-serve-logs"] if serves_logs else [])]


def port(settings: Settings) -> int:
    known = settings.airflow_port or processes.saved_port(settings.home, PORT_NAME)
    return known or processes.claim_port(settings.home, PORT_NAME, PREFERRED_PORT)


def passwords(settings: Settings) -> Path:
    return _folder(settings) / "passwords.json"


def password(settings: Settings) -> str:
    return _secret_file(passwords(settings), lambda: {USER: secrets.token_urlsafe(15)}).get(USER, "")


def environment(settings: Settings) -> dict[str, str]:
    """The user's AIRFLOW__* variables may tune this Airflow, but not point it at the data of another."""
    password(settings)
    given = dict(os.environ)
    for name, value in settings:  # tasks run in another folder
        if isinstance(value, Path) and (name == "home" or ENV_PREFIX + name.upper() in given):
            given[ENV_PREFIX + name.upper()] = str(value)
    own = {
        "AIRFLOW_HOME": str(_folder(settings)),
        "AIRFLOW_CONFIG": str(_config_file(settings)),
        "no_proxy": _joined(given.get("no_proxy") or given.get("NO_PROXY"), "127.0.0.1"),
        # Airflow prints this warning on standard output, ahead of the JSON that was asked for.
        "PYTHONWARNINGS": _joined(given.get("PYTHONWARNINGS"), "ignore:Could not import graphviz"),
    }
    given.setdefault("AIRFLOW_CONN_SMTP_DEFAULT", settings.smtp_url)
    return _variables(_defaults(settings)) | given | _variables(_fixed(settings)) | own


def prepare_for(settings: Settings, arguments: Sequence[str]) -> None:
    """Does what Airflow's command with these arguments takes for granted."""
    if arguments[0] in ("db", "version", "cheat-sheet") or {"-h", "--help"} & set(arguments):
        return
    migrate(settings)
    if arguments[0] in ("dags", "tasks", "backfill") and list(arguments[1:2]) not in (["test"], ["reserialize"]):
        # These read DAGs from the database, where a DAG processor may not have put them yet.
        files = [file.stat().st_mtime for file in sorted(bundled("dags").glob("*.py"))]
        state = (_database_stamp(settings), registry.entries(settings.home), files)
        _once(settings, ["dags", "reserialize"], repr(state), "Reading the DAGs")


def migrate(settings: Settings) -> None:
    folder = _folder(settings)
    with FileLock(folder / "setup.lock"):
        if not settings.airflow_database_url and not (folder / "airflow.db").exists():
            for stamp in folder.glob("*.done"):
                stamp.unlink()
    _once(settings, ["db", "migrate"], _database_stamp(settings), "Setting up Airflow's database (once)")
    pools = {
        pool(step): {"slots": settings.classify_tasks, "description": f"The workers of {step}, for all collections"}
        for step in _POOLED_STEPS
    }
    file = folder / "pools.json"
    with FileLock(folder / "setup.lock"):
        file.write_text(json.dumps(pools))
    _once(settings, ["pools", "import", str(file)], f"{_database_stamp(settings)} {pools}", "Making Airflow's pools")


def _defaults(settings: Settings) -> dict[str, object]:
    pooled_slots = len(_POOLED_STEPS) * settings.classify_tasks
    curators = [f"{name}:viewer" for name in settings.curators if name != USER]
    options: dict[str, object] = {
        "api.host": "127.0.0.1",
        "api.instance_name": "imgsearch",
        "celery.flower_host": "127.0.0.1",
        "celery.worker_concurrency": 4,
        "core.dag_ignore_file_syntax": "regexp",  # the default puts a warning in every task's log
        "core.dagbag_import_timeout": 120,
        "core.dags_are_paused_at_creation": False,
        "core.execution_api_server_url": f"http://127.0.0.1:{port(settings)}/execution/",
        "core.hostname_callable": "socket.gethostname",  # the default asks DNS
        "core.max_active_tasks_per_dag": 16 + pooled_slots,
        "core.parallelism": 2 + pooled_slots,  # most tasks are a JVM
        "core.simple_auth_manager_users": ",".join([f"{USER}:admin", *curators]),
        "dag_processor.dag_file_processor_timeout": 300,
        "scheduler.orphaned_tasks_check_interval": 60,  # how soon a task that `down` cut short starts again
        "scheduler.scheduler_health_check_server_host": "127.0.0.1",
        "workers.execution_api_timeout": 60,  # Spark may be using every core
    }
    if broker := settings.airflow_broker_url:
        # A step of a large crawl runs, and keeps the next waiting for its worker, for longer than Airflow expects.
        options |= {"core.parallelism": 32 + pooled_slots, "scheduler.task_queued_timeout": _LONGEST_STEP_SECONDS}
        if broker.startswith("redis"):
            options["celery_broker_transport_options.visibility_timeout"] = _LONGEST_STEP_SECONDS
    return options


def _fixed(settings: Settings) -> dict[str, object]:
    folder = _folder(settings)
    executor = {"core.executor": "LocalExecutor"}
    if settings.airflow_broker_url:
        executor = {"core.executor": "CeleryExecutor", "celery.broker_url": settings.airflow_broker_url}
    return {
        "api.port": port(settings),
        "core.dags_folder": bundled("dags"),
        "core.load_examples": False,
        "core.plugins_folder": bundled("plugins"),
        "core.simple_auth_manager_all_admins": False,
        "core.simple_auth_manager_passwords_file": passwords(settings),
        "database.sql_alchemy_conn": _database(settings),
        **executor,
        **_secret_file(folder / "keys.json", _new_keys),
    }


def _variables(options: dict[str, object]) -> dict[str, str]:
    return {f"AIRFLOW__{name.replace('.', '__').upper()}": str(value) for name, value in options.items()}


def _joined(given: str | None, ours: str) -> str:
    return f"{given},{ours}" if given else ours


def _database(settings: Settings) -> str:
    if settings.airflow_database_url:
        return re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", settings.airflow_database_url)
    if settings.airflow_broker_url:
        raise UserError("Celery workers cannot share SQLite: with airflow_broker_url, set airflow_database_url too.")
    return f"sqlite:///{_folder(settings) / 'airflow.db'}?timeout=60"


def _database_stamp(settings: Settings) -> str:
    return f"{version('apache-airflow')} {_database(settings)}"


def _once(settings: Settings, arguments: list[str], state: str, doing: str) -> None:
    """Runs an Airflow command unless it has succeeded before in this `state`."""
    folder = _folder(settings)
    digest = hashlib.sha256(state.encode()).hexdigest()
    stamp = folder / f"{arguments[1]}.done"
    log = processes.log_file(settings.home, "airflow-setup")
    with FileLock(folder / "setup.lock"):
        if stamp.exists() and stamp.read_text() == digest:
            return
        say(doing, "dim")
        log.parent.mkdir(exist_ok=True)
        with log.open("wb") as out:
            env = environment(settings)
            done = subprocess.run(command(arguments), env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        if done.returncode:
            causes = re.findall(r"^[\w.]+(?:Error|Exception): (.+)", log.read_text(errors="replace"), re.M)
            cause = f": {causes[-1].rstrip('.')}" if causes else ""
            raise UserError(f"`airflow {' '.join(arguments)}` failed{cause}. See {log}.")
        stamp.write_text(digest)


def _folder(settings: Settings) -> Path:
    folder = settings.home / "airflow"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _config_file(settings: Settings) -> Path:
    """Without one, Airflow writes down all of today's defaults, which would outlive an upgrade."""
    file = _folder(settings) / "airflow.cfg"
    if not file.exists():
        file.touch(mode=0o600)
    return file


def _new_keys() -> dict[str, str]:
    return {
        "api.secret_key": secrets.token_urlsafe(64),
        "api_auth.jwt_secret": secrets.token_urlsafe(64),
        "core.fernet_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    }


def _secret_file(file: Path, make: Callable[[], dict[str, str]]) -> dict[str, str]:
    with FileLock(file.parent / "secrets.lock"):
        if not file.exists():
            draft = file.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(make()) + "\n")
            draft.replace(file)
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{file} is not a JSON object: {error}. Mend it, or delete it to get a new one.") from error

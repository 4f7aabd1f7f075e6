"""Starting and stopping all of a home's services together."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import airflow_setup, processes, solr
from imgsearch.services.airflow_api import SERVER

_WEB = "web"
_SCHEDULER = "airflow-scheduler"
_PROCESSOR = "airflow-dag-processor"
_HEARTBEATS = {_SCHEDULER: "scheduler", _PROCESSOR: "dag_processor"}

# Inherited by all that a service starts, so that a task is marked even after its scheduler was killed.
_MARK = "_IMGSEARCH_UP"


def up(settings: Settings) -> dict[str, str]:
    """Starts what is not running, waits until all of it answers, and returns the addresses."""
    home = settings.home
    (home / "run").mkdir(parents=True, exist_ok=True)
    with FileLock(settings.cache_dir / "up.lock"):  # homes take turns, or two could choose the same free port
        if settings.solr_url:
            Solr(settings.solr_url).aliases()
        web_port = _port(home, _WEB, _WEB, settings.port, 8080, "port")
        before = processes.saved_port(home, airflow_setup.PORT_NAME)
        port = _port(
            home, SERVER, airflow_setup.PORT_NAME, settings.airflow_port, airflow_setup.PREFERRED_PORT, "airflow_port"
        )
        if port != before:
            processes.stop(home, _SCHEDULER, patience=5)  # its tasks would report to the old port
        if not settings.solr_url:
            solr.start(settings)
        airflow_setup.migrate(settings)

        since = datetime.now(UTC)
        airflow = f"http://127.0.0.1:{port}"
        web = _web_address(settings.host, web_port)
        _start(settings, _WEB, [sys.executable, "-P", "-m", "imgsearch", "serve", "--port", str(web_port)])
        for name in (SERVER, _PROCESSOR):
            _start(settings, name, airflow_setup.command([name.removeprefix("airflow-")]))
        # A run that is due starts at once, and its tasks need the API.
        processes.wait_until(home, SERVER, partial(_serves, home, SERVER, f"{airflow}/api/v2/version"))
        _start(settings, _SCHEDULER, airflow_setup.command(["scheduler"]))
        for name, part in _HEARTBEATS.items():
            processes.wait_until(home, name, partial(_has_beaten, airflow, part, since))
        solr_url = solr.solr_url(settings)
        processes.wait_until(home, _WEB, partial(_serves, home, _WEB, f"{web}/health"))
    return {"Search": f"{web}/", "Airflow": f"{airflow}/", "Solr": f"{solr_url}/"}


def down(home: Path) -> list[str]:
    """Returns the names of what was running. A task that is cut short is tried again after the next `up`."""
    names = processes.names(home)
    stopped = []
    # The scheduler goes first, while its tasks can still tell the API that they were stopped.
    for batch in ([name for name in names if name == _SCHEDULER], [name for name in names if name != _SCHEDULER]):
        with ThreadPoolExecutor() as pool:
            ended = pool.map(lambda name: processes.stop(home, name, 30 if name == solr.NAME else 5), batch)
            stopped += [name for name, was_running in zip(batch, ended, strict=True) if was_running]
    if strays := _marked(home):
        for stray in strays:
            with suppress(psutil.NoSuchProcess):
                stray.kill()
        psutil.wait_procs(strays, timeout=5)
        stopped.append(f"{len(strays)} leftover processes")
    return stopped


def _port(home: Path, process: str, name: str, chosen: int | None, preferred: int, setting: str) -> int:
    if processes.running(home, process) and (saved := processes.saved_port(home, name)):
        if chosen not in (None, saved):
            raise UserError(f"The setting {setting} is {chosen}, but {process} runs on {saved}. Run `imgsearch down`.")
        return saved
    if chosen is None:
        return processes.claim_port(home, name, preferred)
    if not processes.port_is_free(chosen):
        raise UserError(f"Port {chosen} is in use. Stop what listens there, or change the setting {setting}.")
    (home / "run" / f"{name}.port").write_text(str(chosen))
    return chosen


def _start(settings: Settings, name: str, command: Sequence[str]) -> None:
    if not processes.running(settings.home, name):
        say(f"Starting {name}", "dim")
        # SPT_NOENV keeps setproctitle from writing Airflow's process titles over the mark.
        marks = {_MARK: str(settings.home.resolve()), "SPT_NOENV": "1"}
        processes.start(settings.home, name, command, airflow_setup.environment(settings) | marks)


def _marked(home: Path) -> list[psutil.Process]:
    marked = []
    mark = str(home.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(_MARK) == mark:
                marked.append(process)
    return marked


def _web_address(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _get(url: str) -> httpx.Response | None:
    with suppress(httpx.HTTPError):
        return httpx.get(url, timeout=30, trust_env=False, verify=False)  # plain HTTP: spares loading certificates
    return None


def _serves(home: Path, name: str, url: str) -> bool:
    """Another program may have taken the port meanwhile, and must not be mistaken for ours."""
    with suppress(psutil.NoSuchProcess):
        process = processes.running(home, name)
        sockets = process.net_connections() if process else []
        return any(socket.status == psutil.CONN_LISTEN for socket in sockets) and _get(url) is not None
    return False


def _has_beaten(airflow: str, part: str, since: datetime) -> bool:
    reply = _get(f"{airflow}/api/v2/monitor/health")
    beat = reply and reply.is_success and reply.json()[part][f"latest_{part}_heartbeat"]
    return isinstance(beat, str) and datetime.fromisoformat(beat) >= since

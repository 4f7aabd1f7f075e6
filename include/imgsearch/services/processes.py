"""Background processes of one home. Each is known by its id and start time, so a reused id is never signalled."""

import json
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from imgsearch.core.errors import UserError

# Below the ports that the kernel hands to outgoing connections.
_PORTS = range(20000, 29000)


def log_file(home: Path, name: str) -> Path:
    return home / "logs" / f"{name}.log"


def start(
    home: Path, name: str, command: Sequence[str], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> None:
    """Starts `command` so that it outlives this process."""
    for folder in ("logs", "run"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    with log_file(home, name).open("ab") as log:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, cwd=cwd or home, start_new_session=True
        )
    record = _record_file(home, name)
    draft = record.with_suffix(".new")
    draft.write_text(json.dumps({"pid": child.pid, "started": _started(psutil.Process(child.pid))}))
    draft.replace(record)


def running(home: Path, name: str) -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        record = json.loads(_record_file(home, name).read_text())
        process = psutil.Process(record["pid"])
        if abs(_started(process) - record["started"]) < 1 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def names(home: Path) -> list[str]:
    return sorted(record.stem for record in (home / "run").glob("*.pid"))


def stop(home: Path, name: str, patience: float = 30) -> bool:
    """Ends the process and those it started. Returns False if it was not running."""
    process = running(home, name)
    if process:
        family = [process, *process.children(recursive=True)]
        process.terminate()
        _wait([process], patience)
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    end(member)
            _wait(family, 5)
    _record_file(home, name).unlink(missing_ok=True)
    return process is not None


def wait_until(home: Path, name: str, ready: Callable[[], bool], seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if not running(home, name):
            raise UserError(f"The {name} process ended while starting. {log_file(home, name)} says why.")
        if time.monotonic() > deadline:
            raise UserError(f"The {name} process is not ready after {seconds:.0f} s. See {log_file(home, name)}.")
        time.sleep(0.2)


def saved_port(home: Path, name: str) -> int | None:
    file = home / "run" / f"{name}.port"
    return int(file.read_text() or 0) or None if file.exists() else None


def claim_port(home: Path, name: str, preferred: int | None = None, also: Sequence[int] = ()) -> int:
    """Takes the port that `name` last had if it is free, or another. The offsets in `also` must be free too."""
    candidates = [saved_port(home, name), preferred, *random.sample(_PORTS, 200)]
    for port in filter(None, candidates):
        if all(port_is_free(port + offset) for offset in (0, *also)):
            (home / "run").mkdir(parents=True, exist_ok=True)
            (home / "run" / f"{name}.port").write_text(str(port))
            return port
    raise UserError(f"No free port was found for {name} between {_PORTS.start} and {_PORTS.stop}.")


def port_is_free(port: int, host: str = "127.0.0.1") -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return False
    return True


def _record_file(home: Path, name: str) -> Path:
    return home / "run" / f"{name}.pid"


def _started(process: psutil.Process) -> float:
    """Returns seconds from boot, which a change of the clock does not move."""
    return float(process.create_time() - psutil.boot_time())


def _wait(processes: Sequence[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _alive(process: psutil.Process) -> bool:
    with suppress(ChildProcessError):
        os.waitpid(process.pid, os.WNOHANG)
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1))
    return False

"""The CPU time and memory of a command's whole family of processes, sampled as it runs."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

_EVERY_SECONDS = 0.2


@dataclass
class Usage:
    wall: float = 0
    # By role (driver, jvm, solr, worker): (time, CPU seconds since the sample before), and the largest process.
    cpu: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)

    def cpu_seconds(self, role: str, start: float = 0, end: float = float("inf")) -> float:
        return sum(seconds for at, seconds in self.cpu.get(role, []) if start < at <= end + _EVERY_SECONDS)


def measure(command: Sequence[str], env: Mapping[str, str]) -> Usage:
    usage, started = Usage(), time.monotonic()
    spent: dict[psutil.Process, float] = {}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as child:
        root = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                for process in (root, *root.children(recursive=True)):
                    with suppress(psutil.Error), process.oneshot():
                        role, times = "driver" if process == root else _role(process), process.cpu_times()
                        seconds = times.user + times.system
                        usage.cpu.setdefault(role, []).append((time.time(), seconds - spent.get(process, 0)))
                        spent[process] = seconds
                        usage.peak_bytes[role] = max(usage.peak_bytes.get(role, 0), process.memory_info().rss)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_EVERY_SECONDS)
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} ended with status {child.returncode}")
    usage.wall = time.monotonic() - started
    return usage


def _role(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if "start.jar" in command:
        return "solr"
    return (
        "worker" if ("worker_daemon" in command and "java" not in process.name()) or "core.child" in command else "jvm"
    )

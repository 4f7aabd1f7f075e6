"""Leases: one holder at a time, across processes and machines, freed when the holder dies.

A holder on this machine is seen to be dead at once. One elsewhere is dead when its heartbeat has stood still for
`_SILENCE_SECONDS` on the waiter's own clock, so the machines' clocks need not agree.
"""

import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.ledger.schema import leases

_BEAT_SECONDS = 10.0
_SILENCE_SECONDS = 120.0
_SKEW_SECONDS = 600.0  # how far two machines' clocks are taken to differ at most
_ABANDONED_SECONDS = 86_400.0


@dataclass(frozen=True)
class Lease:
    ledger: Ledger
    name: str
    token: str
    since: float

    @contextmanager
    def commit(self) -> Iterator[Connection]:
        """A transaction that happens only while the lease is still ours."""
        with self.ledger.transaction() as change:
            if change.scalar(select(leases.c.name).where(self._ours)) is None:
                raise UserError(f"Another run took over the {self.name} lease while this one was silent. Run again.")
            yield change

    @property
    def _ours(self) -> ColumnElement[bool]:
        return (leases.c.name == self.name) & (leases.c.token == self.token)


@contextmanager
def hold(ledger: Ledger, name: str) -> Iterator[Lease]:
    """Waits for the lease. It is not re-entrant.

    `STEP/COLLECTION` can be held beside other collections', and `STEP` excludes them all.
    """
    lease = Lease(ledger, name, secrets.token_hex(16), time.time())
    _acquire(lease)
    released = threading.Event()
    threading.Thread(target=_beat, args=(lease, released), daemon=True).start()
    try:
        _outwait(ledger, f"{name}/")
        yield lease
    finally:
        released.set()
        with suppress(UserError), ledger.transaction() as change:
            change.execute(delete(leases).where(lease._ours))


@contextmanager
def hold_all(ledger: Ledger, *names: str) -> Iterator[Lease]:
    """Takes them in one order, so two holders never wait for each other. Yields the last."""
    with ExitStack() as stack:
        yield [stack.enter_context(hold(ledger, name)) for name in sorted(set(names))][-1]


def of_files(collection: str) -> str:
    """Names the lease on a collection's archive files. Every other lease is named after its step."""
    return f"extract {collection}"


def busy_since(ledger: Ledger) -> float:
    """Returns a time before every running step began, by any machine's clock. It is infinite if none is running."""
    held = [row for row in ledger.rows(select(leases)) if not _died_here(row.holder)]
    abandoned = [row for row in held if row.holder.get("alive", 0) < time.time() - _ABANDONED_SECONDS]
    for row in abandoned:  # should its holder wake, it can no longer commit
        with ledger.transaction() as change:
            change.execute(delete(leases).filter_by(name=row.name, token=row.token))
    return min((row.holder["since"] - _SKEW_SECONDS for row in held if row not in abandoned), default=math.inf)


class Watch:
    """Remembers each lease's last heartbeat, and when it was first seen."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[int, float]] = {}

    def is_dead(self, held: Any) -> bool:
        if self._seen.get(held.token, (None,))[0] != held.beat:
            self._seen[held.token] = held.beat, time.monotonic()
        return time.monotonic() - self._seen[held.token][1] > _SILENCE_SECONDS or _died_here(held.holder)

    def end_dead(self, ledger: Ledger, prefix: str) -> None:
        for held in filter(self.is_dead, ledger.rows(select(leases).where(leases.c.name.startswith(prefix)))):
            with ledger.transaction() as change:
                change.execute(delete(leases).filter_by(name=held.name, token=held.token, beat=held.beat))


def held_names(ledger: Ledger, prefix: str) -> list[str]:
    """Returns the names of the leases whose holders seem to live."""
    held = ledger.rows(select(leases).where(leases.c.name.startswith(prefix)))
    recent = time.time() - _SKEW_SECONDS
    return [row.name for row in held if row.holder.get("alive", 0) > recent and not _died_here(row.holder)]


def _acquire(lease: Lease) -> None:
    watch = Watch()
    rivals = leases.c.name.in_({lease.name, lease.name.partition("/")[0]})
    for attempt in count():
        with lease.ledger.transaction() as change:
            if not (held := [row for row in change.execute(select(leases).where(rivals)) if not watch.is_dead(row)]):
                change.execute(delete(leases).where(rivals))
                change.execute(insert(leases).values(name=lease.name, token=lease.token, holder=_holder(lease), beat=0))
                return
        _pause(held[0], attempt)


def _outwait(ledger: Ledger, prefix: str) -> None:
    watch = Watch()
    for attempt in count():
        watch.end_dead(ledger, prefix)
        if not (held := ledger.rows(select(leases).where(leases.c.name.startswith(prefix)))):
            return
        _pause(held[0], attempt)


def _pause(held: Any, attempt: int) -> None:
    if not attempt:
        say(f"Waiting for process {held.holder['pid']} on {held.holder['host']} to finish {held.name}", "dim")
    time.sleep(0.3)


def _beat(lease: Lease, released: threading.Event) -> None:
    while not released.wait(_BEAT_SECONDS):
        with suppress(UserError), lease.ledger.transaction(shared=True) as change:
            change.execute(update(leases).where(lease._ours).values(beat=leases.c.beat + 1, holder=_holder(lease)))


def _holder(lease: Lease) -> dict[str, Any]:
    return {**_here(), "pid": os.getpid(), "since": lease.since, "alive": time.time()}


def _here() -> dict[str, str]:
    """Names the machine and the namespace within which a process id has its meaning."""
    namespace = Path("/proc/self/ns/pid")
    space = str(namespace.readlink()) if namespace.is_symlink() else ""
    return {"host": socket.gethostname(), "space": space}


def _died_here(holder: dict[str, Any]) -> bool:
    if not _here().items() <= holder.items():
        return False
    try:
        return bool(psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE)
    except psutil.AccessDenied:
        return False
    except psutil.NoSuchProcess:
        return True

"""A Python process that runs functions for this one, and ends when this one does.

multiprocessing would not do: a Celery task may not use it, and it runs a user's unguarded script a second time.
"""

import os
import pickle
import queue
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from imgsearch.core.errors import BadRecord, UserError

_READY = b"ready\n"

_Result = TypeVar("_Result")


class ChildDied(UserError):
    """The process ended during a call, so the call's input may be the cause."""

    def __init__(self, out_of_time: bool = False) -> None:
        super().__init__("A child process died, perhaps for want of memory. Run again to go on.")
        self.out_of_time = out_of_time


class NoChild(OSError):
    """The process did not start. The machine is at fault, so no record or image may be blamed."""


class Child:
    """One thread at a time may use it. The process starts with the first call, and again after it has ended.

    `variables` are added to its environment. A `quiet` one prints nothing. Close it after use.
    """

    def __init__(self, *, quiet: bool = False, **variables: str) -> None:
        self._quiet = quiet
        self._variables = variables
        self._process: Any = None

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Returns what `function` returns in the child, or raises what it raises. Raises `ChildDied` or `NoChild`."""
        if self._process is None or self._process.poll() is not None:
            self._start()
        process = self._process
        try:
            pickle.dump((function, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result: _Result | Exception = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            self.close()
            raise ChildDied(out_of_time=process.returncode == -signal.SIGPROF) from error
        except BaseException:
            self.close()  # its next answer would belong to this call
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # closes the pipes and waits
                pass

    def _start(self) -> None:
        self.close()
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        environment = os.environ | self._variables | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        errors = subprocess.DEVNULL if self._quiet else None
        try:
            self._process = subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        except OSError as error:
            raise NoChild(f"A child process did not start: {error}") from error
        if _READY not in self._process.stdout:
            self.close()
            raise NoChild(f"A child process did not start. To see why, run {sys.executable} -c {command[-1]!r}")


def limited(cpu_seconds: float, memory_bytes: int, function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Give this to `Child.call`. Past the seconds the process ends, and past the bytes an allocation fails."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # a lower limit is already in force
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, before[1]))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # unhandled, it ends the process even inside native code
    try:
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)


def serve() -> None:
    """Answers calls until the parent closes the pipe. This is the child's whole program."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print
    calls = queue.SimpleQueue[Any]()
    threading.Thread(target=_receive, args=(calls,), daemon=True).start()
    replies.write(_READY)
    while True:
        replies.flush()
        pickle.dump(_answer(*calls.get()), replies, pickle.HIGHEST_PROTOCOL)


def _receive(calls: "queue.SimpleQueue[Any]") -> None:
    """This thread goes on reading during a call, so that a long call ends with the parent too."""
    try:
        with open(0, "rb") as pipe:
            while pipe.peek(1):
                calls.put(pickle.load(pipe))
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except (UserError, BadRecord, OSError) as error:
        return error
    except Exception as error:  # a library's own exception may not survive pickling
        return RuntimeError(repr(error))

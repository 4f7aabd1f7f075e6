"""A Python process that runs functions for this one, and ends when it does.

multiprocessing would not do: a Celery task may not use it, and it runs a user's unguarded script a second time.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from imgsearch.core.errors import UserError

_Result = TypeVar("_Result")


class Child:
    """For one thread at a time. Close it after use."""

    def __init__(self, **variables: str) -> None:
        environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command = [sys.executable, "-P", "-m", __name__]
        self._process: Any = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        try:
            pickle.dump((function, arguments), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            result: _Result | Exception = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise UserError("A process of classify died, perhaps for want of memory. Run again to go on.") from error
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print

    def answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            result = function(*arguments)
        except Exception as error:
            result = error if isinstance(error, UserError | OSError) else RuntimeError(repr(error))
        pickle.dump(result, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    calls = open(0, "rb")  # noqa: SIM115
    while calls.peek(1):  # this thread goes on reading, so that a long call ends with the parent too
        threading.Thread(target=answer, args=pickle.load(calls), daemon=True).start()
    os._exit(0)


if __name__ == "__main__":
    _serve()

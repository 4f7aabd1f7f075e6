"""Finding the record that kills a worker. A task that Spark tries again hands each record to a child process."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from imgsearch.archive.captures.accounting import CRASHED
from imgsearch.core.errors import BadRecord

_TRIES = 2  # once may be the machine's doing

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Apart:
    """Calls functions in this process on a task's first attempt, and in a child on later ones."""

    def __init__(self) -> None:
        from pyspark import TaskContext

        self._is_retry = bool((task := TaskContext.get()) and task.attemptNumber())
        self._pipe: Connection | None = None

    def call(self, function: Callable[[_Item], _Result], item: _Item) -> _Result:
        if not self._is_retry:
            return function(item)
        for _ in range(_TRIES):
            pipe = self._pipe or self._start()
            try:
                pipe.send((function, item))
                result: _Result | Exception = pipe.recv()
            except (EOFError, OSError):
                self.close()
                continue
            if isinstance(result, Exception):
                raise result
            return result
        raise BadRecord(CRASHED)

    def close(self) -> None:
        """The child ends when its pipe does, also if this process is killed."""
        if self._pipe:
            self._pipe.close()
            self._pipe = None

    def _start(self) -> Connection:
        processes = multiprocessing.get_context("spawn")  # the decoders' threads would not survive a fork
        self._pipe, theirs = processes.Pipe()
        with theirs:
            processes.Process(target=_serve, args=(theirs,), daemon=True).start()
        try:
            self._pipe.recv()
        except EOFError:  # the machine is at fault, so no record may be blamed
            raise SystemExit("The process that reads records apart did not start.") from None
        return self._pipe


def _serve(pipe: Connection) -> None:
    result: Any = None
    with suppress(EOFError, OSError):
        while True:
            pipe.send(result)
            function, item = pipe.recv()
            try:
                result = function(item)
            except Exception as error:
                result = error

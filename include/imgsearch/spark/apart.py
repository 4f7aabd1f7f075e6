"""Finding the record that kills a worker. A task that Spark tries again hands each record to a child process."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from imgsearch.archive.captures.accounting import CRASHED
from imgsearch.core.child import Child, ChildDied
from imgsearch.core.errors import BadRecord

_TRIES = 2  # one death may be the machine's doing

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Apart:
    """Calls functions in this process on a task's first attempt, and in a child on later ones."""

    def __init__(self) -> None:
        from pyspark import TaskContext

        task = TaskContext.get()
        self._is_retry = bool(task and task.attemptNumber())
        self._child = Child()

    def call(self, function: Callable[[_Item], _Result], item: _Item) -> _Result:
        if not self._is_retry:
            return function(item)
        for _ in range(_TRIES):
            with suppress(ChildDied):
                return self._child.call(function, item)
        raise BadRecord(CRASHED)

    def close(self) -> None:
        self._child.close()

"""Keeps an older version of a document from being sent after a newer one.

Requests run side by side, so one that came later may have its documents ready first.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count

from imgsearch.enricher.document import Unavailable

_Place = tuple[str, str]  # an engine and a collection
Turn = Callable[[_Place, Collection[str]], AbstractContextManager[set[str]]]


class Turns:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._numbers = count()
        self._sending = defaultdict[_Place, threading.Lock](threading.Lock)
        # For each request under way, the documents that later requests have sent or deleted.
        self._overtaken: dict[int, set[tuple[_Place, str]]] = {}

    @contextmanager
    def request(self) -> Iterator[Turn]:
        """Yields the function by which a request that has just come takes its turns."""
        with self._lock:
            number = next(self._numbers)
            self._overtaken[number] = set()
        try:
            yield partial(self._turn, number)
        finally:
            with self._lock:
                del self._overtaken[number]

    @contextmanager
    def _turn(self, number: int, place: _Place, references: Collection[str]) -> Iterator[set[str]]:
        """Waits for the collection, and yields those of the references that a later request has changed already."""
        with self._lock:
            turn = self._sending[place]
        if not turn.acquire(timeout=self._seconds):
            raise Unavailable(
                f"{place[1]} was busy for {self._seconds} s (enricher.limit.engine.seconds). Try again later."
            )
        try:
            with self._lock:
                for earlier, overtaken in self._overtaken.items():
                    if earlier < number:
                        overtaken.update((place, reference) for reference in references)
                outdated = {reference for reference in references if (place, reference) in self._overtaken[number]}
            yield outdated
        finally:
            turn.release()

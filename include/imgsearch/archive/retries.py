"""Trying a failed read again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from imgsearch.archive.sources import ReadError

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Retries:
    attempts: int
    backoff_seconds: float

    def call(self, read: Callable[[], _Result]) -> tuple[_Result, int]:
        """Returns the result of `read`, and the attempts that it took."""
        retrying = self.each_attempt()
        return retrying(read), retrying.statistics["attempt_number"]

    def each_attempt(self) -> Retrying:
        """Use it as `for attempt in ...: with attempt: ...`. The wait doubles each time."""
        return Retrying(
            retry=retry_if_exception_type(ReadError),
            stop=stop_after_attempt(self.attempts),
            wait=wait_exponential(self.backoff_seconds),
            reraise=True,
        )


ONE_ATTEMPT = Retries(1, 0)

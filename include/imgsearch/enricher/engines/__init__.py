"""The search engines that jobs feed."""

from collections.abc import Sequence
from typing import Protocol

from imgsearch.enricher.config import Job
from imgsearch.enricher.document import Enriched, Unavailable


class Interrupted(Unavailable):
    """The engine failed during an upload, of which it has stored some documents and refused others."""

    def __init__(self, message: str, stored: set[str], refused: dict[str, str]) -> None:
        super().__init__(message)
        self.stored = stored
        self.refused = refused


class Engine(Protocol):
    """Every method raises Unavailable if the engine is down, and Rejected if it refuses the whole request."""

    def add(self, job: Job, collection: str, batch: Sequence[Enriched]) -> dict[str, str]:
        """Replaces these documents, whose references differ. Returns the reason for each one that was refused."""

    def delete(self, job: Job, collection: str, references: Sequence[str]) -> None: ...

    def delete_by_field(self, job: Job, collection: str, field: str, values: Sequence[str]) -> None: ...

    def commit(self, job: Job, collection: str | None) -> None:
        """Commits a collection or, with None, all that were changed since their last commit."""

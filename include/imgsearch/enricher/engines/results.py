"""A job's result folder, which keeps what was sent."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx

from imgsearch.enricher.config import Job
from imgsearch.enricher.document import Unavailable


@contextmanager
def kept(start: Path, job: Job, ending: str, chunks: Iterable[bytes]) -> Iterator[Path | None]:
    """Writes an upload before it is sent, and removes it if the sending fails. A job without a folder keeps none."""
    if not job.result:
        yield None
        return
    now = datetime.now(UTC)
    folder = start / Path(now.strftime(job.result)).expanduser()
    path = folder / f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}-{ending}"
    try:
        write_durably(path, chunks)
        yield path
    except BaseException as error:
        if not isinstance(error.__cause__, httpx.ReadTimeout):  # then IDOL may have queued it all the same
            with suppress(OSError):
                path.unlink()
        raise


def write_durably(path: Path, chunks: Iterable[bytes]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())  # IDOL reads it later, when the original may be gone
    except OSError as error:
        raise Unavailable(f"Cannot write in the result folder {path.parent}: {error.strerror}.") from error

"""The IDX files of the jobs that IDOL has only queued. With the originals deleted, they are the last copy."""

import logging
import re
import uuid
from collections.abc import Iterable

import httpx

from imgsearch.enricher.config import Config
from imgsearch.enricher.engines.results import write_durably

_FINISHED = "-1"
_STATUS_SECONDS = 5
_JOB = re.compile(r"<id>\s*(\d+)\s*</id>(?:(?!</item>).)*?<status>\s*(-?\d+)", re.DOTALL)

_log = logging.getLogger(__name__)


class QueuedFiles:
    def __init__(self, config: Config) -> None:
        self._folder = config.folder / "queued"
        self._status_url = config.idol_status

    def keep(self, index_id: str, collection: str, documents: Iterable[bytes]) -> None:
        write_durably(self._folder / f"{index_id}-{uuid.uuid4().hex[:8]}-{collection}.idx", documents)

    def forget_finished(self) -> None:
        """Deletes the files of the jobs that IDOL reports as finished. Those of failed jobs stay."""
        files = list(self._folder.glob("*.idx"))
        if not (files and self._status_url):
            return
        try:
            question = {"action": "IndexerGetStatus", "MaxResults": str(len(files) + 1000)}
            reply = httpx.get(self._status_url, params=question, timeout=_STATUS_SECONDS, trust_env=False)
        except httpx.RequestError as error:
            _log.warning("IDOL's status cannot be read (%s), so the files in %s stay.", error, self._folder)
            return
        statuses = dict(_JOB.findall(reply.text))
        for file in files:
            if statuses.get(file.name.partition("-")[0]) == _FINISHED:
                file.unlink(missing_ok=True)

"""Autonomy IDOL, through the actions of its index port."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

import httpx

from imgsearch.enricher import idx
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Enriched, Rejected, Unavailable
from imgsearch.enricher.engines.idol_queue import QueuedFiles
from imgsearch.enricher.engines.results import kept

_CONNECT_SECONDS = 5
_LONGEST_LIST = 4000  # characters of references in one URL
_QUEUED = re.compile(r"\bINDEXID\s*=\s*(\d+)", re.IGNORECASE)


class Idol:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._queued = QueuedFiles(config)

    def add(self, job: Job, collection: str, batch: Sequence[Enriched]) -> dict[str, str]:
        documents = [idx.write(enriched).encode() for enriched in batch]
        options = f"DREDbName={collection}&KillDuplicates=REFERENCE"
        self._queued.forget_finished()
        with kept(self._config.folder, job, f"{collection}.idx", documents) as path:
            if "DREADDDATA" not in self._config.idol_add.upper():
                self._send(self._config.idol_add, options, file=quote(str(path)))
                return {}
            body = b"".join([*documents, b"#DREENDDATAREFERENCE\n\n"])
            index_id = self._send(self._config.idol_add, options, body)
        if not path and any(enriched.loses_original for enriched in batch):
            self._queued.keep(index_id, collection, documents)
        return {}

    def delete(self, job: Job, collection: str, references: Sequence[str]) -> None:
        for listed in _lists(references):
            self._send(self._config.idol_delete, f"Docs={listed}&DREDbName={collection}")

    def delete_by_field(self, job: Job, collection: str, field: str, values: Sequence[str]) -> None:
        for listed in _lists(values):
            self._send(self._config.idol_delete, f"Docs={listed}&Field={quote(field, safe='')}&DREDbName={collection}")

    def commit(self, job: Job, collection: str | None) -> None:
        self._send(self._config.idol_commit, "")
        self._queued.forget_finished()

    def _send(self, address: str, options: str, body: bytes | None = None, file: str = "") -> str:
        """Returns the id of the job that IDOL has queued."""
        base, _, configured = address.partition("?")
        url = f"{base}?{'&'.join(filter(None, (file, options, configured)))}".rstrip("?")
        shown = re.sub(r"//[^/]*@", "//", base)
        headers = {b"User-Agent": self._config.user_agent.encode(), b"Content-Type": b"text/plain; charset=UTF-8"}
        seconds = self._config.engine_seconds
        timeout = httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
        try:
            response = httpx.request(
                "POST" if body else "GET", url, content=body, headers=headers, timeout=timeout, trust_env=False
            )
        except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
            late = f"IDOL at {shown} did not answer in {seconds} s (enricher.limit.engine.seconds). Try again later."
            raise Unavailable(late) from error
        except httpx.RequestError as error:
            raise Unavailable(f"IDOL at {shown} cannot be reached ({error}). Try again later.") from error
        reply = " ".join(response.text[:500].split())
        if response.is_server_error or response.status_code in (408, 429):
            raise Unavailable(f"IDOL at {shown} answered {response.status_code}: {reply}. Try again later.")
        if not response.is_success or not (queued := _QUEUED.search(reply)):
            raise Rejected(f"IDOL at {shown} gave no INDEXID, but answered {response.status_code}: {reply}")
        return queued[1]


def _lists(values: Sequence[str]) -> Iterator[str]:
    """Yields the values percent-encoded and joined by plus signs, in lists that fit in a URL."""
    listed = ""
    for value in (quote(value, safe="") for value in values):
        if listed and len(listed) + len(value) > _LONGEST_LIST:
            yield listed
            listed = ""
        listed += f"+{value}" if listed else value
    if listed:
        yield listed

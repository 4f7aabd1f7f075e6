"""A Solr server, with failures sorted into "down" and "refused"."""

import hashlib
import io
import logging
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import orjson
import pysolr
import requests
from requests.adapters import HTTPAdapter
from tenacity import Retrying, retry_if_exception_message, stop_after_attempt, wait_exponential

from imgsearch.core.errors import SolrDown, SolrRefused

_CONNECT_SECONDS = 3
_CONNECTIONS = 64
_UPDATE_ATTEMPTS = 8  # about a minute of waiting
_UNAVAILABLE = (502, 503, 504, 510)
_ENCODER = SimpleNamespace(encode=lambda documents: orjson.dumps(documents).decode())  # pysolr's own is slow

logging.getLogger("pysolr").setLevel(logging.CRITICAL)


class _Adapter(HTTPAdapter):
    """A short wait for the connection alone. The connect timeout of requests also limits sending the body."""

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _quick_to_connect(type(pool).ConnectionCls)
        return pool


@cache
def _quick_to_connect(base: Any) -> type:
    class Connection(base):
        timeout: float

        def connect(self) -> None:
            timeout = self.timeout
            self.timeout = _CONNECT_SECONDS
            super().connect()
            self.timeout = timeout
            self.sock.settimeout(timeout)

    return Connection


class Solr:
    """`url` ends in /solr, and may hold a user name and password. Safe to share between threads.

    An update that a busy Solr turns away is sent up to `attempts` times. A search is sent once.
    """

    def __init__(self, url: str, timeout: float = 600, *, attempts: int = _UPDATE_ATTEMPTS) -> None:
        url = url.strip().rstrip("/")
        url = url if "://" in url else f"http://{url}"
        self.url = url if url.count("/") > 2 else f"{url}/solr"
        self._shown = re.sub(r"//[^/]*@", "//", self.url)
        self._timeout = timeout
        self._patiently = Retrying(
            retry=retry_if_exception_message(match=r"Solr at \S+ answered (429|503):.*"),
            wait=wait_exponential(0.5, max=30),
            stop=stop_after_attempt(attempts),
            reraise=True,
        )
        self._session = requests.Session()
        self._session.mount(self.url, _Adapter(pool_maxsize=_CONNECTIONS))
        # Proxies and certificates are read from the environment once here, not on every request.
        environment = self._session.merge_environment_settings(self.url, {}, None, None, None)
        self._session.proxies = environment["proxies"]
        self._session.verify = environment["verify"]
        self._session.trust_env = False

    def call(
        self, path: str, params: Mapping[str, Any] | None = None, body: bytes | None = None, *, method: str = "GET"
    ) -> dict[str, Any]:
        """Sends any request below `url`. `body` is JSON."""
        if method == "POST" and body is None:
            return self._send(method, path, data=params)
        return self._send(method, path, params=params, data=body, headers={"Content-Type": "application/json"})

    def select(self, collection: str, params: Mapping[str, Any]) -> dict[str, Any]:
        return self.call(f"{collection}/select", params, method="POST")

    def count(self, collection: str, query: str = "*:*") -> int:
        return int(self.select(collection, {"q": query, "rows": 0})["response"]["numFound"])

    def scroll(self, collection: str, params: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Yields every match, by cursor. The sort must end in the unique key."""
        cursor = "*"
        while True:
            reply = self.select(collection, {"rows": 1000, **params, "cursorMark": cursor})
            yield from reply["response"]["docs"]
            if reply["nextCursorMark"] == cursor:
                return
            cursor = reply["nextCursorMark"]

    def add(self, collection: str, documents: Sequence[Mapping[str, Any]]) -> None:
        self._patiently(self._add, collection, documents)

    def _add(self, collection: str, documents: Sequence[Mapping[str, Any]]) -> None:
        client = pysolr.Solr(f"{self.url}/{collection}", timeout=self._timeout, session=self._session, encoder=_ENCODER)
        try:
            client.add(list(documents))
        except requests.RequestException as error:
            raise self._down(error) from error
        except pysolr.SolrError as error:
            status = re.search(r"\(HTTP (\d+)\)", str(error))
            if not status:
                raise self._down(error) from error
            raise self._failure(int(status[1]), str(error).partition("): ")[2]) from error

    def delete(self, collection: str, ids: Sequence[str] = (), query: str | None = None) -> None:
        if query is not None or ids:
            command = {"delete": list(ids) if query is None else {"query": query}}
            self._patiently(self.call, f"{collection}/update", body=orjson.dumps(command), method="POST")

    def commit(self, collection: str) -> None:
        self._patiently(self.call, f"{collection}/update", body=b'{"commit": {}}', method="POST")

    def admin(self, action: str, **params: Any) -> dict[str, Any]:
        """Calls the Collections API."""
        return self.call("admin/collections", {"action": action, **params})

    def collections(self) -> list[str]:
        return list(self.admin("LIST")["collections"])

    def aliases(self) -> dict[str, str]:
        return dict(self.admin("LISTALIASES").get("aliases", {}))

    def create_collection(
        self, name: str, configset: Path | Mapping[str, bytes], shards: int = 1, replicas: int = 1
    ) -> None:
        """`configset` is a folder or its files by name. It is stored under its hash, so no other is overwritten."""
        files = configset_files(configset) if isinstance(configset, Path) else configset
        config = "imgsearch-" + hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:12]
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        upload = {"action": "UPLOAD", "name": config, "overwrite": "true"}
        headers = {"Content-Type": "application/octet-stream"}
        self._send("POST", "admin/configs", params=upload, data=packed.getvalue(), headers=headers)
        shape = {"numShards": shards, "replicationFactor": replicas, "collection.configName": config}
        self.admin("CREATE", name=name, waitForFinalState="true", **shape)

    def _send(self, method: str, path: str, **arguments: Any) -> dict[str, Any]:
        try:
            response = self._session.request(method, f"{self.url}/{path}", timeout=self._timeout, **arguments)
        except requests.RequestException as error:
            raise self._down(error) from error
        try:
            reply: dict[str, Any] = orjson.loads(response.content)
        except orjson.JSONDecodeError:
            raise self._failure(response.status_code, f"no JSON came from /{path}") from None
        if not response.ok:
            raise self._failure(response.status_code, str(reply.get("error", {}).get("msg", response.reason)))
        return reply

    def _down(self, error: Exception) -> SolrDown:
        cause = "did not answer in time" if "timed out" in str(error) else "cannot be reached"
        return SolrDown(f"Solr at {self._shown} {cause}. Start it, or check the setting solr_url (IMGSEARCH_SOLR_URL).")

    def _failure(self, status: int, message: str) -> SolrDown | SolrRefused:
        kind = SolrDown if status in _UNAVAILABLE else SolrRefused
        return kind(f"Solr at {self._shown} answered {status}: {' '.join(message.split())[:500]}")


def configset_files(folder: Path) -> dict[str, bytes]:
    folder = folder / "conf" if (folder / "conf").is_dir() else folder
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}

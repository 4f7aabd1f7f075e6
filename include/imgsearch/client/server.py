"""A server, asked through its API."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZipFile

import httpx

from imgsearch.core.errors import UserError
from imgsearch.search.errors import BadParameter, CodedError, NotFound

_ERRORS: dict[int, type[CodedError]] = {400: BadParameter, 404: NotFound, 413: BadParameter}
_SECONDS = 300  # a server's first visual search may have to compile its model


class Server:
    def __init__(self, url: str) -> None:
        self.place = re.sub(r"//[^/]*@", "//", url)
        self._url = url.strip().partition("?")[0].rstrip("/")
        self._client = httpx.Client(timeout=httpx.Timeout(_SECONDS, connect=10), follow_redirects=True)

    def search(self, parameters: Mapping[str, str]) -> dict[str, Any]:
        return self._json("imagesearch", params=parameters)

    def export(self, parameters: Mapping[str, str]) -> Iterator[dict[str, Any]]:
        with self._asking("export", params=parameters) as response:
            yield from map(json.loads, response.iter_lines())

    def example(self, picture: bytes, crop: str | None) -> str:
        return str(self._json("imagesearch", "POST", params={"maxItems": 0, "crop": crop}, content=picture)["example"])

    def trends(self, queries: Sequence[str], parameters: Mapping[str, str]) -> dict[str, Any]:
        return self._json("trends", params={**parameters, "q": list(queries)})

    def save(self, parameters: Mapping[str, str], to: Path) -> None:
        is_folder = parameters["format"] == "dataset"
        if is_folder and to.exists() and any(to.iterdir()):
            raise UserError(f"{to} holds other files. Give a new or empty folder.")
        with (
            self._asking("export", params=parameters) as response,
            TemporaryFile() if is_folder else to.open("wb") as file,
        ):
            file.writelines(response.iter_bytes())
            if is_folder:
                ZipFile(file).extractall(to)

    def details(self, digest: str) -> dict[str, Any]:
        return self._json(f"images/{digest}")

    def picture(self, digest: str, form: str) -> bytes:
        with self._asking(f"images/{digest}/{form}") as response:
            return response.read()

    def history(self, digest: str, parameters: Mapping[str, str]) -> dict[str, Any]:
        return self._json(f"images/{digest}/history", params=parameters)

    def ingest(self, collection: str, sources: Sequence[str], classify: bool) -> dict[str, Any]:
        raise UserError(
            f"{self.place} is a server, which only answers searches. Ingest needs a home: imgsearch.open()."
        )

    def _json(self, path: str, method: str = "GET", **request: Any) -> dict[str, Any]:
        with self._asking(path, method, **request) as response:
            return dict(json.loads(response.read()))

    @contextmanager
    def _asking(self, path: str, method: str = "GET", **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, f"{self._url}/{path}", **request) as response:
                if response.is_error:
                    refusal = json.loads(response.read())
                    raise _ERRORS.get(response.status_code, CodedError)(refusal["error"], refusal.get("code", ""))
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UserError(f"{self.place} cannot be reached: {error}. Check the address.") from error
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{self.place} does not answer as imgsearch does. Check the address.") from error

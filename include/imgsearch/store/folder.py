"""The store's files, on a local or remote file system. Each is written once, under a name nobody else has."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import fsspec


@dataclass(frozen=True)
class Folder:
    """Only an address, so it travels to Spark's workers. Paths are relative to it."""

    url: str

    @property
    def fs(self) -> Any:
        return fsspec.filesystem(self.url.partition("://")[0] if "://" in self.url else "file")

    def at(self, path: str) -> str:
        return f"{self.url}/{path}"

    def open(self, path: str) -> IO[bytes]:
        file: IO[bytes] = self.fs.open(self.at(path), "rb")
        return file

    def read(self, path: str, offset: int, length: int) -> bytes:
        return bytes(self.fs.cat_file(self.at(path), offset, offset + length))

    @contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        """The bytes are on disk when this ends, as they must be before the ledger names them."""
        self.fs.makedirs(self.at(path).rpartition("/")[0], exist_ok=True)
        with self.fs.open(self.at(path), "wb") as file:
            yield file
            if self.is_local:
                file.flush()
                os.fsync(file.fileno())

    def sizes(self, path: str) -> dict[str, int]:
        """The files below `path`."""
        self.fs.invalidate_cache()
        start = len(self.fs._strip_protocol(self.url)) + 1
        return {name[start:]: facts["size"] for name, facts in self.fs.find(self.at(path), detail=True).items()}

    @property
    def is_local(self) -> bool:
        return "://" not in self.url or self.url.startswith("file://")


def new_path(table: str, suffix: str = "") -> str:
    name = uuid.uuid4().hex
    return f"{table}/{name[:2]}/{name[2:18]}{suffix}"

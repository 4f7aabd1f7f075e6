"""The store's files, on a local or remote file system. Each is written once, under a name nobody else has."""

import errno
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

import fsspec

_READ_AHEAD = 2 << 20  # about a row group; S3's default is 50 MB


@dataclass(frozen=True)
class Folder:
    """Only an address, so it travels to Spark's workers. Paths are relative to it."""

    url: str

    @property
    def fs(self) -> Any:
        return fsspec.core.url_to_fs(self.url)[0] if "://" in self.url else fsspec.filesystem("file")

    def at(self, path: str) -> str:
        return f"{self.url}/{path}"

    def open(self, path: str) -> IO[bytes]:
        file: IO[bytes] = self.fs.open(self.at(path), "rb", block_size=_READ_AHEAD)
        return file

    def read(self, path: str, offset: int, length: int) -> bytes:
        return bytes(self.fs.cat_file(self.at(path), offset, offset + length))

    @contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        """The bytes are on disk when this ends, as they must be before the ledger names them."""
        if not self.url.startswith("s3"):  # which has no folders, and would be asked to make the bucket
            self.fs.makedirs(self.at(path).rpartition("/")[0], exist_ok=True)
        with self.fs.open(self.at(path), "wb") as file:
            yield file
            if self.is_local:
                file.flush()
                os.fsync(file.fileno())
                flush_to_disk(self.fs._parent(self.at(path)))

    def sync(self, paths: list[str]) -> None:
        """Puts on disk the files and folders that another program wrote."""
        for path in paths if self.is_local else ():
            flush_to_disk(self.fs._strip_protocol(self.at(path)))

    def sizes(self, path: str) -> dict[str, int]:
        """The files below `path`."""
        self.fs.invalidate_cache()
        start = len(self.fs._strip_protocol(self.url)) + 1
        return {name[start:]: facts["size"] for name, facts in self.fs.find(self.at(path), detail=True).items()}

    def modified(self, path: str) -> float:
        """Now, if the file has gone."""
        try:
            return float(self.fs.modified(self.at(path)).timestamp())
        except FileNotFoundError:
            return time.time()

    def delete(self, path: str) -> None:
        """Also the folders that Spark made for it, once they are empty. Writers share the two levels above those."""
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.at(path))
        with suppress(OSError):
            while self.is_local and (path := path.rpartition("/")[0]).count("/") > 1:
                self.fs.rmdir(self.at(path))

    @property
    def is_local(self) -> bool:
        return "://" not in self.url or self.url.startswith("file://")


def new_path(table: str, suffix: str = "") -> str:
    name = uuid.uuid4().hex
    return f"{table}/{name[:2]}/{name[2:18]}{suffix}"


def is_ours(path: str) -> bool:
    """Whether `new_path` could have named the file, or a folder that it is in."""
    return bool(re.match(r"[a-z]+/[0-9a-f]{2}/[0-9a-f]{16}(\.parquet$|\.pack$|\.keys$|/)", path))


def flush_to_disk(path: str) -> None:
    """A file's name is not on disk until its folder is. Some network file systems refuse the call for a folder."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(handle)

"""The store's files, on a local or remote file system. Each is written once, under a name nobody else has."""

import errno
import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

import fsspec

from imgsearch.core.errors import UserError

_READ_AHEAD = 2 << 20  # S3's default is 50 MB
_PAGE = 4096
_RANGES_AT_ONCE = 128  # each may be in another file, which is open meanwhile


class DamagedFile(UserError):
    """A file of the store does not hold what was written."""

    @staticmethod
    def at(url: str) -> "DamagedFile":
        return DamagedFile(f"The store's file {url} is damaged. `imgsearch verify` makes it again.")


class NewFile:
    """A file that is being written, and the SHA-256 of its bytes so far."""

    closed = False  # PyArrow asks

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash = hashlib.sha256()

    def write(self, data: bytes) -> int:
        self._hash.update(data)
        return self._file.write(data)

    def tell(self) -> int:
        return self._file.tell()

    @property
    def checksum(self) -> str:
        return self._hash.hexdigest()


@dataclass(frozen=True)
class Folder:
    """Only an address, so it travels to Spark's workers. Paths are relative to it."""

    url: str

    @property
    def fs(self) -> Any:
        return fsspec.core.url_to_fs(self.url)[0] if "://" in self.url else fsspec.filesystem("file")

    def at(self, path: str) -> str:
        return f"{self.url}/{path}"

    def local_path(self, path: str) -> str:
        """Returns the file's path without a protocol."""
        return str(fsspec.core.strip_protocol(self.at(path)))

    def open(self, path: str, *, read_ahead: bool = True) -> IO[bytes]:
        """Without `read_ahead`, neither the kernel nor an object store's client reads much more than is asked for."""
        file: IO[bytes] = self.fs.open(self.at(path), "rb", block_size=_READ_AHEAD if read_ahead else _PAGE)
        if self.is_local and not read_ahead and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        return file

    def read(self, path: str, offset: int, length: int) -> bytes:
        # fsspec opens a file of HDFS as a stream when the offset is 0, and then seeks in it.
        options = {"seekable": True} if self.url.startswith("hdfs://") else {}
        return bytes(self.fs.cat_file(self.at(path), offset, offset + length, **options))

    def read_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
        """Reads exactly the bytes of each path, offset and length. An object store is asked for many at once."""
        if self.is_local:
            return self._read_local_ranges(ranges)
        if not self.fs.async_impl:
            return [self.read(*wanted) for wanted in ranges]
        urls = [self.at(path) for path, _, _ in ranges]
        starts = [offset for _, offset, _ in ranges]
        ends = [offset + length for _, offset, length in ranges]
        results = self.fs.cat_ranges(urls, starts, ends)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return list(results)

    def _read_local_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
        """Names all the ranges to the kernel first, so that it asks the disk for them at once and reads no more."""
        results = []
        for start in range(0, len(ranges), _RANGES_AT_ONCE):
            batch = ranges[start : start + _RANGES_AT_ONCE]
            with ExitStack() as files:
                handles = {}
                for path, offset, length in batch:
                    if path not in handles:
                        handles[path] = os.open(self.local_path(path), os.O_RDONLY)
                        files.callback(os.close, handles[path])
                    if length and hasattr(os, "posix_fadvise"):
                        os.posix_fadvise(handles[path], offset, length, os.POSIX_FADV_WILLNEED)
                results += [os.pread(handles[path], length, offset) for path, offset, length in batch]
        return results

    def checksum(self, path: str) -> str:
        """Reads the whole file, and returns its SHA-256."""
        checksum = hashlib.sha256()
        with self.open(path) as file:
            while data := file.read(_READ_AHEAD):
                checksum.update(data)
        return checksum.hexdigest()

    @contextmanager
    def create(self, path: str) -> Iterator[NewFile]:
        """The bytes are on disk when this ends, as they must be before the ledger names them."""
        if not self.url.startswith("s3"):  # which has no folders, and would be asked to make the bucket
            self.fs.makedirs(self.at(path).rpartition("/")[0], exist_ok=True)
        with self.fs.open(self.at(path), "wb") as file:
            yield NewFile(file)
            if self.is_local:
                file.flush()
                os.fsync(file.fileno())
                flush_to_disk(self.local_path(path).rpartition("/")[0])

    def sync(self, paths: list[str]) -> None:
        """Puts on disk the files and folders that another program wrote."""
        for path in paths if self.is_local else ():
            flush_to_disk(self.local_path(path))

    def sizes(self, path: str) -> dict[str, int]:
        """Returns the size of each file below `path`."""
        self.fs.invalidate_cache()
        start = len(fsspec.core.strip_protocol(self.url)) + 1
        return {name[start:]: facts["size"] for name, facts in self.fs.find(self.at(path), detail=True).items()}

    def modified(self, path: str) -> float:
        """Returns when the file was written, or the present time if it has gone."""
        try:
            return float(self.fs.modified(self.at(path)).timestamp())
        except FileNotFoundError:
            return time.time()

    def delete(self, path: str) -> None:
        """Deletes the file, and Spark's folders for it once they are empty. Writers share the two levels above."""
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
    """Says whether `new_path` could have named the file, or a folder that it is in."""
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

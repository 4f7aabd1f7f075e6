"""Opening an archive file wherever it is. Whatever goes wrong in reading it is a `ReadError`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import fsspec

_REMOTE_BLOCK = 2 << 20
_SILENCE_SECONDS = 120


class ReadError(Exception):
    """The bytes could not be had, which says nothing about what they are. Trying again may help."""


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        # fsspec reports every failed HTTP request as a missing file.
        cause = error.__cause__
        raise ReadError(f"cannot be read: {cause}" if cause else "does not exist") from error
    except Exception as error:  # each remote file system has errors of its own
        raise ReadError(f"cannot be read: {getattr(error, 'strerror', None) or error!r}") from error


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def file_system(url: str) -> Any:
    if not is_web(url):
        return fsspec.filesystem(url.partition("://")[0] if "://" in url else "file")
    from aiohttp import ClientTimeout

    # aiohttp's default ends any download after five minutes.
    timeout = ClientTimeout(total=None, sock_connect=30, sock_read=_SILENCE_SECONDS)
    return fsspec.filesystem("http", client_kwargs={"timeout": timeout, "trust_env": True})


class Source(io.RawIOBase):
    def __init__(self, url: str) -> None:
        with reading():
            self._can_seek = not is_web(url) or _serves_ranges(url)
            self._file = file_system(url).open(url, "rb", block_size=_REMOTE_BLOCK if self._can_seek else 0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek

    def read(self, size: int = -1) -> bytes:
        """Short only at the end of the file."""
        with reading():
            data = bytes(self._file.read(size))
            while 0 < len(data) < size and (more := self._file.read(size - len(data))):
                data += more
            return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with reading():
            return int(self._file.seek(offset, whence))

    def close(self) -> None:
        with suppress(Exception):
            self._file.close()
        super().close()


def _serves_ranges(url: str) -> bool:
    import requests

    with requests.get(url, headers={"Range": "bytes=0-0"}, stream=True, timeout=_SILENCE_SECONDS) as response:
        response.raise_for_status()
        return response.status_code == 206

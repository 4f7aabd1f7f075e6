"""Opening an archive file wherever it is. Whatever goes wrong in reading it is a `ReadError`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import fsspec

from imgsearch.core.masking import masked

_REMOTE_BLOCK = 2 << 20
_SILENCE_SECONDS = 120
_AS_STORED = {"Accept-Encoding": "identity"}


class ReadError(Exception):
    """The bytes could not be had, which says nothing about what they are. Trying again may help."""

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))  # a library's error may quote a URL's password or signature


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


def file_system(url: str, *, decompress: bool = True) -> Any:
    if not is_web(url):
        return fsspec.core.url_to_fs(url)[0] if "://" in url else fsspec.filesystem("file")
    from aiohttp import ClientTimeout

    # aiohttp's default ends any download after five minutes.
    timeout = ClientTimeout(total=None, sock_connect=30, sock_read=_SILENCE_SECONDS)
    client = {"timeout": timeout, "trust_env": True, "headers": _AS_STORED, "auto_decompress": decompress}
    return fsspec.filesystem("http", client_kwargs=client)


class Source(io.RawIOBase):
    def __init__(self, url: str) -> None:
        with reading():
            if is_web(url):
                self._file, self._can_seek = _open_web(url)
            else:
                self._file = file_system(url).open(url, "rb", block_size=_REMOTE_BLOCK)
                self._can_seek = True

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


def _open_web(url: str) -> tuple[Any, bool]:
    """Returns the file, and whether it can seek."""
    import requests

    with requests.get(
        url, headers={"Range": "bytes=0-0", **_AS_STORED}, stream=True, timeout=_SILENCE_SECONDS
    ) as reply:
        reply.raise_for_status()
        size = reply.headers.get("Content-Range", "").rpartition("/")[2]
        can_seek = reply.status_code == 206
        # `Content-Encoding: gzip` is mostly a label on a .gz file, whose ranges must be taken as they come.
        # If one byte comes as several, the server really does compress each reply.
        as_stored = can_seek and len(reply.raw.read(2)) == 1
    files = file_system(url, decompress=not as_stored)
    if not can_seek:
        return files.open(url, "rb", block_size=0), False
    # fsspec believes no Content-Length beside a Content-Encoding, and without a size it cannot seek.
    return files.open(url, "rb", block_size=_REMOTE_BLOCK, size=int(size) if size.isdecimal() else None), True

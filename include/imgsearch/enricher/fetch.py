"""The content that an envelope names, taken only from `fetch.roots` and `fetch.hosts`."""

import os
import re
import ssl
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import httpx

from imgsearch.enricher.config import MEGABYTE, Config, Host
from imgsearch.enricher.document import Content, Rejected, Unavailable

MOST_REDIRECTS = 10

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(/(?!/).*)", re.IGNORECASE)
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class Original:
    """A local file as it was when it was read."""

    path: Path  # the name given, with the links in its folders resolved
    version: tuple[int, ...]


def fetch(url: str, config: Config) -> tuple[Content, Original | None]:
    path = _local_path(url, config.roots)
    return _read(path, url, config) if path else (_download(url, config), None)


def _local_path(url: str, roots: Sequence[Path]) -> Path | None:
    """Returns the file that `url` names, or None for a web address. A relative path is looked for in each root."""
    if file := _FILE_URL.fullmatch(url):
        url = unquote(file[1], errors="surrogateescape")
    elif scheme := _SCHEME.match(url):
        if scheme[1].lower() in ("http", "https"):
            return None
        raise Rejected(f"{url} is neither a local file nor an http or https address.")
    if "\0" in url:
        raise Rejected(f"{url!r} cannot name a file.")
    candidates = [root / spelling for spelling in (url, url.replace("\\", "/")) for root in roots or [Path("/")]]
    path = next(filter(os.path.lexists, candidates), candidates[0])
    return Path(os.path.realpath(path.parent), path.name)


def files_named(urls: Iterable[str], roots: Sequence[Path]) -> set[Path]:
    """Returns the local files among `urls`, each by its given name and by what that links to."""
    paths: set[Path] = set()
    for url in urls:
        with suppress(Rejected):
            if path := _local_path(url, roots):
                paths |= {path, Path(os.path.realpath(path))}
    return paths


def delete(original: Original) -> str | None:
    """Removes the file, or says why it stays."""
    try:
        with _folder(original.path.parent) as folder:
            if _version(os.stat(original.path.name, dir_fd=folder)) != original.version:
                return f"{original.path} has changed since it was read, so it is kept."
            os.unlink(original.path.name, dir_fd=folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        return f"{original.path} could not be deleted: {error.strerror}."
    return None


def _read(path: Path, url: str, config: Config) -> tuple[Content, Original]:
    target = Path(os.path.realpath(path))
    if not all(any(place.is_relative_to(root) for root in config.roots) for place in (path, target)):
        raise Rejected(f"{url} is outside the folders in enricher.fetch.roots.")
    most = config.document_megabytes * MEGABYTE
    try:
        with _folder(target.parent) as folder:
            # Without O_NONBLOCK, opening a named pipe waits for a writer.
            descriptor = os.open(target.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Rejected(f"{url} is not a regular file.")
            if status.st_size > most:
                raise _too_large(url, config)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                return Content(file.read(status.st_size), path.name), Original(path, _version(status))
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Rejected(f"Cannot read {url}: {error.strerror}.") from error


@contextmanager
def _folder(path: Path) -> Iterator[int]:
    """Opens a folder one step at a time, so a link put in after the path was checked is not followed."""
    descriptor = os.open(path.anchor, _FOLDER_FLAGS)
    try:
        for name in path.parts[1:]:
            parent = descriptor
            descriptor = os.open(name, _FOLDER_FLAGS, dir_fd=descriptor)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _too_large(url: str, config: Config) -> Rejected:
    return Rejected(f"{url} is larger than {config.document_megabytes} MB (enricher.limit.document.megabytes).")


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _download(url: str, config: Config) -> Content:
    headers = {b"User-Agent": config.user_agent.encode(), b"Accept-Encoding": b"gzip"}
    try:
        address = httpx.URL(url)
        with httpx.Client(verify=_tls(), trust_env=False, timeout=config.document_seconds / 2) as client:
            for redirects in range(MOST_REDIRECTS + 1):
                if not any(_allows(host, address) for host in config.hosts):
                    what = f"{url} redirects to {address}, which" if redirects else url
                    raise Rejected(f"{what} is not on a host in enricher.fetch.hosts.")
                with client.stream("GET", address, headers=headers) as response:
                    if not response.next_request:
                        return _content(response, url, config)
                    address = response.next_request.url
    except (httpx.InvalidURL, httpx.DecodingError, UnicodeError) as error:
        raise Rejected(f"Cannot fetch {url}: {error}.") from error
    except httpx.TransportError as error:
        raise Unavailable(f"Cannot fetch {url}: {error}. Send the envelope again later.") from error
    raise Rejected(f"{url} redirects more than {MOST_REDIRECTS} times.")


def _allows(host: Host, address: httpx.URL) -> bool:
    name = address.host.lower().rstrip(".")
    port = address.port or (443 if address.scheme == "https" else 80)
    named = name.endswith(host.name[1:]) if host.name.startswith("*.") else name == host.name
    return named and address.scheme in ("http", "https") and host.port in (None, port)


def _content(response: httpx.Response, url: str, config: Config) -> Content:
    if response.status_code in (408, 429) or response.is_server_error:
        raise Unavailable(f"{url} answered HTTP {response.status_code}. Send the envelope again later.")
    if not response.is_success:
        raise Rejected(f"{url} answered HTTP {response.status_code}.")
    most = config.document_megabytes * MEGABYTE
    length = response.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > most:
        raise _too_large(url, config)
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > most:
            raise _too_large(url, config)
    mime_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    name = response.url.path.rpartition("/")[2]
    return Content(bytes(data), name, served_encoding=response.charset_encoding, mime_type=mime_type)

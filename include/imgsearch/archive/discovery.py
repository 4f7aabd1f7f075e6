"""From what a user names (a file, folder, glob or list file, local or remote) to archive files."""

import glob
import os.path
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

from imgsearch.archive.containers.reader import has_archive_name, is_archive
from imgsearch.archive.sources import ReadError, Source, file_system, is_web, reading
from imgsearch.core.errors import UserError
from imgsearch.core.text import decode_typed, storable

MAX_LIST_BYTES = 256 << 20
_STILL_OPEN = (".open", ".part", ".partial", ".crdownload")
_VERSION_FACTS = ("size", "mtime", "ETag", "etag", "LastModified", "Last-Modified")
# A CDX's header, a CDXJ's, or a line of either: a key and a time.
_CDX = re.compile(
    rb"\s*(?:CDX \w |!OpenWayback-CDXJ|[!@]meta |\S+ (?:\d{14}|\d{17}|\d{4}-\d\d-\d\dT\S+) (?:\{|\S+ \S+ ))"
)


class NoFiles(UserError):
    pass


class IsIndex(UserError):
    pass


@dataclass
class Found:
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # by URL: its size and version
    waiting: list[str] = field(default_factory=list)  # still being written
    ignored: list[str] = field(default_factory=list)  # in a folder, and no archive


def normalise(source: str, base: str | None = None) -> str:
    """An absolute path or a URL. A relative path is beside the list file `base`, or in the working folder."""
    if source.lower().startswith("file://"):
        source = unquote(source[7:])
    if "://" in source:
        return source
    if base and "://" in base:
        return urljoin(base, source) if is_web(base) else f"{base.rpartition('/')[0]}/{source}"
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises on an unknown user)
    folders = [Path(base).parent, Path.cwd()] if base else [Path.cwd()]
    spellings = [folder / spelling for spelling in (path, str(path).replace("\\", "/")) for folder in folders]
    return os.path.realpath(next((spelling for spelling in spellings if os.path.lexists(spelling)), spellings[0]))


def find(source: str, known: frozenset[str] = frozenset()) -> Found:
    """Raises `UserError` if there are none. Files in `known` are archives, so they are not opened to see."""
    found = Found()
    try:
        facts = _facts(source)
        if facts and facts["type"] != "directory" and not _is_meant_as_archive(source, known):
            _read_list(source, found, known)
        else:
            _add(source, facts, found, known)
    except ReadError as error:
        raise UserError(f"{source} {error}.") from error
    if misnamed := [url for url in (source, *found.files) if storable(url) != url]:
        raise UserError(f"The name of {misnamed[0]!r} is not UTF-8. Rename it.")
    if not found.files and not found.waiting:
        raise NoFiles(f"{source} {'matches' if facts is None else 'holds'} no ARC, WARC or WACZ file.")
    return found


def check_archive(url: str) -> None:
    """For a file that is named on its own, so that the user hears at once. Extract checks those in a folder or list."""
    with suppress(ReadError):
        if not is_archive(url):
            raise UserError(f"{url} is not an ARC, WARC or WACZ file, or holds no record.")


def _facts(source: str) -> dict[str, Any] | None:
    """None for a glob."""
    with reading():
        fs = file_system(source)
        if _is_glob(source) and not fs.exists(source):
            return None
        fs.invalidate_cache()
        return dict(fs.info(source))


def _is_meant_as_archive(url: str, known: frozenset[str]) -> bool:
    return url in known or url.lower().endswith(_STILL_OPEN) or has_archive_name(url) or is_archive(url)


def _add(source: str, facts: dict[str, Any] | None, found: Found, known: frozenset[str]) -> None:
    if facts and facts["type"] != "directory":
        _add_file(source, facts, found)
        return
    for url, its_facts in sorted(_below(source, is_glob=facts is None)):
        if url.rpartition("/")[2].startswith("._"):  # what macOS leaves beside a copied file
            continue
        try:
            wanted = _is_meant_as_archive(url, known)
        except ReadError:
            wanted = True  # extract will say why it cannot be read
        if wanted:
            _add_file(url, its_facts, found)
        else:
            found.ignored.append(url)


def _below(source: str, *, is_glob: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    fs, seen = file_system(source), set()
    with reading():
        unvisited = list((fs.glob(source, detail=True) if is_glob else {source: {"type": "directory"}}).items())
        while unvisited:
            path, facts = unvisited.pop()
            url = _url_of(fs, source, path) if "://" in source else os.path.realpath(path)
            if url in seen:  # links may lead in a circle
                continue
            seen.add(url)
            facts = (fs.info(url) if fs.exists(url) else {"type": "file"}) if facts.get("islink") else facts
            if facts["type"] == "directory":
                unvisited += fs.find(url, detail=True).items()
            elif facts["type"] == "file":
                yield url, facts


def _url_of(fs: Any, source: str, path: str) -> str:
    """HDFS and its like give paths without their server."""
    server = "/".join(source.split("/", 3)[:3])
    return server + path if path.startswith("/") and not server.endswith("//") else str(fs.unstrip_protocol(path))


def _add_file(url: str, facts: dict[str, Any], found: Found) -> None:
    if url.lower().endswith(_STILL_OPEN):
        found.waiting.append(url)
    else:
        version = " ".join(str(facts[name]) for name in _VERSION_FACTS if facts.get(name))
        found.files[url] = {"size": facts.get("size"), "version": version}


def _read_list(source: str, found: Found, known: frozenset[str]) -> None:
    """A listed file that is missing is kept, so that it fails by name and is tried again."""
    with Source(source) as file:
        data = file.read(1 << 16)
        if _is_cdx(data):
            raise IsIndex(f"{source} is a CDX index, which holds no captures. Name the archive files that it lists.")
        neither = f"{source} is not an ARC, WARC or WACZ file, nor a list of such files"
        if not "".join(decode_typed(data)[:500].split()).isprintable():
            raise UserError(f"{neither}.")
        data += file.read(MAX_LIST_BYTES)
    if len(data) > MAX_LIST_BYTES:
        raise UserError(f"{neither} under {MAX_LIST_BYTES >> 20} MB.")
    lines = [(number, _entry(line)) for number, line in enumerate(decode_typed(data).split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    for position, (number, line) in enumerate(lines):
        url = normalise(line, source)
        try:
            # An object store or a web server is not asked about each of a million lines.
            trusted = "://" in url and has_archive_name(url) and not _is_glob(url)
            _add(url, {"type": "file"} if trusted else _facts(url), found, known)
        except ReadError:
            if has_archive_name(url) or re.match(r"\w+://\S+$", line):
                _add_file(url, {}, found)
            elif position or len(lines) == 1:  # the first of several lines may be a title
                raise UserError(f"{neither}: line {number}, {line[:80]!r}, names no file.") from None


def _is_cdx(head: bytes) -> bool:
    with suppress(zlib.error):
        head = zlib.decompressobj(wbits=31).decompress(head, len(head) + 4096) or head
    return bool(_CDX.match(head.removeprefix(b"\xef\xbb\xbf")))


def _is_glob(url: str) -> bool:
    return not is_web(url) and glob.has_magic(url)


def _entry(line: str) -> str:
    """Without the quotes of Windows' "Copy as path" and the empty cells of a spreadsheet."""
    line = line.strip().rstrip(",;\t ")
    return line[1:-1].strip() if len(line) > 1 and line[0] == line[-1] and line[0] in "\"'" else line

"""From what a user names (a file, folder, glob or list file, local or remote) to archive files."""

import difflib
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
_NO_LIST = "is not an ARC, WARC or WACZ file, nor a list of such files"
_COMMENT = re.compile(r"(?<=[\s,;\"'])#|(?<=\.gz|arc|acz|zst)#", re.I)
_LIKE_A_PATH = re.compile(r"\*|\S[/\\]|^[/\\~]|\.[^\W\d]\w{0,4}$|\.(?:w?arc|wacz|gz)", re.I)
# A CDX's header, a CDXJ's, or a line of either: a key and a time.
_CDX = re.compile(
    rb"\s*(?:CDX \w |!OpenWayback-CDXJ|[!@]meta |\S+ (?:\d{14}|\d{17}|\d{4}-\d\d-\d\dT\S+) (?:\{|\S+ \S+ ))"
)


class NoFiles(UserError):
    pass


class IsIndex(UserError):
    pass


@dataclass
class SourceFiles:
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # by URL: its size and version, if it exists
    waiting: list[str] = field(default_factory=list)  # still being written
    ignored: list[str] = field(default_factory=list)  # in a folder, and no archive
    title: str = ""  # the first line of a list, if it was passed over
    problems: list[str] = field(default_factory=list)  # the lines of a list that gave no file


def normalise(source: str, base: str | None = None) -> str:
    """Returns an absolute path or a URL. A relative path is beside the list file `base`, or in the working folder."""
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


def find(source: str, known: frozenset[str] = frozenset()) -> SourceFiles:
    """Lists a source, and raises `UserError` if it gives no file. Files in `known` are not opened to see their kind."""
    contents = SourceFiles()
    try:
        facts = _facts(source)
        if facts and facts["type"] != "directory" and not _is_meant_as_archive(source, known):
            _read_list(source, contents, known)
        else:
            _add(source, facts, contents, known)
    except ReadError as error:
        raise UserError(f"{source} {error}.") from error
    except UnicodeEncodeError as error:
        raise UserError(f"{source} names a file that this locale cannot spell. Set LANG=C.UTF-8.") from error
    if misnamed := [url for url in (source, *contents.files) if storable(url) != url]:
        raise UserError(f"The name of {misnamed[0]!r} is not UTF-8. Rename it.")
    if not (contents.files or contents.waiting or contents.problems):
        raise NoFiles(f"{source} {'matches' if facts is None else 'holds'} no ARC, WARC or WACZ file.")
    return contents


def check_archive(url: str) -> None:
    """Refuses at once a file that was named on its own and is no archive. Extract checks those in a folder or list."""
    with suppress(ReadError):
        if not is_archive(url):
            raise UserError(f"{url} is not an ARC, WARC or WACZ file, or holds no record.")


def _facts(source: str) -> dict[str, Any] | None:
    """Returns what its file system says of a file or folder, or None for a glob."""
    with reading():
        fs = file_system(source)
        if _is_glob(source) and not fs.exists(source):
            return None
        fs.invalidate_cache()
        return dict(fs.info(source))


def _is_meant_as_archive(url: str, known: frozenset[str]) -> bool:
    return url in known or url.lower().endswith(_STILL_OPEN) or has_archive_name(url) or is_archive(url)


def _add(source: str, facts: dict[str, Any] | None, contents: SourceFiles, known: frozenset[str]) -> int:
    """Adds a file, or the archives that a folder or a glob gives. Returns how many there are."""
    if facts and facts["type"] != "directory":
        _add_file(source, facts, contents)
        return 1
    count = 0
    for url, file_facts in sorted(_below(source, is_glob=facts is None)):
        if url.rpartition("/")[2].startswith("._"):  # what macOS leaves beside a copied file
            continue
        try:
            wanted = _is_meant_as_archive(url, known)
        except ReadError:
            wanted = True  # extract will say why it cannot be read
        if wanted:
            _add_file(url, file_facts, contents)
            count += 1
        else:
            contents.ignored.append(url)
    return count


def _below(source: str, *, is_glob: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    fs = file_system(source)
    seen = set()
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


def _add_file(url: str, facts: dict[str, Any], contents: SourceFiles) -> None:
    if url.lower().endswith(_STILL_OPEN):
        contents.waiting.append(url)
    else:
        version = " ".join(str(facts[name]) for name in _VERSION_FACTS if facts.get(name))
        contents.files[url] = {"size": facts.get("size"), "version": version}


def _read_list(source: str, contents: SourceFiles, known: frozenset[str]) -> None:
    """A listed archive file that is missing is kept, so that it fails by name and is tried again."""
    lines = _lines_of(source)
    for number, line in lines:
        url = normalise(line, source)
        may_be_title = number == lines[0][0] and len(lines) > 1
        where = f"line {number}, {line[:80]!r},"
        try:
            # An object store or a web server is not asked about each of a million lines.
            trusted = "://" in url and has_archive_name(url) and not _is_glob(url)
            if _add(url, {"type": "file"} if trusted else _facts(url), contents, known):
                continue
            if may_be_title and _is_glob(url) and _is_title(line, source):
                contents.title = line  # such as "Files [2009]"
            else:
                contents.problems.append(f"In {source}, {where} gives no ARC, WARC or WACZ file.")
        except ReadError:
            if has_archive_name(url) or re.match(r"\w+://\S+$", line):
                contents.files.setdefault(url, {})
            elif may_be_title and _is_title(line, source):
                contents.title = line
            else:
                advice = "Mend it, or start it with # if it is a comment"
                raise UserError(f"{source} {_NO_LIST}: {where} names no file. {advice}.") from None


def _lines_of(source: str) -> list[tuple[int, str]]:
    """Returns the entries of a list file, each with the number of its line."""
    with Source(source) as file:
        data = file.read(1 << 16)
        if _is_cdx(data):
            raise IsIndex(f"{source} is a CDX index, which holds no captures. Name the archive files that it lists.")
        if not "".join(decode_typed(data)[:500].split()).isprintable():
            raise UserError(f"{source} {_NO_LIST}.")
        data += file.read(MAX_LIST_BYTES)
    if len(data) > MAX_LIST_BYTES:
        raise UserError(f"{source} {_NO_LIST} under {MAX_LIST_BYTES >> 20} MB.")
    lines = enumerate(decode_typed(data).split("\n"), 1)
    entries = ((number, _without_comment(line, source)) for number, line in lines)
    return [(number, entry) for number, entry in entries if entry]


def _without_comment(line: str, source: str) -> str:
    """A `#` after a space or an archive's name starts a comment, unless it is part of a file's name."""
    if _unquoted(line).startswith("#"):
        return ""
    cuts = [mark.start() for mark in _COMMENT.finditer(line)]
    if not cuts:
        return _unquoted(line)
    entries = [_unquoted(line[:cut]) for cut in (*cuts, None)]  # shortest first
    existing = (entry for entry in reversed(entries) if entry and os.path.lexists(normalise(entry, source)))
    named_as_archives = filter(has_archive_name, entries)
    return next(existing, None) or next(named_as_archives, entries[0])


def _is_title(line: str, source: str) -> bool:
    """A first line that names no file is a title, unless it looks like a path or nearly names a file near the list."""
    if _LIKE_A_PATH.search(line):
        return False
    folder = Path(source).parent
    names = [path.name for path in folder.glob("*") if str(path) != source]
    return not difflib.get_close_matches(line, names, cutoff=0.8)


def _is_cdx(head: bytes) -> bool:
    with suppress(zlib.error):
        head = zlib.decompressobj(wbits=31).decompress(head, len(head) + 4096) or head
    return bool(_CDX.match(head.removeprefix(b"\xef\xbb\xbf")))


def _is_glob(url: str) -> bool:
    return not is_web(url) and glob.has_magic(url)


def _unquoted(line: str) -> str:
    """Removes the quotes of Windows' "Copy as path" and the empty cells of a spreadsheet."""
    line = line.strip().rstrip(",;\t ")
    return line[1:-1].strip() if len(line) > 1 and line[0] == line[-1] and line[0] in "\"'" else line

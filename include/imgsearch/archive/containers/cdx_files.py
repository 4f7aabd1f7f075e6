"""The video and audio that the CDX and CDXJ indexes beside an archive file, or inside a WACZ, list."""

import gzip
import io
import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from cachetools.func import ttl_cache

from imgsearch.archive.containers import wacz
from imgsearch.archive.containers.compression import GZIP_MAGIC
from imgsearch.archive.sources import ReadError, Source, file_system, is_web, reading

LEAST_BYTES = 128 << 10  # of a record that is worth a seek
_MOST_BYTES = 1 << 30  # of an index, unzipped
_KEPT_SECONDS = 10
_INDEX_NAME = re.compile(r"(\.os)?\.cdxj?(\.gz)?$", re.I)
_ARCHIVE_ENDING = re.compile(r"(\.w?arc)?(\.gz)?$", re.I)
_COLUMNS = {9: "NbamskrVg", 11: "NbamskrMSVg"}  # of a CDX without a header
_NAMES = {"m": "mime", "S": "length", "V": "offset", "g": "filename"}


class Entry(NamedTuple):
    offset: int
    end: int | None  # or, where the index has no lengths, the start of the next record that it lists


_Listed = dict[str, list[Entry]]  # by the name of the archive file


def beside(url: str) -> list[Entry]:
    """Reads the index that has the file's name or, if there is none, those that serve the whole folder."""
    folder, slash, name = url.rpartition("/")
    stem = _stem(name)
    by_stem = {stem: [f"{stem}.cdxj", f"{stem}.cdx"]} if is_web(url) else _indexes_in(folder + slash)
    for index in by_stem.get(stem, by_stem.get("", [])):
        listed = _read(folder + slash + index)
        if entries := listed.get(name) or (stem in by_stem and len(listed) == 1 and next(iter(listed.values()))):
            return entries
    return []


@ttl_cache(1, _KEPT_SECONDS)
def inside(url: str) -> _Listed:
    listed: _Listed = {}
    with suppress(ReadError, OSError, *wacz.ZIP_ERRORS), Source(url) as source:
        for name, entry in wacz.members(source).items():
            if _INDEX_NAME.search(name):
                listed |= _listed(wacz.open_member(source, *entry))
    return listed


def _stem(name: str) -> str:
    return _ARCHIVE_ENDING.sub("", _INDEX_NAME.sub("", name), 1)


@ttl_cache(4, _KEPT_SECONDS)
def _indexes_in(folder: str) -> dict[str, list[str]]:
    """Returns a folder's indexes by the stem of the file that each is named after, or under "" if there is none."""
    by_stem = defaultdict(list)
    with suppress(ReadError), reading():
        names = sorted(path.rpartition("/")[2] for path in file_system(folder).ls(folder, detail=False))
        stems = {_stem(name) for name in names if not _INDEX_NAME.search(name)}
        for name in filter(_INDEX_NAME.search, names):
            by_stem[_stem(name) if _stem(name) in stems else ""].append(name)
    return dict(by_stem)


@ttl_cache(16, 60 * _KEPT_SECONDS)
def _read(url: str) -> _Listed:
    with suppress(ReadError, OSError, *wacz.ZIP_ERRORS), Source(url) as source:
        return _listed(source)
    return {}


def _listed(stream: Any) -> _Listed:
    data = stream.read(_MOST_BYTES)
    data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MOST_BYTES) if data.startswith(GZIP_MAGIC) else data
    if b"video/" not in data and b"audio/" not in data:
        return {}
    starts = defaultdict(list)
    media = defaultdict(list)
    for fields in _lines(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace")):
        name, offset, length = (str(fields.get(key, "")) for key in ("filename", "offset", "length"))
        if offset.isdecimal():
            starts[name := name.rpartition("/")[2]].append(int(offset))
            if str(fields.get("mime")).lower().startswith(("video/", "audio/")):
                media[name].append(Entry(int(offset), int(offset) + int(length) if length.isdecimal() else None))
    return {name: _large(entries, sorted(starts[name])) for name, entries in media.items()}


def _large(entries: list[Entry], starts: list[int]) -> list[Entry]:
    following: list[int | None] = [*starts, None]
    ended = {at: Entry(at, end or following[bisect_right(starts, at)]) for at, end in entries}
    return [entry for at, entry in sorted(ended.items()) if entry.end is None or entry.end - at >= LEAST_BYTES]


def _lines(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    header = ""
    for line in lines:
        if (words := line.split())[:1] == ["CDX"]:
            header = "".join(words[1:])
        elif len(words) > 2 and words[2].startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line.split(maxsplit=2)[2])
        else:
            columns = zip(header or _COLUMNS.get(len(words), ""), words, strict=False)
            yield {_NAMES[letter]: word for letter, word in columns if letter in _NAMES}

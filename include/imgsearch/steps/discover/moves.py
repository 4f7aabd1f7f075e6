"""Knowing a file again at another URL: by its size, and by a few of its records being where they were."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from imgsearch.archive.captures.interpret import interpret
from imgsearch.archive.containers.reader import Archive, NotAnArchive
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import bundled_files
from imgsearch.store.ledger.catalog import ArchiveFile

_SAMPLED = 8
_COLUMNS = ("id", "kind", "member", "offset", "skip", "time", "names")


def new_urls(
    folder: Folder,
    missing: Iterable[ArchiveFile],
    captures: Mapping[int | None, Sequence[Part]],
    candidates: Mapping[str, Mapping[str, Any]],
) -> dict[str, ArchiveFile]:
    """Returns the `missing` files that are among the `candidates`, by their new URL. `captures` are by file id."""
    alike = defaultdict[object, list[str]](list)
    moved = dict[str, ArchiveFile]()
    for url, facts in sorted(candidates.items()):
        alike[facts["size"] or _name(url)].append(url)  # a list of URLs gives no sizes
    for file in missing:
        urls = [url for url in (*alike[file.size], *alike[_name(file.url)]) if url not in moved]
        sample = _sample(folder, captures.get(file.id, ())) if urls else []
        for url in sorted(urls, key=lambda url: _name(url) != _name(file.url)):
            if _holds(url, sample) if sample else file.version and file.version == candidates[url]["version"]:
                moved[url] = file
                break
    return moved


def _name(url: str) -> str:
    return url.rpartition("/")[2]


def _sample(folder: Folder, captures: Sequence[Part]) -> list[dict[str, Any]]:
    """Returns the first and last captures, and some between."""
    if not captures:
        return []
    rows = pa.concat_tables(rows for part in captures for rows in parquet.scan(folder, part, _COLUMNS))
    rows = bundled_files.of_files(rows, [captures[0].file_id])
    spread = {(len(rows) - 1) * at // (_SAMPLED - 1) for at in range(_SAMPLED)}
    return list(rows.take(sorted(spread)).to_pylist())


def _holds(url: str, sample: list[dict[str, Any]]) -> bool:
    """`names` has a record's id and its payload's digest. An inline image's row has none, and its page's time."""
    expected = {Location(url, row["member"], row["offset"], row["skip"]): row for row in sample}
    try:
        with closing(Archive(url)) as archive:
            for capture in map(interpret, archive.records_at(list(expected))):
                row = expected.pop(capture.location)
                if capture.time != row["time"] or not {*capture.names} >= {*row["names"]}:
                    return False
    except (ReadError, NotAnArchive, BadRecord):
        return False
    return not expected

"""From records to one pack of thumbnails. This is what a Spark task of the thumbnail step runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import IO, Any

from imgsearch.archive.originals import images_in
from imgsearch.archive.reader import Archive
from imgsearch.archive.retries import Retries
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.images.thumbnail import render
from imgsearch.store import parquet
from imgsearch.store.folder import Folder, new_path
from imgsearch.store.tables import Part


@dataclass
class Made:
    parts: list[Part] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    errors: dict[int, str] = field(default_factory=dict)  # by the id of the file that could not be read


class _Pack:
    def __init__(self, files: ExitStack, folder: Folder) -> None:
        self._files, self._folder, self.path = files, folder, new_path("packs", ".pack")
        self._file: IO[bytes] | None = None
        self.rows: list[dict[str, Any]] = []
        self.size = 0

    def add(self, digest: str, payload: bytes) -> None:
        try:
            rendition = render(payload)
        except BadRecord as error:
            self.rows.append({"digest": digest, "error": error.reason})
            return
        self._file = self._file or self._files.enter_context(self._folder.create(self.path))
        lengths = [self._file.write(jpeg) for jpeg in (rendition.thumbnail, *rendition.frames)]
        place = {"pack": self.path, "offset": self.size, "lengths": lengths}
        facts = {"pdq": rendition.pdq, "pdq_quality": rendition.pdq_quality, "color": rendition.color}
        self.rows.append({"digest": digest, **place, **facts})
        self.size += sum(lengths)


def make_thumbnails(folder: Folder, retries: Retries, aside: Sequence[Part], records: Iterable[dict[str, Any]]) -> Made:
    """`records` come sorted by file and place in it."""
    made = Made()
    with ExitStack() as files:
        pack = _Pack(files, folder)
        for file_id, rows in groupby(records, key=lambda row: row["file_id"]):
            wanted = {row["digest"]: Location(row["file"], row["member"], row["offset"], row["skip"]) for row in rows}
            for digest, payload in _set_aside(folder, [part for part in aside if part.file_id == file_id]):
                if wanted.pop(digest, None):
                    pack.add(digest, payload)
            try:
                retries.call(partial(_from_archive, wanted, pack))
            except ReadError as error:
                made.errors[file_id] = str(error)
    made.counters.update(f"failed.{row['error']}" if "error" in row else "thumbnails" for row in pack.rows)
    made.parts = parquet.write_sorted(folder, "thumbnails", "", pack.rows)
    if pack.size:
        made.parts.append(Part("packs", "", pack.path, made.counters["thumbnails"], pack.size))
    return made


def _set_aside(folder: Folder, these: list[Part]) -> Iterator[tuple[str, bytes]]:
    for rows in (rows for part in these for rows in parquet.scan(folder, part)):
        yield from zip(rows["digest"].to_pylist(), rows["payload"].to_pylist(), strict=True)


def _from_archive(wanted: dict[str, Location], pack: _Pack) -> None:
    """Takes what it has read out of `wanted`, so that a second try reads only the rest."""
    if not wanted:
        return
    left = Counter(wanted.values())
    with closing(Archive(next(iter(left)).file)) as archive:
        for record in archive.records_at(list(left)):
            for digest, payload in images_in(record):
                if wanted.get(digest) == record.location:
                    pack.add(digest, payload)
                    del wanted[digest]
                    left[record.location] -= 1
                if not left[record.location]:
                    break
    if wanted:
        raise ReadError("has changed since it was extracted")

"""From records to one pack of thumbnails. This is what a Spark task of the thumbnail step runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from typing import Any

from imgsearch.archive.captures.accounting import CRASHED, flaw
from imgsearch.archive.captures.many import read_each
from imgsearch.archive.retries import Retries
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.images.metadata import own_words
from imgsearch.images.thumbnail import render
from imgsearch.spark.apart import Apart
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.packs import PackWriter, repack
from imgsearch.store.files.tables import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import parts

_RECORDS_AT_ONCE = 20_000


@dataclass
class Made:
    parts: list[Part] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    errors: dict[int, str] = field(default_factory=dict)  # by the id of the file that could not be read
    crashes: list[tuple[int, str]] = field(default_factory=list)  # a file's id, and where its image crashed the decoder


def make_thumbnails(
    folder: Folder,
    retries: Retries,
    staged: Sequence[Part],
    records: Iterable[dict[str, Any]],
    urls: Mapping[int, str] | None = None,
) -> Made:
    """`records` come sorted by file and place in it. `staged` holds the payloads that extract kept for this step.

    `urls` says by its id where a file is now.
    """
    made, thumbnails, metadata = Made(), list[dict[str, Any]](), list[dict[str, Any]]()

    def add(digest: str, payload: bytes) -> None:
        metadata.append({"digest": digest})
        with suppress(BadRecord):
            metadata[-1] |= apart.call(own_words, payload)
        if digest in decoded:
            return
        try:
            rendition = apart.call(render, payload)
        except BadRecord as error:
            thumbnails.append({"digest": digest, "error": error.reason})
            if error.reason == CRASHED:
                made.crashes.append((file_id, flaw(CRASHED, wanted[digest])))
        else:
            facts = {"pdq": rendition.pdq, "pdq_quality": rendition.pdq_quality, "color": rendition.color}
            thumbnails.append({"digest": digest, **pack.add([rendition.thumbnail, *rendition.frames]), **facts})

    with closing(Apart()) as apart, ExitStack() as files:
        pack = PackWriter(files, folder)
        for file_id, its in groupby(records, key=lambda row: row["file_id"]):
            url, rows = (urls or {}).get(file_id), list(its)
            decoded = {row["digest"] for row in rows if row.get("decoded")}
            wanted = {
                row["digest"]: Location(url or row["file"], row["member"], row["offset"], row["skip"]) for row in rows
            }
            for digest, payload in _payloads(folder, [part for part in staged if part.file_id == file_id]):
                if digest in wanted:
                    add(digest, payload)
                    del wanted[digest]
            try:
                retries.call(partial(read_each, wanted, add))
            except ReadError as error:
                made.errors[file_id] = str(error)
    made.counters.update(map(_outcome, thumbnails))
    made.counters += Counter(with_own_words=sum(len(row) > 1 for row in metadata))
    made.parts = [*parquet.write_sorted(folder, "thumbnails", "", thumbnails), *pack.finish()]
    made.parts += parquet.write_sorted(folder, "metadata", "", metadata)
    return made


def make_unknown(
    folder: Folder,
    retries: Retries,
    staged: Sequence[Part],
    urls: Mapping[int, str],
    stored: Sequence[Part],
    records: Iterator[dict[str, Any]],
) -> Made:
    """Of the images that the thumbnails or the metadata in `stored` lack."""

    def unknown() -> Iterator[dict[str, Any]]:
        while some := {row["digest"]: row for row in islice(records, _RECORDS_AT_ONCE)}:
            known = parquet.digests(key_lookup.look_up(folder, stored, "thumbnails", some, ["digest"]))
            read = parquet.digests(key_lookup.look_up(folder, stored, "metadata", known, ["digest"]))
            yield from (row | {"decoded": digest in known} for digest, row in some.items() if digest not in read)

    return make_thumbnails(folder, retries, staged, unknown(), urls)


def drop_known(folder: Folder, made: Made, stored: Sequence[Part]) -> None:
    rows = [
        row
        for part in parts.of("thumbnails", made.parts)
        for its in parquet.scan(folder, part)
        for row in its.to_pylist()
    ]
    if known := parquet.digests(parquet.look_up(folder, stored, [row["digest"] for row in rows], ["digest"])):
        kept = sorted((row for row in rows if row["digest"] not in known), key=lambda row: row["offset"] or 0)
        old = [part for part in made.parts if part.table != "metadata"]
        made.parts = [*parts.of("metadata", made.parts), *repack(folder, {part.path for part in old}, kept)]
        made.counters.subtract(_outcome(row) for row in rows if row["digest"] in known)
        for part in old:
            folder.delete(part.path)


def _outcome(row: dict[str, Any]) -> str:
    return f"failed.{row['error']}" if row.get("error") else "thumbnails"


def _payloads(folder: Folder, staged: list[Part]) -> Iterator[tuple[str, bytes]]:
    for rows in (rows for part in staged for rows in parquet.scan(folder, part)):
        yield from zip(rows["digest"].to_pylist(), rows["payload"].to_pylist(), strict=True)

"""A data set: the pictures, a table of their rows and a manifest, as a ZIP or in a folder."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from stat import S_IFREG
from typing import Any

import pyarrow.compute as pc
from stream_zip import NO_COMPRESSION_64, ZIP_64, stream_zip

from imgsearch.core.errors import UserError
from imgsearch.core.progress import progress
from imgsearch.search.errors import NotFound
from imgsearch.search.export import rows
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.formats import as_json, csv_of
from imgsearch.search.reader import Document
from imgsearch.search.results import originals
from imgsearch.search.service import Searcher
from imgsearch.store.lookup import look_up

MANIFEST = "manifest.json"
METADATA = "metadata.csv"

_COLUMNS = ("file_name", *rows.COLUMNS)
_JOURNAL = ".written"  # lists the pictures that this export wrote, until the table has them all
_DRAFT = ".draft"
_PICTURE_NAME = re.compile(rb"images/[0-9a-f]{64}\.[\w+-]+(?=[,\n])")
_FILE_MODE = S_IFREG | 0o644


def write_zip(export: Export) -> Iterator[bytes]:
    def members() -> Iterator[tuple[str, datetime, int, Any, Iterable[bytes]]]:
        now = datetime.now(UTC)
        table = []
        for row, picture in export.pictures(export.picture):
            name = _picture_name(export, row)
            table.append({"file_name": name, **row})
            yield name, now, _FILE_MODE, NO_COMPRESSION_64, [picture]
        yield METADATA, now, _FILE_MODE, ZIP_64, csv_of(table, _COLUMNS)
        yield MANIFEST, now, _FILE_MODE, ZIP_64, [as_json(export.manifest())]

    return iter(stream_zip(members()))


def write_folder(export: Export, folder: Path) -> dict[str, Any]:
    """Goes on where an earlier export of the same search stopped, and returns the manifest.

    It deletes only pictures that it wrote and that are now blocked. Others that no longer match are `leftOver`.
    """
    export.need_index()
    _refuse_other_contents(export, folder)
    folder.mkdir(parents=True, exist_ok=True)
    _write_whole(folder, MANIFEST, as_json(export.manifest(finished=False)))
    (folder / "images").mkdir(exist_ok=True)
    unlisted = _written_before(folder)
    _write_whole(folder, _JOURNAL, "".join(f"{name}\n" for name in unlisted).encode())

    def read_if_absent(document: Document) -> bytes | None:
        return None if (folder / _picture_name(export, document)).exists() else export.picture(document)

    def saved_rows() -> Iterator[rows.Row]:
        with (
            progress("export", export.results.total) as advance,
            (folder / _JOURNAL).open("ab", buffering=0) as journal,
        ):
            for row, picture in export.pictures(read_if_absent):
                name = _picture_name(export, row)
                if picture is not None:
                    journal.write(f"{name}\n".encode())
                    _write_whole(folder, name, picture)
                unlisted.discard(name)
                advance(export.count)
                yield {"file_name": name, **row}

    with (folder / f".{METADATA}").open("wb") as table:
        table.writelines(csv_of(saved_rows(), _COLUMNS))
    blocked = _blocked(export.searcher, {Path(name).stem for name in unlisted})
    left_over = sorted(name for name in unlisted if Path(name).stem not in blocked)
    for name in unlisted.difference(left_over):
        (folder / name).unlink(missing_ok=True)
    (folder / f".{METADATA}").replace(folder / METADATA)
    if not left_over:
        (folder / _JOURNAL).unlink()
    manifest = export.manifest() | {"leftOver": left_over}
    _write_whole(folder, MANIFEST, as_json(manifest))
    return manifest


def _picture_name(export: Export, image: Document) -> str:
    mime_type = "image/jpeg" if export.thumbnails else image["imgMimeType"]
    return f"images/{image['imgDigest']}.{originals.extension(mime_type)}"


def _refuse_other_contents(export: Export, folder: Path) -> None:
    if not folder.exists() or all(file.name.startswith(".") for file in folder.iterdir()):
        return
    try:
        before = json.loads((folder / MANIFEST).read_bytes())
        differing = [name for name, value in export.identity().items() if before[name] != value and name != "ranking"]
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(f"{folder} holds other files. Give a new or empty folder.") from None
    if differing:
        raise UserError(
            f"{folder} holds the data set of another search: its {differing[0]} differs. Give a new folder."
        )
    if before.get("archiveId") not in (None, export.manifest()["archiveId"]):
        home = export.searcher.settings.home
        raise UserError(
            f"{folder} holds a data set from another home than {home}. Check the home, or give a new folder."
        )


def _written_before(folder: Path) -> set[str]:
    """Returns the names of the pictures that earlier runs wrote, and that are still there."""
    names = set()
    for listing in (folder / METADATA, folder / _JOURNAL):
        if listing.exists():
            with listing.open("rb") as lines:
                names |= {match[0].decode() for match in map(_PICTURE_NAME.match, lines) if match}
    return {name for name in names if (folder / name).exists()}


def _blocked(searcher: Searcher, digests: Collection[str]) -> set[str]:
    """Returns the images that a block or the embargo hides. An image that is merely absent is not one of them."""
    policy = searcher.guard().policy
    blocked = {digest for digest in digests if not policy.shows_digest(digest)}
    partly_hidden = set()
    columns = ("img_surt", "img_time", "page_surt", "page_time")
    for sightings in look_up(searcher.store, "sightings", digests).batches(columns):
        partly_hidden.update(sightings["digest"].filter(pc.invert(policy.shows(sightings))).to_pylist())
    for digest in partly_hidden - blocked:
        try:
            searcher.image(digest)
        except NotFound:
            blocked.add(digest)
    return blocked


def _write_whole(folder: Path, name: str, data: bytes) -> None:
    """Writes a file whole or not at all."""
    (folder / _DRAFT).write_bytes(data)
    (folder / _DRAFT).replace(folder / name)

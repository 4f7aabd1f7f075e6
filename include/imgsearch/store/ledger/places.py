"""Archive files that have moved or gone. The store's rows keep the URL at which a file was read."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from imgsearch.core.records import Location
from imgsearch.store.files.folder import Folder
from imgsearch.store.ledger import bundled_files, catalog, schema
from imgsearch.store.ledger.database import Ledger

_places = schema.places
_files = schema.files


def gone(ledger: Ledger, collection: str) -> set[int]:
    """Returns the ids of the files that its sources lacked when they were last listed."""
    query = select(_files.c.id).join(_places, _places.c.file_id == _files.c.id)
    return {row.id for row in ledger.rows(query.where(_files.c.collection == collection, _places.c.gone))}


def present(ledger: Ledger, location: Location, time: int) -> list[Location]:
    """Returns where a record of that time may be now, likeliest first. Several files may have been read at one URL."""
    known = select(_files.c.url, _files.c.first_capture, _files.c.last_capture)
    query = known.join(_places, _places.c.file_id == _files.c.id).where(_places.c.read_at == location.file)
    if not (moved := ledger.rows(query)):
        return [location]
    names = select(schema.collections.c.name)  # so that the index on collection and URL is used
    there = ledger.rows(known.where(_files.c.collection.in_(names), _files.c.url == location.file))
    files = sorted([*moved, *there], key=lambda file: not (file.first_capture or 0) <= time <= (file.last_capture or 0))
    return [replace(location, file=url) for url in dict.fromkeys(file.url for file in files)]


def set_gone(change: Connection, file_id: int, is_gone: bool) -> None:
    if not change.execute(update(_places).filter_by(file_id=file_id).values(gone=is_gone)).rowcount:
        change.execute(insert(_places).values(file_id=file_id, gone=is_gone))


def move(change: Connection, file: catalog.ArchiveFile, url: str, facts: Mapping[str, Any]) -> None:
    """`facts` are its size and version there."""
    set_gone(change, file.id, False)
    change.execute(update(_places).filter_by(file_id=file.id, read_at=None).values(read_at=file.url))
    catalog.update_file(change, file.id, url=url, **facts, state="pending" if file.state == "failed" else file.state)


def read_anew(change: Connection, file_id: int) -> None:
    change.execute(delete(_places).filter_by(file_id=file_id))


def forget(change: Connection, folder: Folder, file_ids: Collection[int]) -> bool:
    """Forgets the archive files, and returns whether anything had been extracted from them."""
    for file_id in file_ids:
        read_anew(change, file_id)
        change.execute(delete(_files).filter_by(id=file_id))
    return bundled_files.retire(change, folder, file_ids)


def remove(change: Connection, collection: str) -> None:
    file_ids = select(_files.c.id).filter_by(collection=collection)
    change.execute(delete(_places).where(_places.c.file_id.in_(file_ids)))

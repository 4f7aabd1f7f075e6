"""From format 2 to format 3, which added checksums, the versions of the steps' rules and takedown requests.

Documents have new columns and the index has new fields, so all documents are merged again for a new index.
Vectors are stored uncompressed, so that a search can read one alone.
"""

from collections import deque
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice

from sqlalchemy import Connection, select

from imgsearch.migrations import blocks_to_requests
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import DamagedFile, Folder
from imgsearch.store.files.in_threads import map_files
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import SCHEMAS, STORED
from imgsearch.store.ledger import checksums, leases, meta, parts, rule_versions, schema
from imgsearch.store.ledger.database import Ledger

_FILES_PER_COMMIT = 1000
_UNREADABLE = "unreadable"  # in the place of a checksum, so that `verify` makes the file again


def migrate_ledger(change: Connection) -> None:
    """Fills the new tables."""
    blocks_to_requests.carry_over(change)
    names = list(change.scalars(select(schema.collections.c.name)))
    _note_first_rules(change)
    _note_what_format_1_did_not(change, names)


def add_checksums(folder: Folder, ledger: Ledger) -> None:
    """Gives a checksum to each live file that has none. A run that is killed keeps what it has done."""
    known = checksums.by_path(ledger)
    lacking = {part.path: part for part in parts.live(ledger, *STORED) if part.path not in known}
    sizes = {path: part.size for path, part in lacking.items()}
    results = map_files(partial(_checksum_if_readable, folder, lacking), sizes, "checksums")
    while batch := dict(islice(results, _FILES_PER_COMMIT)):
        with ledger.transaction() as change:
            checksums.put(change, {path: checksum for path, checksum in batch.items() if checksum})


def uncompress_vectors(folder: Folder, ledger: Ledger, lease: leases.Lease) -> None:
    """Writes each part of vectors again. One that is lost or damaged is left for `verify`."""
    for part in parts.live(ledger, "vectors"):
        with suppress(FileNotFoundError, DamagedFile):
            if parquet.footer_of(folder, part.path).metadata.row_group(0).column(0).compression != "UNCOMPRESSED":
                written = _written_again(folder, part)
                with lease.commit() as change:
                    parts.succeed(change, [part], written)


def _written_again(folder: Folder, part: Part) -> list[Part]:
    with ExitStack() as files:
        writer = parquet.PartWriter(files, folder, part.table, part.scope)
        for rows in parquet.scan(folder, part):
            writer.add_table(rows)
        return writer.finish(part.first, part.last)


def _checksum_if_readable(folder: Folder, by_path: dict[str, Part], path: str) -> str | None:
    """Returns None for a file that is lost or cut, so that a whole copy of it can still be put back."""
    part = by_path[path]
    try:
        if folder.fs.size(folder.at(path)) != part.size:
            return None
        if part.table in SCHEMAS:
            deque(parquet.scan(folder, part), maxlen=0)
        return folder.checksum(path)
    except FileNotFoundError:
        return None
    except DamagedFile:
        return _UNREADABLE


def _note_first_rules(change: Connection) -> None:
    for name in change.scalars(select(schema.files.c.collection).distinct()).all():
        for step in ("dedup", "thumbnail", "merge"):
            rule_versions.put(change, step, name, rule_versions.FIRST)
    tables = set(change.scalars(select(schema.parts.c.table).distinct()))
    for step, table in (("group", "thumbnails"), ("index", "documents")):
        if table in tables:
            rule_versions.put(change, step, rule_versions.SHARED, rule_versions.FIRST)


def _note_what_format_1_did_not(change: Connection, names: list[str]) -> None:
    """A ledger of format 2 may lack these too, if it began in format 1."""
    for name in names:
        if meta.lenders(name).get(change) is None:
            meta.lenders(name).put(change, names)
    if meta.WITHDRAWALS.get(change) and not meta.UNPURGED.get(change):
        meta.UNPURGED.put(change, 1)

"""All that is known of older formats: a numbered module for each format says how a home gets there from the one before.

The ledger is migrated in one transaction, when a command that may write opens it. The store and the index take longer,
and wait for `imgsearch upgrade`, which every ingest and DAG run calls. No migration reads an archive file.
"""

from sqlalchemy import Connection, inspect
from sqlalchemy.schema import CreateColumn

from imgsearch.core.errors import UserError
from imgsearch.index import collections
from imgsearch.migrations import format_2, format_3, index_format
from imgsearch.store.ledger import meta, schema
from imgsearch.store.ledger.database import Ledger

STORE_FORMAT = 3

_LEDGER_MIGRATIONS = {2: format_2.migrate_ledger, 3: format_3.migrate_ledger}


def open_ledger(url: str, *, only_searching: bool = False) -> Ledger:
    """Returns the ledger in the present format.

    A search machine may have no right to write, so `only_searching` leaves the format before as it is.
    """
    ledger = Ledger(url)
    refuse_newer(ledger, f"The ledger {ledger.name}")
    oldest_usable = schema.LEDGER_FORMAT - 1 if only_searching else schema.LEDGER_FORMAT
    if meta.LEDGER_FORMAT.get(ledger) < oldest_usable or not meta.STORE_FORMAT.get(ledger):
        with ledger.transaction() as change:
            migrate_ledger(change)
    return ledger


def is_due(ledger: Ledger) -> bool:
    """Says whether the store or the index has an older format."""
    state = meta.INDEX.get(ledger)
    index_is_old = state is not None and collections.format_of(state.collection) < collections.INDEX_FORMAT
    return index_is_old or meta.STORE_FORMAT.get(ledger) < STORE_FORMAT


def is_too_old(ledger: Ledger) -> bool:
    """Says whether the store or the index is older than the format before the present one."""
    state = meta.INDEX.get(ledger)
    index_is_too_old = state is not None and index_format.is_too_old(state.collection)
    return index_is_too_old or 0 < meta.STORE_FORMAT.get(ledger) < STORE_FORMAT - 1


def refuse_newer(ledger: Ledger | Connection, subject: str) -> None:
    """Raises a UserError about `subject` if a later release has written the ledger or its store."""
    for key, present in ((meta.LEDGER_FORMAT, schema.LEDGER_FORMAT), (meta.STORE_FORMAT, STORE_FORMAT)):
        if (number := key.get(ledger)) > present:
            raise UserError(f"{subject} has format {number}, newer than this release. Upgrade imgsearch.")


def migrate_ledger(change: Connection) -> None:
    """Adds the tables that the ledger lacks, lets each format fill them, and adds the columns that it lacks."""
    if not meta.STORE_FORMAT.get(change):  # a new ledger, whose store is empty
        meta.STORE_FORMAT.put(change, STORE_FORMAT)
    if (before := meta.LEDGER_FORMAT.get(change)) == schema.LEDGER_FORMAT:
        return
    schema.metadata.create_all(change)
    for number in range(before + 1, schema.LEDGER_FORMAT + 1):
        _LEDGER_MIGRATIONS[number](change)
    _add_columns(change)
    meta.LEDGER_FORMAT.put(change, schema.LEDGER_FORMAT)


def _add_columns(change: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        present = {column["name"] for column in inspect(change).get_columns(table.name)}
        for column in table.columns:
            if column.name not in present:
                definition = CreateColumn(column).compile(change)
                change.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")

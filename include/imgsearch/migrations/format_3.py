"""From format 2 to format 3, which added checksums, the versions of the steps' rules and takedown requests."""

from sqlalchemy import Connection, select

from imgsearch.migrations import blocks_to_requests
from imgsearch.store.ledger import meta, schema


def migrate_ledger(change: Connection) -> None:
    """Fills the new tables."""
    blocks_to_requests.carry_over(change)
    _note_what_format_1_did_not(change)


def _note_what_format_1_did_not(change: Connection) -> None:
    """A ledger of format 2 may lack these too, if it began in format 1."""
    names = list(change.scalars(select(schema.collections.c.name)))
    for name in names:
        if meta.lenders(name).get(change) is None:
            meta.lenders(name).put(change, names)
    if meta.WITHDRAWALS.get(change) and not meta.UNPURGED.get(change):
        meta.UNPURGED.put(change, 1)

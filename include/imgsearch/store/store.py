"""A home's store: its files and the ledger that lists them."""

from dataclasses import dataclass

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.tables import STORE_FORMAT
from imgsearch.store.ledger import meta
from imgsearch.store.ledger.database import Ledger


@dataclass(frozen=True)
class Store:
    folder: Folder
    ledger: Ledger


def open_store(settings: Settings) -> Store:
    """Makes an empty store if there is none. Its format is in the ledger, so that both change in one transaction."""
    settings.home.mkdir(parents=True, exist_ok=True)
    ledger = Ledger(settings.ledger)
    if not (found := meta.STORE_FORMAT.get(ledger)):
        with ledger.transaction() as change:
            meta.STORE_FORMAT.put(change, STORE_FORMAT)
    elif found > STORE_FORMAT:
        raise UserError(f"The store {settings.store} has format {found}, newer than this release. Upgrade imgsearch.")
    return Store(Folder(settings.store), ledger)

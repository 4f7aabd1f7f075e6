"""A home's store: its files and the ledger that lists them."""

from dataclasses import dataclass

from imgsearch.core.settings import Settings
from imgsearch.migrations import open_ledger
from imgsearch.store.files.folder import Folder
from imgsearch.store.ledger.database import Ledger


@dataclass(frozen=True)
class Store:
    folder: Folder
    ledger: Ledger


def open_store(settings: Settings, *, only_searching: bool = False) -> Store:
    """Opens the home's store, or makes an empty one. With `only_searching`, one that exists is not written to."""
    settings.home.mkdir(parents=True, exist_ok=True)
    return Store(Folder(settings.store), open_ledger(settings.ledger, only_searching=only_searching))

"""Which Solr collections are this ledger's. Two homes may share a Solr, and neither may use the other's index."""

from sqlalchemy import Connection

from imgsearch.core.errors import UserError
from imgsearch.store.ledger import meta
from imgsearch.store.ledger.database import Ledger


class ForeignIndex(UserError):
    """The Solr collection behind the alias was made by another ledger."""


def own(ledger: Ledger | Connection) -> set[str]:
    """Returns the names of the Solr collections that this ledger has made. Some may have been deleted since."""
    state = meta.INDEX.get(ledger)
    names = [*meta.OWN_INDEXES.get(ledger), meta.PREVIOUS_INDEX.get(ledger), state.collection if state else None]
    return {name for name in names if name}


def claim(ledger: Ledger, collection: str) -> None:
    """Notes a Solr collection as this ledger's."""
    with ledger.transaction() as change:
        meta.OWN_INDEXES.put(change, sorted({*own(change), collection}))


def refuse_foreign(ledger: Ledger, collection: str) -> None:
    if collection not in own(ledger):
        raise ForeignIndex(
            f"Solr's collection {collection} holds another home's images. Set solr_alias to another name. If that home "
            "is gone for good, `imgsearch rebuild --take-over` gives the alias to this one."
        )

"""An indexed image's record, wherever its archive file has moved since."""

from contextlib import suppress

from imgsearch.archive.captures.originals import read_original
from imgsearch.core.errors import UserError
from imgsearch.core.records import Location
from imgsearch.index.documents import source_of
from imgsearch.search.reader import Document
from imgsearch.store.ledger import places
from imgsearch.store.ledger.database import Ledger


def locations(ledger: Ledger, document: Document) -> list[Location]:
    return places.present(ledger, source_of(document), document["imgTstamp"])


def original(ledger: Ledger, document: Document) -> bytes:
    *first, last = locations(ledger, document)
    for location in first:
        with suppress(UserError):
            return read_original(location, document["imgDigest"])
    return read_original(last, document["imgDigest"])

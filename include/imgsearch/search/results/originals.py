"""An indexed image's bytes: its thumbnail, and its original wherever the archive file has moved since."""

import re

from imgsearch.archive.captures.originals import Original, Wanted, original_of
from imgsearch.core.errors import UserError
from imgsearch.core.records import Location
from imgsearch.index.documents import source_of
from imgsearch.search.errors import CodedError, NotFound
from imgsearch.search.reader import Document
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.ledger import places
from imgsearch.store.ledger.database import Ledger

_EXTENSIONS = {"jpeg": "jpg", "svg+xml": "svg", "x-icon": "ico"}


def locations(ledger: Ledger, document: Document) -> list[Location]:
    return places.present(ledger, source_of(document), document["imgTstamp"])


def original(ledger: Ledger, document: Document) -> Original:
    wanted = Wanted(document["imgDigest"], locations(ledger, document), document.get("pageNumber"))
    try:
        return original_of(wanted)
    except UserError as error:
        raise CodedError(f"{error} It is {wanted.places[0].file}", "original_unavailable") from error


def file_name(url: str) -> str:
    """Returns all that the public sees of an archive file's place. The rest may be a path, or hold a password."""
    if "://" in url:
        url = re.sub(r"[?;].*", "", re.sub(r"//[^/]*@", "//", url))
    return url.rpartition("/")[2]


def thumbnail(folder: Folder, document: Document) -> bytes:
    if "thumbnail" not in document:
        raise NotFound(f"The image {document['imgDigest']} has no thumbnail.")
    try:
        return read_thumbnail(folder, document["thumbnail"])
    except (UserError, OSError) as error:
        message = f"The thumbnail of {document['imgDigest']} cannot be read: {error}. Run `imgsearch verify`."
        raise CodedError(message, "store_unavailable") from error


def extension(mime_type: str) -> str:
    subtype = mime_type.removeprefix("image/")
    return _EXTENSIONS.get(subtype, subtype)

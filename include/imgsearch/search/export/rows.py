"""The rows of an export."""

from typing import Any

from imgsearch.index.documents import EXPORT_FIELDS, OWN_FIELDS, SEARCHED_AS, exported, is_uncertain, source_of
from imgsearch.search.reader import Document
from imgsearch.search.results import originals, reply, shown
from imgsearch.search.results.links import Links
from imgsearch.store.ledger.database import Ledger

Row = dict[str, Any]

_SPAN = ("firstCapture", "lastCapture")
COLUMNS = (
    *EXPORT_FIELDS,
    *("rank", "group", *_SPAN, "archiveFile", "archiveOffset"),
    *("permanentLink", "imgLinkToOriginal", "imgLinkToThumbnail", "imgLinkToArchive", "pageLinkToArchive"),
    *(*SEARCHED_AS, "imgTaken", "pageNumber", "pageUncertain", "captureCollection"),
)
# The index's fields that a row and its picture are made from.
SOURCES = (*EXPORT_FIELDS, *_SPAN, *OWN_FIELDS, *shown.FIELDS, "group", "pageNumber", "source", "thumbnail")


class RowMaker:
    def __init__(self, ledger: Ledger, links: Links) -> None:
        self._ledger = ledger
        self._links = links
        self._file_names: dict[str, str] = {}  # the present name of each archive file, by where it was read

    def row(self, document: Document, rank: int) -> Row:
        digest = document["imgDigest"]
        way: shown.Shown | None = document.get("shown")
        row = exported(document) | {
            "rank": rank,
            "group": reply.group_name(document),
            **{name: _time(document, name) for name in _SPAN},
            "archiveFile": self._archive_file(document),
            "archiveOffset": source_of(document).offset,
            "permanentLink": self._links.permanent(digest, way.capture if way else None),
            "imgLinkToOriginal": self._links.original(digest),
            "imgLinkToThumbnail": self._links.thumbnail(digest),
            "imgLinkToArchive": self._links.image(digest, document["imgTstamp"], document["imgSrc"]),
            "pageLinkToArchive": reply.page_link(document, self._links),
            **{name: document.get(name, []) for name in SEARCHED_AS},
            "imgTaken": _time(document, "imgTaken"),
        }
        where_they_apply = {
            "pageNumber": document.get("pageNumber"),
            "pageUncertain": is_uncertain(document["imgTstamp"], document.get("pageTstamp")) or None,
            "captureCollection": way.sighting["collection"] if way else None,
        }
        return row | {name: value for name, value in where_they_apply.items() if value is not None}

    def _archive_file(self, document: Document) -> str:
        source = source_of(document)
        if source.file not in self._file_names:
            self._file_names[source.file] = originals.file_name(originals.locations(self._ledger, document)[0].file)
        name = self._file_names[source.file]
        return f"{name}!/{source.member}" if source.member else name


def _time(document: Document, name: str) -> str | None:
    return str(document[name]) if name in document else None

"""The rows of an export."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from imgsearch.index.documents import EXPORT_FIELDS, OWN_FIELDS, SEARCHED_AS, exported, source_of
from imgsearch.search.reader import Document
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.results import originals
from imgsearch.search.results.links import Links
from imgsearch.store.ledger.database import Ledger

Found = tuple[dict[str, Any], Document]  # a row, and what it was made from

_TIMES = ("firstCapture", "lastCapture")
_LINKS = ("permanentLink", "imgLinkToOriginal", "imgLinkToThumbnail", "imgLinkToArchive", "pageLinkToArchive")
COLUMNS = (*EXPORT_FIELDS, "rank", "group", *_TIMES, "archiveFile", "archiveOffset", *_LINKS, *SEARCHED_AS, "imgTaken")
SOURCES = (*EXPORT_FIELDS, *_TIMES, *OWN_FIELDS, "source", "thumbnail")


def widened(request: SearchRequest) -> SearchRequest:
    """Without a query, every image that passes the filters, safe or not, by digest."""
    if request.q.strip() or request.similar or request.example:
        return request
    return replace(request, q="sort:imgDigest,asc", safe=False)


def with_rows(documents: Iterable[Document], ledger: Ledger, links: Links) -> Iterator[Found]:
    names: dict[str, str] = {}  # of the archive files now, by where they were read
    for rank, document in enumerate(documents, 1):
        digest, source, row = document["imgDigest"], source_of(document), exported(document)
        if source.file not in names:
            names[source.file] = file_name(originals.locations(ledger, document)[0].file)
        row |= {"rank": rank, "group": document.get("group"), **{name: _time(document, name) for name in _TIMES}}
        row |= {
            "archiveFile": "!/".join(filter(None, [names[source.file], source.member])),
            "archiveOffset": source.offset,
        }
        own = [links.permanent(digest), links.original(digest), links.thumbnail(digest)]
        page = row["pageURL"] and links.page(digest, row["pageTstamp"], row["pageURL"])
        row |= zip(_LINKS, [*own, links.image(digest, row["imgTstamp"], row["imgSrc"]), page], strict=True)
        row |= {name: document.get(name, []) for name in SEARCHED_AS} | {"imgTaken": _time(document, "imgTaken")}
        yield row | ({"score": document["score"]} if "score" in document else {}), document


def file_name(url: str) -> str:
    """All that the public sees of an archive file's place. The rest may be a server's path, or hold a password."""
    return (re.sub(r"\?.*", "", url) if "://" in url else url).rpartition("/")[2]


def without_paths(message: str) -> str:
    """For the public: of each file, only its name."""
    return re.sub(r"(?:(?<![\w:/])|(?:s3|hdfs|file):/)(?:/[^/\s'\",]+(?: [^/\s'\",]+)?)+/(?=\S)", "", message)


def _time(document: Document, name: str) -> str | None:
    return str(document[name]) if name in document else None

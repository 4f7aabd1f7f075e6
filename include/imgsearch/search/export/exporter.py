"""The one exporter. The command, the server and the Python interface each hand an `Export` to a format's writer."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar

from imgsearch.index.documents import source_of
from imgsearch.search.errors import CodedError, NotFound, for_public
from imgsearch.search.export.rows import SOURCES, Row, RowMaker
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Document, NoIndex
from imgsearch.search.request import values
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.results import originals, reply, shown
from imgsearch.search.results.links import Links
from imgsearch.search.service import Results, Searcher
from imgsearch.store.ledger import meta

_Content = TypeVar("_Content")

_BATCH = 500  # documents whose sightings are looked up together
_SETTINGS = ("mode", "match", "similar", "example", "ranking", "fold")
_OFFERED_BY_MORE = ("score", "matchedBy", "isCopy")
_MODELS = {"model": meta.CURRENT_MODEL, "vectorModel": meta.CURRENT_VECTORS, "textModel": meta.CURRENT_TEXTS}


class Export:
    """Every match of the search that the API's `parameters` spell.

    With `everything`, a search that has no query gives every image that passes the filters, safe or not, by digest.
    """

    def __init__(
        self, searcher: Searcher, parameters: Mapping[str, str], links: Links, *, everything: bool = False
    ) -> None:
        self.searcher = searcher
        self.thumbnails = values.switch("thumbnails", parameters.get("thumbnails") or "false")
        self.count = 0  # of the pictures that have been written
        self.unreadable: list[dict[str, str]] = []  # as the public may read it
        self.causes: dict[str, str] = {}  # for the operator: by archive file, why the first of those failed
        self._parameters = {name: value for name, value in parameters.items() if value}
        self._links = links
        self._rows = RowMaker(searcher.store.ledger, links)
        request = replace(parse_request(parameters), offset=0, limit=0, nearest=False)
        if everything and not (request.q or request.similar or request.example):
            request = replace(request, q="sort:imgDigest,asc", safe=False)
        self._request = request
        query = parse_query(request.q)
        self._safe = request.safe if query.safe is None else query.safe
        self._sighted = Sighted.of(request, query)
        self._captures = reply.captures_in(parameters)

    @cached_property
    def results(self) -> Results:
        """Holds the search's total, generation and hint, and no documents."""
        return self.searcher.search(self._request, ())

    def need_index(self) -> None:
        if self.results.hint_code == "no_index":
            home = self.searcher.settings.home
            raise CodedError(f"The home {home} has no index to export from. {self.results.hint}", "no_index")

    def rows(self) -> Iterator[Row]:
        more = [name for name in _OFFERED_BY_MORE if name in self._parameters.get("more", "").split(",")]
        for rank, document in enumerate(self._documents(more), 1):
            yield self._rows.row(document, rank) | {name: document[name] for name in more if name in document}

    def pictures(self, read: Callable[[Document], _Content]) -> Iterator[tuple[Row, _Content]]:
        """Yields each image's row with what `read` gives for it. An image that cannot be read is noted instead.

        The ledger is asked just before each one, so none comes after its block.
        """
        started = latest = self.searcher.guard().generation
        for rank, listed in enumerate(self._documents(), 1):
            document = listed if latest == started else self._afresh(listed)
            while document:
                content: _Content | CodedError
                try:
                    content = read(document)
                except CodedError as error:
                    content = error
                checked = latest
                latest = self.searcher.guard().generation
                if checked != latest:
                    document = self._afresh(listed)
                    continue
                row = self._rows.row(document, rank)
                if isinstance(content, CodedError):
                    self._note_unreadable(row, content)
                else:
                    self.count += 1
                    yield row, content
                break

    def picture(self, document: Document) -> bytes:
        store = self.searcher.store
        if self.thumbnails:
            return originals.thumbnail(store.folder, document)
        return originals.original(store.ledger, document).data

    def count_unreadable(self) -> int:
        """Foretells how many pictures cannot be read. A file whose last picture can be read is taken to be whole."""
        by_file = defaultdict[str, list[Document]](list)
        for document in self._documents():
            by_file[document["imgDigest"] if self.thumbnails else source_of(document).file].append(document)
        count = 0
        for documents in by_file.values():
            *others, last = sorted(documents, key=lambda document: source_of(document).offset)
            if not self._is_readable(last):
                count += 1 + sum(not self._is_readable(document) for document in others)
        return count

    def identity(self) -> dict[str, Any]:
        """Returns the part of the manifest that says which search this is."""
        given = self._parameters
        typed = parse_request(given)
        return {
            "query": given.get("q", ""),
            "filters": {name: given[name] for name in ("from", "to", *FILTERS, "capture") if name in given},
            "safeSearch": self._request.safe,
            "pictures": "thumbnails" if self.thumbnails else "originals",
            **{name: getattr(typed, name) for name in _SETTINGS},
        }

    def manifest(self, *, finished: bool = True) -> dict[str, Any]:
        ledger = self.searcher.store.ledger
        settings = self.searcher.settings
        return {
            **self.identity(),
            "ranking": self._request.ranking or settings.ranking,
            "archive": settings.site.name,
            "archiveId": hashlib.sha256(f"archive {meta.CREATED.get(ledger)}".encode()).hexdigest()[:16],
            "service": f"{self._links.base}/",
            "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "version": version("imgsearch"),
            **{name: key.get(ledger) for name, key in _MODELS.items()},
            "generation": self.results.generation,
            "complete": finished and not self.unreadable and not self.results.cut_at,
            "cutAt": self.results.cut_at,
            "count": self.count,
            "unreadable": self.unreadable,
        }

    def _documents(self, more: list[str] | None = None) -> Iterator[Document]:
        fields = {*SOURCES, "score"} if more and "score" in more else SOURCES
        with suppress(NoIndex):
            matches = self.searcher.matches(self._request, fields)
            while batch := list(islice(matches, _BATCH)):
                yield from self._as_shown(batch)

    def _as_shown(self, documents: list[Document]) -> list[Document]:
        if self._sighted == Sighted() and not self._captures:
            return documents
        policy = self.searcher.guard().policy
        return shown.with_shown(self.searcher.store, policy, documents, self._sighted, self._captures)

    def _afresh(self, listed: Document) -> Document | None:
        """Returns an image as it may be shown now, since a block may have taken it, or only one of its pages."""
        try:
            document = self.searcher.image(listed["imgDigest"])
        except NotFound:
            return None
        is_safe = document["unsafe"] is not None and document["unsafe"] < self.searcher.settings.unsafe_threshold
        return self._as_shown([document])[0] if is_safe or not self._safe else None

    def _is_readable(self, document: Document) -> bool:
        with suppress(CodedError):
            return bool(self.picture(document))
        return False

    def _note_unreadable(self, row: Row, error: CodedError) -> None:
        named = {name: row[name] for name in ("imgDigest", "imgSrc", "archiveFile")}
        self.unreadable.append(named | for_public(error).as_json())
        self.causes.setdefault(row["archiveFile"], str(error))

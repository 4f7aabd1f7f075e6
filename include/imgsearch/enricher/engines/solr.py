"""Apache Solr. Each section is a Solr document."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson

from imgsearch.core.bundled import bundled
from imgsearch.core.errors import SolrDown, SolrRefused
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Enriched, Rejected, Unavailable
from imgsearch.enricher.engines.results import kept
from imgsearch.index.solr import Solr

# Solr's stock schemas know these suffixes too, so a collection made without our configset works as well.
REFERENCE = "reference_s"
SECTION = "section_i"

_TAKEN = re.compile(rf"id|{REFERENCE}|{SECTION}|_.*")
_TEXT_FIELD = re.compile(r"(?:title|content)(?:-[a-z]{2,3})?")
_TERMS_PER_QUERY = 400  # with a range for each, still under Solr's 1,024 clauses


class SolrEngine:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._solr = Solr(config.solr_url)
        self._changed: set[str] = set()
        self._locks: dict[str, threading.Lock] = {}

    def add(self, job: Job, collection: str, batch: Sequence[Enriched]) -> dict[str, str]:
        with self._using(collection):
            self._ensure(collection, create=True)
            refused = self._add(job, collection, batch)
            by_count = defaultdict(list)
            for enriched in batch:
                if enriched.document.reference not in refused:
                    by_count[len(enriched.sections)].append(enriched.document.reference)
            # After the add, so that a failure in between leaves too much and never too little.
            for query in _surplus_queries(by_count):
                self._solr.delete(collection, query=query)
        return refused

    def delete(self, job: Job, collection: str, references: Sequence[str]) -> None:
        self._delete(job, collection, REFERENCE, references)

    def delete_by_field(self, job: Job, collection: str, field: str, values: Sequence[str]) -> None:
        if _TEXT_FIELD.fullmatch(field):
            raise Rejected(f"{field} is searched by word, so it has no exact value to delete by. Name a #DREFIELD.")
        self._delete(job, collection, field if field == REFERENCE else _solr_name(field), values)

    def commit(self, job: Job, collection: str | None) -> None:
        for name in [collection] if collection else sorted(self._changed):
            with self._using(name):
                self._ensure(name, create=name == job.collection)
                self._solr.commit(name)
                self._changed.discard(name)

    @contextmanager
    def _using(self, collection: str) -> Iterator[None]:
        """One change to a collection at a time, so two versions of a document cannot mix their sections."""
        reserved = self._config.reserved_collection
        if reserved and re.match(rf"{re.escape(reserved)}(?:_f\d+_|$)", collection):
            raise Rejected(f"{collection} is the image index of this Solr. Choose another name for the collection.")
        try:
            with self._locks.setdefault(collection, threading.Lock()):
                yield
        except SolrDown as error:
            cause = str(error).partition(" Start it")[0]
            raise Unavailable(f"{cause} Try again later, or check enricher.generator.solr.uri.") from error
        except SolrRefused as error:
            raise (Unavailable if _status(error) in (429, 500) else Rejected)(str(error)) from error

    def _ensure(self, collection: str, *, create: bool) -> None:
        try:
            missing = collection not in self._solr.collections() and collection not in self._solr.aliases()
        except SolrRefused:
            missing = False  # a stand-alone Solr, or a user who may not list collections
        if missing and not create:
            self._changed.discard(collection)
            raise Rejected(f"Solr has no collection {collection}.")
        if missing:
            self._solr.create_collection(collection, bundled("solr") / "enricher")
        self._changed.add(collection)

    def _add(self, job: Job, collection: str, batch: Sequence[Enriched]) -> dict[str, str]:
        """Solr refuses a whole request for one document, so a refused batch is halved until that one stands alone."""
        try:
            self._upload(job, collection, [section for enriched in batch for section in solr_documents(enriched)])
            return {}
        except SolrRefused as error:
            if _status(error) not in (400, 413):
                raise
            if len(batch) == 1:
                return {batch[0].document.reference: str(error)}
        half = len(batch) // 2
        return self._add(job, collection, batch[:half]) | self._add(job, collection, batch[half:])

    def _upload(self, job: Job, collection: str, documents: list[dict[str, Any]]) -> None:
        with kept(self._config.folder, job, f"{collection}.json", map(orjson.dumps, [documents])):
            self._solr.add(collection, documents)

    def _delete(self, job: Job, collection: str, field: str, values: Sequence[str]) -> None:
        with self._using(collection):
            self._ensure(collection, create=collection == job.collection)
            for start in range(0, len(values), _TERMS_PER_QUERY):
                self._solr.delete(collection, query=_any_of(field, values[start : start + _TERMS_PER_QUERY]))


def solr_documents(enriched: Enriched) -> list[dict[str, Any]]:
    document = enriched.document
    suffix = f"-{document.language}" if document.language else ""
    shared: dict[str, Any] = {}
    for name, values in document.fields.items():
        if values:
            single = len(values) == 1 or _TEXT_FIELD.fullmatch(name)
            shared[_solr_name(name)] = "\n".join(values) if single else values

    def with_text(name: str, text: str) -> dict[str, str]:
        """A #DREFIELD of the same name keeps its value, ahead of the document's own."""
        joined = "\n".join(dict.fromkeys(filter(None, (shared.get(name + suffix), text))))
        return {name + suffix: joined} if joined else {}

    shared |= with_text("title", document.title) | {REFERENCE: document.reference}
    return [
        {
            "id": f"{document.reference}#DRESECTION{number}" if number else document.reference,
            SECTION: number,
            **shared,
            **with_text("content", section),
        }
        for number, section in enumerate(enriched.sections)
    ]


def _solr_name(field: str) -> str:
    return f"field_{field}" if _TAKEN.fullmatch(field) else field


def _status(error: SolrRefused) -> int:
    status = re.search(r" answered (\d{3})", str(error))
    return int(status[1]) if status else 0


def _any_of(field: str, values: Sequence[str]) -> str:
    phrases = " OR ".join('"' + re.sub(r'([\\"])', r"\\\1", value) + '"' for value in values)
    return re.sub(r"(\W)", r"\\\1", field) + f":({phrases})"


def _surplus_queries(by_count: dict[int, list[str]]) -> Iterator[str]:
    """Queries for the sections that a longer, earlier version of these documents left behind."""
    clauses: list[str] = []
    terms = 0
    for count, references in by_count.items():
        for start in range(0, len(references), _TERMS_PER_QUERY):
            some = references[start : start + _TERMS_PER_QUERY]
            if terms + len(some) > _TERMS_PER_QUERY:
                yield " OR ".join(clauses)
                clauses, terms = [], 0
            clauses.append(f"(+{SECTION}:[{count} TO *] +{_any_of(REFERENCE, some)})")
            terms += len(some)
    if clauses:
        yield " OR ".join(clauses)

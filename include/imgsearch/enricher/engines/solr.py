"""Apache Solr. Each section is a Solr document.

Solr stores each document of a request as it arrives. So the later sections go as children of the first: such a block is
stored, and replaces the earlier one, whole or not at all. Each document names the version that it replaces, so Solr
refuses a request that timed out here and reaches it only after a newer one.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import orjson
from tenacity import retry, retry_if_exception_message, stop_after_attempt

from imgsearch.core.bundled import bundled
from imgsearch.core.errors import SolrDown, SolrRefused
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Enriched, Rejected, Unavailable
from imgsearch.enricher.engines import Interrupted
from imgsearch.enricher.engines.results import kept
from imgsearch.index.solr import Solr

# Solr's stock schemas know these suffixes too, so a collection made without our configset works as well.
REFERENCE = "reference_s"
SECTION = "section_i"

_TAKEN = re.compile(rf"id|{REFERENCE}|{SECTION}|_.*")
_TEXT_FIELD = re.compile(r"(?:title|content)(?:-[a-z]{2,3})?")
_UNCONFIRMED = "Solr has not confirmed this document, and may hold the old version or the new."
_ABSENT = -1  # the version by which Solr is told that a document must not exist
_TERMS_PER_QUERY = 400  # with a range or a root for each, still under Solr's 1,024 clauses


class SolrEngine:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._solr = Solr(config.solr_url, config.engine_seconds, attempts=1)  # the sender is told to try again
        self._changed: set[str] = set()
        self._locks: dict[str, threading.Lock] = {}

    def add(self, job: Job, collection: str, batch: Sequence[Enriched]) -> dict[str, str]:
        with self._using(collection):
            self._ensure(collection, create=True)
            blocks = self._takes_blocks(collection)
            counts = {enriched.document.reference: len(enriched.sections) for enriched in batch}
            before = self._versions(collection, list(counts))
            stored: set[str] = set()
            refused: dict[str, str] = {}
            failure = None
            try:
                self._add(job, collection, batch, blocks, stored, refused)
            except (SolrDown, SolrRefused, Unavailable) as error:
                failure = error
                whole = [enriched for enriched in batch if blocks or len(enriched.sections) == 1]
                stored |= self._arrived(job, collection, whole, before, stored)
            # After the add, so that a failure in between leaves too much and never too little.
            new = {name for name, version in before.items() if blocks and not version}
            replaced = {name: counts[name] for name in stored - new}
            try:
                for query in _strays_queries(list(replaced)) if blocks else _surplus_queries(replaced):
                    self._solr.delete(collection, query=query)
            except (SolrDown, SolrRefused) as error:
                failure = failure or error
                stored = stored.difference(replaced)
        if failure:
            reason = _for_sender(failure)
            if isinstance(reason, Unavailable):
                raise Interrupted(f"{reason} {_UNCONFIRMED}", stored, refused) from failure
            refused = dict.fromkeys(counts.keys() - stored, str(reason)) | refused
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
        lock = self._locks.setdefault(collection, threading.Lock())
        seconds = self._config.engine_seconds
        if not lock.acquire(timeout=seconds):
            raise Unavailable(
                f"{collection} was busy for {seconds} s (enricher.limit.engine.seconds). Try again later."
            )
        try:
            yield
        except (SolrDown, SolrRefused) as error:
            raise _for_sender(error) from error
        finally:
            lock.release()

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

    def _takes_blocks(self, collection: str) -> bool:
        try:
            return "field" in self._solr.call(f"{collection}/schema/fields/_root_")
        except SolrRefused as error:
            if _status(error) in (429, 500):
                raise
            return False

    def _versions(self, collection: str, references: Sequence[str]) -> dict[str, int]:
        """Solr's version of each document, committed or not, or 0 if it has none. Empty if Solr does not tell."""
        versions = dict.fromkeys(references, 0)
        try:
            for start in range(0, len(references), _TERMS_PER_QUERY):
                # With a single id, the reply has another form.
                asked = {"id": [*references[start : start + _TERMS_PER_QUERY], references[start]], "fl": "id,_version_"}
                reply = self._solr.call(f"{collection}/get", asked | {"expandMacros": "false"}, method="POST")
                versions |= {document["id"]: document["_version_"] for document in reply["response"]["docs"]}
        except (SolrRefused, KeyError):
            return {}
        return versions

    def _arrived(
        self, job: Job, collection: str, batch: Sequence[Enriched], before: dict[str, int], known: set[str]
    ) -> set[str]:
        """Returns the further documents that Solr stored before an upload broke off, if it can still be asked."""
        with suppress(SolrDown, Unavailable):
            references = (enriched.document.reference for enriched in batch)
            after = self._versions(collection, [name for name in references if name in before and name not in known])
            if arrived := {name for name, version in after.items() if version not in (0, before[name])}:
                with self._kept(job, collection, [sent for sent in batch if sent.document.reference in arrived]):
                    return arrived
        return set()

    def _add(
        self,
        job: Job,
        collection: str,
        batch: Sequence[Enriched],
        blocks: bool,
        stored: set[str],
        refused: dict[str, str],
    ) -> None:
        """Solr refuses a whole request for one document, so a refused batch is halved until that one stands alone."""
        try:
            with self._kept(job, collection, batch):
                self._send(collection, batch, blocks)
            stored.update(enriched.document.reference for enriched in batch)
            return
        except SolrRefused as error:
            if _status(error) not in (400, 413):
                raise
            if len(batch) == 1:
                refused[batch[0].document.reference] = str(error)
                return
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            self._add(job, collection, half, blocks, stored, refused)

    @retry(retry=retry_if_exception_message(match=r".* answered 409.*"), stop=stop_after_attempt(3), reraise=True)
    def _send(self, collection: str, batch: Sequence[Enriched], blocks: bool) -> None:
        """A conflict means that an older request has landed since the versions were read, so this one goes again."""
        versions = self._versions(collection, [enriched.document.reference for enriched in batch])
        self._solr.add(collection, [sent for enriched in batch for sent in _as_sent(enriched, blocks, versions)])

    def _kept(self, job: Job, collection: str, batch: Sequence[Enriched]) -> AbstractContextManager[object]:
        sections = (section for enriched in batch for section in solr_documents(enriched))
        return kept(self._config.folder, job, f"{collection}.json", map(orjson.dumps, map(list, [sections])))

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


def _as_sent(enriched: Enriched, blocks: bool, versions: dict[str, int]) -> list[dict[str, Any]]:
    first, *rest = solr_documents(enriched)
    if first["id"] in versions:
        first["_version_"] = versions[first["id"]] or _ABSENT
    return [first | {"_childDocuments_": rest}] if blocks and rest else [first, *rest]


def _for_sender(error: SolrDown | SolrRefused | Unavailable) -> Rejected | Unavailable:
    if isinstance(error, SolrDown):
        cause = str(error).partition(" Start it")[0]
        setting = "limit.engine.seconds" if "in time" in cause else "generator.solr.uri"
        return Unavailable(f"{cause} Try again later, or check enricher.{setting}.")
    final = isinstance(error, SolrRefused) and _status(error) not in (409, 429, 500)
    return (Rejected if final else Unavailable)(str(error))


def _solr_name(field: str) -> str:
    return f"field_{field}" if _TAKEN.fullmatch(field) else field


def _status(error: SolrRefused) -> int:
    status = re.search(r" answered (\d{3})", str(error))
    return int(status[1]) if status else 0


def _any_of(field: str, values: Sequence[str]) -> str:
    phrases = " OR ".join('"' + re.sub(r'([\\"])', r"\\\1", value) + '"' for value in values)
    return re.sub(r"(\W)", r"\\\1", field) + f":({phrases})"


def _strays_queries(references: Sequence[str]) -> Iterator[str]:
    """Queries for the sections of an earlier version that was not stored as a block."""
    for start in range(0, len(references), _TERMS_PER_QUERY):
        some = references[start : start + _TERMS_PER_QUERY]
        yield f"+{SECTION}:[1 TO *] +{_any_of(REFERENCE, some)} -{_any_of('_root_', some)}"


def _surplus_queries(counts: dict[str, int]) -> Iterator[str]:
    """Queries for the sections that a longer, earlier version of these documents left behind."""
    by_count = defaultdict(list)
    for reference, count in counts.items():
        by_count[count].append(reference)
    clauses: list[str] = []
    terms = 0
    for count, references in by_count.items():
        for start in range(0, len(references), _TERMS_PER_QUERY):
            some = references[start : start + _TERMS_PER_QUERY]
            if terms + len(some) > _TERMS_PER_QUERY:
                yield " OR ".join(clauses)
                clauses = []
                terms = 0
            clauses.append(f"(+{SECTION}:[{count} TO *] +{_any_of(REFERENCE, some)})")
            terms += len(some)
    if clauses:
        yield " OR ".join(clauses)

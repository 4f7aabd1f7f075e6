"""A batch of envelopes: through the workers in order, to the engine in uploads, with an outcome for each."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from imgsearch.enricher import fetch, idx
from imgsearch.enricher.config import MEGABYTE, Config, Job
from imgsearch.enricher.document import COLLECTION_NAME, Rejected, Unavailable
from imgsearch.enricher.engines import Engine, Interrupted
from imgsearch.enricher.envelopes import Envelope
from imgsearch.enricher.pipeline import Prepared
from imgsearch.enricher.turns import Turn
from imgsearch.enricher.workers import Workers

# With the workers' number, these bound the memory that a batch of any length needs.
MOST_UPLOAD_CHARACTERS = 32 * MEGABYTE
_AHEAD_PER_WORKER = 8


@dataclass
class Outcome:
    reference: str = ""
    collection: str = ""
    sections: int = 0  # above 0 once the engine has accepted the document
    failure: Rejected | Unavailable | None = None
    warning: str | None = None


class Import:
    def __init__(
        self, config: Config, job: Job, workers: Workers, engine: Engine, turn: Turn, collection: str = ""
    ) -> None:
        """`collection` is for the envelopes that name none."""
        self._config = config
        self._job = job
        self._workers = workers
        self._engine = engine
        self._turn = turn
        self._collection = collection
        self._waiting: dict[str, dict[str, tuple[Outcome, Prepared]]] = {}  # by collection and reference
        self._characters = 0

    def run(self, envelopes: Sequence[Envelope]) -> list[Outcome]:
        outcomes = [Outcome() for _ in envelopes]
        originals = []
        down = None
        try:
            for envelope, outcome, prepared in self._prepared(envelopes, outcomes):
                if envelope.delete_original and prepared.original:
                    originals.append((outcome, prepared.original))
                self._queue(outcome, prepared)
            self._upload_all()
        except Unavailable as error:
            down = error
        for envelope, outcome in zip(envelopes, outcomes, strict=True):
            if down and not outcome.sections and not outcome.failure:
                self._submit(envelope, outcome, dry=True)
                outcome.failure = outcome.failure or down
        self._delete_originals(originals, envelopes, outcomes)
        return outcomes

    def _prepared(
        self, envelopes: Sequence[Envelope], outcomes: Sequence[Outcome]
    ) -> Iterator[tuple[Envelope, Outcome, Prepared]]:
        running: deque[tuple[Envelope, Outcome, Future[Prepared]]] = deque()
        unsent = iter(zip(envelopes, outcomes, strict=True))
        while True:
            for envelope, outcome in unsent:
                if future := self._submit(envelope, outcome):
                    running.append((envelope, outcome, future))
                if len(running) >= _AHEAD_PER_WORKER * self._config.workers:
                    break
            if not running:
                return
            envelope, outcome, future = running.popleft()
            try:
                prepared = self._workers.result(future)
            except (Rejected, Unavailable) as error:
                outcome.failure = type(error)(str(error))  # without the traceback, which holds on to the document
            else:
                yield envelope, outcome, prepared

    def _submit(self, envelope: Envelope, outcome: Outcome, *, dry: bool = False) -> Future[Prepared] | None:
        """Reads the stub here, so that the reply can name the document whatever becomes of its worker."""
        outcome.reference = idx.reference_in(envelope.stub) or envelope.url or ""
        try:
            if envelope.fault:
                raise Rejected(envelope.fault)
            document = idx.read_stub(envelope.stub)
            outcome.reference = document.reference
            outcome.collection = document.collection = self._job.collection_for(document.collection or self._collection)
        except Rejected as error:
            outcome.failure = Rejected(str(error))
            return None
        return None if dry else self._workers.submit(envelope, document, self._job.name)

    def _queue(self, outcome: Outcome, prepared: Prepared) -> None:
        document = prepared.enriched.document
        outcome.reference = document.reference
        outcome.collection = document.collection
        if not COLLECTION_NAME.fullmatch(document.collection):
            outcome.failure = Rejected(f"A filter chose {document.collection[:80]!r}, which cannot name a collection.")
            return
        if document.reference in self._waiting.get(document.collection, {}):
            self._upload(document.collection)  # so that the later version replaces the earlier
        batch = self._waiting.setdefault(document.collection, {})
        batch[document.reference] = outcome, prepared
        self._characters += prepared.enriched.characters
        if self._characters >= MOST_UPLOAD_CHARACTERS:
            self._upload_all()
        elif len(batch) >= self._config.documents_per_upload:
            self._upload(document.collection)

    def _upload_all(self) -> None:
        for collection in list(self._waiting):
            self._upload(collection)

    def _upload(self, collection: str) -> None:
        batch = self._waiting.pop(collection)
        documents = [prepared.enriched for _, prepared in batch.values()]
        self._characters -= sum(enriched.characters for enriched in documents)
        down = None
        outdated: set[str] = set()
        try:
            with self._turn((self._job.engine, collection), batch) as outdated:
                documents = [enriched for enriched in documents if enriched.document.reference not in outdated]
                refused = self._engine.add(self._job, collection, documents) if documents else {}
        except Rejected as error:
            refused = dict.fromkeys(batch, str(error))
        except Interrupted as error:
            down = error
            refused = error.refused
        for reference, (outcome, prepared) in batch.items():
            if reference in outdated:
                outcome.failure = Rejected("A later request has replaced or deleted this document already.")
            elif reference in refused:
                outcome.failure = Rejected(refused[reference])
            elif not down or reference in down.stored:
                outcome.sections = len(prepared.enriched.sections)
                outcome.warning = prepared.warning or None
        if down:
            raise down

    def _delete_originals(
        self,
        originals: Sequence[tuple[Outcome, fetch.Original]],
        envelopes: Sequence[Envelope],
        outcomes: Sequence[Outcome],
    ) -> None:
        """Last of all, since envelopes may share a file. One that failed still needs it."""
        if not originals:
            return
        failed = [envelope.url for envelope, outcome in zip(envelopes, outcomes, strict=True) if outcome.failure]
        needed = fetch.files_named(filter(None, failed), self._config.roots)
        for outcome, original in originals:
            if outcome.sections:
                shared = f"{original.path} is kept for another envelope that was not accepted."
                kept = shared if original.path in needed else fetch.delete(original)
                outcome.warning = " ".join(filter(None, (outcome.warning, kept))) or None

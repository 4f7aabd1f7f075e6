"""The ACI actions."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from imgsearch.enricher import idx, plugins, replies
from imgsearch.enricher.config import ACI, SOLR, Config, Job
from imgsearch.enricher.document import FIELD_NAME, Rejected, Unavailable, one_line
from imgsearch.enricher.engines import Engine
from imgsearch.enricher.engines.idol import Idol
from imgsearch.enricher.engines.solr import SolrEngine
from imgsearch.enricher.envelopes import read_envelopes, switch
from imgsearch.enricher.imports import Import
from imgsearch.enricher.parameters import Parameters
from imgsearch.enricher.replies import Reply
from imgsearch.enricher.turns import Turn, Turns
from imgsearch.enricher.workers import Workers

_COLLECTION = ("DREDbName", "Database", "Collection", "DBName")
_REFERENCE = ("Reference", "DREReference", "Ref")

_log = logging.getLogger(__name__)


class Actions:
    def __init__(self, config: Config) -> None:
        plugins.file_types()  # a broken plugin stops the start
        self._config = config
        self._engines: dict[str, Engine] = {SOLR: SolrEngine(config), ACI: Idol(config)}
        self._places = {name: threading.Semaphore(config.engine_requests) for name in self._engines}
        self._workers = Workers(config)
        self._turns = Turns(config.engine_seconds)

    def close(self) -> None:
        self._workers.close()

    def answer(self, parameters: Parameters) -> Reply:
        actions: dict[str, Callable[[Parameters], Reply]] = {
            "importenvelope": partial(self._for_job, self._import),
            "delete": partial(self._for_job, self._delete),
            "commit": self._commit,
            "getstatus": self._status,
        }
        name = ""
        try:
            name = parameters.one("action", "a") or ("GetStatus" if not parameters.values else "")
            if name.lower() not in actions:
                raise Rejected(f"action is {name[:80]!r}. It can be ImportEnvelope, Delete, Commit or GetStatus.")
            return actions[name.lower()](parameters)
        except (Rejected, Unavailable) as error:
            _log.warning("%s: %s", one_line(name[:80]), one_line(str(error)))
            return replies.failed(name, error)

    def _job(self, parameters: Parameters) -> Job:
        return self._config.job(parameters.one("JobName", "Job"))

    @contextmanager
    def _engine(self, job: Job) -> Iterator[Engine]:
        """Lends the job's engine to a bounded number of requests, so that one that hangs cannot take every thread."""
        if not self._places[job.engine].acquire(blocking=False):
            raise Unavailable(
                f"{self._config.engine_requests} requests for {'Solr' if job.engine == SOLR else 'IDOL'} are under way "
                "(enricher.limit.engine.requests). Nothing was done: send this one again later."
            )
        try:
            yield self._engines[job.engine]
        finally:
            self._places[job.engine].release()

    def _for_job(self, action: Callable[[Parameters, Job, Engine, Turn], Reply], parameters: Parameters) -> Reply:
        with self._engine(job := self._job(parameters)) as engine, self._turns.request() as turn:
            return action(parameters, job, engine, turn)

    def _status(self, parameters: Parameters) -> Reply:
        return replies.done("GetStatus", {"jobs": ", ".join(job.name for job in self._config.jobs.values())})

    def _import(self, parameters: Parameters, job: Job, engine: Engine, turn: Turn) -> Reply:
        commit = _wants_commit(parameters)
        if not parameters.xml:
            raise Rejected("There is no XML. Send it as the body of a POST, or as the form field EnvelopeXML.")
        encoding = parameters.one("Encoding", "Charset")
        language = parameters.one("Language")
        envelopes = [
            replace(envelope, encoding=envelope.encoding or encoding, language=envelope.language or language)
            for envelope in read_envelopes(parameters.xml)
        ]
        outcomes = Import(self._config, job, self._workers, engine, turn, parameters.one(*_COLLECTION)).run(envelopes)
        failures = [outcome for outcome in outcomes if outcome.failure]
        for reason, outcome in {str(outcome.failure): outcome for outcome in failures}.items():
            _log.warning("Job %s, %s: %s", job.name, one_line(outcome.reference), one_line(reason))
        _log.info("Job %s: %d of %d envelopes accepted", job.name, len(outcomes) - len(failures), len(outcomes))
        try:
            for collection in {outcome.collection for outcome in outcomes if commit and outcome.sections}:
                engine.commit(job, collection)
        except (Rejected, Unavailable) as error:
            return replies.imported(outcomes, error)
        return replies.imported(outcomes, None)

    def _delete(self, parameters: Parameters, job: Job, engine: Engine, turn: Turn) -> Reply:
        commit = _wants_commit(parameters)
        named = parameters.one(*_COLLECTION)
        field = parameters.one("Field", "FieldName")
        values = parameters.all("Value", "FieldValue")
        listed = [reference for docs in parameters.all("Docs") for reference in docs.split()]
        references = parameters.all(*_REFERENCE)
        if field or values:
            values += listed
            if not FIELD_NAME.fullmatch(field) or not values or references or parameters.xml:
                raise Rejected("To delete by field, give Field=NAME and Value=TEXT, and no references.")
            if field.upper() == "DREREFERENCE":
                field = ""
                references = values
        else:
            references += listed
        if field:
            collections = [job.collection_for(named)]
            engine.delete_by_field(job, collections[0], field, [one_line(value) for value in values])
        else:
            by_collection = _references(job, named, references, parameters.xml)
            collections = list(by_collection)
            for collection, some in by_collection.items():
                with turn((job.engine, collection), some) as outdated:
                    engine.delete(job, collection, [reference for reference in some if reference not in outdated])
        for collection in collections if commit else ():
            engine.commit(job, collection)
        _log.info("Job %s: deleted by %s in %s", job.name, field or "reference", ", ".join(collections))
        return replies.done("Delete", {"database": ", ".join(collections)})

    def _commit(self, parameters: Parameters) -> Reply:
        named = parameters.one(*_COLLECTION)
        chosen = parameters.one("JobName", "Job") or named
        jobs = [self._job(parameters)] if chosen else list(self._config.jobs.values())
        # IDOL commits all of its databases at once.
        targets = {job.name if job.engine == SOLR else "": job for job in jobs}
        failures = []
        for job in targets.values():
            try:
                fixed = named or (job.collection and job is not self._config.job(""))
                with self._engine(job) as engine:
                    engine.commit(job, job.collection_for(named) if fixed else None)
            except (Rejected, Unavailable) as error:
                failures.append(error)  # the other engine is still committed
        if failures:
            raise failures[0]
        return replies.done("Commit", {"jobs": ", ".join(job.name for job in jobs)})


def _wants_commit(parameters: Parameters) -> bool:
    try:
        return switch(parameters.one("Commit") or "false")
    except ValueError as error:
        raise Rejected(f"Commit is {parameters.one('Commit')[:40]!r}: {error}.") from None


def _references(job: Job, named: str, references: list[str], xml: str) -> dict[str, list[str]]:
    """Returns what to delete, by collection: the references in the parameters, and those of the envelopes."""
    by_collection = defaultdict(list)
    for reference in references:
        by_collection[job.collection_for(named)].append(idx.checked_reference(reference))
    for envelope in read_envelopes(xml) if xml else ():
        document = idx.read_stub(envelope.stub)
        by_collection[job.collection_for(document.collection or named)].append(document.reference)
    if not by_collection:
        raise Rejected("Delete needs Reference=REF, or Field=NAME and Value=TEXT, or envelopes as the body.")
    return by_collection

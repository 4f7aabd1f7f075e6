"""Processes that run the pipeline, so that a parser that hangs, crashes or swells fails only its own document."""

import logging
import multiprocessing
import resource
import signal
import threading
import warnings
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pebble import ProcessExpired, ProcessPool

from imgsearch.core.errors import UserError
from imgsearch.enricher import pipeline
from imgsearch.enricher.config import MEGABYTE, Config
from imgsearch.enricher.document import Document, Rejected, Unavailable
from imgsearch.enricher.envelopes import Envelope

_DOCUMENTS_PER_PROCESS = 20_000  # then it is replaced, which returns what parsers and language models hold on to

_log = logging.getLogger(__name__)


@dataclass
class _Process:
    config: Config | None = None


_this = _Process()


class Workers:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._pool = self._started()

    def submit(self, envelope: Envelope, document: Document, job: str) -> Future[pipeline.Prepared]:
        with self._lock:
            if not self._pool.active:
                self.close()
                self._pool = self._started()
            return self._pool.schedule(_prepare, (envelope, document, job), timeout=self._config.document_seconds)

    def result(self, future: Future[pipeline.Prepared]) -> pipeline.Prepared:
        try:
            return future.result()
        except TimeoutError:
            seconds = self._config.document_seconds
            raise Rejected(f"The document took over {seconds} s (enricher.limit.document.seconds).") from None
        except ProcessExpired as error:
            raise Rejected(
                f"The parser crashed on this document (exit code {error.exitcode}). It may be damaged, or need more "
                "than enricher.limit.memory.megabytes."
            ) from None
        except BrokenExecutor:
            raise Unavailable("The worker processes were restarted. Send the envelope again.") from None

    def close(self) -> None:
        self._pool.stop()
        self._pool.join()

    def _started(self) -> ProcessPool:
        # Not forked: the server has threads, and Tika's runtime does not survive a fork.
        context: Any = multiprocessing.get_context("spawn")
        pool = ProcessPool(self._config.workers, _DOCUMENTS_PER_PROCESS, _start, (self._config,), context)
        if not pool.active:  # asking is what starts it
            raise UserError("The worker processes did not start.")
        return pool


def _start(config: Config) -> None:
    _this.config = config
    warnings.filterwarnings("ignore", "SOCKS support")  # from importing trafilatura, whose downloader is not used
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a handler in Python would wait for native code that hangs
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # RLIMIT_AS would also count the address space that Tika's runtime reserves and never uses.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (config.memory_megabytes * MEGABYTE,) * 2)


def _prepare(envelope: Envelope, document: Document, job: str) -> pipeline.Prepared:
    assert _this.config
    try:
        return pipeline.prepare(envelope, document, _this.config.job(job), _this.config)
    except (Rejected, Unavailable):
        raise
    except MemoryError:
        raise Rejected("The document needs more memory than enricher.limit.memory.megabytes.") from None
    except BaseException as error:  # a panic in Rust code is no Exception
        _log.exception("Could not enrich %r", document.reference)
        raise Rejected(f"A parser or filter failed on this document: {error!r:.300}") from None

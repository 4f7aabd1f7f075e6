"""Giving the steps their store, Spark and Solr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import programs
from imgsearch.services.solr import solr_url
from imgsearch.spark.session import start_session
from imgsearch.steps import flow
from imgsearch.steps.run import Run
from imgsearch.store.ledger import catalog, parts
from imgsearch.store.store import Store, open_store

_SMALL_BYTES = 3 << 30  # about where the optimising compiler starts to pay for itself
_SMALL_ROWS = 1_000_000


@contextmanager
def open_run(settings: Settings, collection: str = "", *, retry_failed: bool = True) -> Iterator[Run]:
    """Spark starts when a step first asks for it, and ends with the process."""
    store = open_store(settings)
    run = Run(
        settings,
        store,
        spark=cache(
            lambda: start_session(settings, programs.java_home(settings), small_job=is_small_job(store, collection))
        ),
        solr=cache(lambda: Solr(solr_url(settings))),
        vmtouch=lambda: programs.vmtouch(settings),
        collection=collection,
        retry_failed=retry_failed,
    )
    try:
        yield run
    except Exception as error:  # what happens outside a step
        if (explained := flow.explain(run, "this run", error)) and explained is not error:
            raise explained from error
        raise
    finally:
        store.ledger.close()


def is_small_job(store: Store, collection: str) -> bool:
    pending = catalog.files(store.ledger, collection, "pending")
    stored = sum(part.rows for part in parts.live(store.ledger, "references", "sightings"))
    return stored < _SMALL_ROWS and sum(file.size or _SMALL_BYTES // 10 for file in pending) < _SMALL_BYTES


def stop_spark() -> None:
    """Gives back the JVM's memory in a process that goes on to do something else."""
    if "pyspark" in sys.modules:
        from pyspark import SparkContext

        if context := SparkContext._active_spark_context:
            jvm = getattr(SparkContext._gateway, "proc", None)
            context.stop()
            if jvm:
                jvm.stdin.close()  # the JVM ends when its input does

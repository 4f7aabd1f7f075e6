"""What a step is, and what it is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from imgsearch.archive.retries import Retries
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.store.store import Store

if TYPE_CHECKING:
    from pathlib import Path

    from pyspark.sql import SparkSession
    from sqlalchemy import Connection

Counters = dict[str, int]


@dataclass(frozen=True)
class Run:
    """Spark, Solr and vmtouch are asked for only by a step that has work for them."""

    settings: Settings
    store: Store
    spark: Callable[[], "SparkSession"]
    solr: Callable[[], Solr]
    vmtouch: Callable[[], "Path"]
    collection: str = ""  # discover, extract and dedup need one; the later steps do what any collection has left
    retry_failed: bool = True  # whether discover gives failed files another try
    adds_files: bool = True  # whether discover takes up files that it has not met before
    most_seconds: float = math.inf  # after which a trailing step leaves the rest to a later run

    @property
    def retries(self) -> Retries:
        return Retries(self.settings.read_attempts, self.settings.read_backoff_seconds)


@dataclass(frozen=True)
class Step:
    """What a step's module declares, as DEFINITION. flow.py derives the order, the DAG and a backfill from it."""

    name: str
    doc: str | None  # shown in Airflow
    has_work: Callable[[Run], bool]  # starts no Spark and loads no model
    work: Callable[[Run], Counters]
    reads: tuple[str, ...]  # the store's tables, "files" for the ledger's archive files, or "solr"
    writes: tuple[str, ...]
    # Tells the ledger that the work on a collection, or with None on all, is to be done again.
    redo: Callable[["Connection", str | None], None] = lambda change, collection: None
    redo_means: str = ""
    shared: bool = False  # redoing it is the same whichever collection asks
    needs_spark: Callable[[Run], bool] | None = None  # None if it never does
    queue: str = "default"  # Airflow's
    prepare: Callable[[Run], None] | None = None  # what an ingest may do for it while earlier steps run
    consults: tuple[str, ...] = ()  # tables that set the order of its work, but give it none
    gradual: bool = False  # it may take days, on many workers, and the steps after it take each commit as it comes
    trailing: bool = False  # not even the steps that read its output wait for it, so it runs them again itself
    # Raise this whenever the same input gives another output. `backfill --outdated` then redoes what older rules made.
    rules: int = 1
    variant: Callable[[Settings], str] = lambda settings: ""  # names the settings that change its output as a rule does

    def version(self, settings: Settings) -> str:
        """Returns the version of its rules, as the ledger stores it."""
        return f"{self.rules} {self.variant(settings)}".strip()

    def scope(self, collection: str) -> str:
        """Returns the name under which the ledger stores that version for a collection."""
        return "" if self.shared else collection


def always(run: Run) -> bool:
    return True

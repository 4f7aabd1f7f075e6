"""What a step is given."""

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
    retry_failed: bool = True  # whether discover gives parked files another try

    @property
    def retries(self) -> Retries:
        return Retries(self.settings.read_attempts, self.settings.read_backoff_seconds)

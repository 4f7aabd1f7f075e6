"""Starts Spark's Python workers with less to load. Spark names this module in spark.python.daemon.module."""

import gc
import importlib
import os
import sys

# Loaded once, before the workers are forked. None of them starts a thread, as pyarrow would.
_SHARED = (
    *("pyspark.sql", "bs4", "chardet", "ftfy", "imgsearch.archive.captures.interpret", "imgsearch.images.thumbnail"),
    *("imgsearch.core.settings", "imgsearch.index.solr", "imgsearch.store.ledger.catalog"),
)
_NICENESS = 5  # searches, and the JVM's planning of the next job, come first


class _NoPandas:
    """pyarrow and PySpark import pandas if they can, which costs every worker half a second. No task uses it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("imgsearch's workers do without pandas", name=name)


def drop_spark_archives() -> None:
    """Takes Spark's ZIP files off Python's path. With them, every process compiles PySpark anew."""
    archives = tuple(entry for entry in sys.path if entry.endswith((".jar", "pyspark.zip", "-src.zip")))
    sys.path[:] = [entry for entry in sys.path if entry not in archives]
    for entry in [entry for entry in sys.path_importer_cache if entry.startswith(archives)]:
        del sys.path_importer_cache[entry]


def _main() -> None:
    drop_spark_archives()
    sys.meta_path.insert(0, _NoPandas)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a task has one core
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # or two allocators each keep freed memory
    os.nice(_NICENESS)
    gc.set_threshold(20_000)

    from pyspark import daemon

    for module in _SHARED:
        importlib.import_module(module)
    gc.freeze()  # PySpark collects garbage after every task
    daemon.manager()


if __name__ == "__main__":
    _main()

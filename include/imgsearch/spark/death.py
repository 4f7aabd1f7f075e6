"""Telling that Spark's JVM has died, without the tracebacks that Py4J and PySpark print about it."""

import logging
import sys
from typing import Any


def has_died() -> bool:
    if "pyspark" not in sys.modules:
        return False
    from py4j.protocol import Py4JError
    from pyspark import SparkContext

    try:
        if SparkContext._jvm:
            SparkContext._jvm.System.nanoTime()
    except (Py4JError, OSError):
        return True
    return False


def keep_quiet(spark: Any) -> None:
    """Py4J logs each lost call and then raises it. The server for accumulators, of which we have none, only prints."""
    spark.sparkContext._accumulatorServer.handle_error = lambda *_: None
    logging.getLogger().addFilter(_is_not_py4j)


def _is_not_py4j(record: logging.LogRecord) -> bool:
    return record.module != "java_gateway"

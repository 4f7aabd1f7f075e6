"""Spark's configuration, the same for `imgsearch ingest` and for spark-submit. Importing this starts nothing."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from imgsearch.core.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def spark_conf(settings: Settings, *, brief: bool = False) -> dict[str, str]:
    """`brief` tunes the JVM for a job that ends before its optimising compiler would pay for itself."""
    java = ["-XX:+UseParallelGC", "-XX:-UsePerfData", *(["-XX:TieredStopAtLevel=1"] if brief else [])]
    conf = {
        "spark.master": settings.spark_master,
        "spark.driver.memory": settings.spark_memory,
        "spark.driver.extraJavaOptions": " ".join(
            [*java, f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"]
        ),
        "spark.driver.maxResultSize": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.sql.files.maxPartitionBytes": "16m",  # sightings shrink some fifty times in Parquet
        "spark.sql.files.openCostInBytes": "256k",
        "spark.sql.autoBroadcastJoinThreshold": "-1",  # for the same reason, only measured sizes are trusted
        "spark.sql.adaptive.autoBroadcastJoinThreshold": "8m",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "2000",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.maxPlanStringLength": "1000",
        "spark.sql.ui.explainMode": "simple",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.python.daemon.module": "imgsearch.steps.worker_daemon",
        # The ledger says what is complete, so Hadoop's own markers, checksums and second rename add nothing.
        "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
        "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
    }
    if settings.spark_master.startswith(("local", "spark://127.0.0.1", "spark://localhost")):
        conf |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    if settings.spark_master.startswith("local"):
        conf["spark.local.dir"] = str(settings.home / "scratch")
    return conf | settings.spark_conf


def spark_environment(java_home: Path) -> dict[str, str]:
    """The variables that make Spark use our Java, our Python and the Spark that came with it."""
    from importlib.util import find_spec

    spec = find_spec("pyspark")
    assert spec and spec.origin
    return {
        "JAVA_HOME": str(java_home),
        "SPARK_HOME": os.environ.get("SPARK_HOME") or str(Path(spec.origin).parent),
        "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON") or sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }


def start_session(settings: Settings, java_home: Path, *, brief: bool = False) -> "SparkSession":
    """Under spark-submit, or if this process has a session already, that one is used."""
    from pyspark.sql import SparkSession

    os.environ.update(spark_environment(java_home))
    (settings.home / "scratch").mkdir(parents=True, exist_ok=True)
    builder = SparkSession.builder.appName("imgsearch")
    return builder.config(map=dict(spark_conf(settings, brief=brief))).getOrCreate()

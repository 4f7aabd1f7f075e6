"""Spark's configuration, the same for `imgsearch ingest` and for spark-submit. Importing this starts nothing."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from imgsearch.core import java
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.spark import class_archive, death

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The heap grows only when collecting takes a tenth of the time, and Spark's classes fit without a collection.
_JAVA = (
    "-XX:+UseParallelGC",
    "-XX:InitialRAMPercentage=4",
    "-XX:GCTimeRatio=9",
    "-XX:MetaspaceSize=256m",
    "-XX:-UsePerfData",
)
_CORES_PER_JOB = 8  # a standalone cluster would give its first job every core
_TASK_ATTEMPTS = 4  # a cluster's default. A local master's is 1, and only its name can change that


def spark_conf(settings: Settings, *, small_job: bool = False) -> dict[str, str]:
    """`small_job` tunes the JVM for a job that ends before its optimising compiler would pay for itself."""
    flags = [*_JAVA, *(["-XX:TieredStopAtLevel=1"] if small_job else java.LATE_COMPILING)]
    conf = {
        "spark.master": _with_retries(settings.spark_master),
        "spark.driver.memory": settings.spark_memory,
        "spark.driver.extraJavaOptions": " ".join(
            [*flags, f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"]
        ),
        "spark.driver.maxResultSize": "0",
        # A sort goes on in files beyond this size, so that memory does not grow with the data.
        "spark.shuffle.spill.maxSizeInBytesForSpillThreshold": "32m",
        "spark.buffer.pageSize": "4m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.files.maxPartitionBytes": "16m",  # sightings shrink some fifty times in Parquet
        "spark.sql.files.openCostInBytes": "256k",
        "spark.sql.autoBroadcastJoinThreshold": "-1",  # for the same reason, only measured sizes are trusted
        "spark.sql.adaptive.autoBroadcastJoinThreshold": "8m",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "2000",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.maxPlanStringLength": "1000",
        "spark.sql.ui.explainMode": "simple",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        # Pixels come and go by the megabyte, and by default each such block is mapped and zeroed anew.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(16 << 20),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(32 << 20),
        "spark.python.daemon.module": "imgsearch.spark.worker_daemon",
        # The ledger says what is complete, so Hadoop's own markers, checksums and second rename add nothing.
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
        "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
    }
    if settings.spark_master.startswith(("local", "spark://127.0.0.1", "spark://localhost")):
        conf |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    if settings.spark_master.startswith(("local", "spark://")) and not settings.store.startswith("hdfs"):
        # YARN and Hadoop's connectors cast to the usual class.
        conf["spark.hadoop.fs.file.impl"] = "org.apache.hadoop.fs.RawLocalFileSystem"
    if settings.spark_master.startswith("spark://"):
        conf["spark.cores.max"] = str(_CORES_PER_JOB)
    if settings.spark_master.startswith("local"):
        conf["spark.local.dir"] = str(settings.home / "scratch")
    return conf | settings.spark_conf


def _with_retries(master: str) -> str:
    local = re.fullmatch(r"local(?:\[(\*|\d+)\])?", master)
    return f"local[{local[1] or 1},{_TASK_ATTEMPTS}]" if local else master


def spark_environment(java_home: Path) -> dict[str, str]:
    """Returns the variables that make Spark use our Java, our Python and the Spark that came with it."""
    from importlib.util import find_spec

    spec = find_spec("pyspark")
    assert spec and spec.origin
    return {
        "JAVA_HOME": str(java_home),
        "SPARK_HOME": os.environ.get("SPARK_HOME") or str(Path(spec.origin).parent),
        "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON") or sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }


def start_session(settings: Settings, java_home: Path, *, small_job: bool = False) -> "SparkSession":
    """Under spark-submit, or if this process has a session already, that one is used."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    if not SparkContext._active_spark_context:
        os.environ.update(environment := spark_environment(java_home))
        for folder in ("scratch", "logs"):
            (settings.home / folder).mkdir(parents=True, exist_ok=True)
        conf = spark_conf(settings, small_job=small_job)
        log = settings.home / "logs" / "spark.log"
        is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # so the JVM runs already
        chosen = list((conf if is_submitted else class_archive.shared(settings, conf, environment)).items())
        with log.open("ab") as output:
            try:
                gateway = launch_gateway(SparkConf().setAll(chosen), {"stdout": output, "stderr": output})
            except PySparkRuntimeError as error:
                raise UserError(f"Spark did not start with the Java in {java_home}. {log} says why.") from error
        SparkContext._ensure_initialized(gateway=gateway)
        if small_job and dict(chosen)["spark.master"] == _with_retries("local[*]"):
            # A spare slot, so that dedup need not wait for thumbnail's tasks. Java knows a container's share of cores.
            cores = gateway.jvm.Runtime.getRuntime().availableProcessors()
            master = _with_retries(f"local[{cores + 1}]")
            chosen = [("spark.default.parallelism", str(cores)), *chosen, ("spark.master", master)]
        SparkContext(conf=SparkConf().setAppName("imgsearch").setAll(chosen))
    death.keep_quiet(spark := SparkSession.builder.getOrCreate())
    return spark

"""Spark's classes, parsed once into a file that later JVMs map (class data sharing). It halves a local start."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.models.cache import cached_folder

_FILE = "classes.jsa"
_SECONDS = 600
_ADDING_CLASSES = ("SPARK_CONF_DIR", "SPARK_DIST_CLASSPATH", "HADOOP_CONF_DIR", "YARN_CONF_DIR")
_REHEARSED = """SELECT k, min(struct(id, s)) AS first, count(DISTINCT s) AS n, collect_list(s) AS texts FROM (
    SELECT *, last(s, true) OVER (PARTITION BY k ORDER BY id) AS before FROM {rows} LEFT SEMI JOIN {rows} USING (k)
    UNION ALL SELECT *, s FROM {rows}) GROUP BY k"""


def shared(settings: Settings, conf: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """Adds to `conf` the flags that use the file, unless Spark is remote or its class path has been added to."""
    spark = Path(environment["SPARK_HOME"])
    java = Path(environment["JAVA_HOME"]) / "lib" / "modules"
    is_changed = (
        (spark / "conf").exists()
        or any(map(os.environ.get, _ADDING_CLASSES))
        or any("ClassPath" in key for key in conf)
    )
    if is_changed or not conf["spark.master"].startswith("local"):
        return dict(conf)
    # The class path is given again, since the file does not fit the one of spark-submit, which names a jar twice.
    options = f'{conf["spark.driver.extraJavaOptions"]} -cp "{spark}/jars/*"'

    def fill(folder: Path) -> None:
        say("Preparing Spark's classes for a quicker start (once)", "dim")
        command = [sys.executable, "-P", "-m", __name__, f'{options} "-XX:ArchiveClassesAtExit={folder / _FILE}"']
        try:
            subprocess.run(
                command, env={**os.environ, **environment}, capture_output=True, check=True, timeout=_SECONDS
            )
        except subprocess.SubprocessError:
            (folder / _FILE).unlink(missing_ok=True)

    with suppress(OSError, UserError):  # Spark starts without it too
        key = [(str(file), file.stat().st_mtime) for file in (java, *sorted(spark.glob("jars/*")))]
        if (file := cached_folder(settings.cache_dir, "spark-classes", key, fill) / _FILE).exists():
            return {**conf, "spark.driver.extraJavaOptions": f'{options} "-XX:SharedArchiveFile={file}"'}
    return dict(conf)


def _rehearse(options: str) -> None:
    """Runs a small job of the steps' kind. The JVM writes the file as it ends."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    with TemporaryDirectory() as folder:
        os.chdir(folder)
        conf = {"spark.driver.extraJavaOptions": options, "spark.ui.enabled": False, "spark.sql.shuffle.partitions": 2}
        conf |= dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1")
        spark = SparkSession.builder.master("local[2]").config(map=conf).getOrCreate()  # type: ignore[arg-type]
        spark.range(100).selectExpr("id", "id % 7 AS k", "string(id) AS s").write.parquet("in", compression="zstd")
        rows = spark.sql(_REHEARSED, rows=spark.read.parquet("in")).localCheckpoint()
        rows.repartitionByRange(2, "k").sortWithinPartitions("k").write.parquet("out")
        rows.mapInArrow(lambda batches: batches, rows.schema).rdd.map(len).collect()
        jvm = SparkContext._gateway.proc  # type: ignore[union-attr]
        spark.stop()
        jvm.stdin.close()
        sys.exit(jvm.wait())


if __name__ == "__main__":
    _rehearse(sys.argv[1])

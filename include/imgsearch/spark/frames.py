"""The store's tables as Spark DataFrames, and Python functions as Spark tasks."""

import re
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from imgsearch.core.progress import progress
from imgsearch.spark import remote
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder, new_path
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import PART_ROWS, PRECEDENCE, SCHEMAS, compression, row_group_rows
from imgsearch.store.ledger.parts import task_batches

_ROWS_PER_TASK = 250_000
_ROWS_INTERPRETED = 10_000
_ROWS_PER_WRITER = 1_000_000
_BROADCAST_ROWS = 300_000
_SQL_TYPES = {"string": "string", "int32": "int", "int64": "bigint", "bool": "boolean", "double": "double"}

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def rows_in(parts: Iterable[Part]) -> int:
    return sum(part.rows for part in parts)


def task_count(rows: int, per_task: int, cores: int) -> int:
    """Returns enough tasks for `rows`, in whole rounds of the cores."""
    return cores * (1 + rows // (per_task * cores))


def size_for(spark: SparkSession, rows: int) -> int:
    """Sets and returns the number of partitions for shuffles of about `rows` rows."""
    partitions = task_count(rows, _ROWS_PER_TASK, spark.sparkContext.defaultParallelism)
    spark.conf.set("spark.sql.shuffle.partitions", partitions)
    # On little data, compiling a stage's code and planning it again take longer than running it.
    for setting in ("spark.sql.codegen.wholeStage", "spark.sql.adaptive.enabled"):
        spark.conf.set(setting, rows > _ROWS_PER_TASK)
    spark.conf.set("spark.sql.codegen.factoryMode", "FALLBACK" if rows > _ROWS_INTERPRETED else "NO_CODEGEN")
    return partitions


def read(spark: SparkSession, folder: Folder, table: str, parts: Sequence[Part]) -> DataFrame:
    """Returns the rows of those of `parts` that belong to `table`."""
    columns = {field.name: _sql_type(field.type) for field in SCHEMAS[table]}
    urls = dict.fromkeys(_url(folder, part.path) for part in parts if part.table == table)
    paths = [re.sub(r"([\[\]{}*?\\])", r"\\\1", url) for url in urls]
    if not paths:
        return spark.sql(
            f"SELECT {', '.join(f'CAST(NULL AS {kind}) `{name}`' for name, kind in columns.items())} LIMIT 0"
        )
    schema = ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
    if remote.is_for(folder):
        return remote.read(spark, folder, [part for part in parts if part.table == table], schema)
    return spark.read.schema(schema).option("parquet.page.verify-checksum.enabled", True).parquet(*paths)


def digests(spark: SparkSession, folder: Folder, parts: Sequence[Part]) -> DataFrame:
    """Returns the digests in parts of any tables, with repeats."""
    frames = [read(spark, folder, table, parts).select("digest") for table in {part.table for part in parts}]
    together = frames[0] if frames else read(spark, folder, "touched", [])
    for frame in frames[1:]:
        together = together.union(frame)
    return together


def kept(frame: DataFrame, *, eager: bool = True) -> DataFrame:
    """Computes the frame once, for several uses. The rows wait on disk, so that they take none of the heap."""
    return frame.localCheckpoint(eager, StorageLevel.DISK_ONLY)


def only(rows: DataFrame, wanted: DataFrame, at_most: int | None, on: str = "digest") -> DataFrame:
    """Returns the rows whose key is in `wanted`, which has `at_most` rows if that is known."""
    few = at_most is not None and at_most <= _BROADCAST_ROWS
    return rows.join(wanted.hint("broadcast") if few else wanted, on, "left_semi")


def current(table: str, rows: DataFrame) -> DataFrame:
    """Keeps the row that counts for each digest."""
    if table not in PRECEDENCE:
        return rows
    column, direction = PRECEDENCE[table]
    place = f"row_number() OVER (PARTITION BY digest ORDER BY `{column}` {direction.removesuffix('ending')}) AS place"
    return rows.selectExpr("*", place).where("place = 1")


def write(frame: DataFrame, folder: Folder, table: str, scope: str, rows: int) -> list[Part]:
    """Writes about `rows` rows as parts that cover ranges of digests. They are not live until the ledger adds them."""
    schema = SCHEMAS[table]
    given = {name: f"`{name}`" for name in frame.columns}
    frame = frame.selectExpr(
        *(f"CAST({given.get(field.name, 'NULL')} AS {_sql_type(field.type)}) `{field.name}`" for field in schema)
    )
    # The second key lets the pages of one much-used image spread over several parts.
    order = [schema.names[0], *(["page_time", "page_url"] if table == "sightings" else [])]
    count = 1 + rows // _ROWS_PER_WRITER
    # Ranges come from a sample, after which the rows are read again.
    frame = frame.transform(kept, eager=False).repartitionByRange(count, *order) if count > 1 else frame.repartition(1)
    if remote.is_for(folder):
        return remote.write(frame.sortWithinPartitions(*order), folder, table, scope)
    path = new_path(table)
    options: dict[str, Any] = {"maxRecordsPerFile": PART_ROWS, "parquet.block.row.count.limit": row_group_rows(table)}
    # Only the range of the first column is of use, and the others' would triple a footer.
    options |= {f"parquet.column.statistics.enabled#{name}": False for name in schema.names[1:]}
    options |= {"parquet.size.statistics.enabled": False, "compression": compression(table)}
    frame.sortWithinPartitions(*order).write.options(**options).parquet(_url(folder, path))
    written = {name: size for name, size in folder.sizes(path).items() if name.endswith(".parquet")}
    folder.sync([*written, path])
    parts = [Part(table, scope, name, 0, size) for name, size in sorted(written.items())]
    if count > 1:  # too much for the driver to read
        parts = map_items(frame.sparkSession, parts, partial(parquet.describe, folder), "checksums")
    else:
        parts = [parquet.describe(folder, part) for part in parts]
    return [part for part in parts if part.rows]


def map_partitions(
    frame: DataFrame, work: Callable[[Iterator[dict[str, Any]]], _Result], label: str, tasks: int
) -> list[_Result]:
    """Calls `work` with the rows of each of about `tasks` partitions. A retry doubles none of its results."""
    # Not mapInArrow, for which Spark starts a second set of Python workers.
    results = frame.rdd.mapPartitions(lambda rows: [work(row.asDict() for row in rows)])
    with _tasks_shown(frame.sparkSession, label, tasks):
        return results.collect()


def map_items(
    spark: SparkSession,
    items: Sequence[_Item],
    work: Callable[[_Item], _Result],
    label: str,
    advance: Callable[[int], None] | None = None,
) -> list[_Result]:
    """Runs a task for each item, in their order. `advance` shows the progress, if it is part of a longer job."""
    with _tasks_shown(spark, label, len(items), advance):
        return spark.sparkContext.parallelize(items, len(items)).map(work).collect()


def map_parts(
    spark: Callable[[], SparkSession], parts: Sequence[Part], work: Callable[[list[Part]], _Result], label: str
) -> list[_Result]:
    """Calls `work` with batches of the parts. One batch is done in this process, sooner than Spark would."""
    batches = task_batches(parts)
    return map_items(spark(), batches, work, label) if len(batches) > 1 else [work(batch) for batch in batches]


@contextmanager
def _tasks_shown(
    spark: SparkSession, label: str, tasks: int, outer: Callable[[int], None] | None = None
) -> Iterator[None]:
    """The tasks that are done go to a bar of their own, or to `outer`."""
    context = spark.sparkContext
    group = uuid.uuid4().hex
    done = threading.Event()
    tracker = context.statusTracker()

    def follow(advance: Callable[[int], None]) -> None:
        with suppress(Py4JError, OSError):  # the job's own thread tells that Spark has died
            while not done.wait(1):
                job = tracker.getJobInfo(max(tracker.getJobIdsForGroup(group), default=-1))
                if job and (stage := tracker.getStageInfo(max(job.stageIds))):
                    advance(tasks * stage.numCompletedTasks // max(1, stage.numTasks))

    context.setJobGroup(group, label, interruptOnCancel=True)
    with nullcontext(outer) if outer else progress(label, tasks) as advance:
        follower = threading.Thread(target=follow, args=(advance,), daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()


def _url(folder: Folder, path: str) -> str:
    url = folder.at(path)
    return url if "://" in url else f"file://{url}"


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"array<{_sql_type(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'`{field.name}`: {_sql_type(field.type)}' for field in kind)}>"
    return _SQL_TYPES.get(str(kind), str(kind))

"""Tables in a store that Spark has no connector for, such as S3. Its tasks read and write them through fsspec."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import astuple
from functools import partial
from itertools import groupby

import orjson
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import PART_ROWS, SCHEMAS
from imgsearch.store.ledger import parts


def is_for(folder: Folder) -> bool:
    return not (folder.is_local or folder.url.startswith("hdfs://"))


def read(spark: SparkSession, folder: Folder, table_parts: Sequence[Part], columns: str) -> DataFrame:
    batches = parts.task_batches(table_parts)
    return spark.range(len(batches), numPartitions=len(batches)).mapInArrow(partial(_rows, folder, batches), columns)


def write(ordered: DataFrame, folder: Folder, table: str, scope: str) -> list[Part]:
    written = ordered.mapInArrow(partial(_parts, folder, table, scope), "part binary")
    return [Part(*orjson.loads(row.part)) for row in written.collect()]


def _rows(folder: Folder, batches: list[list[Part]], numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for part in (part for some in numbers for number in some["id"].to_pylist() for part in batches[number]):
        for rows in parquet.scan(folder, part):
            yield from rows.cast(SCHEMAS[part.table]).to_batches()


def _parts(folder: Folder, table: str, scope: str, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for _, numbered in groupby(enumerate(parquet.rows_of(batches)), lambda numbered_row: numbered_row[0] // PART_ROWS):
        with ExitStack() as files:
            writer = parquet.PartWriter(files, folder, table, scope)
            for _, row in numbered:
                writer.add(row)
            (part,) = writer.finish()
        yield pa.record_batch({"part": [orjson.dumps(astuple(parquet.describe(folder, part)))]})

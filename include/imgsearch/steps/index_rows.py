"""The store's tables joined into what Solr should hold, and the Spark tasks that send it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from pyspark.sql import DataFrame

from imgsearch.core.errors import UserError
from imgsearch.index.documents import to_solr
from imgsearch.index.solr import Solr
from imgsearch.steps import frames
from imgsearch.steps.classify import CURRENT_MODEL, CURRENT_VECTORS
from imgsearch.steps.run import Run
from imgsearch.store import packs, takedown
from imgsearch.store.tables import Part

_BATCH = 500


def indexable(
    run: Run, live: Sequence[Part], changed: DataFrame | None = None, at_most: int | None = None
) -> DataFrame:
    """A row for each image in the parts `live`, or for those in `changed`. Solr should have the `wanted` ones."""
    spark, ledger = run.spark(), run.store.ledger
    vector_model = run.settings.vectors != "off" and ledger.get(CURRENT_VECTORS)
    live = [part for part in live if part.table != "vectors" or part.scope == vector_model]

    def table(name: str) -> DataFrame:
        rows = frames.read(spark, run.store.folder, name, live)
        return rows if changed is None else frames.only(rows, changed, at_most)

    return spark.sql(
        """
        SELECT * EXCEPT (place, best), NOT removed AND pack IS NOT NULL AS wanted
        FROM (SELECT *, row_number() OVER (PARTITION BY digest ORDER BY generation DESC) AS place FROM {documents})
        LEFT JOIN (SELECT digest, pack, offset AS pack_offset, lengths, color FROM {thumbnails}) USING (digest)
        LEFT JOIN (SELECT * FROM (
                       SELECT * EXCEPT (generation), row_number() OVER (
                           PARTITION BY digest ORDER BY model = :model DESC, generation DESC) AS best
                       FROM {scores}) WHERE best = 1) USING (digest)
        LEFT JOIN {vectors} USING (digest)
        LEFT JOIN (SELECT digest, min(`group`) AS `group` FROM {groups} GROUP BY digest) USING (digest)
        WHERE place = 1
        """,
        args={"model": ledger.get(CURRENT_MODEL) or ""},
        **{name: table(name) for name in ("documents", "thumbnails", "scores", "vectors", "groups")},
    )


def send(run: Run, rows: DataFrame, collection: str, stamp: str, tasks: int) -> Counter[str]:
    """Adds the wanted rows, marked with `stamp`, and deletes the others. Nothing shows until Solr commits."""
    task = partial(_send_partition, run.solr().url, collection, stamp, takedown.verdicts(run.store.ledger))
    results = frames.map_partitions(rows, task, "index", tasks)
    for result in results:
        if isinstance(result, Exception):
            raise result
    return sum((result for result in results if isinstance(result, Counter)), Counter())


def _send_partition(
    url: str, collection: str, stamp: str, verdicts: Mapping[str, str | None], rows: Iterator[dict[str, Any]]
) -> Counter[str] | UserError:
    """Solr's failure is returned, so that it reaches the user as it is and not inside Spark's traceback."""
    solr, counters = Solr(url), Counter[str]()
    try:
        while batch := list(islice(rows, _BATCH)):
            documents = [solr_document(row, verdicts) | {"indexRun": stamp} for row in batch if row["wanted"]]
            if documents:
                solr.add(collection, documents)
            solr.delete(collection, [row["digest"] for row in batch if not row["wanted"]])
            counters.update(sent=len(documents), deleted=len(batch) - len(documents))
    except UserError as error:
        return error
    return counters


def solr_document(row: dict[str, Any], verdicts: Mapping[str, str | None]) -> dict[str, Any]:
    """What Solr should hold for a row of `indexable`."""
    thumbnail = packs.address({**row, "offset": row["pack_offset"]})
    return to_solr({**row, "thumbnail": thumbnail, "verdict": verdicts.get(row["digest"])})

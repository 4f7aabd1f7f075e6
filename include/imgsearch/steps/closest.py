"""Matching by URL and closest time with one shuffle and two sorts, however often a URL was captured."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

# Compared field by field, so the least of two captures is the one that wins a tie.
CAPTURE = """struct(time, url, collection, digest, file, member, offset, skip, id, kind, surt, host,
                    mime, width, height, target_surt, target_exact)"""


_CROWD = 500_000
_SAMPLED = 100  # of each _CROWD references
# Parsing a time as text takes ten times as long.
_SECONDS = """bigint(unix_date(make_date(int(time DIV 10000000000), int(time DIV 100000000 % 100),
                                         int(time DIV 1000000 % 100)))) * 86400
              + time DIV 10000 % 100 * 3600 + time DIV 100 % 100 * 60 + time % 100"""


def _nearer(before: str, after: str, only_earlier: str) -> str:
    return f"""CASE WHEN {after} IS NULL OR {only_earlier} THEN {before}.capture
                    WHEN {before} IS NULL THEN {after}.capture
                    WHEN 2 * time <= {before}.time + {after}.time THEN {before}.capture ELSE {after}.capture END"""


def crowded_surts(references: DataFrame, rows: int) -> list[int]:
    """Hashes of the SURTs that have more of the `rows` references than one task should take, going by a sample."""
    if rows <= _CROWD:
        return []
    sample = references.selectExpr("xxhash64(surt) AS key").sample(fraction=_SAMPLED / _CROWD, seed=0)
    return [row.key for row in sample.groupBy("key").count().where(f"count > {_SAMPLED}").collect()]


def closest(
    askers: DataFrame, offers: DataFrame, only_earlier: str = "false", crowded: Sequence[int] = ()
) -> DataFrame:
    """`askers` with a column `found`: the capture closest in time among the offers with its `exact` key or, if there
    are none, with its `surt`. Both have surt, exact and time; offers have `capture`.

    Askers and offers are sorted into one line by time, and each asker looks at its two neighbours. An offer stands in
    the line twice, so that among offers of one second the least is the neighbour from either side.

    The askers of a `crowded` SURT are dealt into several lines, each with all of its offers.
    """
    order, lines, share = "ORDER BY time, side, before DESC, after", "array(0)", "0"
    if crowded:
        count, is_crowded = (
            2 * askers.sparkSession.sparkContext.defaultParallelism,
            f"xxhash64(surt) IN ({', '.join(map(str, crowded))})",
        )
        lines = f"IF({is_crowded}, sequence(0, {count - 1}), {lines})"
        share = f"IF({is_crowded}, pmod(hash(*), {count}), 0)"
    # Sorting is quick on a number, and slow on SURTs, which start alike.
    return askers.sparkSession.sql(
        f"""
        WITH line AS (
            SELECT /*+ REPARTITION(key) */ * FROM (
                SELECT xxhash64(surt) ^ {share} AS key, surt, exact, {_SECONDS} AS time, 0 AS side, struct(*) AS asker,
                       NULL AS before, NULL AS after
                FROM {{askers}}
                UNION ALL
                SELECT xxhash64(surt) ^ share, surt, exact, time, side, NULL,
                       IF(side < 0, struct(time, capture), NULL), IF(side > 0, struct(time, capture), NULL)
                FROM (SELECT surt, exact, {_SECONDS} AS time, capture FROM {{offers}})
                LATERAL VIEW explode({lines}) AS share LATERAL VIEW explode(array(-1, 1)) AS side)
        ), neighbours AS (
            SELECT asker, surt, time,
                   lag(before) IGNORE NULLS OVER same_url AS exact_before,
                   lead(after) IGNORE NULLS OVER same_url AS exact_after,
                   lag(before) IGNORE NULLS OVER same_surt AS surt_before,
                   lead(after) IGNORE NULLS OVER same_surt AS surt_after
            FROM line
            WINDOW same_url AS (PARTITION BY key, surt, exact {order}), same_surt AS (PARTITION BY key, surt {order})
        )
        SELECT asker.*, coalesce({_nearer("exact_before", "exact_after", only_earlier)},
                                 {_nearer("surt_before", "surt_after", only_earlier)}) AS found
        FROM neighbours WHERE asker IS NOT NULL
        """,
        askers=askers,
        offers=offers,
    )

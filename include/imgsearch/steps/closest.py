"""Matching by URL and closest time with one shuffle and two sorts, however often a URL was captured."""

from pyspark.sql import DataFrame

# Compared field by field, so the least of two captures is the one that wins a tie.
CAPTURE = """struct(time, url, collection, digest, file, member, offset, skip, id, kind, surt, host,
                    mime, width, height, target_surt, target_exact)"""


def _seconds(time: str) -> str:
    return f"unix_timestamp(string({time}), 'yyyyMMddHHmmss')"


def _nearer(before: str, after: str, only_earlier: str) -> str:
    return f"""CASE WHEN {after} IS NULL OR {only_earlier} THEN {before}.capture
                    WHEN {before} IS NULL THEN {after}.capture
                    WHEN 2 * {_seconds("time")} <= {_seconds(f"{before}.time")} + {_seconds(f"{after}.time")}
                    THEN {before}.capture ELSE {after}.capture END"""


def closest(askers: DataFrame, offers: DataFrame, only_earlier: str = "false") -> DataFrame:
    """`askers` with a column `found`: the capture closest in time among the offers with its `exact` key or, if there
    are none, with its `surt`. Both have surt, exact and time; offers have `capture`.

    Askers and offers are sorted into one line by time, and each asker looks at its two neighbours. An offer stands in
    the line twice, so that among offers of one second the least is the neighbour from either side.
    """
    order = "ORDER BY time, side, before DESC, after"
    return askers.sparkSession.sql(
        f"""
        WITH line AS (
            SELECT /*+ REPARTITION(surt) */ * FROM (
                SELECT surt, exact, time, 0 AS side, struct(*) AS asker, NULL AS before, NULL AS after FROM {{askers}}
                UNION ALL
                SELECT surt, exact, time, side, NULL,
                       IF(side < 0, struct(time, capture), NULL), IF(side > 0, struct(time, capture), NULL)
                FROM {{offers}} LATERAL VIEW explode(array(-1, 1)) AS side)
        ), neighbours AS (
            SELECT asker, surt, time,
                   lag(before) IGNORE NULLS OVER same_url AS exact_before,
                   lead(after) IGNORE NULLS OVER same_url AS exact_after,
                   lag(before) IGNORE NULLS OVER same_surt AS surt_before,
                   lead(after) IGNORE NULLS OVER same_surt AS surt_after
            FROM line
            WINDOW same_url AS (PARTITION BY surt, exact {order}), same_surt AS (PARTITION BY surt {order})
        )
        SELECT asker.*, coalesce({_nearer("exact_before", "exact_after", only_earlier)},
                                 {_nearer("surt_before", "surt_after", only_earlier)}) AS found
        FROM neighbours WHERE asker IS NOT NULL
        """,
        askers=askers,
        offers=offers,
    )

"""Matching by URL and closest time with one shuffle and two sorts, however often a URL was captured."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

# Compared field by field, so the least of two captures is the one that wins a tie.
CAPTURE = """struct(time, url, collection, digest, file, member, offset, skip, id, kind, surt, host,
                    mime, width, height, target_surt, target_exact)"""


_CROWD, _LINE = 250_000, 25_000  # the references to one SURT that are too many for a task, and a share of them
_SAMPLED = 0.001
# Parsing a time as text is slow.
_SECONDS = """bigint(unix_date(make_date(int(time DIV 10000000000), int(time DIV 100000000 % 100),
                                         int(time DIV 1000000 % 100)))) * 86400
              + time DIV 10000 % 100 * 3600 + time DIV 100 % 100 * 60 + time % 100"""


def _nearer(before: str, after: str, only_earlier: str) -> str:
    return f"""CASE WHEN {after} IS NULL OR {only_earlier} THEN {before}.capture
                    WHEN {before} IS NULL THEN {after}.capture
                    WHEN 2 * time <= {before}.time + {after}.time THEN {before}.capture ELSE {after}.capture END"""


def crowded_surts(references: DataFrame, captures: DataFrame, rows: int) -> dict[int, int]:
    """Returns by hash the SURTs that a sample finds crowded among `rows` references, with the lines that each gets.

    Each line has all of its SURT's captures, so there are never more lines than references to a capture.
    """
    if rows <= _CROWD:
        return {}
    both = references.selectExpr("surt", "true AS is_lookup").union(captures.selectExpr("surt", "false"))
    counts = both.sparkSession.sql(
        f"""
        SELECT xxhash64(surt) AS key, count_if(is_lookup) / {_SAMPLED} AS lookups,
               count_if(NOT is_lookup) / {_SAMPLED} AS candidates
        FROM {{sample}} GROUP BY key HAVING lookups > {_CROWD}
        """,
        sample=both.sample(fraction=_SAMPLED, seed=0),
    )
    return {row.key: 1 + int(row.lookups / max(_LINE, row.candidates)) for row in counts.collect()}


def closest(
    lookups: DataFrame, candidates: DataFrame, only_earlier: str = "false", crowded: Mapping[int, int] | None = None
) -> DataFrame:
    """Gives each lookup a column `found`, which is the candidate closest in time.

    Those with its `exact` key go first, then those with its `surt`.
    Both have surt, exact and time; candidates have `capture`.

    Both are sorted into one line by time, and each lookup looks at its two neighbours. A candidate stands in the line
    twice, so that among those of one second the least is the neighbour from either side.

    The lookups of a `crowded` SURT are dealt into several lines, each with all of its candidates.
    """
    order = "ORDER BY time, side, before DESC, after"
    lines = "array(0)"
    share = "0"
    if crowded:
        counts = ", ".join(f"{key}L, {count}" for key, count in crowded.items())
        count = f"coalesce(try_element_at(map({counts}), xxhash64(surt)), 1)"
        lines = f"sequence(0, {count} - 1)"
        share = f"pmod(hash(*), {count})"
    # Sorting is quick on a number, and slow on SURTs, which start alike.
    return lookups.sparkSession.sql(
        f"""
        WITH line AS (
            SELECT /*+ REPARTITION(key) */ * FROM (
                SELECT xxhash64(surt) ^ {share} AS key, surt, exact, {_SECONDS} AS time, 0 AS side, struct(*) AS lookup,
                       NULL AS before, NULL AS after
                FROM {{lookups}}
                UNION ALL
                SELECT xxhash64(surt) ^ share, surt, exact, time, side, NULL,
                       IF(side < 0, struct(time, capture), NULL), IF(side > 0, struct(time, capture), NULL)
                FROM (SELECT surt, exact, {_SECONDS} AS time, capture FROM {{candidates}})
                LATERAL VIEW explode({lines}) AS share LATERAL VIEW explode(array(-1, 1)) AS side)
        ), neighbours AS (
            SELECT lookup, surt, time,
                   lag(before) IGNORE NULLS OVER same_url AS exact_before,
                   lead(after) IGNORE NULLS OVER same_url AS exact_after,
                   lag(before) IGNORE NULLS OVER same_surt AS surt_before,
                   lead(after) IGNORE NULLS OVER same_surt AS surt_after
            FROM line
            WINDOW same_url AS (PARTITION BY key, surt, exact {order}), same_surt AS (PARTITION BY key, surt {order})
        )
        SELECT lookup.*, coalesce({_nearer("exact_before", "exact_after", only_earlier)},
                                 {_nearer("surt_before", "surt_after", only_earlier)}) AS found
        FROM neighbours WHERE lookup IS NOT NULL
        """,
        lookups=lookups,
        candidates=candidates,
    )

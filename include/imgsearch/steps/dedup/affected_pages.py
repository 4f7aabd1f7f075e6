"""Finds the old pages that a collection's new files can change, and the captures that those pages can lead to.

Both searches follow links between keys: from a redirect or a picture's page to its target, from a plain address to a
resized one, and from a style sheet or script to what it names. A key is a SURT or, since a script's references are
relative to each page, a file name. Too many rows cost only time.
"""

from pyspark.sql import DataFrame

from imgsearch.spark.frames import kept
from imgsearch.steps.dedup import repeats

_CANDIDATE = "(kind IN ('image', 'unfit', 'stylesheet', 'script') OR target_surt IS NOT NULL)"


def _name(surt: str) -> str:
    return f"substring_index({surt}, '/', -1)"


def narrowed(captures: DataFrame, references: DataFrame, most: int) -> tuple[DataFrame, DataFrame] | None:
    """Returns the captures and references that give the new and the changed pages all their sightings.

    It returns None if those pages have over `most` references. Both frames have a column `new`. New captures are
    always kept.
    """
    spark = captures.sparkSession
    links = spark.sql(
        f"""
        SELECT DISTINCT holder, target, redirects FROM (
            SELECT surt, array(target_surt) AS targets, true AS redirects FROM {{captures}}
            WHERE target_surt IS NOT NULL
            UNION ALL
            SELECT plain_surt, array(surt), true FROM {{captures}} WHERE plain_surt IS NOT NULL
            UNION ALL
            SELECT page_surt,
                   IF(via = 'script', array({_name("surt")}, {_name("retry_surt")}), array(surt, retry_surt)), false
            FROM {{references}} WHERE NOT in_page)
        LATERAL VIEW explode(array(surt, {_name("surt")})) AS holder LATERAL VIEW explode(targets) AS target
        WHERE target IS NOT NULL
        """,
        captures=captures,
        references=references,
    ).transform(kept)
    # A redirect finds its target at its own time, whatever the time of the page.
    upwards = "SELECT holder AS key, IF(redirects, 0, since) AS since FROM {reached} JOIN {links} ON target = key"
    new_keys = _new_keys(captures.where(_CANDIDATE))
    reworded = references.limit(0)
    if (judged_anew := repeats.changed_by_new_rows(captures, references)) is not None:
        stand_ins = repeats.captures_with(captures, judged_anew)
        new_keys = new_keys.union(stand_ins.selectExpr(f"explode(array(surt, {_name('surt')}))", "0"))
        reworded = repeats.references_with(references, judged_anew)
    changed = _spread(new_keys, links, upwards)
    pages = spark.sql(
        """
        SELECT page_url, page_time FROM {references} WHERE in_page AND new
        UNION
        SELECT page_url, page_time FROM {reworded}
        UNION
        SELECT /*+ BROADCAST(changed) */ page_url, page_time
        FROM (SELECT page_url, page_time, explode(array(surt, retry_surt)) AS asked FROM {references} WHERE in_page)
        JOIN {changed} AS changed ON key = asked AND page_time > since
        """,
        references=references,
        changed=changed,
        reworded=reworded,
    ).transform(kept)
    if pages.count() > most:
        return None
    on_pages = references.where("in_page").join(pages.hint("broadcast"), ["page_url", "page_time"], "left_semi")
    if (on_pages := on_pages.transform(kept)).count() > most:
        return None
    asked = on_pages.selectExpr("explode(array(surt, retry_surt)) AS key").dropna()
    asked = _spread(asked, links, "SELECT target AS key FROM {reached} JOIN {links} ON holder = key")
    held = _among(references.where("NOT in_page"), "page_surt", asked, "false")
    return _among(captures.where(f"{_CANDIDATE} OR new"), "surt", asked, "new"), on_pages.unionByName(held)


def _new_keys(candidates: DataFrame) -> DataFrame:
    """Returns the keys of new captures. Up to the time `since`, an older capture of the same URL is closer."""
    return candidates.sparkSession.sql(
        f"""
        WITH added AS (SELECT surt, exact, min(time) AS first FROM {{candidates}} WHERE new GROUP BY surt, exact),
        earlier AS (
            SELECT /*+ BROADCAST(added) */ surt, exact, max(time) AS since
            FROM {{candidates}} JOIN added USING (surt, exact) WHERE target_surt IS NULL AND time < first
            GROUP BY surt, exact)
        SELECT explode(array(surt, {_name("surt")})) AS key, coalesce(since, 0) AS since
        FROM added LEFT JOIN earlier USING (surt, exact)
        """,
        candidates=candidates,
    )


def _spread(start: DataFrame, links: DataFrame, step: str) -> DataFrame:
    """Returns `start` and all that the query `step` leads to from it."""
    reached = last = start.distinct().transform(kept)
    while True:
        further = reached.sparkSession.sql(step, reached=last.hint("broadcast"), links=links)
        last = further.subtract(reached).transform(kept)
        if last.isEmpty():
            return reached
        reached = reached.union(last)


def _among(rows: DataFrame, surt: str, keys: DataFrame, also: str) -> DataFrame:
    among = "IN (SELECT /*+ BROADCAST(keys) */ key FROM {keys} AS keys)"
    query = f"SELECT * FROM {{rows}} WHERE {also} OR {surt} {among} OR {_name(surt)} {among}"
    return rows.sparkSession.sql(query, rows=rows, keys=keys).transform(kept)

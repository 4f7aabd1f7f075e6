"""Which old pages a collection's new files can change, and which captures those pages can lead to.

Both follow links between keys: from a redirect to its target, and from a style sheet or script to what it names. A key
is a SURT or, since a script's references are relative to each page, a file name. Too many rows cost only time.
"""

from pyspark.sql import DataFrame

from imgsearch.spark.frames import kept

_CANDIDATE = "kind IN ('image', 'unfit', 'stylesheet', 'script', 'redirect')"


def _name(surt: str) -> str:
    return f"substring_index({surt}, '/', -1)"


def narrowed(captures: DataFrame, references: DataFrame, most: int) -> tuple[DataFrame, DataFrame] | None:
    """The rows that give the new and the changed pages all their sightings; None if those have over `most` references.

    Both frames have a column `new`. New captures are always kept.
    """
    spark = captures.sparkSession
    links = spark.sql(
        f"""
        SELECT DISTINCT holder, target, redirects FROM (
            SELECT surt, array(target_surt) AS targets, true AS redirects FROM {{captures}} WHERE kind = 'redirect'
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
    upwards = "SELECT holder AS key, IF(redirects, 0, since) AS since FROM {found} JOIN {links} ON target = key"
    changed = _spread(_new_keys(captures.where(_CANDIDATE)), links, upwards)
    pages = spark.sql(
        """
        SELECT page_url, page_time FROM {references} WHERE in_page AND new
        UNION
        SELECT /*+ BROADCAST(changed) */ page_url, page_time
        FROM (SELECT page_url, page_time, explode(array(surt, retry_surt)) AS asked FROM {references} WHERE in_page)
        JOIN {changed} AS changed ON key = asked AND page_time > since
        """,
        references=references,
        changed=changed,
    ).transform(kept)
    if pages.count() > most:
        return None
    on_pages = references.where("in_page").join(pages.hint("broadcast"), ["page_url", "page_time"], "left_semi")
    if (on_pages := on_pages.transform(kept)).count() > most:
        return None
    asked = on_pages.selectExpr("explode(array(surt, retry_surt)) AS key").dropna()
    asked = _spread(asked, links, "SELECT target AS key FROM {found} JOIN {links} ON holder = key")
    held = _among(references.where("NOT in_page"), "page_surt", asked, "false")
    return _among(captures.where(f"{_CANDIDATE} OR new"), "surt", asked, "new"), on_pages.unionByName(held)


def _new_keys(candidates: DataFrame) -> DataFrame:
    """The keys of new captures. Pages up to the time `since` have an older capture of the same URL that is closer."""
    return candidates.sparkSession.sql(
        f"""
        WITH added AS (SELECT surt, exact, min(time) AS first FROM {{candidates}} WHERE new GROUP BY surt, exact),
        earlier AS (
            SELECT /*+ BROADCAST(added) */ surt, exact, max(time) AS since
            FROM {{candidates}} JOIN added USING (surt, exact) WHERE kind != 'redirect' AND time < first
            GROUP BY surt, exact)
        SELECT explode(array(surt, {_name("surt")})) AS key, coalesce(since, 0) AS since
        FROM added LEFT JOIN earlier USING (surt, exact)
        """,
        candidates=candidates,
    )


def _spread(found: DataFrame, links: DataFrame, step: str) -> DataFrame:
    """`found` and all that the query `step` leads to from it."""
    found = last = found.distinct().transform(kept)
    while True:
        further = found.sparkSession.sql(step, found=last.hint("broadcast"), links=links)
        if (last := further.subtract(found).transform(kept)).isEmpty():
            return found
        found = found.union(last)


def _among(rows: DataFrame, surt: str, keys: DataFrame, also: str) -> DataFrame:
    among = "IN (SELECT /*+ BROADCAST(keys) */ key FROM {keys} AS keys)"
    query = f"SELECT * FROM {{rows}} WHERE {also} OR {surt} {among} OR {_name(surt)} {among}"
    return rows.sparkSession.sql(query, rows=rows, keys=keys).transform(kept)

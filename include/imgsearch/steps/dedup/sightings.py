"""Makes one collection's sightings from its captures and references.

`present` counts what the collection holds. A branch that it has no use for stays out of the plan, since each costs
seconds however little data goes through it.
"""

from collections import Counter
from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from imgsearch.spark.frames import kept
from imgsearch.steps.dedup.closest import CAPTURE, closest
from imgsearch.steps.dedup.rebase import rebased
from imgsearch.steps.dedup.repeats import without_repeats
from imgsearch.store.files.tables import SCHEMAS

MAX_REDIRECTS = 10
MAX_IMPORT_DEPTH = 5
MAX_LINKED = 8  # of one sighting
_BROADCAST_LINKS = 100_000
_LEAST_MAIN_SIDE = 120  # pixels, of the longer side; a page is not about a smaller picture

_LOADS = "via IN ('stylesheet', 'script_file')"
_PAGE = "page_url, page_surt, page_host, page_time, page_title, page_images"
_WORDS = "via, alt, title, caption, caption_source, other_captions, context, picture, in_link, page_number, text_layer"
_IMAGE = ("digest", "mime", "width", "height", "url", "surt", "host", "time", "file", "member", "offset", "skip")
_LINKS = "via IN ('link', 'opener')"


def find_sightings(
    collection: str,
    captures: DataFrame,
    references: DataFrame,
    present: Counter[str],
    repeated: DataFrame | None,
    crowded: Mapping[int, int] | None = None,
) -> tuple[DataFrame, dict[str, int]]:
    """Returns the sightings, and how many of the pages' references were captured.

    `repeated` has the keys of the texts and stand-ins that the whole collection repeats, if there are any.
    """
    candidates = _candidates(captures.where("kind IN ('image', 'unfit', 'stylesheet', 'script')"))
    if present["kept.redirect"]:
        candidates = _with_redirects(candidates, _candidates(captures.where("kind = 'redirect'")))
    with_pages = candidates
    if present["picture_pages"]:
        with_pages = candidates.union(_candidates(captures.where("kind = 'page' AND target_surt IS NOT NULL")))
    # A data: image needs no match. It is placed before its style sheet's URL gives way to the page's.
    references = references.selectExpr(
        "* EXCEPT (inline)",
        """IF(inline IS NULL, NULL, struct(
               page_time AS time, concat(page_url, '#image-', left(inline.digest, 12)) AS url, page_surt AS surt,
               page_host AS host, inline.*)) AS inline""",
    )
    matched = _match(references.where("in_page"), with_pages, present, crowded)
    shown = matched.withColumn("via", sql.expr("IF(via = 'opener', 'link', via)"))
    if present["picture_pages"] and not (opening := matched.where(f"found.kind = 'page' AND {_LINKS}")).isEmpty():
        shown = shown.unionByName(_through_picture_pages(opening, candidates))
    if present["references.stylesheet"] or present["references.script"]:
        for level in _through_loaded_files(matched, references.where("NOT in_page"), candidates, present):
            shown = shown.unionByName(level)
    on_pages = captures.sparkSession.sql(
        f"""
        SELECT {", ".join(f"coalesce(inline.{name}, found.{name}) AS {name}" for name in _IMAGE)},
               found.surt AS found_surt, source, {_PAGE}, {_WORDS}
        FROM {{shown}} WHERE inline IS NOT NULL OR found.kind = 'image'
        """,
        shown=shown,
    )
    judged = without_repeats(on_pages, repeated)
    if present["references_in_links"]:
        judged = _with_linked(judged, on_pages, are_few=present["references_in_links"] <= _BROADCAST_LINKS)
    else:
        judged = judged.selectExpr("*", "CAST(NULL AS array<string>) AS linked")
    alone = captures.where("kind IN ('image', 'inline')").select(*_IMAGE)
    rows = judged.unionByName(alone, allowMissingColumns=True).selectExpr(
        "*",
        *(f"{name} AS img_{name}" for name in ("url", "surt", "host", "time")),
    )
    sightings = rows.withColumn("collection", sql.lit(collection)).select(SCHEMAS["sightings"].names)
    return sightings, _count(matched)


def _candidates(captures: DataFrame) -> DataFrame:
    """A capture of a resized picture also stands for its plain address, where that itself was not captured."""
    keys = "explode(IF(plain_surt IS NULL, array(surt), array(surt, plain_surt))) AS key"
    return captures.selectExpr(keys, "exact", "time", f"{CAPTURE} AS capture").withColumnRenamed("key", "surt")


def _through_picture_pages(links: DataFrame, candidates: DataFrame) -> DataFrame:
    """Follows links that found a page for one picture on to that picture, as it was at the time of that page."""
    lookups = links.selectExpr(
        "* EXCEPT (surt, exact, time, found)", "found.target_surt AS surt", "found.target_exact AS exact", "found.time"
    )
    is_large = f"greatest(found.width, found.height) >= {_LEAST_MAIN_SIDE}"
    opened = closest(lookups, candidates).where(is_large).withColumn("via", sql.lit("opener"))
    return opened.transform(kept, eager=False)


def _with_linked(sightings: DataFrame, on_pages: DataFrame, *, are_few: bool) -> DataFrame:
    """Gives a thumbnail's sighting the digests that its link leads to, and theirs the thumbnail's."""
    ends = {"thumbnails": f"NOT {_LINKS}", "targets": _LINKS}
    lists = (
        f"slice(sort_array(collect_set(digest) FILTER (WHERE {condition})), 1, {MAX_LINKED}) AS {name}"
        for name, condition in ends.items()
    )
    hint = "/*+ BROADCAST(links) */" if are_few else ""
    return sightings.sparkSession.sql(
        f"""
        WITH links AS (
            SELECT source, picture, true AS in_link, {", ".join(lists)} FROM {{on_pages}} WHERE in_link
            GROUP BY source, picture HAVING size(thumbnails) > 0 AND size(targets) > 0)
        SELECT * EXCEPT (thumbnails, targets, others), IF(size(others) > 0, others, NULL) AS linked
        FROM (SELECT {hint} *, array_remove(IF({_LINKS}, thumbnails, targets), digest) AS others
              FROM {{sightings}} LEFT JOIN links USING (source, picture, in_link))
        """,
        sightings=sightings,
        on_pages=on_pages,
    )


def _with_redirects(candidates: DataFrame, redirects: DataFrame) -> DataFrame:
    """Each redirect that ends at a capture makes that a candidate under its own URL and time."""
    steps = candidates.union(redirects)
    chains = redirects.selectExpr("struct(surt, exact, time) AS start", "capture AS found", "array(capture.id) AS seen")
    for _ in range(MAX_REDIRECTS):
        asking = chains.selectExpr(
            "start", "seen", "found.target_surt AS surt", "found.target_exact AS exact", "start.time"
        )
        moved = closest(asking, steps).where("found IS NOT NULL AND NOT array_contains(seen, found.id)").transform(kept)
        candidates = candidates.union(moved.where("found.kind != 'redirect'").selectExpr("start.*", "found"))
        chains = moved.where("found.kind = 'redirect'").selectExpr(
            "start", "found", "array_append(seen, found.id) AS seen"
        )
        if chains.isEmpty():
            break
    return candidates


def _match(
    references: DataFrame, candidates: DataFrame, present: Counter[str], crowded: Mapping[int, int] | None = None
) -> DataFrame:
    if present["references_with_accents"] or present["references_resized"]:
        doubtful = references.where("retry_surt IS NOT NULL")
        second_try = doubtful.join(candidates, "surt", "left_anti").selectExpr(
            "* EXCEPT (surt, exact)", "retry_surt AS surt", "retry_exact AS exact"
        )
        first_try = references.where("retry_surt IS NULL").unionByName(doubtful.join(candidates, "surt", "left_semi"))
        references = first_try.unionByName(second_try)
    columns = f"source, base_href, encoding, surt, exact, inline, {_PAGE}, {_WORDS}".split(", ")
    lookups = references.selectExpr(*columns, "page_time AS time")
    return closest(lookups, candidates, crowded=crowded).transform(kept, eager=False)


def _through_loaded_files(
    matched: DataFrame, held: DataFrame, candidates: DataFrame, present: Counter[str]
) -> list[DataFrame]:
    """Matches what the pages' style sheets and scripts refer to, then what the sheets that they import do."""
    spark = matched.sparkSession
    # A sheet names hundreds of icons, and each would be multiplied by the pages that load it. So only references that
    # can lead to an image are kept, by file name since a script's are relative to each page.
    held = spark.sql(
        """
        SELECT held.* FROM {held} AS held
        LEFT JOIN (SELECT DISTINCT substring_index(surt, '/', -1) AS name FROM {candidates}
                   WHERE capture.kind IN ('image', 'stylesheet')) ON name = substring_index(held.surt, '/', -1)
        WHERE name IS NOT NULL OR inline IS NOT NULL OR retry_surt IS NOT NULL
        """,
        held=held,
        candidates=candidates,
    ).transform(kept, eager=False)
    levels: list[DataFrame] = []
    loading = f"{_LOADS} AND found.kind IN ('stylesheet', 'script')"
    for _ in range(MAX_IMPORT_DEPTH):
        if (loaded := matched.where(loading)).isEmpty():
            break
        references = spark.sql(
            f"""
            SELECT DISTINCT page.source, page.base_href, page.encoding, {_PAGE.replace("page_", "page.page_")},
                   held.surt, held.exact, held.retry_surt, held.retry_exact, held.href, held.inline,
                   {", ".join(f"held.{column}" for column in _WORDS.split(", "))}, page.found.kind AS holder
            FROM {{loaded}} AS page JOIN {{held}} AS held ON held.source = page.found.id
            """,
            loaded=loaded,
            held=held,
        ).transform(kept)
        if references.isEmpty():
            break
        if present["references.script"] and not levels:
            references = rebased(references, "holder = 'script' AND inline IS NULL")
        matched = _match(references, candidates, present)
        levels.append(matched)
    return levels


def _count(matched: DataFrame) -> dict[str, int]:
    counts = matched.sparkSession.sql(
        f"""
        SELECT count(*) AS image_references, count_if(inline IS NOT NULL OR found IS NOT NULL) AS references_captured
        FROM {{matched}} WHERE NOT {_LOADS} AND (via != 'opener' OR found IS NOT NULL)
        """,
        matched=matched,
    )
    return dict(counts.collect()[0].asDict())

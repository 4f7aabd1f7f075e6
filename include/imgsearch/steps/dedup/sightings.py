"""From one collection's captures and references to its sightings.

`present` counts what the collection holds. A branch that it has no use for stays out of the plan, since each costs
seconds however little data goes through it.
"""

from collections import Counter
from collections.abc import Mapping

from pyspark.sql import DataFrame

from imgsearch.spark.frames import kept
from imgsearch.steps.dedup.closest import CAPTURE, closest
from imgsearch.steps.dedup.rebase import rebased

MAX_REDIRECTS = 10
MAX_IMPORT_DEPTH = 5

_LOADS = "via IN ('stylesheet', 'script_file')"
_PAGE = "page_url, page_surt, page_host, page_time, page_title, page_images"
_WORDS = "via, alt, title, caption, caption_source"


def find_sightings(
    collection: str,
    captures: DataFrame,
    references: DataFrame,
    present: Counter[str],
    crowded: Mapping[int, int] | None = None,
) -> tuple[DataFrame, dict[str, int]]:
    """The sightings, and how many of the pages' references were captured."""
    candidates = _candidates(captures.where("kind IN ('image', 'unfit', 'stylesheet', 'script')"))
    if present["kept.redirect"]:
        candidates = _with_redirects(candidates, _candidates(captures.where("kind = 'redirect'")))
    # A data: image needs no match. It is placed before its style sheet's URL gives way to the page's.
    references = references.selectExpr(
        "* EXCEPT (inline)",
        """IF(inline IS NULL, NULL, struct(
               page_time AS time, concat(page_url, '#image-', left(inline.digest, 12)) AS url, page_surt AS surt,
               page_host AS host, inline.*)) AS inline""",
    )
    matched = _match(references.where("in_page"), candidates, present, crowded)
    shown = matched
    if present["references.stylesheet"] or present["references.script"]:
        for level in _through_loaded_files(matched, references.where("NOT in_page"), candidates, present):
            shown = shown.unionByName(level)
    image = ["digest", "mime", "width", "height", "url", "surt", "host", "time", "file", "member", "offset", "skip"]
    sightings = captures.sparkSession.sql(
        f"""
        SELECT * EXCEPT (url, surt, host, time), :collection AS collection,
               url AS img_url, surt AS img_surt, host AS img_host, time AS img_time
        FROM (SELECT {", ".join(f"coalesce(inline.{name}, found.{name}) AS {name}" for name in image)},
                     {_PAGE}, {_WORDS}
              FROM {{shown}} WHERE inline IS NOT NULL OR found.kind = 'image'
              UNION ALL
              SELECT {", ".join(image)}{", NULL" * 11} FROM {{captures}} WHERE kind IN ('image', 'inline'))
        """,
        args={"collection": collection},
        shown=shown,
        captures=captures,
    )
    return sightings, _count(matched)


def _candidates(captures: DataFrame) -> DataFrame:
    return captures.selectExpr("surt", "exact", "time", f"{CAPTURE} AS capture")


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
    if present["references_with_accents"]:
        accented = references.where("retry_surt IS NOT NULL")
        second_try = accented.join(candidates, "surt", "left_anti").selectExpr(
            "* EXCEPT (surt, exact)", "retry_surt AS surt", "retry_exact AS exact"
        )
        first_try = references.where("retry_surt IS NULL").unionByName(accented.join(candidates, "surt", "left_semi"))
        references = first_try.unionByName(second_try)
    columns = f"source, base_href, encoding, surt, exact, inline, {_PAGE}, {_WORDS}".split(", ")
    lookups = references.selectExpr(*columns, "page_time AS time")
    return closest(lookups, candidates, crowded=crowded).transform(kept, eager=False)


def _through_loaded_files(
    matched: DataFrame, held: DataFrame, candidates: DataFrame, present: Counter[str]
) -> list[DataFrame]:
    """What the pages' style sheets and scripts refer to, then what the sheets that those import refer to."""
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
        references = spark.sql(
            f"""
            SELECT DISTINCT page.source, page.base_href, page.encoding, {_PAGE.replace("page_", "page.page_")},
                   held.surt, held.exact, held.retry_surt, held.retry_exact, held.href, held.inline,
                   {", ".join(f"held.{column}" for column in _WORDS.split(", "))}, page.found.kind AS holder
            FROM {{loaded}} AS page JOIN {{held}} AS held ON held.source = page.found.id
            """,
            loaded=matched.where(loading),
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
        FROM {{matched}} WHERE NOT {_LOADS}
        """,
        matched=matched,
    )
    return dict(counts.collect()[0].asDict())

"""From every collection's sightings of an image to its one document."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from imgsearch.core.policy import Policy

MAX_TEXTS = 50  # of each kind
MAX_HOSTS = 1000

_TEXTS = {"imgAlt": "alt", "imgTitle": "title", "imgCaption": "caption"}
_LISTED = {**_TEXTS, "pageHosts": "page_host", "imgHosts": "img_host"}
_COUNTED = {
    "captures": "xxhash64(collection, img_url, img_time)",
    "pages": "IF(page_url IS NULL, NULL, xxhash64(collection, page_url, page_time))",
    "wordings": "IF(coalesce(alt, title, caption) IS NULL, NULL, xxhash64(array(alt, '|', title, '|', caption)))",
    "titles": "IF(page_title IS NULL, NULL, xxhash64(page_title))",
}


def shown_under(policy: Policy) -> Column:
    """Whether a sighting may be shown."""
    shown = sql.expr(f"greatest(img_time, page_time) <= {policy.newest}")
    if policy.digests:
        shown &= _asking(policy.shows_digest)("digest")
    if policy.has_url_rules:
        shown &= _asking(policy.shows_url)("img_surt") & _asking(policy.shows_url)("page_surt")
    return shown


def _asking(question: Callable[[str], bool]) -> Callable[[str], Column]:
    def ask(values: pa.Array) -> pa.Array:
        refused = [value for value in pc.unique(values).to_pylist() if value and not question(value)]
        return pc.invert(pc.is_in(values, pa.array(refused, values.type)))

    return sql.arrow_udf(ask, "boolean")  # type: ignore[call-overload]


def merge_sightings(sightings: DataFrame, generation: int) -> DataFrame:
    """`sightings` has a column `shown`. An image is `removed` if none of its sightings is shown, or if pages have it
    and none of those is.

    Distinct values are found by a shuffle on the value, so an image on millions of pages spreads over all tasks.
    """
    # "Oldest" is by time, then URL, then collection: the page's or, for an image on no page, the capture's.
    values = {**_LISTED, **{name: f"string({value})" for name, value in _COUNTED.items()}}
    facet = {name: number for number, name in enumerate(values)}
    listed = [
        f"min_by(value, struct(age, value), {MAX_TEXTS if name in _TEXTS else MAX_HOSTS})"
        f" FILTER (WHERE facet = {facet[name]}) AS {name}"
        for name in _LISTED
    ]
    counted = [f"count_if(facet = {number}) AS n_{name}" for name, number in facet.items()]
    return sightings.sparkSession.sql(
        f"""
        WITH distinct_values AS (
            SELECT digest, facet, value,
                   min(IF(facet < {len(_LISTED)}, struct(page_time, page_url, collection), NULL)) AS age
            FROM {{sightings}} LATERAL VIEW posexplode(array({", ".join(values.values())})) AS facet, value
            WHERE shown AND value != '' GROUP BY digest, facet, value
        ), gathered AS (
            SELECT digest, {", ".join([*listed, *counted])} FROM distinct_values GROUP BY digest
        ), images AS (
            SELECT digest, bool_or(page_url IS NOT NULL) AS on_a_page,
                   min(struct(page_url IS NULL AS alone, page_time, page_url,
                              IF(page_url IS NULL, NULL, collection) AS page_collection, img_time, img_url, page_title,
                              page_images, page_host, mime, width, height, collection, file, member, offset, skip))
                       FILTER (WHERE shown) AS oldest,
                   min(img_time) FILTER (WHERE shown) AS firstCapture,
                   max(img_time) FILTER (WHERE shown) AS lastCapture,
                   max(greatest(img_time, page_time)) FILTER (WHERE shown) AS newest,
                   sort_array(collect_set(int(img_time DIV 1000000)) FILTER (WHERE shown)) AS days,
                   sort_array(collect_set(collection) FILTER (WHERE shown)) AS collection,
                   sort_array(collect_set(via) FILTER (WHERE shown)) AS vias,
                   sort_array(collect_set(caption_source) FILTER (WHERE shown)) AS captionSources
            FROM {{sightings}} GROUP BY digest
        )
        SELECT digest, {generation} AS generation, oldest IS NULL OR (on_a_page AND oldest.alone) AS removed,
               oldest.img_url AS imgSrc, oldest.img_time AS imgTstamp, oldest.mime AS imgMimeType,
               oldest.width AS imgWidth, oldest.height AS imgHeight,
               oldest.page_url AS pageURL, oldest.page_time AS pageTstamp, oldest.page_title AS pageTitle,
               oldest.page_host AS pageHost, coalesce(oldest.page_images, 0) AS imagesInOriginalPage,
               oldest.file, oldest.member, oldest.offset, oldest.skip,
               firstCapture, lastCapture, newest, days, collection, vias, captionSources, {", ".join(_LISTED)},
               n_captures AS matchingImages, n_pages AS matchingPages, n_pageHosts AS matchingSites,
               greatest(n_wordings - 1, 0) AS imageMetadataChanges, greatest(n_titles - 1, 0) AS pageMetadataChanges,
               greatest(n_pageHosts, n_imgHosts) > {MAX_HOSTS} AS hostsCut,
               {" + ".join(f"greatest(n_{name} - {MAX_TEXTS}, 0)" for name in _TEXTS)} AS textsCut
        FROM images LEFT JOIN gathered USING (digest)
        """,
        sightings=sightings,
    )

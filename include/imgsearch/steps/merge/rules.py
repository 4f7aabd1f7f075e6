"""From every collection's sightings of an image to its one document."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.policy import Policy
from imgsearch.core.wrapped import wrapped_host
from imgsearch.store.files.tables import SCHEMAS

MAX_TEXTS = 50  # of each kind
MAX_HOSTS = 1000
_MOST_SIGHTED = 10_000

_TEXTS = {"imgAlt": "alt", "imgTitle": "title", "imgCaption": "caption"}
_HOSTS = {"pageHosts": "page_host", "imgHosts": "img_host"}
# "Oldest" is by time, then URL, then collection: the page's or, for an image on no page, the capture's.
_AGE = "page_time, page_url, collection"
# A feed or sitemap stands in only for an image that no real page has, so it cannot outlast the block of one.
_STANDING = "CASE WHEN page_url IS NULL THEN 0 WHEN via = 'feed' THEN 1 ELSE 2 END"
_OLDEST = f"""{_STANDING} DESC,
             page_time, page_url, IF(page_url IS NULL, NULL, collection), img_time, img_url,
             page_title, page_images, page_host, mime, width, height, collection, file, member, "offset", skip"""


def merge_sightings(
    database: duckdb.DuckDBPyConnection, sightings: Iterable[pa.Table], policy: Policy, gone: list[str], generation: int
) -> pa.Table:
    """The documents of the sightings' images and of the digests `gone`, sorted.

    An image is `removed` if none of its sightings is shown, or if pages have it and none of those is.
    """
    schema = SCHEMAS["sightings"].append(pa.field("shown", pa.bool_()))
    judged = (_with_hosts(rows).append_column("shown", policy.shows(rows)).cast(schema) for rows in sightings)
    batches = (batch for rows in judged for batch in rows.to_batches())
    database.execute("SET default_null_order = nulls_first")
    database.register("given", pa.RecordBatchReader.from_batches(schema, batches))
    database.register("gone", pa.table({"digest": pa.array(gone, pa.string())}))
    database.execute("CREATE OR REPLACE TEMP TABLE sightings AS SELECT * EXCLUDE (img_surt, page_surt) FROM given")
    documents = database.sql(_query(generation)).to_arrow_table()
    for name in set(SCHEMAS["documents"].names) - set(documents.column_names):
        documents = documents.append_column(name, pa.nulls(len(documents)))
    return documents.select(SCHEMAS["documents"].names).cast(SCHEMAS["documents"])


def _with_hosts(rows: pa.Table) -> pa.Table:
    """A screenshot gets the host of the page that it shows."""
    for side in ("img", "page"):
        hosts = rows[name := f"{side}_host"].combine_chunks()
        if pc.any(lacking := pc.fill_null(pc.equal(hosts, ""), False)).as_py():
            found = pa.array(map(wrapped_host, rows[f"{side}_url"].filter(lacking).to_pylist()), hosts.type)
            rows = rows.set_column(rows.column_names.index(name), name, pc.replace_with_mask(hosts, lacking, found))
    return rows


def _query(generation: int) -> str:
    lists = [_listed(name, column, MAX_TEXTS) for name, column in _TEXTS.items()]
    lists += [_listed(name, column, MAX_HOSTS) for name, column in _HOSTS.items()]
    sets = {
        "days": "img_time // 1000000",
        "collection": "collection",
        "vias": "via",
        "captionSources": "caption_source",
    }
    return f"""
        WITH visible AS NOT MATERIALIZED (FROM sightings WHERE shown),
        images AS (
            SELECT digest, max(standing) AS best_standing
            FROM (SELECT digest, {_STANDING} AS standing FROM sightings UNION ALL SELECT *, 0 FROM gone)
            GROUP BY digest
        ), oldest AS (
            SELECT digest, img_url AS imgSrc, img_time AS imgTstamp, mime AS imgMimeType, width AS imgWidth,
                   height AS imgHeight, page_url AS pageURL, page_time AS pageTstamp, page_title AS pageTitle,
                   page_host AS pageHost, page_images, file, member, "offset", skip, {_STANDING} AS standing
            FROM sightings WHERE rowid IN (
                SELECT first(rowid ORDER BY {_OLDEST}) FROM sightings WHERE shown GROUP BY digest)
        ), totals AS (
            SELECT digest, min(img_time) AS firstCapture, max(img_time) AS lastCapture,
                   max(greatest(img_time, page_time)) AS newest, count(DISTINCT page_title) AS titles,
                   count(DISTINCT (collection, img_url, img_time)) AS matchingImages,
                   count(DISTINCT ({_AGE})) FILTER (page_url IS NOT NULL) AS matchingPages,
                   count(DISTINCT (alt, title, caption)) FILTER (coalesce(alt, title, caption) IS NOT NULL) AS wordings,
                   {", ".join(f"{_set_of(value)} AS {name}" for name, value in sets.items())}
            FROM visible GROUP BY digest
        ), places AS (
            SELECT *, bool_or(page_host != '') OVER (PARTITION BY digest) AS on_pages
            FROM (SELECT DISTINCT digest, img_time // 10000000000 AS year, collection, page_host, img_host FROM visible)
        ), combined AS (
            SELECT digest, IF(count(*) = count(DISTINCT year) * count(DISTINCT site) * count(DISTINCT collection), NULL,
                      min_by(concat_ws(' ', year, site, collection), (site != '', year, site, collection),
                             {_MOST_SIGHTED})) AS sighted
            FROM (SELECT DISTINCT digest, year, collection, regexp_replace(host, '^www[.]', '') AS site
                  FROM (SELECT *, unnest(['', coalesce(IF(on_pages, page_host, img_host), '')]) AS host FROM places))
            GROUP BY digest
        )
        SELECT *, {generation} AS generation, imgTstamp IS NULL OR standing < best_standing AS removed,
               coalesce(page_images, 0) AS imagesInOriginalPage, coalesce(n_pageHosts, 0) AS matchingSites,
               greatest(wordings - 1, 0) AS imageMetadataChanges, greatest(titles - 1, 0) AS pageMetadataChanges,
               greatest(n_pageHosts, n_imgHosts, 0) > {MAX_HOSTS} AS hostsCut,
               {" + ".join(f"greatest(n_{name} - {MAX_TEXTS}, 0)" for name in _TEXTS)} AS textsCut
        FROM images {" ".join(f"LEFT JOIN {each} USING (digest)" for each in ("oldest", "totals", "combined", *lists))}
        ORDER BY digest
    """


def _listed(name: str, column: str, most: int) -> str:
    """A column's first distinct values, oldest first, and the number of all."""
    return f"""(
        SELECT digest, min_by(value, (age, value), {most}) AS {name}, count(*) AS n_{name}
        FROM (SELECT digest, {column} AS value, min((coalesce(page_time, 0), coalesce(page_url, ''), collection)) AS age
              FROM visible WHERE {column} != '' GROUP BY ALL)
        GROUP BY digest)"""


def _set_of(value: str) -> str:
    return f"coalesce(list_sort(list(DISTINCT {value}) FILTER ({value} IS NOT NULL)), [])"

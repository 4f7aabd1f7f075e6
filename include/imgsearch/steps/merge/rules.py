"""From every collection's sightings of an image to its one document."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.policy import Policy
from imgsearch.core.wrapped import wrapped_host
from imgsearch.index.documents import YEAR
from imgsearch.store.files.tables import SCHEMAS

MAX_TEXTS = 50  # of each kind
MAX_HOSTS = 1000
_MAX_IMAGE_URLS = 50
_MAX_PAGE_KEYS = 1000
_MAX_SIGHTED = 10_000

_TEXTS = {"imgAlt": "alt", "imgTitle": "title", "imgCaption": "caption"}
_HOSTS = {"pageHosts": "page_host", "imgHosts": "img_host"}
_SETS = {"collection": "collection", "vias": "via", "captionSources": "caption_source"}

# A feed, or a link to a picture's own page, stands in only for an image that no real page has. So it cannot outlast the
# block of one.
_STANDING = "CASE WHEN page_url IS NULL THEN 0 WHEN via IN ('feed', 'opener') THEN 1 ELSE 2 END"
# A page that is over a year from the capture may have shown another picture at that address. It is uncertain, and has a
# distance. Every other sighting has none.
_DISTANCE = f"IF(abs(page_time - img_time) > {YEAR}, abs(page_time - img_time), 0)"
# A page dates the picture too if it is from another year, but an uncertain one cannot make the picture older.
_PAGE_DATE = f"IF(page_time // {YEAR} != img_time // {YEAR} AND page_time >= img_time - {YEAR}, page_time, NULL)"
_SIGHTINGS = f"""
    CREATE OR REPLACE TEMP TABLE sightings AS
    SELECT * EXCLUDE (img_surt, page_surt, linked), left(md5(page_surt), 12) AS page_key,
           {_STANDING} AS standing, {_DISTANCE} AS distance, {_PAGE_DATE} AS page_date
    FROM given"""

# The document's own sighting is the oldest, but an uncertain page gives way to a nearer one that names the same
# address. The last columns only make the choice the same on every run.
_OWN_ORDER = """
    standing DESC, distance > least_distance, page_time, page_url, IF(page_url IS NULL, NULL, collection),
    img_time, img_url, page_number, context IS NULL, context,
    page_title, page_images, page_host, mime, width, height, collection, file, member, "offset", skip"""
_NEAREST = "SELECT digest, img_url, standing, min(distance) AS least_distance FROM visible GROUP BY ALL"
_OWN = f"""
    SELECT digest, img_url AS imgSrc, img_time AS imgTstamp, mime AS imgMimeType, width AS imgWidth,
           height AS imgHeight, page_url AS pageURL, page_time AS pageTstamp, page_title AS pageTitle,
           page_host AS pageHost, page_number AS pageNumber, context AS imgContext, collection AS own_collection,
           page_images, file, member, "offset", skip, standing, distance
    FROM sightings
    WHERE rowid IN (
        SELECT first(sightings.rowid ORDER BY {_OWN_ORDER})
        FROM sightings LEFT JOIN ({_NEAREST}) USING (digest, img_url, standing)
        WHERE shown GROUP BY digest)"""

# The host of an image's address counts as a site unless a page that is not uncertain shows the image from that host.
_PLACES = """
    SELECT *, NOT bool_or(on_near_page) OVER (PARTITION BY digest, img_host) AS is_bare
    FROM (SELECT DISTINCT digest, collection, img_host, page_host, img_time, page_date,
                 coalesce(page_host != '' AND distance = 0, false) AS on_near_page,
                 distance > 0 AND page_time > img_time AS is_late
          FROM visible)"""
# Each date at which a host had the picture. The empty host stands for any.
_DATED = """
    SELECT digest, collection, img_time AS time,
           unnest(['', IF(is_late, NULL, page_host), IF(is_bare, img_host, NULL)]) AS host
    FROM places
    UNION ALL
    SELECT digest, collection, page_date, unnest(['', page_host]) FROM places WHERE page_date IS NOT NULL"""
_DATES = f"""
    SELECT digest, list_sort(flatten(list(days))) AS days, list(first ORDER BY first) AS yearStarts
    FROM (SELECT digest, list(DISTINCT time // 1000000) AS days, min(time) AS first
          FROM dated WHERE host = '' GROUP BY digest, time // {YEAR})
    GROUP BY digest"""
_BARE_HOSTS = f"""
    SELECT digest, min(img_host, {MAX_HOSTS}) AS bareHosts
    FROM (SELECT DISTINCT digest, img_host FROM places WHERE is_bare AND img_host != '')
    GROUP BY digest"""
# An image that has every combination of its years, sites and collections need not list them.
_COMBINATIONS = f"""
    SELECT digest,
           IF(count(*) = count(DISTINCT year) * count(DISTINCT site) * count(DISTINCT collection), NULL,
              min_by(concat_ws(' ', year, site, collection), (site != '', year, site, collection), {_MAX_SIGHTED}))
           AS sighted
    FROM (SELECT DISTINCT digest, time // {YEAR} AS year, collection, regexp_replace(host, '^www[.]', '') AS site
          FROM dated WHERE host IS NOT NULL)
    GROUP BY digest"""


def merge_sightings(
    database: duckdb.DuckDBPyConnection, sightings: Iterable[pa.Table], policy: Policy, gone: list[str], generation: int
) -> pa.Table:
    """Returns the documents of the sightings' images and of the digests `gone`, sorted.

    An image is `removed` if none of its sightings is shown, or if pages have it and none of those is. It has no
    `ownCollection` if its own page is uncertain and another is nearer, so that a search looks for the one to show.
    """
    schema = SCHEMAS["sightings"].append(pa.field("shown", pa.bool_()))
    judged = (_with_hosts(rows).append_column("shown", policy.shows(rows)).cast(schema) for rows in sightings)
    batches = (batch for rows in judged for batch in rows.to_batches())
    database.execute("SET default_null_order = nulls_first")
    database.register("given", pa.RecordBatchReader.from_batches(schema, batches))
    database.register("gone", pa.table({"digest": pa.array(gone, pa.string())}))
    database.execute(_SIGHTINGS)
    documents = database.sql(_query(generation)).to_arrow_table()
    return documents.select(SCHEMAS["documents"].names).cast(SCHEMAS["documents"])


def _with_hosts(rows: pa.Table) -> pa.Table:
    """Gives a screenshot the host of the page that it shows."""
    for side in ("img", "page"):
        column = f"{side}_host"
        hosts = rows[column].combine_chunks()
        lacking = pc.fill_null(pc.equal(hosts, ""), False)
        if pc.any(lacking).as_py():
            wrapped = pa.array(map(wrapped_host, rows[f"{side}_url"].filter(lacking).to_pylist()), hosts.type)
            hosts = pc.replace_with_mask(hosts, lacking, wrapped)
            rows = rows.set_column(rows.column_names.index(column), column, hosts)
    return rows


def _query(generation: int) -> str:
    joined = [_OWN, _totals(), _DATES, _BARE_HOSTS, _COMBINATIONS]
    joined += [_listed(name, column, MAX_TEXTS) for name, column in _TEXTS.items()]
    joined += [_listed(name, column, MAX_HOSTS) for name, column in _HOSTS.items()]
    joined += [_listed("imgURLs", "img_url", _MAX_IMAGE_URLS), _listed("pageKeys", "page_key", _MAX_PAGE_KEYS)]
    texts_cut = " + ".join(f"greatest(n_{name} - {MAX_TEXTS}, 0)" for name in _TEXTS)
    further_texts = ", ".join(f"IF(distance_{name} > least_distance, '{name}', NULL)" for name in _TEXTS)
    return f"""
        WITH visible AS NOT MATERIALIZED (FROM sightings WHERE shown),
        places AS ({_PLACES}),
        dated AS NOT MATERIALIZED ({_DATED}),
        images AS (
            SELECT digest, max(standing) AS best_standing
            FROM (SELECT digest, standing FROM sightings UNION ALL SELECT *, 0 FROM gone)
            GROUP BY digest)
        SELECT *, {generation} AS generation, imgTstamp IS NULL OR standing < best_standing AS removed,
               coalesce(page_images, 0) AS imagesInOriginalPage, coalesce(n_pageHosts, 0) AS matchingSites,
               greatest(wordings - 1, 0) AS imageMetadataChanges, greatest(titles - 1, 0) AS pageMetadataChanges,
               greatest(n_pageHosts, n_imgHosts, 0) > {MAX_HOSTS} AS hostsCut, {texts_cut} AS textsCut,
               IF(distance = least_distance, own_collection, NULL) AS ownCollection,
               list_filter([{further_texts}], lambda name: name IS NOT NULL) AS uncertainTexts
        FROM images {" ".join(f"LEFT JOIN ({query}) USING (digest)" for query in joined)}
        ORDER BY digest
    """


def _totals() -> str:
    sets = ", ".join(
        f"coalesce(list_sort(list(DISTINCT {column}) FILTER ({column} IS NOT NULL)), []) AS {name}"
        for name, column in _SETS.items()
    )
    return f"""
        SELECT digest, min(img_time) AS firstCapture, max(img_time) AS lastCapture,
               max(greatest(img_time, page_time)) AS newest, count(DISTINCT page_title) AS titles,
               count(DISTINCT (collection, img_url, img_time)) AS matchingImages,
               count(DISTINCT (page_time, page_url, collection)) FILTER (page_url IS NOT NULL) AS matchingPages,
               count(DISTINCT (alt, title, caption)) FILTER (coalesce(alt, title, caption) IS NOT NULL) AS wordings,
               min_by(distance, (-standing, distance)) AS least_distance,
               min_by(text_layer, (page_time, text_layer)) FILTER (text_layer != '') AS textLayer, {sets}
        FROM visible GROUP BY digest"""


def _listed(name: str, column: str, most: int) -> str:
    """Selects a column's first distinct values, the number of all, and the least distance at which it has one.

    The oldest come first, but those of uncertain pages come last.
    """
    return f"""
        SELECT digest, min_by(value, (age, value), {most}) AS {name}, count(*) AS n_{name},
               min(nearest) AS distance_{name}
        FROM (SELECT digest, {column} AS value, min(distance) AS nearest,
                     min((distance, coalesce(page_time, img_time), coalesce(page_url, ''), collection)) AS age
              FROM visible WHERE {column} != '' GROUP BY ALL)
        GROUP BY digest"""

"""Finds what a site repeats beside many different pictures, and takes it off their sightings.

A key is the hash of a host's alt or title, of a line of its captions, or of an image that may be a stand-in. It is
repeated if it stands in enough different places. That is counted in the references, whether or not their pictures were
captured, so it does not depend on the order of the files.

Counts have an `age`: 0 is before a collection's new files came, and 1 is with them.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from imgsearch.spark.frames import kept, only

LEAST_PLACES = 5  # of a caption's line or a stand-in
# A small gallery often gives its pictures one true alt or title, so those need more.
LEAST_THUMBNAILS = 10  # if they link to their full pictures
LEAST_PICTURES = 25
_LISTED_KEYS = 2000  # so few go into the query itself, which saves a small collection seconds
_BROADCAST_ROWS = 300_000
_MOST_ON_A_PAGE = 10_000  # repeated keys; the least count

_LINES = "split(concat_ws('\\n', caption, other_captions), '\\n')"
# An address gives an image's bytes, or leads to another address.
_GIVES = "IF(kind = 'redirect', xxhash64(target_surt), xxhash64(host, digest))"
_ADDRESSES = "kind IN ('image', 'redirect')"
_STAND_IN_KEYS = "array(xxhash64(found_surt), xxhash64(host, digest))"
_WORDED = "in_page AND picture IS NOT NULL"


def in_collection(captures: DataFrame, references: DataFrame) -> DataFrame | None:
    """Returns the repeated keys, or None if there are none."""
    captures, references = (rows.selectExpr("*", "1 AS age") for rows in (captures, references))
    return _unless_empty(_repeated(captures, references, None).select("key"))


def before_and_after(
    captures: DataFrame, references: DataFrame, few_captures: DataFrame, few_references: DataFrame
) -> tuple[DataFrame | None, DataFrame | None]:
    """Returns the keys of a few rows that are repeated without the rows marked `new`, and those with them."""
    repeated = _repeated(_aged(captures), _aged(references), _keys_of(few_captures, few_references)).transform(kept)
    before, after = (_unless_empty(repeated.where(f"age = {age}").select("key")) for age in (0, 1))
    return before, after


def changed_by_new_rows(captures: DataFrame, references: DataFrame) -> DataFrame | None:
    """Returns the keys that are repeated only with, or only without, the rows marked `new`."""
    new_references = references.where("new")
    asked = only(captures, new_references.select("surt"), 0, on="surt")
    keys = _keys_of(captures.where("new").unionByName(asked), new_references)
    ages = _repeated(_aged(captures), _aged(references), keys).groupBy("key").count()
    return _unless_empty(ages.where("count = 1").select("key"))


def captures_with(captures: DataFrame, keys: DataFrame) -> DataFrame:
    return only(captures.selectExpr("surt", f"explode(array(xxhash64(surt), {_GIVES})) AS key"), keys, 0, on="key")


def references_with(references: DataFrame, keys: DataFrame) -> DataFrame:
    keyed = references.where("in_page").selectExpr("page_url", "page_time", f"explode({_text_keys()}) AS key")
    return only(keyed, keys, 0, on="key")


def without_repeats(sightings: DataFrame, repeated: DataFrame | None) -> DataFrame:
    """Gives each sighting its best words that are not repeated, and a stand-in none.

    What is taken off goes into the context, so that a gallery's title still finds its pictures.
    """
    if repeated is None:
        return sightings.withColumn("caption", sql.expr("replace(caption, '\\n', ' ')")).drop("other_captions")
    own_lines = f"concat_ws(' ', filter(split(text, '\\n'), line -> NOT {_is_repeated(_line_key('line'))}))"
    return sightings.sparkSession.sql(
        f"""
        WITH judged AS (
            SELECT *, arrays_overlap(repeats, {_STAND_IN_KEYS}) IS TRUE AS is_stand_in,
                   {_is_repeated(_label_key("alt"))} AS drops_alt, {_is_repeated(_label_key("title"))} AS drops_title,
                   IF(coalesce(size(repeats), 0) = 0, array(replace(caption, '\\n', ' ')),
                      transform(concat(array(caption), coalesce(other_captions, array())), text -> {own_lines})
                   ) AS texts,
                   IF(coalesce(size(repeats), 0) = 0, NULL,
                      filter(split(caption, '\\n'), line -> {_is_repeated(_line_key("line"))})) AS dropped_lines
            FROM {{sightings}}
        ), chosen AS (
            SELECT *, get(array_remove(texts, ''), 0) AS best,
                   concat_ws(' ', IF(drops_alt, alt, NULL), IF(drops_title, title, NULL), dropped_lines) AS dropped
            FROM judged
        )
        SELECT * EXCEPT (alt, title, caption, caption_source, other_captions, context, repeats, is_stand_in, drops_alt,
                         drops_title, texts, dropped_lines, best, dropped),
               IF(is_stand_in OR drops_alt, NULL, alt) AS alt,
               IF(is_stand_in OR drops_title, NULL, title) AS title,
               IF(is_stand_in, NULL, best) AS caption,
               CASE WHEN is_stand_in OR best IS NULL THEN NULL WHEN best = texts[0] THEN caption_source
                    ELSE 'nearby' END AS caption_source,
               CASE WHEN is_stand_in THEN NULL WHEN dropped = '' OR contains(context, dropped) THEN context
                    ELSE concat_ws('\\n', context, dropped) END AS context
        FROM chosen
        """,
        sightings=_with_repeats(sightings, repeated),
    )


def _with_repeats(sightings: DataFrame, repeated: DataFrame) -> DataFrame:
    """Adds the column `repeats`, which has at least the sighting's own repeated keys, or is null."""
    keys = f"concat({_text_keys()}, {_STAND_IN_KEYS})"
    listed = repeated.take(_LISTED_KEYS + 1)
    if len(listed) <= _LISTED_KEYS:
        numbers = ", ".join(f"{row.key}L" for row in listed)
        return sightings.selectExpr("*", f"filter({keys}, key -> key IN ({numbers})) AS repeats")
    keyed = only(sightings.selectExpr("source", f"explode({keys}) AS key"), repeated, repeated.count(), on="key")
    by_page = keyed.groupBy("source").agg(
        sql.expr(f"slice(sort_array(collect_set(key)), 1, {_MOST_ON_A_PAGE}) AS repeats")
    )
    return sightings.join(by_page, "source", "left")


def _repeated(captures: DataFrame, references: DataFrame, among: DataFrame | None) -> DataFrame:
    """Returns each age's repeated keys. With `among`, the rows of other keys are read, but not shuffled."""
    spark = captures.sparkSession

    def narrowed(rows: DataFrame) -> DataFrame:
        return rows if among is None else only(rows, among, 0, on="key")

    addresses = narrowed(captures.where(_ADDRESSES).selectExpr("age", "xxhash64(surt) AS address", f"{_GIVES} AS key"))
    shared = spark.sql(
        f"""
        SELECT age, key AS gives, explode(addresses) AS address
        FROM (SELECT age, key, collect_set(address) AS addresses FROM {{addresses}} GROUP BY age, key)
        WHERE size(addresses) >= {LEAST_PLACES}
        """,
        addresses=addresses,
    ).transform(kept)
    # A unit counts as one place however many pictures it has, and two units with the same first picture are one place.
    # So a paragraph above six photos is in one place, on however many pages it is shown.
    units = spark.sql(
        f"""
        SELECT age, picture, inline(concat(
            array(struct(IF(alt IS NULL, NULL, {_label_key("alt")}) AS key, picture AS unit, for_label AS needed),
                  struct(IF(title IS NULL, NULL, {_label_key("title")}) AS key, picture AS unit, for_label AS needed),
                  struct(IF(via = 'img', address, NULL) AS key, wording AS unit, {LEAST_PLACES} AS needed),
                  struct(gives AS key, wording AS unit, {LEAST_PLACES} AS needed)),
            transform(array_remove({_LINES}, ''),
                      line -> struct({_line_key("line")} AS key, source AS unit, {LEAST_PLACES} AS needed))))
        FROM (SELECT *, xxhash64(surt) AS address, xxhash64(alt, title, caption) AS wording,
                     IF(via = 'link', {LEAST_THUMBNAILS}, {LEAST_PICTURES}) AS for_label
              FROM {{references}} WHERE {_WORDED})
        LEFT JOIN {{shared}} USING (age, address)
        """,
        shared=shared.hint("broadcast") if shared.count() <= _BROADCAST_ROWS else shared,
        references=references,
    )
    return spark.sql(
        """
        SELECT age, key
        FROM (SELECT age, key, min(picture) AS place, min(needed) AS needed FROM {units} GROUP BY age, key, unit)
        GROUP BY age, key HAVING size(collect_set(place)) >= min(needed)
        """,
        units=narrowed(units.where("key IS NOT NULL")),
    )


def _keys_of(captures: DataFrame, references: DataFrame) -> DataFrame:
    of_captures = captures.selectExpr(f"explode(array(xxhash64(surt), {_GIVES})) AS key")
    of_references = references.selectExpr(f"explode(array_append({_text_keys()}, xxhash64(surt))) AS key")
    return of_captures.union(of_references).distinct().transform(kept)


def _aged(rows: DataFrame) -> DataFrame:
    return rows.selectExpr("*", "explode(IF(new, array(1), array(0, 1))) AS age")


def _unless_empty(keys: DataFrame) -> DataFrame | None:
    keys = keys.transform(kept)
    return None if keys.isEmpty() else keys


def _label_key(text: str) -> str:
    return f"xxhash64('label', page_host, {text})"


def _line_key(text: str) -> str:
    return f"xxhash64('line', page_host, {text})"


def _text_keys() -> str:
    labels = f"array({_label_key('alt')}, {_label_key('title')})"
    return f"concat({labels}, transform({_LINES}, line -> {_line_key('line')}))"


def _is_repeated(key: str) -> str:
    return f"(array_contains(repeats, {key}) IS TRUE)"

"""Makes a collection's new sightings: all of them anew, or only those that a few new files change."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from imgsearch.spark import frames
from imgsearch.steps.dedup import repeats
from imgsearch.steps.dedup.affected_pages import narrowed
from imgsearch.steps.dedup.closest import crowded_surts
from imgsearch.steps.dedup.revisits import Rows
from imgsearch.steps.dedup.sightings import find_sightings
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import Listing, look_up

_MOST_REFERENCES = 500_000
_ROWS_AT_ONCE = 200_000
_COUNTED = ("page_time", "alt", "title", "caption")
_DIFFERS = "sum(sign * hash) != 0 AS differs"
_KEY = ["digest", "page_url", "page_time"]  # sightings are replaced by image and page


@dataclass(frozen=True)
class Change:
    added: list[Part]
    touched: list[Part]
    counters: Counter[str]
    retired: list[Part] = field(default_factory=list)
    replaced: dict[Part, list[Part]] = field(default_factory=dict)


def anew(folder: Folder, given: Rows, stored: list[Part], *, merged: bool) -> Change:
    """`stored` are the sightings so far, and `merged` is whether merge has seen them."""
    crowded = crowded_surts(given.references, given.captures, frames.rows_in(parts.of("references", given.parts)))
    repeated = repeats.in_collection(given.captures, given.references)
    sightings, matches = find_sightings(
        given.collection, given.captures, given.references, given.present, repeated, crowded
    )
    new = frames.write(sightings, folder, "sightings", given.collection, frames.rows_in(given.parts))
    counters = Counter(matches)
    for digest_range in parquet.digest_ranges(1 + frames.rows_in(new) // _ROWS_AT_ONCE):
        counters.update(_count_images(parquet.in_range(folder, new, digest_range, _COUNTED)))
    if not stored:
        return Change(new, [], counters)
    before, after = (frames.read(sightings.sparkSession, folder, "sightings", version) for version in (stored, new))
    by_image = _signed(before, -1).union(_signed(after, 1)).groupBy("digest").agg(sql.expr(_DIFFERS))
    touched = by_image.where("differs") if merged else before.union(after).select("digest").distinct()
    return Change(new, frames.write(touched, folder, "touched", "", 0), counters, stored)


def with_files(
    folder: Folder, given: Rows, stored: list[Part], files: Collection[int | None], counted: Mapping[str, int]
) -> Change | None:
    """`stored` and `counted` are without the `files` of these ids. None if those change too many pages."""
    spark = given.captures.sparkSession
    name = given.collection
    ids = ", ".join(map(str, files))
    captures = given.captures.selectExpr("*", f"shiftright(id, 32) IN ({ids}) AS new")
    references = given.references.selectExpr("*", f"shiftright(source, 32) IN ({ids}) AS new")
    if (few := narrowed(captures, references, _MOST_REFERENCES)) is None:
        return None
    repeated_before, repeated_after = repeats.before_and_after(captures, references, *few)
    captures, references = few
    rows = references.count() + captures.count()
    frames.size_for(spark, rows)
    old_captures = captures.where("NOT new")
    old_references = references.where("NOT new")
    before, lost = find_sightings(name, old_captures, old_references, given.present, repeated_before)
    after, gained = find_sightings(name, captures, references, given.present, repeated_after)
    both = _signed(before, -1).union(_signed(after, 1)).transform(frames.kept)
    changed = both.groupBy(_KEY).agg(sql.expr(_DIFFERS), sql.expr("min(sign) < 0 AS had"))
    changed = changed.where("differs AND page_url IS NOT NULL").transform(frames.kept)
    alone = both.where("page_url IS NULL").drop("hash")
    new_alone = alone.where("sign > 0").drop("sign").exceptAll(alone.where("sign < 0").drop("sign"))
    on_pages = both.where("sign > 0").join(changed, _KEY, "left_semi").drop("sign", "hash")
    added = frames.write(on_pages.unionByName(new_alone), folder, "sightings", name, rows)

    outdated = changed.where("had").select(_KEY).toArrow()
    digests = parquet.digests([outdated])
    holding = [part for part in stored if look_up(Listing(folder, [part]), "sightings", digests).digests()]
    rewrite = partial(_without, folder, set(_keys(outdated)))
    replaced = dict(zip(holding, frames.map_items(spark, holding, rewrite, "dedup") if holding else [], strict=True))

    digests |= parquet.digests(rows for part in added for rows in parquet.scan(folder, part, ["digest"]))
    touched = parquet.write_sorted(folder, "touched", "", ({"digest": digest} for digest in digests))
    now = [*added, *(new for part in stored for new in replaced.get(part, [part]))]
    counters = Counter(counted)
    counters.update(gained | _count_images(look_up(Listing(folder, now), "sightings", digests).batches(_COUNTED)))
    counters.subtract(lost | _count_images(look_up(Listing(folder, stored), "sightings", digests).batches(_COUNTED)))
    return Change(added, touched, counters, replaced=replaced)


def _count_images(sightings: Iterable[pa.Table]) -> dict[str, int]:
    on_pages = 0
    images = set[str]()
    worded = set[str]()
    for rows in sightings:
        on_pages += pc.count(rows["page_time"]).as_py()
        images |= parquet.digests([rows])
        worded |= parquet.digests([rows.filter(pc.is_valid(pc.coalesce(rows["alt"], rows["title"], rows["caption"])))])
    return {"sightings": on_pages, "images": len(images), "images_with_text": len(worded)}


def _signed(sightings: DataFrame, sign: int) -> DataFrame:
    return sightings.selectExpr("*", f"decimal({sign}) AS sign", "xxhash64(to_json(struct(*))) AS hash")


def _keys(rows: pa.Table) -> list[str]:
    return pc.binary_join_element_wise(*(rows[column].cast(pa.string()) for column in _KEY), " ").to_pylist()


def _without(folder: Folder, keys: set[str], part: Part) -> list[Part]:
    with ExitStack() as files:
        writer = parquet.PartWriter(files, folder, part.table, part.scope)
        for rows in parquet.scan(folder, part):
            if rest := rows.filter([key not in keys for key in _keys(rows)]):
                writer.add_table(rest)
        return writer.finish(part.first, part.last)

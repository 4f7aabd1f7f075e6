"""dedup: a collection's sightings, made anew whenever its files, or the originals of its revisits, change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from imgsearch.steps.run import Counters, Run
from imgsearch.store import catalog, leases, parquet, parts
from imgsearch.store.tables import Part

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

STEP = "dedup"


def has_work(run: Run) -> bool:
    return bool(_new_captures(run)) or any(collection.stale for collection in catalog.collections(run.store.ledger))


def work(run: Run) -> Counters:
    """One lease for all collections: two at once could each miss the other's originals."""
    ledger, counters = run.store.ledger, {}
    with leases.hold(ledger, STEP) as lease:
        if new := _new_captures(run):
            stale = {run.collection, *_waiting_for(run, new)}
            with lease.commit() as change:
                for name in stale:
                    catalog.update_collection(change, name, stale=True)
                parts.mark(change, STEP, new)
        for collection in catalog.collections(ledger):
            if collection.stale:
                counters[collection.name] = _dedup(run, lease, collection.name)
    return counters.get(run.collection) or {"other_collections": len(counters)}


def _new_captures(run: Run) -> list[Part]:
    return parts.live(run.store.ledger, "captures", scope=run.collection, left_for=STEP)


def _waiting_for(run: Run, new: Sequence[Part]) -> set[str]:
    """The other collections that have a revisit whose original may be among `new`."""
    wanted = [part for part in parts.live(run.store.ledger, "wanted") if part.scope != run.collection]
    if not wanted:
        return set()
    from imgsearch.steps import frames

    spark, folder = run.spark(), run.store.folder
    frames.size_for(spark, frames.rows_in([*wanted, *new]))
    names = frames.read(spark, folder, "captures", new).where("kind != 'revisit'").selectExpr("explode(names) AS name")
    asked = frames.read(spark, folder, "wanted", wanted).selectExpr("name", "_metadata.file_name AS part")
    hits = {row.part for row in frames.only(asked, names, None, on="name").select("part").distinct().collect()}
    return {part.scope for part in wanted if part.path.rpartition("/")[2] in hits}


def _dedup(run: Run, lease: leases.Lease, name: str) -> Counters:
    from imgsearch.steps import frames, revisits
    from imgsearch.steps.closest import crowded_surts
    from imgsearch.steps.sightings import find_sightings

    spark, folder, ledger = run.spark(), run.store.folder, run.store.ledger
    everything = parts.live(ledger, "captures", "references")
    own = [part for part in everything if part.scope == name]
    present, rows = catalog.totals(catalog.files(ledger, name)), frames.rows_in(own)
    frames.size_for(spark, rows)
    captures, references = (frames.read(spark, folder, table, own) for table in ("captures", "references"))
    counters: Counters = {}
    written: list[Part] = []
    if present["kept.revisit"]:
        frames.size_for(spark, rows + frames.rows_in(parts.of("captures", everything)) // 4)
        resolved = revisits.resolve(folder, captures, everything)
        captures = captures.unionByName(resolved.captures, allowMissingColumns=True)
        references = references.unionByName(resolved.references)
        lenders = {part.scope for part in everything if part.file_id in resolved.source_files} - {name}
        for lender in lenders:
            present += catalog.totals([f for f in catalog.files(ledger, lender) if f.id in resolved.source_files])
        counters |= resolved.counters
        written += frames.write(resolved.wanted, folder, "wanted", name, 0)
    crowded = crowded_surts(references, frames.rows_in(parts.of("references", own)))
    sightings, matches = find_sightings(name, captures, references, present, crowded)
    new = frames.write(sightings, folder, "sightings", name, rows)
    counters |= matches | _count_images(run, new)

    old = parts.live(ledger, "sightings", "wanted", scope=name)
    if earlier := parts.of("sightings", old):
        merged = not parts.live(ledger, "sightings", scope=name, left_for="merge")
        before, after = (frames.read(spark, folder, "sightings", these) for these in (earlier, new))
        touched = _differing(before, after) if merged else before.union(after).select("digest").distinct()
        written += frames.write(touched, folder, "touched", "", 0)
    with lease.commit() as change:
        parts.retire(change, old)
        parts.add(change, written)
        added = parts.add(change, new)
        if earlier:  # merge needs only the difference
            parts.mark(change, "merge", added)
        catalog.update_collection(change, name, counters=counters, stale=False)
    return counters


def _differing(before: "DataFrame", after: "DataFrame") -> "DataFrame":
    return before.sparkSession.sql(
        """
        SELECT digest FROM (SELECT digest, decimal(1) * xxhash64(to_json(struct(*))) AS hash FROM {before}
                            UNION ALL SELECT digest, decimal(-1) * xxhash64(to_json(struct(*))) FROM {after})
        GROUP BY digest HAVING sum(hash) != 0
        """,
        before=before,
        after=after,
    )


def _count_images(run: Run, sightings: Sequence[Part]) -> Counters:
    """The rows are sorted by digest, so a digest is new when it differs from the one before."""
    counts = {"sightings": 0, "images": 0, "images_with_text": 0}
    last: dict[str, str] = {}
    for part in sorted(sightings, key=lambda part: (part.first, part.last)):
        for rows in parquet.scan(run.store.folder, part, ["digest", "page_time", "alt", "title", "caption"]):
            counts["sightings"] += pc.count(rows["page_time"]).as_py()
            worded = pc.is_valid(pc.coalesce(rows["alt"], rows["title"], rows["caption"]))
            for name, digests in (("images", rows["digest"]), ("images_with_text", rows["digest"].filter(worded))):
                if len(digests):
                    counts[name] += pc.count_distinct(digests).as_py() - (digests[0].as_py() == last.get(name))
                    last[name] = digests[-1].as_py()
    return counts

"""Revisits as the captures they stand for, with the original in any collection."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from imgsearch.archive.interpret import EARLIER_CAPTURE
from imgsearch.spark import frames
from imgsearch.steps.dedup._closest import CAPTURE, closest
from imgsearch.steps.dedup._rebase import rebased
from imgsearch.steps.run import Run
from imgsearch.store import catalog, parts
from imgsearch.store.folder import Folder
from imgsearch.store.tables import Part


@dataclass(frozen=True)
class Resolved:
    captures: DataFrame
    references: DataFrame  # those of the originals, as if the revisits held them
    wanted: DataFrame  # the names for which a capture that arrives later would change the result
    counters: dict[str, int]
    source_files: frozenset[int]  # the files that `references` come from


@dataclass(frozen=True)
class Rows:
    """One collection's, with those that its revisits stand for."""

    collection: str
    parts: list[Part]
    captures: DataFrame
    references: DataFrame
    present: Counter[str]  # what kinds of them there are
    counters: dict[str, int]  # of the revisits
    wanted: list[Part]


def waiting_for(run: Run, wanted: Sequence[Part], new: Sequence[Part]) -> set[str]:
    """The collections of `wanted` that have a revisit whose original may be among `new`."""
    if not (wanted and new):
        return set()
    spark, folder = run.spark(), run.store.folder
    frames.size_for(spark, frames.rows_in([*wanted, *new]))
    names = frames.read(spark, folder, "captures", new).where("kind != 'revisit'").selectExpr("explode(names) AS name")
    asked = frames.read(spark, folder, "wanted", wanted).selectExpr("name", "_metadata.file_name AS part")
    hits = {row.part for row in frames.only(asked, names, None, on="name").select("part").distinct().collect()}
    return {part.scope for part in wanted if part.path.rpartition("/")[2] in hits}


def collection_rows(run: Run, name: str, everything: list[Part]) -> Rows:
    """`everything` is the captures and references parts of all collections."""
    spark, folder, ledger = run.spark(), run.store.folder, run.store.ledger
    own, present = [part for part in everything if part.scope == name], catalog.totals(catalog.files(ledger, name))
    elsewhere = frames.rows_in(parts.of("captures", everything)) // 4 if present["kept.revisit"] else 0
    frames.size_for(spark, frames.rows_in(own) + elsewhere)
    captures, references = (frames.read(spark, folder, table, own) for table in ("captures", "references"))
    if not present["kept.revisit"]:
        return Rows(name, own, captures, references, present, {}, [])
    resolved = resolve(folder, captures, everything)
    for lender in {part.scope for part in everything if part.file_id in resolved.source_files} - {name}:
        present += catalog.totals([file for file in catalog.files(ledger, lender) if file.id in resolved.source_files])
    captures = captures.unionByName(resolved.captures, allowMissingColumns=True)
    wanted = frames.write(resolved.wanted, folder, "wanted", name, 0)
    return Rows(name, own, captures, references.unionByName(resolved.references), present, resolved.counters, wanted)


def resolve(folder: Folder, captures: DataFrame, everything: list[Part]) -> Resolved:
    """`captures` are one collection's; `everything` is the captures and references parts of all."""
    spark = captures.sparkSession
    revisits = captures.where("kind = 'revisit'")
    # With the collection in the exact key, an original in the revisit's own collection goes before any other.
    lookups = revisits.selectExpr(
        "struct(*) AS revisit", "time", "collection AS exact", "posexplode(names) AS (rank, surt)"
    )
    originals = frames.read(spark, folder, "captures", everything).where("kind != 'revisit'")
    candidates = originals.selectExpr("time", "collection AS exact", f"{CAPTURE} AS capture", "explode(names) AS name")
    candidates = frames.only(candidates.withColumnRenamed("name", "surt"), lookups.select("surt"), None, on="surt")
    matched = spark.sql(
        f"""
        SELECT any_value(revisit) AS revisit, min_by(found, IF(found IS NULL, NULL, rank)) AS original,
               bool_or(found IS NOT NULL AND NOT startswith(surt, '{EARLIER_CAPTURE}')) AS certain
        FROM {{matches}} GROUP BY revisit.id
        """,
        matches=closest(lookups, candidates, only_earlier=f"startswith(surt, '{EARLIER_CAPTURE}')"),
    ).transform(frames.kept)
    summary = matched.selectExpr(
        "count(*) AS revisits",
        "count(original) AS resolved",
        "collect_set(shiftright(original.id, 32)) FILTER (WHERE original.kind NOT IN ('image', 'unfit')) AS files",
    ).collect()[0]
    files = frozenset(summary.files)
    own = ("id", "collection", "url", "host", "surt", "exact", "time")
    borrowed = ("kind", "digest", "mime", "width", "height", "file", "member", "offset", "skip")
    found = matched.where("original IS NOT NULL")
    references = frames.read(spark, folder, "references", [part for part in everything if part.file_id in files])
    return Resolved(
        found.select(*(f"revisit.{name}" for name in own), *(f"original.{name}" for name in borrowed)),
        _held_by_revisits(references, found) if files else references,
        matched.where("NOT certain").selectExpr("explode(revisit.names) AS name").distinct(),
        {"revisits": summary.revisits, "revisits_resolved": summary.resolved},
        files,
    )


def _held_by_revisits(references: DataFrame, found: DataFrame) -> DataFrame:
    """The same bytes may be revisited at another URL, where relative references lead elsewhere."""
    held = references.sparkSession.sql(
        """
        SELECT held.* EXCEPT (source, page_url, page_surt, page_host, page_time), revisit.id AS source,
               revisit.url AS page_url, revisit.surt AS page_surt, revisit.host AS page_host, revisit.time AS page_time
        FROM {references} AS held JOIN {found} ON held.source = original.id
        """,
        references=references,
        found=found,
    )
    return rebased(held, "inline IS NULL")

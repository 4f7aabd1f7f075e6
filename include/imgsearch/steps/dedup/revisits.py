"""Revisits as the captures they stand for, with the original in any collection."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame

from imgsearch.archive.captures.interpret import EARLIER_CAPTURE
from imgsearch.spark import frames
from imgsearch.steps.dedup import borrowing
from imgsearch.steps.dedup.closest import CAPTURE, closest
from imgsearch.steps.dedup.rebase import rebased
from imgsearch.steps.run import Run
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.key_index.key_kinds import WANTED
from imgsearch.store.key_index.key_lookup import Keys
from imgsearch.store.ledger import catalog, parts

_TARGET = ("target_surt", "target_exact")


@dataclass(frozen=True)
class Resolved:
    captures: DataFrame
    references: DataFrame  # those of the originals, as if the revisits held them
    wanted: DataFrame  # the names for which a capture that arrives later would change the result
    counters: dict[str, int]
    source_files: frozenset[int]  # the files that `references` come from


@dataclass(frozen=True)
class Rows:
    """These are one collection's rows, with those that its revisits stand for."""

    collection: str
    parts: list[Part]
    captures: DataFrame
    references: DataFrame
    present: Counter[str]  # what kinds of them there are
    counters: dict[str, int]  # of the revisits
    wanted: list[Part]
    lent: Sequence[Part] = ()  # other collections' parts that hold its originals
    copies: Sequence[Part] = ()  # of their rows, to be deleted once the frames have been used


def waiting_for(run: Run, wanted: Sequence[Part], new: Sequence[Part]) -> set[str]:
    """Returns the collections of `wanted` that have a revisit whose original may be among `new`."""
    if not (wanted and new):
        return set()
    task = partial(borrowing.waiting, Keys.of(run.store, WANTED), wanted)
    return set().union(*frames.map_parts(run.spark, parts.of("captures", new), task, "dedup"))


def collection_rows(run: Run, name: str, everything: list[Part]) -> Rows:
    """`everything` has the collection's captures and references parts."""
    spark = run.spark()
    folder = run.store.folder
    ledger = run.store.ledger
    own = [part for part in everything if part.scope == name]
    present = catalog.totals(catalog.files(ledger, name))
    frames.size_for(spark, frames.rows_in(own))
    captures, references = (frames.read(spark, folder, table, own) for table in ("captures", "references"))
    if not present["kept.revisit"]:
        return Rows(name, own, captures, references, present, {}, [])
    elsewhere = borrowing.Elsewhere(run, name)
    resolved = resolve(folder, captures, [*own, *elsewhere.captures(captures)], elsewhere.references)
    present += elsewhere.counters(resolved.source_files)
    captures = captures.unionByName(resolved.captures, allowMissingColumns=True)
    references = references.unionByName(resolved.references)
    wanted = frames.write(resolved.wanted, folder, "wanted", name, 0)
    return Rows(name, own, captures, references, present, resolved.counters, wanted, elsewhere.lent, elsewhere.copies)


def resolve(
    folder: Folder,
    captures: DataFrame,
    everything: list[Part],
    borrow: Callable[[DataFrame], list[Part]] = lambda originals: [],
) -> Resolved:
    """`captures` are one collection's, and `everything` has the parts in which their originals may be.

    `borrow` is given the originals that were found, and returns any further parts with their references.
    """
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
    own = ("id", "collection", "url", "host", "surt", "exact", "plain_surt", "time")
    borrowed = ("kind", "digest", "mime", "width", "height", "file", "member", "offset", "skip")
    resolved = matched.where("original IS NOT NULL")
    holding = [*(part for part in everything if part.file_id in files), *borrow(resolved.select("original.*"))]
    references = frames.read(spark, folder, "references", holding)
    return Resolved(
        resolved.selectExpr(
            *(f"revisit.{name}" for name in own),
            *(f"original.{name}" for name in borrowed),
            # At another URL, the same page may be about another picture.
            *(f"IF(revisit.surt = original.surt, original.{name}, NULL) AS {name}" for name in _TARGET),
        ),
        _held_by_revisits(references, resolved) if files else references,
        matched.where("NOT certain").selectExpr("explode(revisit.names) AS name").distinct(),
        {"revisits": summary.revisits, "revisits_resolved": summary.resolved},
        files,
    )


def _held_by_revisits(references: DataFrame, resolved: DataFrame) -> DataFrame:
    """The same bytes may be revisited at another URL, where relative references lead elsewhere."""
    held = references.sparkSession.sql(
        """
        SELECT held.* EXCEPT (source, page_url, page_surt, page_host, page_time), revisit.id AS source,
               revisit.url AS page_url, revisit.surt AS page_surt, revisit.host AS page_host, revisit.time AS page_time
        FROM {references} AS held JOIN {resolved} ON held.source = original.id
        """,
        references=references,
        resolved=resolved,
    )
    return rebased(held, "inline IS NULL")

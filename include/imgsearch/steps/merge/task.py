"""From sightings to one part of documents. This is what a Spark task of merge runs.

Sightings are sorted by digest, so a task reads its own range of digests from every part, and nothing is shuffled.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.policy import Policy
from imgsearch.store.files import duck, parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import Listing, look_up

_JUDGED_BY = ("img_surt", "img_time", "page_surt", "page_time")


@dataclass(frozen=True)
class Merging:
    folder: Folder
    sightings: list[Part]
    left: list[Part]  # of sightings and touched
    before: Policy
    policy: Policy
    generation: int
    judged: list[Part] | None = None  # where the two policies may differ; by default anywhere
    keys: Sequence[Part] = ()


def merge_ranges(job: Merging, digest_ranges: Sequence[parquet.DigestRange]) -> tuple[list[Part], Counter[str]]:
    from imgsearch.steps.merge.rules import merge_sightings

    counters = Counter[str]()
    ends = list[str]()  # the first and last digest of each range
    touched = parts.of("touched", job.left)
    with ExitStack() as files:
        scratch = files.enter_context(TemporaryDirectory(dir=os.getenv("SPARK_LOCAL_DIRS", "").split(",")[0] or None))
        database = files.enter_context(duck.connect(scratch))
        writer = parquet.PartWriter(files, job.folder, "documents", "")
        for digest_range in digest_ranges:
            # An image that has no sighting left still needs a row that says so.
            gone = list(parquet.digests(parquet.in_range(job.folder, touched, digest_range)))
            if documents := merge_sightings(database, _to_merge(job, digest_range), job.policy, gone, job.generation):
                writer.add_table(documents)
                ends += [documents["digest"][at].as_py() for at in (0, -1)]
                removed = pc.sum(documents["removed"]).as_py()
                cut = pc.sum(documents["textsCut"]).as_py()
                counters.update(documents=len(documents) - removed, removed=removed, texts_cut=cut)
        return writer.finish(min(ends, default=None), max(ends, default=None)), counters


def _to_merge(job: Merging, digest_range: parquet.DigestRange) -> Iterable[pa.Table]:
    if set(job.sightings) <= set(job.left):
        return parquet.in_range(job.folder, job.sightings, digest_range)
    changed = parquet.digests(parquet.in_range(job.folder, job.left, digest_range, ["digest"]))
    if job.before != job.policy:
        judged = parquet.in_range(
            job.folder, job.sightings if job.judged is None else job.judged, digest_range, _JUDGED_BY
        )
        changed |= parquet.digests(
            rows.filter(pc.not_equal(job.before.shows(rows), job.policy.shows(rows))) for rows in judged
        )
    return look_up(Listing(job.folder, [*job.sightings, *job.keys]), "sightings", changed).batches()

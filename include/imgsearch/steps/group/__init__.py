"""Groups the versions of a picture. A group is named by its least digest.

Two images are joined if their PDQ hashes are close, or if one links to the other and their pixels agree.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection

from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.files import parquet
from imgsearch.store.files.part import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.key_index.key_kinds import BANDS
from imgsearch.store.ledger import leases, parts
from imgsearch.store.lookup import Listing, look_up

STEP = "group"

_IMAGES_WITHOUT_SPARK = 10_000  # so few are compared before Spark would have started
_SIGHTINGS_WITHOUT_SPARK = 100_000
_LINKS_PER_TASK = 1000
_KEYS_PAY = 20  # from this many old images to a new one


def has_work(run: Run) -> bool:
    return bool(parts.live(run.store.ledger, "thumbnails", "sightings", left_for=STEP))


def work(run: Run) -> Counters:
    with leases.hold(run.store.ledger, STEP) as lease:
        return group(run, lease)


def group(run: Run, lease: leases.Lease) -> Counters:
    # Sightings are listed first, so that a thumbnail which comes between the two lists is new to this run or the next.
    old_sightings, new_sightings = _old_and_new(run, "sightings")
    old_thumbnails, new_thumbnails = _old_and_new(run, "thumbnails")
    if not new_thumbnails and not new_sightings:
        return {}
    pairs = _close_pairs(run, old_thumbnails, new_thumbnails) if new_thumbnails else []
    pairs += _linked_pairs(run, old_sightings, new_sightings, new_thumbnails)
    moved = _regroup(run, pairs)
    rows = ({"digest": digest, "group": name} for digest, name in moved.items())
    written = parquet.write_sorted(run.store.folder, "groups", "", rows)
    with lease.commit() as change:
        parts.add(change, written)
        parts.mark(change, STEP, [*new_thumbnails, *new_sightings])
    return {"near_duplicates": len(moved)}


def _old_and_new(run: Run, table: str) -> tuple[list[Part], list[Part]]:
    marked = parts.with_marks(run.store.ledger, table)
    old = [part for part, marks in marked.items() if STEP in marks]
    new = [part for part, marks in marked.items() if STEP not in marks]
    return old, new


def _close_pairs(run: Run, old: list[Part], new: list[Part]) -> list[tuple[str, str]]:
    from imgsearch.steps.group.hash_pairs import close_pairs

    every = [*new, *_suspects(run, key_lookup.Keys.of(run.store, BANDS), old, new)]
    spark = run.spark().sparkContext if _rows_in(every) > _IMAGES_WITHOUT_SPARK else None
    return close_pairs(spark, run.store.folder, every, new)


def _linked_pairs(
    run: Run, old_sightings: list[Part], new_sightings: list[Part], new_thumbnails: list[Part]
) -> list[tuple[str, str]]:
    from imgsearch.spark import frames
    from imgsearch.steps.group import link_pairs

    folder = run.store.folder
    ledger = run.store.ledger
    named = frames.map_parts(run.spark, new_sightings, partial(link_pairs.named_in, folder), STEP)
    if old_sightings:
        earlier = Listing(folder, [*old_sightings, *parts.live(ledger, "keys")])
        named += frames.map_parts(run.spark, new_thumbnails, partial(link_pairs.named_with, earlier), STEP)
    pairs = sorted({pair for batch in named for pair in batch})
    shares = [pairs[start : start + _LINKS_PER_TASK] for start in range(0, len(pairs), _LINKS_PER_TASK)]
    confirm = partial(link_pairs.confirmed, Listing(folder, parts.live(ledger, "thumbnails", "groups", "keys")))
    is_large = len(shares) > 1 and _is_large(run)
    results = frames.map_items(run.spark(), shares, confirm, STEP) if is_large else map(confirm, shares)
    return [pair for share in results for pair in share]


def _rows_in(listed: Sequence[Part]) -> int:
    return sum(part.rows for part in listed)


def _suspects(run: Run, index: key_lookup.Keys, old: list[Part], new: list[Part]) -> list[Part]:
    """Returns what must be read of `old`. For many new images, reading all of it is quicker than the key index."""
    if not index.runs or _KEYS_PAY * _rows_in(new) > _rows_in(old):
        return old
    from imgsearch.spark import frames
    from imgsearch.steps.group.hash_pairs import near_records

    return index.narrow(old, np.concatenate(frames.map_parts(run.spark, new, partial(near_records, index), STEP)))


def _is_large(run: Run) -> bool:
    ledger = run.store.ledger
    has_many_images = _rows_in(parts.live(ledger, "thumbnails")) > _IMAGES_WITHOUT_SPARK
    return has_many_images or _rows_in(parts.live(ledger, "sightings", left_for=STEP)) > _SIGHTINGS_WITHOUT_SPARK


def _regroup(run: Run, links: list[tuple[str, str]]) -> dict[str, str]:
    """Returns the new group of each image whose group changes. It reads only the groups that the links touch."""
    folder = run.store.folder
    stored = parts.live(run.store.ledger, "groups", "keys")
    rows = look_up(Listing(folder, stored), "groups", {digest for link in links for digest in link}).current()
    present = {digest: row["group"] for digest, row in rows.items()}
    names = least_connected((present.get(one, one), present.get(other, other)) for one, other in links)
    grouped = set(present.values())
    moved = {digest: name for digest, name in names.items() if digest not in grouped}
    renamed = key_lookup.members(folder, stored, {old for old in grouped if names[old] != old})
    return moved | {row["digest"]: names[row["group"]] for row in renamed}


def least_connected(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Returns for each name the least of those that links join it to."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = name = parent[parent[name]]
        return name

    for one, other in links:
        least, greater = sorted((root(one), root(other)))
        parent[greater] = least
    return {name: root(name) for name in list(parent)}


def _redo(change: Connection, _collection: str | None) -> None:
    parts.retire_table(change, "groups")
    parts.unmark_table(change, STEP, "thumbnails")
    parts.unmark_table(change, STEP, "sightings")
    parts.unmark_table(change, "index", "documents")  # an image that leaves its group must be sent again


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "sightings"),
    writes=("groups",),
    redo=_redo,
    rules=2,
    redo_means="look for near-duplicates among all images again",
    shared=True,
    needs_spark=_is_large,
)

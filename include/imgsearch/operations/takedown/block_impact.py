"""What a request's rules hide, worked out from the sightings by merge's own rules."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.policy import Policy, Rule
from imgsearch.steps.merge.rules import merge_sightings
from imgsearch.store.files import duck, parquet
from imgsearch.store.files.part import Part
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import Listing, look_up
from imgsearch.store.store import Store

MOST_LISTED = 10_000  # images, and as many pages

_ROWS_AT_ONCE = 500_000  # that may have to be judged
_JUDGED_BY = ("img_surt", "img_time", "page_surt", "page_time")
_LISTED = ("img_url", "width", "height", "page_url", "page_title")


@dataclass
class HitImage:
    url: str
    width: int
    height: int
    stays: bool = False  # other captures keep it, and it only loses some words and history


@dataclass
class HitPage:
    url: str
    title: str | None
    images: set[str] = field(default_factory=set)


@dataclass
class Impact:
    hidden: int = 0  # images that go
    changed: int = 0  # images that stay without some of their sightings
    pages: int = 0  # whose words about an image go
    listed_images: dict[str, HitImage] = field(default_factory=dict)  # by digest
    listed_pages: dict[str, HitPage] = field(default_factory=dict)  # by SURT


def impact(store: Store, rules: Collection[Rule], others: Collection[Rule] = (), *, listed: bool = False) -> Impact:
    """Counts what `rules` hide and the `others` do not. What is under the embargo counts too."""
    before = Policy(frozenset(others))
    after = Policy(frozenset({*others, *rules}))
    live = parts.live(store.ledger, "sightings", "keys")
    result = Impact()
    pages = set[int]()
    with TemporaryDirectory() as scratch, duck.connect(scratch) as database:
        for going in going_sightings(store, live, before, after):
            digests = set[str]()
            for rows in going:
                digests |= parquet.digests([rows])
                pages |= set(map(hash, rows["page_surt"].drop_null().to_pylist()))
                if listed:
                    _list(result, rows)
            if not digests:
                continue
            sightings = look_up(Listing(store.folder, live), "sightings", digests)
            were_gone = _removed(merge_sightings(database, sightings.batches(), before, [], 0))
            are_gone = _removed(merge_sightings(database, sightings.batches(), after, [], 0))
            result.hidden += len(are_gone - were_gone)
            result.changed += len(digests - are_gone)
            for digest in (digests - are_gone) & result.listed_images.keys():
                result.listed_images[digest].stays = True
    result.pages = len(pages)
    return result


def going_sightings(store: Store, live: Sequence[Part], before: Policy, after: Policy) -> Iterator[Iterator[pa.Table]]:
    """Yields the sightings that `before` shows and `after` hides, for one range of digests at a time."""
    judged = key_lookup.judged_differently(store.folder, live, before, after)
    for digest_range in parquet.digest_ranges(1 + sum(part.rows for part in judged) // _ROWS_AT_ONCE):
        tables = parquet.in_range(store.folder, judged, digest_range, (*_JUDGED_BY, *_LISTED))
        yield (rows.filter(pc.and_not(before.shows(rows), after.shows(rows))) for rows in tables)


def _removed(documents: pa.Table) -> set[str]:
    return parquet.digests([documents.filter(documents["removed"])])


def _list(result: Impact, sightings: pa.Table) -> None:
    for row in sightings.to_pylist():
        if len(result.listed_images) < MOST_LISTED:
            result.listed_images.setdefault(row["digest"], HitImage(row["img_url"], row["width"], row["height"]))
        if row["page_surt"] and len(result.listed_pages) < MOST_LISTED:
            result.listed_pages.setdefault(row["page_surt"], HitPage(row["page_url"], row["page_title"]))
        if row["page_surt"] in result.listed_pages and row["digest"] in result.listed_images:
            result.listed_pages[row["page_surt"]].images.add(row["digest"])

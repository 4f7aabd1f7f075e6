"""What a block would hide, worked out from the sightings by merge's own rules."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import tee
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from imgsearch.core.policy import Policy, Rule
from imgsearch.steps.merge.rules import merge_sightings
from imgsearch.store.files import duck, parquet
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import parts, takedown
from imgsearch.store.store import Store

_ROWS_AT_ONCE = 500_000  # that may have to be judged
_JUDGED_BY = ("img_surt", "img_time", "page_surt", "page_time", "page_url")


def impact(store: Store, rules: Collection[Rule]) -> Counter[str]:
    """The images that go (`hidden`), those that stay without some sightings (`changed`), and the `pages` that go.

    What is embargoed counts, and what other blocks hide does not. It is the same before and after the rules are added.
    """
    others = {Rule(row.kind, row.key, row.imported, row.allow) for row in takedown.blocks(store.ledger)} - {*rules}
    before, after = Policy(frozenset(others)), Policy(frozenset({*others, *rules}))
    folder, live = store.folder, parts.live(store.ledger, "sightings", "keys")
    judged, counts, pages = key_lookup.judged_differently(folder, live, before, after), Counter[str](), set[int]()
    with TemporaryDirectory() as scratch, duck.connect(scratch) as database:
        for digest_range in parquet.digest_ranges(1 + sum(part.rows for part in judged) // _ROWS_AT_ONCE):
            digests = set[str]()
            for rows in parquet.in_range(folder, judged, digest_range, _JUDGED_BY):
                going = rows.filter(pc.and_not(before.shows(rows), after.shows(rows)))
                digests |= parquet.digests([going])
                pages |= set(map(hash, going["page_url"].drop_null().to_pylist()))
            if digests:
                found = tee(key_lookup.look_up(folder, live, "sightings", digests))
                merged = map(partial(merge_sightings, database, gone=[], generation=0), found, (before, after))
                were_gone, are_gone = (pc.sum(documents["removed"]).as_py() for documents in merged)
                counts.update(hidden=are_gone - were_gone, changed=len(digests) - are_gone)
    return counts + Counter(pages=len(pages))


def versions(store: Store, digest: str) -> list[str]:
    """The digests of its near-duplicates."""
    live = parts.live(store.ledger, "groups", "keys")
    groups = {
        row["group"] for row in parquet.current("groups", key_lookup.look_up(store.folder, live, "groups", [digest]))
    }
    return sorted({row["digest"] for row in key_lookup.members(store.folder, live, groups)} - {digest})

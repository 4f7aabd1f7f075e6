"""Finds the pairs of a thumbnail and its full picture: a page's link names them, and their pixels confirm them."""

from collections.abc import Collection, Iterable, Sequence
from io import BytesIO

import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY
from imgsearch.store.files import packs, parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.files.part import Part
from imgsearch.store.lookup import Listing, Row, look_up

Pair = tuple[str, str]  # of digests, the lesser first

_DIGESTS_AT_ONCE = 100_000


def named_in(folder: Folder, sightings: Sequence[Part]) -> set[Pair]:
    """Returns the pairs that the links of these sightings name."""
    return _pairs(rows for part in sightings for rows in parquet.scan(folder, part, ["digest", "linked"]))


def named_with(old_sightings: Listing, thumbnails: Sequence[Part]) -> set[Pair]:
    """Returns the pairs of older sightings that could not be confirmed before these thumbnails were made."""
    pairs: set[Pair] = set()
    for part in thumbnails:
        digests = sorted(parquet.digests(parquet.scan(old_sightings.folder, part, ["digest"])))
        for start in range(0, len(digests), _DIGESTS_AT_ONCE):
            matches = look_up(old_sightings, "sightings", digests[start : start + _DIGESTS_AT_ONCE])
            pairs |= _pairs(matches.batches(["linked"]))
    return pairs


def confirmed(stored: Listing, pairs: Collection[Pair]) -> list[Pair]:
    """Returns the pairs that show one picture and are not yet in one group. `stored` has thumbnails and groups."""
    digests = {digest for pair in pairs for digest in pair}
    groups = {digest: row["group"] for digest, row in look_up(stored, "groups", digests).current().items()}
    thumbnails = {row["digest"]: row for row in look_up(stored, "thumbnails", digests).rows() if row["pack"]}
    return [
        (one, other)
        for one, other in pairs
        if groups.get(one, one) != groups.get(other, other)
        and one in thumbnails
        and other in thumbnails
        and _show_one_picture(stored.folder, thumbnails[one], thumbnails[other])
    ]


def _pairs(sightings: Iterable[pa.Table]) -> set[Pair]:
    linking = (row for rows in sightings for row in rows.filter(pc.is_valid(rows["linked"])).to_pylist())
    return {(min(row["digest"], other), max(row["digest"], other)) for row in linking for other in row["linked"]}


def _show_one_picture(folder: Folder, one: Row, other: Row) -> bool:
    from imgsearch.images.copies import are_twins

    have_hashes = min(one["pdq_quality"], other["pdq_quality"]) >= MIN_QUALITY
    if have_hashes and (int(one["pdq"], 16) ^ int(other["pdq"], 16)).bit_count() <= MATCH_DISTANCE:
        return True
    first, second = (Image.open(BytesIO(packs.read_thumbnail(folder, packs.address(row)))) for row in (one, other))
    return are_twins(first, second)

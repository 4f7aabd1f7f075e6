"""Which images of a pool may hold the same picture as some others. Nothing here reads a pixel."""

import heapq
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.pdq_bands import unhex
from imgsearch.core.urls import without_session
from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY
from imgsearch.search.screening.pools import SIGHTING_COLUMNS, Pool, Stored
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger.takedown import Taken

MOST_ALIKE = 224  # for one picture
LEAST_COSINE = 0.65

_ALIKE_DISTANCE = 90  # in bits. A trimmed thumbnail lies up to here, and an unrelated image near 128
_PICTURES_PER_SUSPECT = 3  # so that an ingest's cost does not grow with the number of blocks
_MOST_PAGES = 200  # of one picture, for its links
_ROWS_AT_ONCE = 2000
_BITS = 256
_INSIDE = re.compile(r"#image-[0-9a-f]+$")
_LINK_TARGETS = ("link", "opener")  # the values of `via` for an image that its page links to


@dataclass
class Nearest:
    """Collects for each picture the images that are most like it."""

    pictures: Sequence[str]
    _heaps: defaultdict[str, list[tuple[float, str]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, digests: Sequence[str], likeness: np.ndarray, least: float) -> None:
        """`likeness` has a row for each digest and a column for each picture."""
        for row in np.flatnonzero((likeness >= least).any(axis=1)).tolist():
            for column in np.argsort(-likeness[row], kind="stable")[:_PICTURES_PER_SUSPECT]:
                if likeness[row, column] >= least:
                    heap = self._heaps[self.pictures[column]]
                    push = heapq.heappush if len(heap) < MOST_ALIKE else heapq.heappushpop
                    push(heap, (float(likeness[row, column]), digests[row]))

    def best_first(self) -> dict[str, list[str]]:
        return {picture: [digest for _, digest in sorted(heap, reverse=True)] for picture, heap in self._heaps.items()}


def by_hash(
    pool: Pool, pictures: Iterable[Taken], compared: Collection[str]
) -> tuple[dict[str, set[str]], dict[str, list[str]]]:
    """Returns the versions of each picture, and the look-alikes of those that are to be `compared`.

    Every hash meets every picture, since the bands that make groups find only half of the pairs at 31 bits.
    """
    hashed = [picture for picture in pictures if picture.pdq]
    if not hashed:
        return {}, {}
    signs = _signs([picture.pdq or "" for picture in hashed])
    telling = np.array([(picture.pdq_quality or 0) >= MIN_QUALITY for picture in hashed])
    columns = [column for column, picture in enumerate(hashed) if picture.digest in compared]
    nearest = Nearest([hashed[column].digest for column in columns])
    versions = defaultdict[str, set[str]](set)
    for rows in _in_batches(pool.hashes()):
        rows = rows.filter(pc.is_valid(rows["pdq"]))
        digests = rows["digest"].to_pylist()
        distances = (_BITS - _signs(rows["pdq"].to_pylist()) @ signs.T) / 2
        both_telling = np.outer(rows["pdq_quality"].to_numpy() >= MIN_QUALITY, telling)
        for row, column in np.argwhere((distances <= MATCH_DISTANCE) & both_telling):
            versions[hashed[column].digest].add(digests[row])
        nearest.add(digests, -distances[:, columns], -_ALIKE_DISTANCE)
    return versions, nearest.best_first()


def distance(one: str | None, other: str | None) -> int:
    """Returns the number of bits in which two hashes differ, or all of them if one is missing."""
    return (int(one, 16) ^ int(other, 16)).bit_count() if one and other else _BITS


def by_vector(tables: Iterable[pa.Table], pictures: Mapping[str, np.ndarray]) -> dict[str, list[str]]:
    """Returns the look-alikes of each picture."""
    nearest = Nearest(list(pictures))
    wanted = np.stack(list(pictures.values()))
    for rows in _in_batches(tables):
        nearest.add(rows["digest"].to_pylist(), unit_vectors(rows) @ wanted.T, LEAST_COSINE)
    return nearest.best_first()


def unit_vectors(rows: pa.Table) -> np.ndarray:
    vectors = np.frombuffer(b"".join(rows["vector"].to_pylist()), "<f2").reshape(len(rows), -1).astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def by_group(stored: Stored, pictures: Collection[str]) -> dict[str, set[str]]:
    """Returns the members of each picture's group."""
    groups = {digest: row["group"] for digest, row in stored.look_up("groups", pictures).current().items()}
    members = defaultdict[str, set[str]](set)
    for row in key_lookup.members(stored.store.folder, stored.live, set(groups.values())):
        members[row["group"]].add(row["digest"])
    return {digest: members[group] for digest, group in groups.items()}


def by_link(stored: Stored, pool: Pool, pictures: Collection[str]) -> dict[str, set[str]]:
    """Returns for each picture those that it links to, or is linked from."""
    linked = defaultdict[str, set[str]](set)
    for rows in stored.look_up("sightings", pictures).batches(["linked"]):
        for row in rows.filter(pc.is_valid(rows["linked"])).to_pylist():
            linked[row["digest"]].update(row["linked"])
    pooled = pool.among(set().union(*linked.values()))
    return {digest: others & pooled for digest, others in linked.items()}


def by_page(stored: Stored, pool: Pool, pictures: Collection[str]) -> dict[str, set[str]]:
    """Returns for each picture the images on its pages that are links' targets or, if it is one, that are not.

    A thumbnail and its full picture are among them even where no sighting names the pair, as when a caption links.
    """
    places = defaultdict[str, set[tuple[str, bool]]](set)  # a page, and whether it links to the image
    for rows in stored.look_up("sightings", pictures).batches(SIGHTING_COLUMNS):
        for row in _places_in(rows):
            if len(places[row["digest"]]) < _MOST_PAGES:
                places[row["digest"]].add((row["page_surt"], row["via"] in _LINK_TARGETS))
    pages = sorted({page for of_picture in places.values() for page, _ in of_picture})
    images = defaultdict[tuple[str, bool], set[str]](set)
    for rows in _in_batches(pool.sightings(pages)) if pages else ():
        for row in _places_in(rows.filter(pc.is_in(rows["page_surt"], pa.array(pages)))):
            images[row["page_surt"], row["via"] in _LINK_TARGETS].add(row["digest"])
    return {
        digest: {other for page, is_target in of_picture for other in images[page, not is_target]}
        for digest, of_picture in places.items()
    }


def address(surt: str, url: str) -> str:
    """Returns the key of an image's address. One inside a page or a PDF has that one's SURT, and a fragment."""
    return without_session(surt) + (inside[0] if (inside := _INSIDE.search(url)) else "")


def captured_at(pool: Pool, addresses: Collection[str]) -> dict[str, set[str]]:
    """Returns the images that were captured at each address."""
    surts = {key.partition("#")[0] for key in addresses}
    images = defaultdict[str, set[str]](set)
    for rows in pool.sightings(surts) if surts else ():
        met = [surt for surt in pc.unique(rows["img_surt"]).to_pylist() if without_session(surt or "") in surts]
        for row in rows.filter(pc.is_in(rows["img_surt"], pa.array(met, pa.string()))).to_pylist():
            images[address(row["img_surt"], row["img_url"])].add(row["digest"])
    return images


def _places_in(rows: pa.Table) -> list[dict[str, str]]:
    on_pages = rows.filter(pc.is_valid(rows["page_surt"]))
    return list(on_pages.group_by(["digest", "page_surt", "via"], use_threads=False).aggregate([]).to_pylist())


def _signs(hashes: list[str]) -> np.ndarray:
    """With its bits as +1 and -1, the product of two hashes counts the bits that agree, less those that differ."""
    return np.unpackbits(unhex(hashes), axis=1).astype(np.float32) * 2 - 1


def _in_batches(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for rows in tables:
        held.append(rows)
        if sum(map(len, held)) >= _ROWS_AT_ONCE:
            yield pa.concat_tables(held, promote_options="permissive")
            held = []
    if held:
        yield pa.concat_tables(held, promote_options="permissive")

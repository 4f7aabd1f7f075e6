"""Finds every image that holds a request's picture. docs/takedown.md says what counts, and how well it works."""

import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.progress import warn
from imgsearch.core.settings import Settings
from imgsearch.images.copies import Picture, are_twins, is_edited
from imgsearch.images.pdq import MATCH_DISTANCE, pdq_hash
from imgsearch.index.solr import Solr
from imgsearch.search.reader import NoIndex, Reader
from imgsearch.search.screening import suspects
from imgsearch.search.screening.pools import Pool, Stored
from imgsearch.search.visual.vectors import Vectors
from imgsearch.store.files import packs
from imgsearch.store.ledger.takedown import Relation, Taken

_MOST_COMPARED = 8  # of a request's images stand for it among look-alikes
_MOST_LINKED = 500  # of a picture's pages' other images, those with the closest hashes
_PATIENCE = {"copy": 32, "linked": 64}  # after so many misses in a row, only a quick check is made
_MOST_TRIES = 3  # of one image against a request's pictures
_KEPT_THUMBNAILS = 512
_ORDER: list[Relation] = ["named", "linked", "version", "copy"]


class _Decoded(NamedTuple):
    image: Image.Image
    picture: Picture  # which keeps its features once they have been worked out


@dataclass
class Case:
    """The search for one request's picture."""

    rules: Mapping[Rule, str]  # each with its target as typed
    taken: dict[str, Taken] = field(default_factory=dict)
    spared: Collection[str] = ()
    new: dict[str, Taken] = field(default_factory=dict)  # those that this search took, or found the hash of
    tries: Counter[str] = field(default_factory=Counter)

    def lacks(self, digest: str) -> bool:
        return digest not in self.taken and digest not in self.spared

    def take(self, picture: Taken) -> None:
        self.taken[picture.digest] = picture
        self.new[picture.digest] = picture

    def digests(self) -> set[str]:
        return {rule.key for rule in self.rules if rule.kind == "digest" and not rule.allow}

    def addresses(self) -> set[str]:
        blocking = (rule for rule in self.rules if rule.kind == "url" and not rule.allow)
        return {suspects.address(rule.key, self.rules[rule]) for rule in blocking}

    def originals(self) -> list[str]:
        """Returns the images that are the picture itself. A copy may be a collage, whose other pictures must stay."""
        ordered = sorted(self.taken.values(), key=lambda picture: _ORDER.index(picture.relation))
        return [picture.digest for picture in ordered if picture.relation != "copy"]


class Finder:
    """Solr is asked only for the look-alikes in a store that is too large to read."""

    def __init__(self, stored: Stored, settings: Settings, solr: Callable[[], Solr]) -> None:
        self._stored = stored
        self._settings = settings
        self._solr = solr
        self._rows: dict[str, dict[str, Any]] = {}  # of the table of thumbnails
        self._uploaded: dict[str, Image.Image] = {}
        self._uploaded_vectors: dict[str, np.ndarray] = {}
        self._decoded = lru_cache(_KEPT_THUMBNAILS)(self._decode)

    def upload(self, digest: str, thumbnail: bytes, vector: np.ndarray | None) -> Taken:
        """Lets a picture that the store may lack be searched for."""
        self._uploaded[digest] = Image.open(io.BytesIO(thumbnail)).convert("RGB")
        if vector is not None:
            self._uploaded_vectors[digest] = vector
        return Taken(digest, "named", *pdq_hash(self._uploaded[digest]))

    def name(self, cases: Sequence[Case], pool: Pool) -> None:
        """Takes the images that the requests name, by digest or by an address in the pool."""
        captured = suspects.captured_at(pool, {key for case in cases for key in case.addresses()})
        named = [case.digests().union(*(captured.get(key, ()) for key in case.addresses())) for case in cases]
        unhashed = {digest for case in cases for digest, picture in case.taken.items() if not picture.pdq}
        self._load(unhashed.union(*named))
        for case, digests in zip(cases, named, strict=True):
            for digest in filter(case.lacks, sorted(digests)):
                case.take(self._hashed(Taken(digest, "named")))
            for picture in list(case.taken.values()):
                if not picture.pdq and self._hashed(picture).pdq:
                    case.take(self._hashed(picture))

    def spread(self, cases: Sequence[Case], pools: Sequence[Pool], starts: Sequence[Collection[str]]) -> None:
        """Follows each case's `starts`, and then all that they lead to."""
        frontiers = [set(start) for start in starts]
        while any(frontiers):
            before = [set(case.taken) for case in cases]
            for pool in pools:
                self.follow(cases, pool, frontiers)
            frontiers = [case.taken.keys() - known for case, known in zip(cases, before, strict=True)]

    def follow(self, cases: Sequence[Case], pool: Pool, frontiers: Sequence[Collection[str]]) -> None:
        """Takes the images of the pool that are one step away from each case's frontier. One reading serves all."""
        pictures: dict[str, Taken] = {}
        originals = set[str]()
        compared = set[str]()
        for case, frontier in zip(cases, frontiers, strict=True):
            pictures |= {digest: case.taken[digest] for digest in frontier}
            originals |= set(case.originals()).intersection(frontier)
            compared |= set(case.originals()[:_MOST_COMPARED]).intersection(frontier)
        grouped = suspects.by_group(self._stored, pictures)
        versions, alike_by_hash = suspects.by_hash(pool, pictures.values(), compared)
        linked = suspects.by_link(self._stored, pool, originals)
        beside = suspects.by_page(self._stored, pool, originals)
        alike_by_vector = self._by_vector(pool, compared)
        leads: list[Mapping[str, Collection[str]]] = [grouped, versions, linked, beside, alike_by_hash, alike_by_vector]
        self._load(set(pictures).union(*(digests for lead in leads for digests in lead.values())))
        for case, frontier in zip(cases, frontiers, strict=True):
            ordered = sorted(frontier, key=lambda digest: (_ORDER.index(case.taken[digest].relation), digest))
            for digest in ordered:
                relation: Relation = "copy" if case.taken[digest].relation == "copy" else "version"
                for other in filter(case.lacks, sorted({*grouped.get(digest, ()), *versions.get(digest, ())})):
                    case.take(self._hashed(Taken(other, relation)))
            for picture in (case.taken[digest] for digest in ordered if case.taken[digest].relation != "copy"):
                self._confirm_links(case, picture, linked.get(picture.digest, ()))
                self._confirm(case, picture, self._closest(picture, beside.get(picture.digest, ())), "linked")
                self._confirm(case, picture, alike_by_vector.get(picture.digest, ()), "copy")
                self._confirm(case, picture, alike_by_hash.get(picture.digest, ()), "copy")

    def _confirm_links(self, case: Case, picture: Taken, linked: Iterable[str]) -> None:
        for digest in filter(case.lacks, self._closest(picture, linked)):
            one = self._decoded(picture.digest)
            other = self._decoded(digest)
            if one and other and are_twins(one.image, other.image):
                case.take(self._hashed(Taken(digest, "linked")))

    def _confirm(self, case: Case, picture: Taken, likeliest_first: Iterable[str], relation: Relation) -> None:
        """Takes the suspects whose pixels agree with the picture's."""
        misses = 0
        for digest in filter(case.lacks, likeliest_first):
            quickly = misses >= _PATIENCE[relation] or (relation == "copy" and case.tries[digest] >= _MOST_TRIES)
            if not quickly:
                case.tries[digest] += 1
            suspect = self._hashed(Taken(digest, relation))
            if self._is_same(picture, suspect, quickly):
                case.take(suspect)
                misses = 0
            else:
                misses += 1

    def _is_same(self, picture: Taken, suspect: Taken, quickly: bool) -> bool:
        one = self._decoded(picture.digest)
        other = self._decoded(suspect.digest)
        if one is None or other is None:
            return False
        # A picture that is too plain for its hash or its details to tell is the same if it differs only in size.
        if suspects.distance(picture.pdq, suspect.pdq) <= MATCH_DISTANCE and not is_edited(other.image, one.image):
            return True
        return one.picture.is_in(other.picture, quickly=quickly)

    def _closest(self, picture: Taken, digests: Iterable[str]) -> list[str]:
        distances = {
            digest: suspects.distance(picture.pdq, self._rows.get(digest, {}).get("pdq")) for digest in digests
        }
        return sorted(distances, key=lambda digest: (distances[digest], digest))[:_MOST_LINKED]

    def _by_vector(self, pool: Pool, digests: Collection[str]) -> dict[str, list[str]]:
        vectors = {digest: self._uploaded_vectors[digest] for digest in digests if digest in self._uploaded_vectors}
        for rows in self._stored.look_up("vectors", digests).batches():
            vectors |= zip(rows["digest"].to_pylist(), suspects.unit_vectors(rows), strict=True)
        if not vectors:
            return {}
        if (tables := pool.vectors()) is not None:
            return suspects.by_vector(tables, vectors)
        index = Vectors(
            self._settings, self._stored.store, Reader(self._settings, self._solr(), self._stored.store.ledger)
        )
        alike = {}
        with suppress(NoIndex):  # what the index lacks is screened when it is sent
            for digest, vector in vectors.items():
                hits = index.nearest(vector, suspects.LEAST_COSINE, suspects.MOST_ALIKE, [])
                alike[digest] = [hit["imgDigest"] for hit in hits]
        return alike

    def _load(self, digests: Collection[str]) -> None:
        rows = self._stored.look_up("thumbnails", set(digests) - self._rows.keys()).rows()
        self._rows |= {row["digest"]: row for row in rows if row["pack"]}

    def _hashed(self, picture: Taken) -> Taken:
        row = self._rows.get(picture.digest)
        return replace(picture, pdq=row["pdq"], pdq_quality=row["pdq_quality"]) if row else picture

    def _decode(self, digest: str) -> _Decoded | None:
        if digest in self._uploaded:
            return _Decoded(self._uploaded[digest], Picture(self._uploaded[digest]))
        if digest not in self._rows:
            return None
        try:
            jpeg = packs.read_thumbnail(self._stored.store.folder, packs.address(self._rows[digest]))
            image = Image.open(io.BytesIO(jpeg)).convert("RGB")
        except (OSError, UserError) as error:  # the remake of a damaged thumbnail is screened in its turn
            warn(f"The thumbnail of {digest} cannot be compared with a blocked picture: {error}")
            return None
        return _Decoded(image, Picture(image))

"""The vectors of real pictures, and millions more that are made from them."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import crawls
from bench.homes import home, settings_in
from bench.things import Photo, read_photos
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from imgsearch.store.store import open_store

_KEPT = 0.8  # the share of its variance that a subject has from its picture, and an image from its subject
_IMAGES_PER_SUBJECT = 50
_MIXED = 3  # real pictures in each random change
_WHITE_VECTORS = 20_000


@dataclass(frozen=True)
class Pictures:
    vectors: np.ndarray
    shares: np.ndarray  # they add up to 1

    @property
    def mean(self) -> np.ndarray:
        return (self.shares @ self.vectors).astype(np.float32)


def things(work: Path, shared: Path) -> list[Photo]:
    return read_photos(shared / "data/things", work / "things.npz")


def gathered(work: Path, shared: Path) -> Pictures:
    """Returns the pictures of the relevance benchmark and of the things. The model sees them once."""
    with home(work / "pictures") as real:
        build = [sys.executable, "-m", "bench.relevance.build", crawls.manuals(work, shared), shared / "data"]
        subprocess.run(build, env=real.env | {"IMGSEARCH_OCR": "off"}, check=True)
    return pictures(real.path, np.array([photo.vector for photo in things(work, shared)]))


def pictures(path: Path, others: np.ndarray) -> Pictures:
    """Returns the pictures of a home, and the `others` as one more collection.

    A collection counts by the root of its size, so that the screenshots of one manual do not stand for the web.
    """
    store = open_store(settings_in(path))

    def rows(table: str) -> Iterator[dict]:
        return parquet.current(
            table, parquet.in_range(store.folder, parts.live(store.ledger, table), ("", parquet.END))
        )

    collections = {row["digest"]: row["collection"][0] for row in rows("documents") if row["collection"]}
    stored = [row for row in rows("vectors") if row["digest"] in collections]
    if not stored:
        raise SystemExit(f"The home {path} has no vectors. `python -m bench.relevance.build` makes one that has.")
    vectors = np.concatenate([[np.frombuffer(row["vector"], "<f2") for row in stored], others], dtype=np.float32)
    names = [collections[row["digest"]] for row in stored] + [""] * len(others)
    sizes = Counter(names)
    weights = np.array([sizes[name] ** -0.5 for name in names])
    return Pictures(vectors, weights / weights.sum())


class Variations:
    """Makes clusters within clusters: each real picture has many subjects, and each subject some fifty images.

    Each level adds a random change to the one above, and shrinks it so that the variance stays. Three quarters of a
    change are other real pictures' differences from the mean, with random signs. So the mean, the covariance and the
    distance from texts stay those of the real ones. The last quarter is white noise, which no projection was fitted to.
    """

    def __init__(self, real: Pictures, images: int) -> None:
        self._random = np.random.default_rng(0)
        self._mean = real.mean
        self._bounds = real.shares.cumsum()[:-1]
        self._differences = real.vectors - real.mean
        variance = real.shares @ (self._differences**2).mean(axis=1)
        self._white = self._random.normal(0, variance**0.5, (_WHITE_VECTORS, len(real.mean))).astype(np.float32)
        self._subjects = self._changed(self._some_differences(images // _IMAGES_PER_SUBJECT + 1))

    def vectors(self, count: int) -> np.ndarray:
        subjects = self._subjects[self._random.integers(len(self._subjects), size=count)]
        vectors = self._changed(subjects) + self._mean
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _changed(self, differences: np.ndarray) -> np.ndarray:
        count = len(differences)
        change = self._white[self._random.integers(_WHITE_VECTORS, size=count)]
        for _ in range(_MIXED):
            change += self._some_differences(count) * self._random.choice(np.float32([-1, 1]), (count, 1))
        return _KEPT**0.5 * differences + ((1 - _KEPT) / (_MIXED + 1)) ** 0.5 * change

    def _some_differences(self, count: int) -> np.ndarray:
        return self._differences[self._bounds.searchsorted(self._random.random(count))]

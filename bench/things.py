"""The photos of 500 things, with their names and their vectors."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imgsearch.core.settings import Settings
from imgsearch.images.thumbnail import render
from imgsearch.models.classifier import load_classifier
from tests.search.indexed import digest


@dataclass(frozen=True)
class Photo:
    name: str
    label: str
    is_animal: bool
    vector: np.ndarray

    @property
    def digest(self) -> str:
        return digest(self.name)


def read_photos(folder: Path, kept: Path | None) -> list[Photo]:
    """The vectors are taken from the file `kept`, which is written if it is missing."""
    labels = json.loads((folder / "labels.json").read_bytes())
    if kept and kept.exists():
        vectors = np.load(kept)["vectors"]
    else:
        thumbnails = (render((folder / "images" / name).read_bytes()).thumbnail for name in labels)
        vectors = [verdict.vector for verdict in load_classifier(Settings()).classify(thumbnails)]
        if kept:
            np.savez(kept, vectors=vectors)
    pairs = zip(labels.items(), vectors, strict=True)
    return [Photo(name, entry["label"], entry["animal"], vector) for (name, entry), vector in pairs]


def portuguese_names() -> dict[str, str]:
    """Returns a model's translations of 500 ImageNet classes, by the name of each one's photo."""
    with Path(__file__).with_name("things_portuguese.tsv").open(encoding="utf-8") as file:
        return dict(csv.reader(file, delimiter="\t"))

"""Fits the projection that makes the index's code of a vector. A new one needs a new format of the index.

    python -m tools.make_projection HOME THINGS [--vectors FILE.npz]

HOME is the home that `bench.relevance.build` makes, and THINGS the photos of `bench.matches`. Only the tuning half of
those is used. The projection is the one with the least squared error in the cosines of these pictures and queries.
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import real_vectors
from bench.homes import settings_in
from bench.things import portuguese_names, read_photos
from imgsearch.index.vector_codes import LENGTH, PADDING, PROJECTION
from imgsearch.models import hub
from imgsearch.models.encoder import load_encoder
from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from imgsearch.store.store import open_store

BYTES = 384

_WORDS = 2500  # of the model's vocabulary, in all its languages
_CAPTIONS = 1200
_CAPTION_WORDS = 8
_PICTURE_QUERIES = 0.1  # their share among the queries
_SHRINKAGE = 0.1  # of each covariance towards a sphere, for the pictures and words that the samples lack


def texts(home: Path) -> list[str]:
    """Returns a sample of whole words from the model's vocabulary, and of the starts of the home's captions."""
    settings = settings_in(home)
    tokens = json.loads(hub.fetch(settings.hub_model).tokenizer.read_bytes())["model"]["vocab"]
    words = {token[1:].lower() for token in tokens if re.fullmatch(r"▁[^\W\d_]{4,}", token)}
    store = open_store(settings)
    captions = set()
    for part in parts.live(store.ledger, "documents"):
        for rows in parquet.scan(store.folder, part, ["imgAlt", "imgTitle", "imgCaption"]):
            whole = (text for column in rows.columns for of_image in column.to_pylist() for text in of_image or ())
            captions |= {" ".join(text.lower().split()[:_CAPTION_WORDS]) for text in whole}
    random = np.random.default_rng(0)
    sampled_words = random.choice(sorted(words), _WORDS, replace=False).tolist()
    return sampled_words + random.choice(sorted(captions), _CAPTIONS, replace=False).tolist()


def fit(pictures: real_vectors.Pictures, queries: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    differences = pictures.vectors - pictures.mean
    of_pictures = _shrunk(_moments(differences, pictures.shares))
    of_texts = _moments(np.array(queries), np.full(len(queries), 1 / len(queries)))
    of_examples = _moments(pictures.vectors, pictures.shares) / np.trace(of_pictures)
    root = _power(_shrunk((1 - _PICTURE_QUERIES) * of_texts + _PICTURE_QUERIES * of_examples), 0.5)
    directions = np.linalg.eigh(root @ of_pictures @ root)[1][:, PADDING - BYTES :].T
    of_query = directions @ np.linalg.inv(root)

    # These change no product. The first decides which codes the graph links: it measures distance halfway between the
    # pictures' own and what queries see of it. The second gives every byte the same spread.
    metric = _power(of_query @ of_query.T, 0.25)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=metric.shape))[0]
    basis = rotation @ metric
    lengths = np.linalg.norm(differences @ (basis @ directions @ root).T, axis=1)
    scale = LENGTH / lengths.max()
    return {
        "mean": pictures.mean,
        "of_picture": (scale * basis @ directions @ root).astype(np.float16),
        "of_query": (np.linalg.inv(scale * basis).T @ of_query).astype(np.float16),
    }


def _moments(vectors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (vectors.T * shares) @ vectors


def _shrunk(matrix: np.ndarray) -> np.ndarray:
    return (1 - _SHRINKAGE) * matrix + _SHRINKAGE * np.trace(matrix) / len(matrix) * np.eye(len(matrix))


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values**exponent) @ vectors.T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("things", type=Path)
    parser.add_argument("--vectors", type=Path, help="a file in which to keep the photos' vectors for the next run")
    given = parser.parse_args()
    photos = read_photos(given.things, given.vectors)[::2]
    portuguese = portuguese_names()
    names = [name.lower() for photo in photos for name in (photo.label, portuguese[photo.name])]
    encoder = load_encoder(settings_in(given.home))
    # Names of things are what people ask for, so they count twice.
    queries = [encoder.target(text).vector for text in names] * 2
    queries += [encoder.target(text).vector for text in texts(given.home)]
    pictures = real_vectors.pictures(given.home, np.array([photo.vector for photo in photos]))
    np.savez(PROJECTION, **fit(pictures, queries))


if __name__ == "__main__":
    main()

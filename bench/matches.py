"""What a search by appearance counts as a match, on photos of one thing each that have no words.

    python -m bench.matches THINGS [--vectors FILE.npz] [--images N]

THINGS holds images/ and a labels.json that gives each file its `label` and says whether it is an `animal`. Asked for
an animal, every photo that is of none is a wrong answer, and the reverse. The estimates are checked on N variations of
the photos' vectors, whose true counts are known.
"""

import argparse
import csv
import json
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import numpy as np

from bench import figures
from imgsearch.core.settings import Settings
from imgsearch.images.thumbnail import render
from imgsearch.models.classifier import load_classifier
from imgsearch.models.encoder import VECTOR_SIZE, load_encoder, unit
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.services import processes, solr
from tests.search.indexed import Indexed, digest, image, indexed

_PORTUGUESE = Path(__file__).with_name("matches_portuguese.tsv")  # a model's translations, by ImageNet class
_COMMON_SHARES = (0.5, 0.2, 0.05)  # of the generated images, for each of a few things
_YEARS = (2001, 2002, 2003)
_BATCH = 1000


@dataclass(frozen=True)
class Photo:
    name: str
    label: str
    is_animal: bool
    vector: np.ndarray

    @property
    def digest(self) -> str:
        return digest(self.name)


@dataclass(frozen=True)
class Answer:
    is_found: bool
    has_wrong_kind: bool
    total: int


def read_photos(folder: Path, kept: Path | None) -> list[Photo]:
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


def ask(index: Indexed, request: SearchRequest, photo: Photo, photos: Sequence[Photo]) -> Answer:
    matches = {document["imgDigest"] for document in index.searcher.matches(request, [])}
    wrong = {other.digest for other in photos if other.is_animal != photo.is_animal}
    return Answer(photo.digest in matches, bool(matches & wrong), len(matches))


def by_words(index: Indexed, photos: Sequence[Photo], words: Mapping[str, str], language: str) -> None:
    asked = [photo for photo in photos if photo.name in words]
    answers = [ask(index, SearchRequest(words[photo.name], "visual"), photo, photos) for photo in asked]
    for part, some in (("tuning half", answers[::2]), ("other half", answers[1::2]), ("all", answers)):
        found = mean(answer.is_found for answer in some)
        absent = mean(answer.has_wrong_kind for answer in some)
        total = median(answer.total for answer in some)
        text = f"{language}, {part}: {found:.1%} found, {absent:.1%} of absent things answered, median total {total:g}"
        if (language, part) == ("English", "other half"):
            figures.check(f"{text} (90%, 10%, 5)", found >= 0.9 and absent <= 0.1 and total <= 5)
        else:
            figures.note(text)


def by_picture(index: Indexed, photos: Sequence[Photo]) -> None:
    answers = [ask(index, SearchRequest(similar=photo.digest), photo, photos) for photo in photos[1::2]]
    absent = mean(answer.has_wrong_kind for answer in answers)
    total = median(answer.total for answer in answers)
    text = f"more like this, other half: {absent:.1%} of absent things answered, median total {total:g} (10%, 5)"
    figures.check(text, absent <= 0.1 and total <= 5)


def estimates(index: Indexed, photos: Sequence[Photo], count: int) -> None:
    """Each generated vector is a photo's, with some of another photo's and some noise."""
    random = np.random.default_rng(0)
    common = photos[:: len(photos) // len(_COMMON_SHARES) + 1]
    shares = np.full(len(photos), (1 - sum(_COMMON_SHARES)) / len(photos))
    for photo, share in zip(common, _COMMON_SHARES, strict=True):
        shares[[other.name for other in photos].index(photo.name)] += share
    real = np.array([photo.vector for photo in photos])
    mixed = real[random.choice(len(real), count, p=shares)] + 0.2 * real[random.integers(len(real), size=count)]
    vectors = np.array([unit(vector + random.normal(0, 0.012, VECTOR_SIZE)) for vector in mixed])
    years = random.choice(_YEARS, count)
    for start in range(0, count, _BATCH):
        numbers = range(start, min(count, start + _BATCH))
        index.add(image(str(at), page=None, time=int(f"{years[at]}0101000000"), vector=vectors[at]) for at in numbers)

    encoder = load_encoder(index.settings)
    for photo in common:
        target = encoder.target(photo.label)
        true_years = years[vectors @ target.vector >= target.match]
        request = SearchRequest(photo.label, "visual")
        results = index.searcher.search(request)
        histogram = index.searcher.facets(request)["facets"]["year"]
        errors = [entry["count"] / np.sum(true_years == int(entry["value"])) - 1 for entry in histogram]
        error = results.total / max(1, len(true_years)) - 1
        total = f"about {results.total:,}" if results.is_estimate else f"{results.total:,}"
        figures.check(
            f"{photo.label}: {total} of {len(true_years):,} matches, "
            f"{error:+.1%}; its worst year {max(errors, key=abs, default=0):+.1%} (15%)",
            abs(error) <= 0.15,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("things", type=Path)
    parser.add_argument("--vectors", type=Path, help="a file in which to keep the photos' vectors for the next run")
    parser.add_argument("--images", type=int, default=30_000, help="for the estimates; 0 leaves them out")
    given = parser.parse_args()
    photos = read_photos(given.things, given.vectors)
    with _PORTUGUESE.open(encoding="utf-8") as file:
        portuguese = dict(csv.reader(file, delimiter="\t"))

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        try:
            url = solr.solr_url(Settings(home=home))
            with indexed(home / "things", url) as index:
                index.add(image(photo.name, page=None, vector=photo.vector) for photo in photos)
                by_words(index, photos, {photo.name: photo.label for photo in photos}, "English")
                if any(photo.name in portuguese for photo in photos):
                    by_words(index, photos, portuguese, "Portuguese")
                by_picture(index, photos)
            if given.images:
                with indexed(home / "generated", url) as index:
                    estimates(index, photos, given.images)
        finally:
            processes.stop(home, solr.NAME)
    return int(bool(figures.missed))


if __name__ == "__main__":
    sys.exit(main())

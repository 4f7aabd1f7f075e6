"""What a search by appearance counts as a match, on photos of one thing each that have no words.

    python -m bench.matches THINGS [--vectors FILE.npz]

THINGS holds images/ and a labels.json that gives each file its `label` and says whether it is an `animal`. Asked for
an animal, every photo that is of none is a wrong answer, and the reverse.
"""

import argparse
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import numpy as np

from bench import figures
from bench.things import Photo, portuguese_names, read_photos
from imgsearch.core.settings import Settings
from imgsearch.models.encoder import load_encoder
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.services import processes, solr
from tests.search.indexed import Indexed, image, indexed


@dataclass(frozen=True)
class Answer:
    is_found: bool
    has_wrong_kind: bool
    total: int


def ask(index: Indexed, request: SearchRequest, photo: Photo, photos: Sequence[Photo]) -> Answer:
    matches = {document["imgDigest"] for document in index.searcher.matches(request, [])}
    wrong = {other.digest for other in photos if other.is_animal != photo.is_animal}
    return Answer(photo.digest in matches, bool(matches & wrong), len(matches))


def by_words(index: Indexed, photos: Sequence[Photo], words: Mapping[str, str], language: str) -> None:
    answers = [ask(index, SearchRequest(words[photo.name], "visual"), photo, photos) for photo in photos]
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


def first_place(index: Indexed, photos: Sequence[Photo], words: Mapping[str, str], language: str) -> None:
    """Compares the search with one through all the full vectors, on the half that the codes were not fitted to."""
    encoder = load_encoder(index.settings)
    vectors = np.array([photo.vector for photo in photos])
    found, exact = [], []
    for photo in photos[1::2]:
        first = index.searcher.search(SearchRequest(words[photo.name], "visual", nearest=True, limit=1)).documents
        found.append([document["imgDigest"] for document in first] == [photo.digest])
        exact.append(photos[np.argmax(vectors @ encoder.target(words[photo.name].lower()).vector)] is photo)
    text = f"{language}, other half: own photo first {mean(found):.1%}, by exact search {mean(exact):.1%} (1.5 less)"
    figures.check(text, mean(found) >= mean(exact) - 0.015)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("things", type=Path)
    parser.add_argument("--vectors", type=Path, help="a file in which to keep the photos' vectors for the next run")
    given = parser.parse_args()
    photos = read_photos(given.things, given.vectors)
    languages = {"English": {photo.name: photo.label for photo in photos}}
    if {photo.name for photo in photos} <= portuguese_names().keys():
        languages["Portuguese"] = portuguese_names()

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        try:
            url = solr.solr_url(Settings(home=home))
            with indexed(home / "things", url) as index:
                index.add(image(photo.name, page=None, vector=photo.vector) for photo in photos)
                for language, words in languages.items():
                    by_words(index, photos, words, language)
                    first_place(index, photos, words, language)
                by_picture(index, photos)
        finally:
            processes.stop(home, solr.NAME)
    return int(bool(figures.missed))


if __name__ == "__main__":
    sys.exit(main())

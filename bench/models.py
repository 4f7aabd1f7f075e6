"""The classifiers' speed beside Keras `predict`, and their accuracy on ordinary photos.

    python -m bench.models speed PHOTOS [--images N]
    python -m bench.models quality PHOTOS

GantMan's model is the one that `model_dir` names, or else the MobileNetV2 that the tests fetch.
"""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from imgsearch.core.settings import Settings, load_settings
from imgsearch.images.thumbnail import render
from imgsearch.models import folder, hub, pixels
from imgsearch.models.classifier import load_classifier
from imgsearch.models.encoder import IMAGE_FLOOR, TEXT_FLOOR, load_encoder
from tests.models import queries
from tests.nsfw_weights import nsfw_model_dir

_BATCH = 32  # predict's default


def rate(work: Callable[[list[bytes]], object], images: list[bytes]) -> float:
    work(images[:_BATCH])  # leaves tracing and first allocations out
    start = time.perf_counter()
    work(images)
    return len(images) / (time.perf_counter() - start)


def speed(settings: Settings, thumbnails: list[bytes], count: int | None) -> bool:
    from imgsearch.models.convert import build

    if settings.model_dir:
        model = build("gantman", folder.find_model(settings.model_dir).path)
        prepare, target, count = pixels.for_gantman, 3.5, count or 20 * _BATCH
    else:
        model = build("image", hub.fetch(settings.hub_model).weights)
        prepare, target, count = pixels.for_siglip, 1.3, count or 2 * _BATCH
    images, side = list(islice(cycle(thumbnails), count)), model.input_shape[1]
    classifier = load_classifier(settings)
    ours = rate(lambda batch: list(classifier.classify(batch)), images)
    theirs = rate(lambda batch: model.predict(np.array([prepare(i, side) for i in batch]), verbose=0), images)
    print(f"{classifier.name} on {classifier.device}: {ours:.1f} images/s; Keras predict {theirs:.1f}")
    print(f"  ratio {ours / theirs:.2f} (target on a CPU: {target})")
    return "OpenVINO" not in classifier.device or ours / theirs >= target


def quality(settings: Settings, thumbnails: list[bytes], labels: list[tuple[Path, str, list[str]]]) -> bool:
    classifier = load_classifier(settings)
    verdicts = list(classifier.classify(thumbnails))
    drawing, hentai, _, porn, _ = np.array([verdict.scores for verdict in verdicts]).T
    flagged, drawings = np.sum(porn + hentai >= 0.5), np.sum(drawing + hentai >= 0.5)
    print(f"{classifier.name}: of {len(verdicts)} photos, {flagged} flagged and {drawings} taken for drawings")
    if classifier.vector_model:
        floors(settings, np.array([verdict.vector for verdict in verdicts]), labels)
    return flagged <= 2


def floors(settings: Settings, vectors: np.ndarray, labels: list[tuple[Path, str, list[str]]]) -> None:
    encoder = load_encoder(settings)
    captions, words, english, nonsense, absent = (
        np.array([vectors @ encoder.text(text) for text in texts])
        for texts in (
            [caption for _, caption, _ in labels],
            queries.PORTUGUESE.values(),
            queries.PORTUGUESE,
            queries.NONSENSE,
            queries.ABSENT,
        )
    )
    relevant = np.array([[label in held for _, _, held in labels] for label in queries.PORTUGUESE])
    subjects = np.array([label in queries.ANIMALS_AND_VEHICLES for label in queries.PORTUGUESE])
    print("text floor  caption first  R-precision pt (animals, vehicles)    en  nonsense matching  absent matching")
    for floor in (-1, 0.03, TEXT_FLOOR, 0.06):
        pt, en = (
            np.array([queries.r_precision(*pair, floor) for pair in zip(cosines, relevant, strict=True)])
            for cosines in (words, english)
        )
        matching = [f"{np.sum(cosines.max(axis=1) >= floor)} of {len(cosines)}" for cosines in (nonsense, absent)]
        print(
            f"{floor:10}  {queries.found_first(captions, floor):13.1%}  {pt.mean():14.2f} {pt[subjects].mean():19.2f}"
            f"  {en.mean():4.2f}  {matching[0]:>17}  {matching[1]:>15}"
        )

    pairs = (vectors @ vectors.T) * ~np.eye(len(vectors), dtype=bool)
    things = [set(held) - {"person"} for _, _, held in labels]
    related = np.array([[bool(one & other) for other in things] for one in things])
    print("image floor  photos with a match  matches that share a label other than person")
    for floor in (0.6, IMAGE_FLOOR, 0.7):
        print(f"{floor:11}  {np.mean(pairs.max(axis=1) >= floor):19.0%}  {related[pairs >= floor].mean():8.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("speed", "quality"))
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, help="how many images to time")
    arguments = parser.parse_args()
    labels = queries.read_labels(arguments.photos)
    thumbnails = [render(path.read_bytes()).thumbnail for path, _, _ in labels]
    settings = load_settings()
    both = [settings.model_copy(update={"model_dir": d}) for d in (settings.model_dir or nsfw_model_dir(), None)]
    if arguments.what == "speed":
        met = [speed(one, thumbnails, arguments.images) for one in both]
    else:
        met = [quality(one, thumbnails, labels) for one in both]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

"""SigLIP 2's fast form beside the exact one, and safe search on harmless pictures.

    python -m bench.models speed PHOTOS [--images N]
    python -m bench.models quality PHOTOS [--vnni]
    python -m bench.models safety FOLDER

PHOTOS holds images/ and labels.json. FOLDER holds harmless JPEGs, or archives of harmless images.
--vnni takes the form that a CPU with VNNI would get, on any CPU.
"""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

from bench import figures
from imgsearch import sample
from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.containers.reader import Archive
from imgsearch.core.records import unsafe_score
from imgsearch.core.settings import Settings, load_settings
from imgsearch.images.thumbnail import render
from imgsearch.models import encoder, hub, nsfwjs, prompts, runtime
from imgsearch.models.classifier import load_classifier
from tests.models import queries
from tests.models.pictures import banners

_Labels = list[tuple[Path, str, list[str]]]


def speed(exact: Settings, fast: Settings, thumbnails: list[bytes], labels: _Labels, count: int) -> None:
    rates = []
    waits = []
    gantman = fast.model_copy(update={"model_dir": nsfwjs.model_folder(fast.cache_dir)})
    for name, run, images in (
        ("SigLIP 2, exact", load_classifier(exact).vectors, count),
        ("SigLIP 2, fast", load_classifier(fast).vectors, count),
        ("GantMan's model", load_classifier(gantman).classify, 20 * count),
        ("both, fast", load_classifier(fast).classify, count),
    ):
        list(run(thumbnails[:4]))
        started = time.perf_counter()
        list(run(islice(cycle(thumbnails), images)))
        rates.append(images / (time.perf_counter() - started))
        figures.note(f"{name}: {rates[-1]:.1f} images a second")
    target = 3 if runtime.has_vnni() else 1.3
    figures.check(f"fast over exact: {rates[1] / rates[0]:.2f} ({target})", rates[1] / rates[0] >= target)
    for text in (encoder.load_encoder(exact).target, encoder.load_encoder(fast).target):
        seconds = [time.perf_counter() for _, caption, _ in labels[:30] if text(caption) is not None]
        waits.append(median(np.diff(seconds)) * 1000)
    figures.check(f"a new query: {waits[1]:.0f} ms, exact {waits[0]:.0f} (half)", waits[1] <= waits[0] / 2)


@cache
def _text_vectors(settings: str) -> Callable[[str], np.ndarray]:
    target = encoder.load_encoder(Settings.model_validate_json(settings)).target
    return cache(lambda text: target(text).vector)


def search(settings: Settings, vectors: np.ndarray, photos: Path, labels: _Labels) -> dict[str, float]:
    """Measures how often a caption finds its photo first, and the R-precision of words."""
    text = _text_vectors(settings.model_dump_json())
    entries = enumerate(json.loads((photos / "labels.json").read_bytes()).values())
    firsts = [(vectors @ text(caption)).argmax() == at for at, entry in entries for caption in entry["captions"][:5]]
    measures = {"captions": float(np.mean(firsts))}
    relevant = np.array([[label in held for _, _, held in labels] for label in queries.PORTUGUESE])
    for language, words in (("en", queries.PORTUGUESE), ("pt", queries.PORTUGUESE.values())):
        pairs = zip(words, relevant, strict=True)
        measures[language] = np.mean([queries.r_precision(vectors @ text(word), wanted, -1) for word, wanted in pairs])
    return measures


def quality(exact: Settings, fast: Settings, thumbnails: list[bytes], photos: Path, labels: _Labels) -> np.ndarray:
    old, new = (np.array(list(load_classifier(settings).vectors(thumbnails))) for settings in (exact, fast))
    figures.note(f"cosine of fast and exact vectors: {np.mean(np.sum(old * new, axis=1)):.3f}")
    mixed = np.where(np.arange(len(old))[:, None] % 2, old, new)
    base = search(exact, old, photos, labels)
    for name, vectors in (("exact", old), ("fast", new), ("mixed", mixed)):
        measures = base if vectors is old else search(fast, vectors, photos, labels)
        listed = ", ".join(f"{measure} {value:.3g}" for measure, value in measures.items())
        holds = base["captions"] - measures["captions"] <= 0.025
        holds &= all(base[language] - measures[language] <= 0.02 for language in ("en", "pt"))
        figures.check(f"{name}: {listed} (captions within 0.025; words within 0.02)", holds)
    return new


def stand_ins(exact: Settings, vectors: np.ndarray, labels: _Labels) -> None:
    sentence = encoder.load_encoder(exact).sentence
    known = prompts.vectors(hub.fetch(exact.hub_model), exact.cache_dir, sentence)
    harmless, found = {name: known[name] for name in prompts.HARMLESS}, {0.0: 0, prompts.MARGIN: 0}
    for label, things in queries.STAND_INS.items():
        classes = harmless | {"porn": np.array([sentence(f"a photo of {thing}.") for thing in things])}
        for margin in found:
            with patch.object(prompts, "MARGIN", margin):
                shown = (vector for vector, (_, _, held) in zip(vectors, labels, strict=True) if label in held)
                found[margin] += sum(prompts.scores(vector, classes)["porn"] >= 0.5 for vector in shown)
    without, kept = found.values()
    figures.check(f"stand-ins found: {kept}, and {without} with no margin (95%)", kept >= 0.95 * without)


def archived(folder: Path) -> Iterator[bytes]:
    """The thumbnail of each distinct image."""
    seen = set()
    for file in sorted(folder.rglob("*.*")):
        with suppress(Exception), closing(Archive(str(file))) as archive:
            for capture in captures(archive.records(), Counter(), []):
                if capture.image and not capture.unfit and capture.image.digest not in seen:
                    seen.add(capture.image.digest)
                    with suppress(Exception):
                        yield render(capture.image.data).thumbnail


def false_alarms(settings: Settings, name: str, thumbnails: list[bytes], most: float) -> None:
    """Counts what each model flags alone, and what the two flag together."""
    verdicts = list(load_classifier(settings).classify(thumbnails))
    gantman = load_classifier(settings.model_copy(update={"model_dir": nsfwjs.model_folder(settings.cache_dir)}))
    known = prompts.vectors(hub.fetch(settings.hub_model), settings.cache_dir, encoder.load_encoder(settings).sentence)
    scores = {
        "GantMan's model flags": [verdict.unsafe for verdict in gantman.classify(thumbnails)],
        "SigLIP flags": [unsafe_score(prompts.scores(verdict.vector, known)) for verdict in verdicts],
        "overruled": [verdict.overruled or 0 for verdict in verdicts],
        "flagged": [verdict.unsafe for verdict in verdicts],
    }
    counts = {what: sum(score >= 0.5 for score in values) for what, values in scores.items()}
    listed = ", ".join(f"{what} {count}" for what, count in counts.items())
    figures.check(f"{len(verdicts)} {name}: {listed} ({most:.1%})", counts["flagged"] <= max(1, most * len(verdicts)))


def safety(settings: Settings, folder: Path) -> None:
    if photos := sorted(folder.rglob("*.jpg")):
        false_alarms(settings, "photos", [render(path.read_bytes()).thumbnail for path in photos], 0.025)
    else:
        false_alarms(settings, "archived images", list(archived(folder)), 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("speed", "quality", "safety"))
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, default=64, help="how many to time")
    parser.add_argument("--vnni", action="store_true")
    given = parser.parse_args()
    if given.vnni:
        runtime.has_vnni = lambda: True
    exact, fast = (load_settings().model_copy(update={"model_dir": None, "precision": p}) for p in ("exact", "fast"))
    if given.what == "safety":
        safety(fast, given.photos)
        sys.exit(bool(figures.missed))
    labels = queries.read_labels(given.photos)
    thumbnails = [render(path.read_bytes()).thumbnail for path, _, _ in labels]
    if given.what == "speed":
        speed(exact, fast, thumbnails, labels, given.images)
    else:
        stand_ins(exact, quality(exact, fast, thumbnails, given.photos, labels), labels)
        false_alarms(fast, "banners", list(banners(180)), 0.01)
        false_alarms(fast, "images of the demo", list(archived(Path(sample.__file__).parent)), 0.01)
    sys.exit(bool(figures.missed))


if __name__ == "__main__":
    main()

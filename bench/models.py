"""SigLIP 2's fast form beside the exact one, and safe search on harmless pictures.

    python -m bench.models speed PHOTOS [--images N]
    python -m bench.models quality PHOTOS [--vnni] [--harmless FOLDER]

PHOTOS holds images/ and labels.json. FOLDER holds archives with no adult image. --vnni takes the form that a CPU with
VNNI would get, on any CPU. GantMan's model is the one that `model_dir` names, or else that which the tests fetch.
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
from imgsearch.core.settings import Settings, load_settings
from imgsearch.images.thumbnail import render
from imgsearch.models import encoder, hub, prompts, runtime
from imgsearch.models.classifier import Verdict, load_classifier
from tests.models import queries
from tests.models.pictures import banners
from tests.nsfw_weights import nsfw_model_dir

_Labels = list[tuple[Path, str, list[str]]]


def speed(exact: Settings, fast: Settings, thumbnails: list[bytes], labels: _Labels, count: int) -> None:
    rates, waits = [], []
    for settings in (exact, fast, fast.model_copy(update={"model_dir": fast.model_dir or nsfw_model_dir()})):
        classifier, images = load_classifier(settings), count * (20 if settings.model_dir else 1)
        list(classifier.classify(thumbnails[:4]))
        started = time.perf_counter()
        rates.append(
            len(list(classifier.classify(islice(cycle(thumbnails), images)))) / (time.perf_counter() - started)
        )
        figures.note(f"{classifier.name} on {classifier.device}: {rates[-1]:.1f} images a second")
    target = 3 if runtime.has_vnni() else 1.3
    figures.check(f"fast over exact: {rates[1] / rates[0]:.2f} ({target})", rates[1] / rates[0] >= target)
    for text in (encoder.load_encoder(exact).text, encoder.load_encoder(fast).text):
        seconds = [time.perf_counter() for _, caption, _ in labels[:30] if text(caption) is not None]
        waits.append(median(np.diff(seconds)) * 1000)
    figures.check(f"a new query: {waits[1]:.0f} ms, exact {waits[0]:.0f} (half)", waits[1] <= waits[0] / 2)


@cache
def _text_vectors(settings: str) -> Callable[[str], np.ndarray]:
    return cache(encoder.load_encoder(Settings.model_validate_json(settings)).text)


def search(settings: Settings, vectors: np.ndarray, photos: Path, labels: _Labels) -> dict[str, float]:
    """Each caption's recall and each word's R-precision with no floor, and with the floor and the cut."""
    text, found = _text_vectors(settings.model_dump_json()), {}
    captions = [entry["captions"][:5] for entry in json.loads((photos / "labels.json").read_bytes()).values()]
    firsts = [(vectors @ text(each)).argmax(axis=-1) == at for at, its in enumerate(captions) for each in its]
    relevant = np.array([[label in held for _, _, held in labels] for label in queries.PORTUGUESE])
    for language, words in (("en", queries.PORTUGUESE), ("pt", queries.PORTUGUESE.values())):
        cosines = [vectors @ text(word) for word in words]
        for name, cut in ((language, lambda best: -1), (f"{language} cut", encoder.text_cut)):
            pairs = zip(cosines, relevant, strict=True)
            found[name] = np.mean([queries.r_precision(each, its, cut(each.max())) for each, its in pairs])
    for name, texts in (("nonsense", queries.NONSENSE), ("absent", queries.ABSENT)):
        found[name] = sum((vectors @ text(each)).max() >= encoder.TEXT_FLOOR for each in texts)
    return {"captions": float(np.mean(firsts)), **found}


def quality(exact: Settings, fast: Settings, thumbnails: list[bytes], photos: Path, labels: _Labels) -> np.ndarray:
    old, new = (np.array([each.vector for each in load_classifier(s).classify(thumbnails)]) for s in (exact, fast))
    figures.note(f"cosine of fast and exact vectors: {np.mean(np.sum(old * new, axis=1)):.3f}")
    mixed = np.where(np.arange(len(old))[:, None] % 2, old, new)
    base = search(exact, old, photos, labels)
    for name, vectors in (("exact", old), ("fast", new), ("mixed", mixed)):
        found = base if vectors is old else search(fast, vectors, photos, labels)
        told = ", ".join(f"{measure} {value:.3g}" for measure, value in found.items())
        holds = base["captions"] - found["captions"] <= 0.025 and found["nonsense"] <= 6
        holds &= all(max(base[each] - found[each], found[each] - found[f"{each} cut"]) <= 0.02 for each in ("en", "pt"))
        figures.check(f"{name}: {told} (captions within 0.025; words within 0.02, also when cut; nonsense 6)", holds)
    return new


def stand_ins(exact: Settings, vectors: np.ndarray, labels: _Labels) -> None:
    sentence = encoder.load_encoder(exact).sentence
    known = prompts.vectors(hub.fetch(exact.hub_model), exact.cache_dir, sentence)
    harmless, found = {name: known[name] for name in prompts.HARMLESS}, {0.0: 0, prompts.MARGIN: 0}
    for label, things in queries.STAND_INS.items():
        classes = harmless | {"porn": np.array([sentence(f"a photo of {thing}.") for thing in things])}
        for margin in found:
            with patch.object(prompts, "_MARGIN", margin):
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


def flags(name: str, verdicts: list[Verdict]) -> None:
    flagged = sum(verdict.unsafe >= 0.5 for verdict in verdicts)
    drawings = sum(verdict.scores[0] + verdict.scores[1] >= 0.5 for verdict in verdicts)
    told = f"{len(verdicts)} {name}: {flagged} flagged (0.5%), {drawings} taken for drawings"
    figures.check(told, flagged <= max(1, 0.005 * len(verdicts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("speed", "quality"))
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, default=64, help="how many to time")
    parser.add_argument("--harmless", type=Path)
    parser.add_argument("--vnni", action="store_true")
    given = parser.parse_args()
    if given.vnni:
        runtime.has_vnni = lambda: True
    labels = queries.read_labels(given.photos)
    thumbnails = [render(path.read_bytes()).thumbnail for path, _, _ in labels]
    exact, fast = (load_settings().model_copy(update={"model_dir": None, "precision": p}) for p in ("exact", "fast"))
    if given.what == "speed":
        speed(exact, fast, thumbnails, labels, given.images)
    else:
        stand_ins(exact, quality(exact, fast, thumbnails, given.photos, labels), labels)
        classify = load_classifier(fast).classify
        flags("banners", list(classify(banners(180))))
        flags("images of the demo", list(classify(archived(Path(sample.__file__).parent))))
        if given.harmless:
            flags("archived images", list(classify(archived(given.harmless))))
    sys.exit(bool(figures.missed))


if __name__ == "__main__":
    main()

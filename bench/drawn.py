"""The words that OCR finds in made-up banners, memes and posters, what its gate keeps, and what metadata costs.

    python -m bench.drawn PHOTOS [ARCHIVES]

ARCHIVES is a folder of screenshots, such as a manual's crawl.
"""

import re
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from bench import figures
from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.containers.reader import Archive
from imgsearch.core.errors import BadRecord
from imgsearch.core.settings import load_settings
from imgsearch.images.metadata import own_words
from imgsearch.images.thumbnail import decoded_frames, render
from imgsearch.models import ocr
from imgsearch.models.classifier import load_classifier
from tests.images import edits

_EACH = 40


def words(lines: list[str]) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKD", " ".join(lines)).encode("ascii", "ignore").decode().lower())


def archived(folder: Path) -> Iterator[bytes]:
    for file in sorted(folder.rglob("*.warc.gz")):
        with closing(Archive(str(file))) as archive:
            yield from (
                each.image.data for each in captures(archive.records(), Counter(), []) if each.image and not each.unfit
            )


def seconds(work: Callable[[bytes], object], payloads: list[bytes]) -> float:
    started = time.process_time()
    for payload in payloads:
        with suppress(BadRecord):
            work(payload)
    return (time.process_time() - started) / len(payloads)


def main(folder: Path, archives: Path | None = None) -> None:
    settings, files = load_settings(), sorted(folder.glob("*.jpg"))
    reader = ocr.Reader(settings)
    gate = ocr.load_gate(settings)
    classifier = load_classifier(settings)

    def passing(payloads: list[bytes]) -> np.ndarray:
        return gate(np.array(list(classifier.vectors(render(data).thumbnail for data in payloads))))

    def read(data: bytes) -> list[str]:
        return reader.lines(decoded_frames(data, ocr.SIDE))

    for start, kind in enumerate(("banner", "meme", "poster")):
        made = [
            edits.lettered(kind, at, Image.open(files[(at + start * _EACH) % len(files)]).convert("RGB"))
            for at in range(_EACH)
        ]
        payloads, started = [edits.saved(image) for image, _ in made], time.process_time()
        found = [
            word in got
            for data, (_, lines) in zip(payloads, made, strict=True)
            if (got := [*words(read(data)), ""])
            for word in words(lines)
        ]
        cost, kept = (time.process_time() - started) / _EACH, passing(payloads).mean()
        told = f"{kind}s: {np.mean(found):.1%} of words (90%), {kept:.1%} pass the gate (95%), {cost:.2f} CPU-s each"
        figures.check(told, np.mean(found) >= 0.9 and kept >= 0.95)
    photos = [file.read_bytes() for file in files]
    figures.check(f"{(passed := passing(photos)).mean():.1%} of photos pass the gate (20%)", passed.mean() <= 0.2)
    for file, data, is_read in zip(files, photos, passed, strict=True):
        if is_read and (lines := read(data)):
            figures.note(f"{file.name}: {lines}")
    for name, payloads in (
        ("photos", photos),
        *([("archives", list(dict.fromkeys(archived(archives))))] if archives else []),
    ):
        share = seconds(own_words, payloads) / seconds(render, payloads)
        figures.check(f"{name}: metadata adds {share:.1%} to decoding (5%)", share <= 0.05)
    sys.exit(bool(figures.missed))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)

"""How well the configured classifier separates a user's own safe and unsafe images."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from imgsearch.core.errors import BadRecord, UserError
from imgsearch.images.thumbnail import render
from imgsearch.models.classifier import Classifier

MAX_FILE_BYTES = 100 * 2**20

_IS_UNSAFE = {"safe": False, "sfw": False, "unsafe": True, "nsfw": True, "notsafe": True}
_CLUTTER = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Labelled:
    path: Path
    unsafe: bool


@dataclass(frozen=True)
class Scored:
    path: Path
    unsafe: bool
    score: float


@dataclass(frozen=True)
class Measures:
    threshold: float
    precision: float | None  # None when nothing is flagged
    recall: float
    f1: float
    caught: int
    missed: int
    false_alarms: int


def find_labelled(folder: Path) -> list[Labelled]:
    """Lists the files at any depth under `folder`'s `safe` and `unsafe`."""
    layout = "Put the images in two folders named safe and unsafe, and name the folder that holds those."
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. {layout}")
    labelled = []
    for child in sorted(folder.iterdir()):
        unsafe = _IS_UNSAFE.get("".join(filter(str.isalnum, child.name.lower())))
        files = [file for file in sorted(child.rglob("*")) if file.is_file() and not _hidden(file.relative_to(folder))]
        if unsafe is not None:
            labelled += [Labelled(file, unsafe) for file in files]
        elif files:
            raise UserError(f"{child} is named neither safe nor unsafe. Move it into one of those, or out of {folder}.")
    if missing := _missing_label(labelled):
        raise UserError(f"{folder} has no {missing} images. {layout}")
    return labelled


def score_files(files: Iterable[Labelled], classifier: Classifier) -> tuple[list[Scored], dict[Path, str]]:
    """Returns each distinct image's unsafe score, as ingest would give it, and why each other file is left out."""
    left_out: dict[Path, str] = {}
    owners: deque[Labelled] = deque()

    def frames() -> Iterator[bytes]:
        for file, rendered in _rendered(files, left_out):
            owners.extend([file] * len(rendered))
            yield from rendered

    worst: dict[Labelled, float] = {}
    for verdict in classifier.classify(frames()):
        file = owners.popleft()
        worst[file] = max(worst.get(file, 0), verdict.unsafe)
    if missing := _missing_label(list(worst)):
        raise UserError(f"None of the {missing} files is an image that can be read.")
    return [Scored(file.path, file.unsafe, score) for file, score in worst.items()], left_out


def measure(images: Sequence[Scored], threshold: float) -> Measures:
    """Unsafe is the positive class, and `images` must hold an example of it."""
    caught = sum(image.unsafe and image.score >= threshold for image in images)
    missed = sum(image.unsafe for image in images) - caught
    false_alarms = sum(not image.unsafe and image.score >= threshold for image in images)
    precision = caught / (caught + false_alarms) if caught + false_alarms else None
    f1 = 2 * caught / (2 * caught + missed + false_alarms)
    return Measures(threshold, precision, caught / (caught + missed), f1, caught, missed, false_alarms)


def _rendered(files: Iterable[Labelled], left_out: dict[Path, str]) -> Iterator[tuple[Labelled, tuple[bytes, ...]]]:
    seen: dict[bytes, Labelled] = {}
    for file in files:
        try:
            if file.path.stat().st_size > MAX_FILE_BYTES:
                raise BadRecord(f"over {MAX_FILE_BYTES // 2**20} MB")
            payload = file.path.read_bytes()
            rendition = render(payload)
        except (BadRecord, OSError) as error:
            left_out[file.path] = str(getattr(error, "strerror", error)).replace("_", " ")
            continue
        first = seen.setdefault(hashlib.sha256(payload).digest(), file)
        if first is file:
            yield file, (rendition.thumbnail, *rendition.frames)
        elif first.unsafe == file.unsafe:
            left_out[file.path] = f"a copy of {first.path}"
        else:
            raise UserError(f"{first.path} and {file.path} are one image with two labels. Remove one of them.")


def _hidden(path: Path) -> bool:
    return path.name.lower() in _CLUTTER or any(part.startswith(".") for part in path.parts)


def _missing_label(files: Sequence[Labelled]) -> str | None:
    labels = {file.unsafe for file in files}
    return "safe" if False not in labels else "unsafe" if True not in labels else None

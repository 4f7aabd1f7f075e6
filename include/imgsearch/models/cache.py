"""What is slow to derive from a model's weights is kept in the cache folder, for every process to share."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from imgsearch.core.errors import UserError


@dataclass(frozen=True)
class Recipe:
    """What a network is built from, and so what its compiled form is cached by."""

    kind: str  # "gantman", or the "image" or "text" tower of SigLIP 2
    path: Path
    weights_id: str
    fast: bool = False  # for a tower: in the quickest form that the device has, not the exact one


def cached_folder(cache_dir: Path, label: str, key: object, fill: Callable[[Path], None]) -> Path:
    """Returns the folder for `key`, which `fill` writes once. It appears whole or not at all."""
    if (done := place(cache_dir, label, key)).is_dir():
        return done
    draft = done.with_suffix(".draft")
    try:
        done.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(done.with_suffix(".lock")):
            if not done.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    fill(draft)
                    draft.rename(done)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise UserError(f"Cannot write {done}: {error.strerror}. Set cache_dir to a writable folder.") from error
    return done


def place(cache_dir: Path, label: str, key: object) -> Path:
    return cache_dir / "models" / f"{label}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"

"""Finding GantMan's model among the files of `model_dir`, without loading it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from imgsearch.core.errors import UserError

CHOICES = (
    "Set model_dir to an unzipped release of github.com/GantMan/nsfw_model (.h5, .keras, SavedModel or "
    "TensorFlow.js), or unset it to use SigLIP 2."
)

# A release holds one model in several forms. Those that carry their whole network and exact weights come first.
_FORMS = ("keras", "savedmodel", "h5", "tfjs")
_DEPTHS = ("*", "*/*", "*/*/*")


@dataclass(frozen=True)
class Found:
    path: Path
    digest: str


def find_model(model_dir: Path) -> Found:
    """`model_dir` is a model's file, or a folder that holds one at most two folders down."""
    try:
        path = _choose(model_dir)
        digest = hashlib.sha256()
        for file in _files_of(path):
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}, part of the model: {error.strerror}. {CHOICES}") from error
    return Found(path, digest.hexdigest())


def form_of(file: Path) -> str | None:
    name = file.name.lower()
    if name.endswith((".h5", ".hdf5")):
        return None if name.endswith(("_weights.h5", ".weights.h5")) else "h5"
    if name.endswith(".keras"):
        return "keras"
    return {"saved_model.pb": "savedmodel", "model.json": "tfjs"}.get(name)


def _choose(model_dir: Path) -> Path:
    if not model_dir.exists():
        raise UserError(f"model_dir {model_dir} does not exist. {CHOICES}")
    files = [model_dir] if model_dir.is_file() else [file for depth in _DEPTHS for file in model_dir.glob(depth)]
    ranked = sorted(
        ((_FORMS.index(form), len(file.parts), "quant" in str(file.relative_to(model_dir)).lower()), file)
        for file in files
        if (form := form_of(file)) and file.is_file() and not file.name.startswith("._")  # macOS's notes in a zip
    )
    if not ranked:
        zipped = next((file.name for file in files if file.suffix.lower() == ".zip"), None)
        raise UserError(f"model_dir {model_dir} holds no model. {f'Unzip {zipped} first.' if zipped else CHOICES}")
    best = [file for rank, file in ranked if rank == ranked[0][0]]
    if len(best) > 1:
        names = ", ".join(str(file.relative_to(model_dir)) for file in best)
        raise UserError(f"model_dir {model_dir} holds several models ({names}). Set it to one of those files.")
    return best[0]


def _files_of(path: Path) -> list[Path]:
    if form_of(path) == "savedmodel":
        return [path, *sorted(path.parent.glob("variables/variables.*"))]
    if form_of(path) == "tfjs":
        try:
            groups = json.loads(path.read_bytes())["weightsManifest"]
            return [path, *(path.parent / shard for group in groups for shard in group["paths"])]
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{path} is not a TensorFlow.js model. {CHOICES}") from error
    return [path]

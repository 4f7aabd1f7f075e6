"""Reading the words drawn in a picture, by RapidOCR on OpenVINO, and telling from a vector whether there may be any."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import hub
from imgsearch.models.cache import cached_folder
from imgsearch.models.encoder import load_encoder
from imgsearch.models.libraries import import_openvino

SIDE = 1280  # the small letters of a screenshot need it
_DETECTED_SIDE = 960
_LEAST_SIDE = 64
_SURE, _SURE_IF_SHORT, _SHORT = 0.8, 0.95, 4  # the least confidence of a line, and of one with fewer letters
_FAINT_SPACE, _LEAST_RUN = 0.003, 6
_MOST_LINES = 300

_WITH_TEXT = (
    *("a web banner with a slogan.", "a web button with a word on it.", "a poster with text.", "a logo with a name."),
    *("a meme with a caption in white letters.", "a photo with a text overlay.", "a screenshot of a computer program."),
    *("a scanned page of text.", "a diagram with labels.", "words on a plain background.", "a sign with words on it."),
    *("a meme.", "an image macro with top text and bottom text.", "a picture with a slogan written over it."),
)
_WITHOUT_TEXT = (
    "a photo.",
    "a photo of an object.",
    "a photo of people.",
    "a photo of a place.",
    "a photo of an animal.",
)
_GATE = 0.008  # how much more a picture must be like one of the first than like the second on average


def model_name(settings: Settings) -> str:
    """The tag of the configured model's lines. Loads no model."""
    files = _files(settings)
    weights = "".join(_digest(file, file.stat().st_mtime) for file in files.values())
    return f"{files['rec'].stem[:80]}@{hashlib.sha256(weights.encode()).hexdigest()[:8]}"


@cache
def _digest(file: Path, changed: float) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def load_gate(settings: Settings) -> Callable[[np.ndarray], np.ndarray]:
    """For rows of vectors, whether each picture may hold text."""

    def fill(folder: Path) -> None:
        encoder = load_encoder(settings.model_copy(update={"precision": "exact"}))
        np.save(folder / "prompts.npy", [encoder.sentence(text) for text in (*_WITH_TEXT, *_WITHOUT_TEXT)])

    key = (hub.fetch(settings.hub_model).weights_id, _WITH_TEXT, _WITHOUT_TEXT)
    prompts = np.load(cached_folder(settings.cache_dir, "text-gate", key, fill) / "prompts.npy")

    def gate(vectors: np.ndarray) -> np.ndarray:
        like, unlike = np.split(vectors.astype(np.float32) @ prompts.T, [len(_WITH_TEXT)], axis=1)
        return np.asarray(like.max(axis=1) - unlike.mean(axis=1) >= _GATE)

    return gate


class Reader:
    def __init__(self, settings: Settings) -> None:
        import_openvino()
        from rapidocr import EngineType, RapidOCR

        files = {name: str(file) for name, file in _files(settings).items()}
        options = {"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": _SURE}
        options |= {f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Cls", "Rec")}
        options |= {"Det.model_path": files["det"], "Cls.model_path": files["cls"], "Rec.model_path": files["rec"]}
        options |= {
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTED_SIDE,
            "Rec.rec_keys_path": files.get("keys"),
        }
        try:
            self._engine: Any = RapidOCR(params=options)
            self._engine._load_det_model()
            recognizer = self._engine._load_rec_model()
            recognizer.postprocess_op = partial(_with_spaces, recognizer.postprocess_op)
        except Exception as error:
            raise UserError(f"The OCR model {files['rec']} cannot be loaded: {error} Check ocr_model_dir.") from error

    def finds_text(self, frames: Iterable[Image.Image]) -> bool:
        """By the detector alone, which on a thumbnail costs a fraction of reading."""
        return any(self._engine(_padded(frame), use_rec=False).boxes is not None for frame in frames)

    def lines(self, frames: Iterable[Image.Image]) -> list[str]:
        """From top to bottom and frame by frame, each once."""
        found: dict[str, str] = {}
        for frame in frames:
            read = self._engine(_padded(frame), use_rec=True)
            for text, confidence in zip(getattr(read, "txts", None) or (), read.scores or (), strict=False):
                letters = sum(map(str.isalnum, text))
                if letters >= _SHORT or (letters > 1 and confidence >= _SURE_IF_SHORT):
                    found.setdefault(text.casefold(), " ".join(text.split()))
        return list(found.values())[:_MOST_LINES]


def _with_spaces(decode: Any, chances: np.ndarray, *more: Any, **options: Any) -> Any:
    """The model runs tightly set capitals together, as in memes. Between those, a faint chance of a space counts.

    `chances` are by line, column and letter. The first letter is none, and the last the space.
    """
    plain, boxes = decode(chances, *more, **options)
    if not any(text.isupper() for text, _ in plain):
        return plain, boxes
    chances = chances.copy()
    chances[..., -1][(chances.argmax(axis=-1) == 0) & (chances[..., -1] > _FAINT_SPACE)] = 1
    spaced, _ = decode(chances, *more, **options)
    return [(_likelier(text, wide), sure) for (text, sure), (wide, _) in zip(plain, spaced, strict=True)], boxes


def _likelier(text: str, wide: str) -> str:
    """A short run is one word, and a space that leaves a letter alone is wrong."""
    is_run = text.isupper() and max(map(len, text.split())) >= _LEAST_RUN
    return wide if is_run and all(len(word) > 1 for word in {*wide.split()} - {*text.split()}) else text


def _padded(frame: Image.Image) -> np.ndarray:
    """In OpenCV's order of colours. The detector misses letters that touch the edge, and cannot take a thin strip."""
    margin = max(8, (_LEAST_SIDE - min(frame.size)) // 2)
    return np.ascontiguousarray(
        np.asarray(ImageOps.expand(frame, margin, tuple(np.asarray(frame)[0, 0].tolist())))[..., ::-1]
    )


def _files(settings: Settings) -> dict[str, Path]:
    """A folder has PaddleOCR's models as ONNX. What it lacks but the recognizer comes from RapidOCR's own."""
    if not ((spec := find_spec("rapidocr")) and spec.origin):
        raise UserError('This installation lacks RapidOCR. Run on a full one, or set ocr = "off".')
    patterns = {"det": "*det*.onnx", "cls": "*cls*.onnx", "rec": "*rec*.onnx", "keys": "*.txt"}

    def found(folder: Path) -> dict[str, Path]:
        matches = {name: sorted(folder.glob(pattern)) for name, pattern in patterns.items()}
        return {name: files[-1] for name, files in matches.items() if files}

    given = found(settings.ocr_model_dir) if settings.ocr_model_dir else {}
    if settings.ocr_model_dir and "rec" not in given:
        raise UserError(f"ocr_model_dir, {settings.ocr_model_dir}, holds no recognizer: a file named like *rec*.onnx.")
    return found(Path(spec.origin).with_name("models")) | given

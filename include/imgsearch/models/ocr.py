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
from imgsearch.models.ocr_lines import TILE, in_reading_order, in_tiles, pieces_of

_RULES = 2  # raise it when lines are read differently in a way that no number below shows

SIDE = 1280  # the small letters of a screenshot need it
_LONG_RATIO = 2.0  # a picture that is so much longer than wide, and longer than SIDE, is read in tiles
_LONGEST_SIDE = 20_000
_LEAST_SIDE = 64
_UPRIGHT_RATIO = 1.5  # from which RapidOCR takes a line for one that runs downwards
_SURE = 0.8  # the least confidence of a line
_SHORT = 4  # a line with fewer letters needs more
_SURE_IF_SHORT = 0.95
_FAINT_SPACE = 0.003
_LEAST_RUN = 6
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
    """Returns the tag of the lines that the configured model reads under the present rules. It loads no model."""
    files = _files(settings)
    weights = [_digest(file, file.stat().st_mtime) for file in files.values()]
    sizes = (SIDE, TILE, _LONG_RATIO, _LONGEST_SIDE, _LEAST_SIDE)
    thresholds = (_SURE, _SHORT, _SURE_IF_SHORT, _FAINT_SPACE, _LEAST_RUN, _MOST_LINES, _GATE)
    rules = repr((weights, _RULES, sizes, thresholds, _WITH_TEXT, _WITHOUT_TEXT))
    return f"{files['rec'].stem[:80]}@{hashlib.sha256(rules.encode()).hexdigest()[:8]}"


def is_long(size: tuple[int, int]) -> bool:
    """Tells whether a picture is read in tiles. Its thumbnail is then too thin to show whether it has text."""
    return max(size) > max(SIDE, _LONG_RATIO * min(size))


def longer_side(size: tuple[int, int]) -> int:
    """Returns the size to decode a picture at. A long one shrinks only until it is as wide as a tile."""
    if not is_long(size):
        return SIDE
    return min(_LONGEST_SIDE, round(max(size) * min(1, TILE / min(size))))


@cache
def _digest(file: Path, changed: float) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def load_gate(settings: Settings) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a function that tells, for each of some vectors, whether its picture may hold text."""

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
        options: dict[str, Any] = {"Global.log_level": "critical", "Det.limit_type": "max"}
        for part in ("Det", "Cls", "Rec"):
            options[f"{part}.engine_type"] = EngineType.OPENVINO
            options[f"{part}.model_path"] = files[part.lower()]
        options["Rec.rec_keys_path"] = files.get("keys")
        try:
            self._engine: Any = RapidOCR(params=options)
            self._detector = self._engine._load_det_model()
            recognizer = self._engine._load_rec_model()
        except Exception as error:
            raise UserError(f"The OCR model {files['rec']} cannot be loaded: {error} Check ocr_model_dir.") from error
        self._detector.session = partial(in_tiles, self._detector.session)
        recognizer.postprocess_op = partial(_with_spaces, recognizer.postprocess_op)

    def finds_text(self, frames: Iterable[Image.Image]) -> bool:
        """Asks the detector alone, which on a thumbnail costs a fraction of reading."""
        return any(self._detect(frame) for frame in frames)

    def lines(self, frames: Iterable[Image.Image]) -> list[str]:
        """Returns each line once, from top to bottom and frame by frame."""
        lines: dict[str, str] = {}
        for frame in frames:
            for text, confidence in self._recognize(self._detect(frame)):
                letters = sum(map(str.isalnum, text))
                if letters > 1 and confidence >= (_SURE if letters >= _SHORT else _SURE_IF_SHORT):
                    lines.setdefault(text.casefold(), in_reading_order(" ".join(text.split())))
        return list(lines.values())[:_MOST_LINES]

    def _detect(self, frame: Image.Image) -> list[tuple[np.ndarray, bool]]:
        """Returns the picture of each line, lying flat, and whether the line stood upright."""
        from rapidocr.main import RapidOCRError

        picture = _padded(frame)
        self._detector.limit_side_len = max(picture.shape) if is_long(frame.size) else TILE
        self._engine.cfg.Global.use_vertical_padding = not is_long(frame.size)
        try:
            crops, detected = self._engine.detect_and_crop(picture, {})
        except RapidOCRError:  # it found no line
            return []
        lines = []
        for crop, corners in zip(crops, detected.boxes, strict=True):
            width, height = np.ptp(corners, axis=0)
            lines += [(piece, height >= _UPRIGHT_RATIO * width) for piece in pieces_of(crop)]
        return lines

    def _recognize(self, lines: list[tuple[np.ndarray, bool]]) -> list[tuple[str, float]]:
        """Returns each line's text and confidence. An upright line is read both ways, and the surer reading counts."""
        if not lines:
            return []
        turned = {number: np.rot90(crop, 2) for number, (crop, is_upright) in enumerate(lines) if is_upright}
        read = self._engine.recognize_txt([*(crop for crop, _ in lines), *turned.values()])
        readings = list(zip(read.txts, read.scores, strict=True))
        for number, upwards in zip(turned, readings[len(lines) :], strict=True):
            readings[number] = max(readings[number], upwards, key=lambda reading: reading[1])
        return readings[: len(lines)]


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
    """Adds a margin, and takes OpenCV's order of colours. The detector misses letters that touch the edge."""
    margin = max(8, (_LEAST_SIDE - min(frame.size)) // 2)
    padded = ImageOps.expand(frame, margin, frame.getpixel((0, 0)))  # type: ignore[arg-type]
    return np.ascontiguousarray(np.asarray(padded)[..., ::-1])


def _files(settings: Settings) -> dict[str, Path]:
    """A folder has PaddleOCR's models as ONNX. What it lacks but the recognizer comes from RapidOCR's own."""
    if not ((spec := find_spec("rapidocr")) and spec.origin):
        raise UserError('This installation lacks RapidOCR. Run on a full one, or set ocr = "off".')
    patterns = {"det": "*det*.onnx", "cls": "*cls*.onnx", "rec": "*rec*.onnx", "keys": "*.txt"}

    def files_in(folder: Path) -> dict[str, Path]:
        matches = {name: sorted(folder.glob(pattern)) for name, pattern in patterns.items()}
        return {name: files[-1] for name, files in matches.items() if files}

    given = files_in(settings.ocr_model_dir) if settings.ocr_model_dir else {}
    if settings.ocr_model_dir and "rec" not in given:
        raise UserError(f"ocr_model_dir, {settings.ocr_model_dir}, holds no recognizer: a file named like *rec*.onnx.")
    return files_in(Path(spec.origin).with_name("models")) | given

"""Vectors for a text, an indexed image or an uploaded one, and the documents nearest to them."""

import base64
import hashlib
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cachetools
import numpy as np
import orjson

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import encoder
from imgsearch.search.errors import BadParameter, CodedError
from imgsearch.search.matching.filters import among
from imgsearch.search.matching.ranking import HIT_FIELDS, Hit
from imgsearch.search.reader import Document, Reader
from imgsearch.store.files.parquet import look_up
from imgsearch.store.key_index import key_lookup
from imgsearch.store.store import Store

MAX_UPLOAD_BYTES = 20 * 2**20

_CACHED_TEXTS = 4096
_RETRY_SECONDS = 60
_BINARY_OVERSAMPLING = 3
_START_BYTES, _MOST_STARTS = 8, 500


class NoModel(CodedError):
    """The encoder cannot be loaded."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "model_unavailable")


def read_picture(file: Path) -> bytes:
    """A user's own picture, within the limit of an upload."""
    try:
        with file.expanduser().open("rb") as stream:
            payload = stream.read(MAX_UPLOAD_BYTES + 1)
    except OSError as error:
        raise BadParameter(f"The picture {file} cannot be read: {error.strerror}.", "bad_upload") from error
    if len(payload) > MAX_UPLOAD_BYTES:
        raise BadParameter(
            f"The picture {file} is over the limit of {MAX_UPLOAD_BYTES >> 20} MiB. Shrink it.", "upload_too_large"
        )
    return payload


class Vectors:
    """No model is loaded until a vector is asked for."""

    def __init__(self, settings: Settings, store: Store, reader: Reader) -> None:
        self._settings, self._store, self._reader = settings, store, reader
        self._model = encoder.vector_model_name(settings)
        self._same_model = among("vectorModel", [self._model])
        self._tag = hashlib.sha256(self._model.encode()).digest()[:3]
        self._encoder = encoder.load_encoder(settings)
        self._failure = (-np.inf, "")
        cache: cachetools.LRUCache[object, np.ndarray] = cachetools.LRUCache(_CACHED_TEXTS)
        self._of_text = cachetools.cached(cache, condition=threading.Condition())(self._encoder.text)

    def exist(self) -> bool:
        return self._settings.vectors != "off" and self._reader.count({"q": "*:*"}, [self._same_model]) > 0

    def of_text(self, text: str) -> np.ndarray:
        return self._encoded(lambda: self._of_text(text.lower()))

    def of_digest(self, digest: str) -> np.ndarray:
        stored = [part for part in key_lookup.holding(self._store, "vectors", [digest]) if part.scope == self._model]
        for rows in look_up(self._store.folder, stored, [digest]):
            return encoder.unit(np.frombuffer(rows["vector"][0].as_py(), "<f2").astype(np.float32))
        raise BadParameter(
            f"similar names {digest}, which has no vector yet. Classify its collection with vectors on.", "no_vector"
        )

    def is_of(self, document: Document) -> bool:
        return self._settings.vectors != "off" and document.get("vectorModel") == self._model

    def of_thumbnail(self, jpeg: bytes) -> np.ndarray:
        return self._encoded(lambda: self._encoder.image(jpeg))

    def pack(self, vector: np.ndarray, copies: Iterable[str] = ()) -> str:
        """A vector in about a kilobyte of URL, so that a search by upload can be paged and shared with nothing kept.

        The starts of its copies' digests follow, since those cannot be told from the vector.
        """
        levels = np.round(vector / np.abs(vector).max() * 127).astype(np.int8)
        starts = b"".join(bytes.fromhex(digest)[:_START_BYTES] for digest in sorted(copies))
        return base64.urlsafe_b64encode(self._tag + levels.tobytes() + starts).decode()

    def unpack(self, example: str) -> np.ndarray:
        return encoder.unit(np.frombuffer(self._unpacked(example), np.int8, encoder.VECTOR_SIZE).astype(np.float32))

    def copies_in(self, example: str) -> list[str]:
        """How their digests start."""
        return self._unpacked(example)[encoder.VECTOR_SIZE :].hex(" ", _START_BYTES).split()

    def _unpacked(self, example: str) -> bytes:
        try:
            packed = base64.urlsafe_b64decode(example)
        except ValueError:
            packed = b""
        body = packed[len(self._tag) :]
        starts, odd = divmod(len(body) - encoder.VECTOR_SIZE, _START_BYTES)
        if (
            not packed.startswith(self._tag)
            or odd
            or not 0 <= starts <= _MOST_STARTS
            or not any(body[: encoder.VECTOR_SIZE])
        ):
            raise BadParameter(
                "example is cut short or comes from another model. Upload the picture again.", "example_expired"
            )
        return body

    def nearest(self, vector: np.ndarray, floor: float, count: int, filters: Sequence[str]) -> list[Hit]:
        """Solr applies the filters while it searches. Quantized vectors find the hits, and the full ones score them."""
        asked = count * (_BINARY_OVERSAMPLING if self._settings.vector_quantization == "binary" else 1)
        parameters = {
            "q": f"{{!knn f=vector topK={asked} v=$near}}",
            "near": orjson.dumps(vector.astype(np.float64).round(5).tolist()).decode(),
            "fl": f"{HIT_FIELDS},closeness:vectorSimilarity(vector,$near)",
        }
        found, _ = self._reader.find(parameters, [*filters, self._same_model], rows=asked)
        hits = [{**hit, "score": 2 * hit["closeness"] - 1} for hit in found]  # Lucene maps cosines to 0..1
        hits.sort(key=lambda hit: (-hit["score"], hit["imgDigest"]))
        return [hit for hit in hits[:count] if hit["score"] >= floor]

    def _encoded(self, encode: Callable[[], np.ndarray]) -> np.ndarray:
        """A failure is remembered for a while, or each request would wait for a hub that cannot be reached."""
        if time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise NoModel(self._failure[1])
        try:
            return encode()
        except UserError as error:
            self._failure = time.monotonic(), str(error)
            raise NoModel(str(error)) from error

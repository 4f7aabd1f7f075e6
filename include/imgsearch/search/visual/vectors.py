"""Vectors for a text, an indexed image or an uploaded one, and the documents nearest to them."""

import base64
import hashlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cachetools
import numpy as np

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import encoder
from imgsearch.search.errors import BadParameter, CodedError
from imgsearch.search.matching.filters import among
from imgsearch.search.matching.ranking import Hit, digests_of
from imgsearch.search.reader import Document, NoIndex, Reader
from imgsearch.search.visual.graph import Graph
from imgsearch.store import full_vectors
from imgsearch.store.lookup import look_up
from imgsearch.store.store import Store

MAX_UPLOAD_BYTES = 20 * 2**20
RESCORED = 100  # of the closest hits get their exact cosine from the store

_CACHED_TEXTS = 4096
_RETRY_SECONDS = 60
_START_BYTES = 8
_MOST_STARTS = 500
_INCOMPLETE = b"+"

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class NoModel(CodedError):
    """The encoder cannot be loaded."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "model_unavailable")


def read_picture(file: Path) -> bytes:
    """Reads a user's own picture, within the limit of an upload."""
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


@dataclass(frozen=True)
class Example:
    """What is kept of an uploaded picture."""

    vector: np.ndarray
    copies: Sequence[str]  # their digests, or how those start
    copies_are_complete: bool


class Vectors:
    """No model is loaded until a vector is asked for."""

    def __init__(self, settings: Settings, store: Store, reader: Reader) -> None:
        self._settings = settings
        self._store = store
        self._reader = reader
        self._model = encoder.vector_model_name(settings)
        self._same_model = among("vectorModel", [self._model])
        self._tag = hashlib.sha256(self._model.encode()).digest()[:3]
        self._encoder = encoder.load_encoder(settings)
        self._failure = (-np.inf, "")
        cache: cachetools.LRUCache[object, encoder.Target] = cachetools.LRUCache(_CACHED_TEXTS)
        self._of_text = cachetools.cached(cache, condition=threading.Condition())(self._encoder.target)

    def exist(self) -> bool:
        with suppress(NoIndex):
            return self._settings.vectors != "off" and self._reader.count({"q": "*:*"}, [self._same_model]) > 0
        return False

    def demand(self, asked: str) -> None:
        """Refuses what was `asked` for if the index has no vectors."""
        if not self.exist():
            message = f'{asked} needs vectors, and this index has none. Set vectors = "on" and ingest again.'
            raise BadParameter(message, "no_vectors")

    def of_text(self, text: str) -> encoder.Target:
        return self._encoded(lambda: self._of_text(text.lower()))

    def of_digest(self, digest: str) -> np.ndarray:
        for row in look_up(self._store, "vectors", [digest], scopes=[self._model]).rows():
            return encoder.unit(np.frombuffer(row["vector"], "<f2").astype(np.float32))
        message = f"similar names {digest}, which has no vector yet. Classify its collection with vectors on."
        raise BadParameter(message, "no_vector")

    def is_of(self, document: Document) -> bool:
        return self._settings.vectors != "off" and document.get("vectorModel") == self._model

    def of_thumbnail(self, jpeg: bytes) -> np.ndarray:
        return self._encoded(lambda: self._encoder.image(jpeg))

    def pack(self, example: Example) -> str:
        """Spells an example in about a kilobyte of URL, so that its search can be paged and shared with nothing kept.

        That is the model's tag, the vector, the start of each copy's digest, and one more byte if there may be others.
        """
        levels = np.round(example.vector / np.abs(example.vector).max() * 127).astype(np.int8)
        starts = b"".join(bytes.fromhex(digest)[:_START_BYTES] for digest in example.copies)
        end = b"" if example.copies_are_complete else _INCOMPLETE
        return base64.urlsafe_b64encode(self._tag + levels.tobytes() + starts + end).decode()

    def unpack(self, text: str) -> Example:
        try:
            packed = base64.urlsafe_b64decode(text)
        except ValueError:
            packed = b""
        body = packed.removeprefix(self._tag)
        levels = body[: encoder.VECTOR_SIZE]
        count = (len(body) - encoder.VECTOR_SIZE) // _START_BYTES
        starts = body[len(levels) :][: count * _START_BYTES]
        end = body[len(levels) + len(starts) :]
        if body == packed or not 0 <= count <= _MOST_STARTS or not any(levels) or end not in (b"", _INCOMPLETE):
            message = "example is cut short or comes from another model. Upload the picture again."
            raise BadParameter(message, "example_expired")
        vector = encoder.unit(np.frombuffer(levels, np.int8).astype(np.float32))
        return Example(vector, starts.hex(" ", _START_BYTES).split(), copies_are_complete=not end)

    def graph(self, vector: np.ndarray, filters: Sequence[str]) -> Graph:
        probe = self._reader.index_format().code_of(self._model).probe(vector)
        return Graph(self._reader, probe, [*filters, self._same_model])

    def nearest(self, vector: np.ndarray, floor: float, count: int, filters: Sequence[str]) -> list[Hit]:
        """Returns the closest `count` images whose cosine is at least `floor`.

        The index's codes find the hits, and the store's full vectors score the best of them again.
        """
        hits = self.graph(vector, filters).nearest(max(count, RESCORED))
        cosines = self._exact_cosines(vector, digests_of(hits[:RESCORED]))
        hits = [{**hit, "score": cosines.get(hit["imgDigest"], hit["score"])} for hit in hits]
        hits.sort(key=lambda hit: (-hit["score"], hit["imgDigest"]))
        return [hit for hit in hits[:count] if hit["score"] >= floor]

    def _exact_cosines(self, vector: np.ndarray, digests: Sequence[str]) -> dict[str, float]:
        """Returns none if the store cannot be read, since the codes alone still give an answer."""
        try:
            stored = full_vectors.read(self._store, self._model, digests, len(vector))
        except (UserError, OSError) as error:
            _log.warning("The vectors of a search's best hits cannot be read: %s. Run `imgsearch verify`.", error)
            return {}
        return {digest: float(other @ vector) for digest, other in stored.items()}

    def _encoded(self, encode: Callable[[], _T]) -> _T:
        """Calls the encoder. A failure is remembered, or each request would wait for a hub that cannot be reached."""
        if time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise NoModel(self._failure[1])
        try:
            return encode()
        except UserError as error:
            self._failure = time.monotonic(), str(error)
            raise NoModel(str(error)) from error

"""One worker: it claims pieces of the backlog, runs the model on their thumbnails and commits the rows."""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

from imgsearch.core.progress import progress, say
from imgsearch.core.records import unsafe_score
from imgsearch.core.settings import Settings
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.backlog_queue import Piece, Tags
from imgsearch.store.files import packs, parquet
from imgsearch.store.ledger import leases
from imgsearch.store.store import Store

if TYPE_CHECKING:
    from imgsearch.models.classifier import Classifier, Verdict

_CLAIM_SECONDS = 60  # the work that a claim is sized for, and so the most that a killed worker loses
_SETTLED_SECONDS, _LONG_SECONDS = 15, 300  # before the first, the speed is mostly that of starting

_Row = dict[str, Any]


def score(store: Store, settings: Settings, able: Tags) -> Counter[str]:
    """Returns when no image is left for these models, not even in the claims of others, who may yet die."""
    from imgsearch.models.classifier import load_classifier

    say("Loading the model. The first time, it is fetched and compiled, which takes a minute or two.", "dim")
    classifier = load_classifier(settings)
    total = backlog_queue.left(store.ledger, able)
    say(f"Classifying {total:,} images with {classifier.name} ({classifier.device})", "dim")
    with progress("classify", total) as advance:
        worker = _Worker(store, settings, able, classifier, lambda left: advance(max(0, total - left)))
        while backlog_queue.left(store.ledger, able):
            with leases.hold(store.ledger, backlog_queue.WORKER + secrets.token_hex(8)) as lease:
                while worker.drain(lease) and backlog_queue.left(store.ledger, able):
                    time.sleep(0.5)
    return worker.counters


def score_row(digest: str, generation: int, model: str, verdict: "Verdict") -> _Row:
    return {"digest": digest, "generation": generation, "model": model, **verdict.stored}


def counted(settings: Settings, scores: Sequence[_Row], vectors: Sequence[_Row]) -> Counter[str]:
    unsafe = sum(unsafe_score(row) >= settings.unsafe_threshold for row in scores)
    return Counter(scores=len(scores), vectors=len(vectors), unsafe=unsafe)


class _Worker:
    def __init__(
        self, store: Store, settings: Settings, able: Tags, classifier: "Classifier", show: Callable[[int], None]
    ) -> None:
        self._store, self._settings, self._able, self._classifier, self._show = store, settings, able, classifier, show
        self._watch, self._size, self._speed = leases.Watch(), backlog_queue.LEAST_CLAIM // 2, 0.0
        self._warned = False
        self.counters = Counter[str]()

    def drain(self, lease: leases.Lease) -> bool:
        """Does what it can claim. False if it has lost a claim, and so perhaps its lease."""
        ahead: deque[tuple[Piece, list[_Row]]] = deque()  # the model reads ahead, into the next claim

        def frames() -> Iterator[bytes]:
            while piece := self._claim(lease):
                rows = parquet.rows_between(self._store.folder, piece.path, piece.start, piece.stop).to_pylist()
                ahead.append((piece, rows))
                yield from (frame for its in packs.read_frames(self._store.folder, rows) for frame in its)

        verdicts, started, done = self._classifier.classify(frames()), time.monotonic(), 0
        for first in verdicts:
            piece, rows = ahead.popleft()
            judged, left = list[tuple[str, "Verdict", "Verdict"]](), backlog_queue.left(self._store.ledger, self._able)
            for row in rows:
                shown = next(verdicts) if judged else first
                others = islice(verdicts, len(row["lengths"]) - 1)
                worst = max([shown, *others], key=lambda each: each.unsafe) if len(row["lengths"]) > 1 else shown
                judged.append((row["digest"], worst, shown))
                self._show(left - len(judged))
            if not self._commit(lease, piece, judged):
                return False
            done += len(rows)
            self._speed = done / (time.monotonic() - started)
            if time.monotonic() - started > _SETTLED_SECONDS:
                self._warn_if_long(left - len(rows))
        return True

    def _claim(self, lease: leases.Lease) -> Piece | None:
        backlog_queue.release(self._store.ledger, self._watch)
        most = min(2 * self._size, int(self._speed * _CLAIM_SECONDS) or backlog_queue.MOST_CLAIM)
        if piece := backlog_queue.claim(lease, self._able, most, self._speed):
            self._size = min(max(most, backlog_queue.LEAST_CLAIM), backlog_queue.MOST_CLAIM)
        return piece

    def _commit(self, lease: leases.Lease, piece: Piece, judged: list[tuple[str, "Verdict", "Verdict"]]) -> bool:
        """An animation gets the scores of its worst frame, and the vector of its thumbnail."""
        scores = [
            score_row(digest, piece.generation, tag, worst) for digest, worst, _ in judged if (tag := piece.scores)
        ]
        vectors = [
            {"digest": digest, "vectorModel": piece.vectors, "vector": shown.vector.astype("<f2").tobytes()}
            for digest, _, shown in judged
            if piece.vectors and shown.vector is not None
        ]
        rows = {"scores": scores, "vectors": vectors}
        written = [
            part
            for table, tag in piece.lacks.items()
            for part in parquet.write_sorted(self._store.folder, table, tag, rows[table])
        ]
        if kept := backlog_queue.commit(lease, piece, written):
            self.counters += counted(self._settings, scores, vectors)
        return kept

    def _warn_if_long(self, left: int) -> None:
        if not self._warned and left / self._speed > _LONG_SECONDS:
            self._warned = True
            faster = "" if self._settings.model_dir else "GantMan's model (model_dir), "
            say(
                f"This worker alone would take about {timedelta(seconds=round(left / self._speed))}. Faster: {faster}"
                "a GPU, or `imgsearch classify` on more machines. What is scored is kept if you stop."
            )

"""One worker: it claims pieces of the backlog, has a model process their images, and commits the rows."""

import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from itertools import chain, islice

from imgsearch.core.progress import progress, say
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.model import Claim, Model, Result, Row
from imgsearch.store.files import parquet
from imgsearch.store.ledger import leases
from imgsearch.store.store import Store

_CLAIM_SECONDS = 60  # the work that a claim is sized for, and so the most that a killed worker loses
_SETTLED_SECONDS = 15  # before this, the speed is mostly that of starting
_LONG_SECONDS = 300


def drain(store: Store, model: Model, deadline: float) -> Counter[str]:
    """Returns at the deadline, or when no image is left, not even in the claims of others, who may yet die."""
    total = backlog_queue.left(store.ledger, model.outputs)
    with progress(model.step, total) as advance:
        worker = _Worker(store, model, deadline, lambda left: advance(max(0, total - left)))
        while worker.has_work():
            with leases.hold(store.ledger, f"{backlog_queue.WORKER}{model.step} {secrets.token_hex(8)}") as lease:
                while worker.do_claims(lease) and worker.has_work():
                    time.sleep(0.5)
    return worker.counters


class _Worker:
    def __init__(self, store: Store, model: Model, deadline: float, show_left: Callable[[int], None]) -> None:
        self._store = store
        self._model = model
        self._deadline = deadline
        self._show_left = show_left
        self._watch = leases.Watch()
        self._claim_size = backlog_queue.LEAST_CLAIM // 2
        self._speed = 0.0
        self._has_warned = False
        self.counters = Counter[str]()

    def has_work(self) -> bool:
        return time.time() < self._deadline and self._left() > 0

    def do_claims(self, lease: leases.Lease) -> bool:
        """Does all that it can claim. Returns False if it has lost a claim, and so perhaps its lease."""
        taken: deque[Claim] = deque()  # a model may read ahead, into the next claim

        def claims() -> Iterator[Claim]:
            while time.time() < self._deadline and (claim := self._claim(lease)):
                taken.append(claim)
                yield claim

        started = None
        done = 0
        with closing(self._model.process(claims())) as results:
            for first in results:
                started = started or time.monotonic()  # the wait for the first includes loading the model
                claim = taken.popleft()
                if not self._commit(lease, claim, chain([first], islice(results, len(claim.images) - 1))):
                    return False
                done += len(claim.images)
                seconds = time.monotonic() - started
                self._speed = done / max(seconds, 0.001)
                if seconds > _SETTLED_SECONDS:
                    self._warn_if_long()
        return True

    def _left(self) -> int:
        return backlog_queue.left(self._store.ledger, self._model.outputs)

    def _claim(self, lease: leases.Lease) -> Claim | None:
        backlog_queue.release(self._store.ledger, self._watch)
        most = min(2 * self._claim_size, int(self._speed * _CLAIM_SECONDS) or backlog_queue.MOST_CLAIM)
        piece = backlog_queue.claim(lease, self._model.outputs, most, self._speed)
        if piece is None:
            return None
        self._claim_size = min(max(most, backlog_queue.LEAST_CLAIM), backlog_queue.MOST_CLAIM)
        return Claim(piece, parquet.rows_between(self._store.folder, piece.path, piece.start, piece.stop).to_pylist())

    def _commit(self, lease: leases.Lease, claim: Claim, results: Iterator[Result]) -> bool:
        left = self._left()
        rows = defaultdict[tuple[str, str], list[Row]](list)
        counters = Counter[str]()
        for done, result in enumerate(results, 1):
            for place, row in result.rows.items():
                rows[place].append(row)
            counters.update(result.counters)
            self._show_left(left - done)
        written = []
        for (table, scope), new_rows in rows.items():
            written += parquet.write_sorted(self._store.folder, table, scope, new_rows)
        if is_kept := backlog_queue.commit(lease, claim.piece, written):
            self.counters += counters
        return is_kept

    def _warn_if_long(self) -> None:
        seconds = round(self._left() / self._speed)
        if seconds > _LONG_SECONDS and not self._has_warned:
            self._has_warned = True
            say(
                f"This worker alone would take about {timedelta(seconds=seconds)}. Faster: {self._model.faster}"
                f"`imgsearch {self._model.step}` on more machines. What is done is kept if you stop."
            )

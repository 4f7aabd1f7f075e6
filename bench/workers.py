"""What classify costs beside its model: a model that costs nothing, on one worker and then on eight.

    python -m bench.workers [--images N] [--ledger postgresql://...] [--store s3://...]

The ledger and the store must be empty. The default ledger is SQLite, whose writers take turns.
"""

import argparse
import hashlib
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from sqlalchemy import text

from bench import figures
from imgsearch.core.child import Child
from imgsearch.core.settings import Settings
from imgsearch.models import classifier
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import classify
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.files import packs, parquet
from imgsearch.store.ledger import parts
from imgsearch.store.store import Store, open_store

_PER_PACK, _THUMBNAIL = 50_000, bytes(8000)
_WORKERS = 8
_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


def add_images(store: Store, numbers: range) -> None:
    for start in numbers[::_PER_PACK]:
        digests = [hashlib.sha256(b"%d" % n).hexdigest() for n in range(start, min(start + _PER_PACK, numbers.stop))]
        with ExitStack() as files:
            pack = packs.PackWriter(files, store.folder)
            rows = [{"digest": digest, **pack.add([_THUMBNAIL])} for digest in digests]
            written = pack.finish()
        shown = [{"digest": digest, "matchingPages": 4096 // (1 + int(digest[-3:], 16))} for digest in digests]
        for table, its_rows in (("thumbnails", rows), ("documents", shown)):
            written += parquet.write_sorted(store.folder, table, "", its_rows)
        with store.ledger.transaction() as change:
            parts.add(change, written)


def work(settings: Settings, seconds_each: float = 0) -> dict[str, int]:
    def verdicts(images: Iterable[bytes]) -> Iterator[classifier.Verdict]:
        vectors = np.random.default_rng(0).normal(size=(1024, 768)).astype(np.float32)
        for number, _ in enumerate(images):
            if seconds_each and not number % 64:
                time.sleep(64 * seconds_each)
            yield classifier.Verdict((0.1, 0.1, 0.6, 0.1, 0.1), vectors[number % 1024])

    free: Any = lambda _: SimpleNamespace(name="nothing", device="nowhere", classify=verdicts)  # noqa: E731
    classifier.load_classifier = free
    with open_run(settings) as run:
        return classify.work(run)


def together(settings: Settings, store: Store, images: int) -> None:
    """Each stands for a card that does 500 images a second, so that a few cores can drive all eight."""
    with ThreadPoolExecutor(_WORKERS) as threads, ExitStack() as stack:
        children = [stack.enter_context(closing(Child())) for _ in range(_WORKERS)]
        working, samples = [threads.submit(child.call, work, settings, 1 / 500) for child in children], []
        while not any(each.done() for each in working):
            # While all of them hold claims: before that they wait for the one that plans.
            if "postgres" in settings.ledger and backlog_queue.report(store.ledger)["workers"] == _WORKERS:
                samples.append(store.ledger.rows(text(_WAITING))[0][0])
            time.sleep(0.02)
        shares = sorted(each.result().get("scores", 0) for each in working)
    figures.check(
        f"eight workers scored {sum(shares):,} images, {shares[0]:,} to {shares[-1]:,} each", sum(shares) == images
    )
    if samples:
        waiting = sum(samples) / len(samples) / _WORKERS
        figures.check(f"in {len(samples):,} samples, {waiting:.2%} of them waited for a lock (1%)", waiting <= 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--ledger")
    parser.add_argument("--store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), ledger_url=given.ledger, store_url=given.store, model_dir=None)
        store = open_store(settings)
        for round, done in enumerate(("none", f"{given.images:,}")):
            add_images(store, range(round * given.images, (round + 1) * given.images))
            started = time.perf_counter()
            rate = work(settings)["scores"] / (time.perf_counter() - started)
            figures.check(f"one worker, with {done} done before: {rate:,.0f} thumbnails a second (3,000)", rate >= 3000)
        add_images(store, range(2 * given.images, 3 * given.images))
        together(settings, store, given.images)
    sys.exit(bool(figures.missed))


if __name__ == "__main__":
    from bench import workers  # under its own name, by which the other processes find `work`

    workers.main()

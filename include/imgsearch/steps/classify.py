"""Gives scores for safe search, and vectors for visual search, to the thumbnails that the model has not seen."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from imgsearch.core.progress import progress, say
from imgsearch.core.settings import Settings
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store import leases, meta, packs, parquet, parts
from imgsearch.store.tables import Part

if TYPE_CHECKING:
    from imgsearch.models.classifier import Classifier, Verdict

STEP = "classify"

_COMMIT_SECONDS = 60
_COMMIT_IMAGES = 20_000
_LONG_SECONDS = 300

_Row = dict[str, Any]


def has_work(run: Run) -> bool:
    ledger = run.store.ledger
    return any(
        parts.live(ledger, "thumbnails", left_for=step_name(table, name))
        or _CURRENT[table].get(ledger) not in (None, name)
        for _, outputs in _passes(run.settings)
        for table, name in outputs.items()
    )


def work(run: Run) -> Counters:
    counters = Counter[str]()
    with leases.hold(run.store.ledger, STEP) as lease:
        for settings, outputs in _passes(run.settings):
            counters += _pass(run, lease, settings, outputs)
    return dict(counters)


_CURRENT = {"scores": meta.CURRENT_MODEL, "vectors": meta.CURRENT_VECTORS}


def step_name(table: str, model: str) -> str:
    """The mark on thumbnails that a model has filled a table for."""
    return f"{table} {model}"


def _passes(settings: Settings) -> list[tuple[Settings, dict[str, str]]]:
    """The settings of each model to run, with the tables that it fills and its tag in each."""
    from imgsearch.models.classifier import model_name
    from imgsearch.models.encoder import vector_model_name

    scores, vectors = {"scores": model_name(settings)}, {"vectors": vector_model_name(settings)}
    if not settings.model_dir:
        return [(settings, scores if settings.vectors == "off" else scores | vectors)]
    hub = settings.model_copy(update={"model_dir": None})
    return [(settings, scores), *([(hub, vectors)] if settings.vectors == "on" else [])]


def _pass(run: Run, lease: leases.Lease, settings: Settings, outputs: dict[str, str]) -> Counter[str]:
    from imgsearch.models.classifier import load_classifier

    ledger, counters = run.store.ledger, Counter[str]()
    steps = {step_name(*item) for item in outputs.items()}
    left = [part for part, marks in parts.with_marks(ledger, "thumbnails").items() if not steps <= marks]
    stored = {table: parts.live(ledger, table, scope=name) for table, name in outputs.items()}
    if total := sum(1 for _ in _unseen(run, left, stored)):
        say("Loading the model. The first time, it is fetched and compiled, which takes some minutes.", "dim")
        classifier = load_classifier(settings)
        say(f"Classifying {total:,} images with {classifier.name} ({classifier.device})", "dim")
        judged = _with_progress(_judge(run, classifier, _unseen(run, left, stored)), total, settings)
        while batch := _next_batch(judged):
            written = _write(run, outputs, batch)
            with lease.commit() as change:
                parts.add(change, written)
            counters.update(table for row, _ in batch for table in row["lacks"])
            unsafe = (verdicts[0].unsafe for row, verdicts in batch if "scores" in row["lacks"])
            counters["unsafe"] += sum(score >= settings.unsafe_threshold for score in unsafe)
    with lease.commit() as change:
        for table, name in outputs.items():
            parts.mark(change, step_name(table, name), left)
            if _CURRENT[table].get(change) != name:
                _CURRENT[table].put(change, name)
                parts.unmark_table(change, "index", table, name)
    return counters


def _unseen(run: Run, thumbnails: Iterable[Part], stored: dict[str, list[Part]]) -> Iterator[_Row]:
    """Thumbnail rows, each with the tables that lack it. An interrupted run has left some rows there already."""
    folder = run.store.folder
    for part in sorted(thumbnails, key=lambda part: part.path):
        for group in parquet.scan(folder, part, ["digest", "pack", "offset", "lengths"]):
            rows = {row["digest"]: row | {"lacks": set(stored)} for row in group.to_pylist() if row["pack"]}
            for table, its_parts in stored.items():
                for found in parquet.look_up(folder, its_parts, rows, ["digest"]):
                    for digest in found["digest"].to_pylist():
                        rows[digest]["lacks"].discard(table)
            yield from sorted(
                (row for row in rows.values() if row["lacks"]), key=lambda row: (row["pack"], row["offset"])
            )


def _judge(run: Run, classifier: "Classifier", rows: Iterator[_Row]) -> Iterator[tuple[_Row, list["Verdict"]]]:
    """Each row with the verdicts on its worst frame and on its thumbnail."""
    ahead: deque[_Row] = deque()

    def noted() -> Iterator[_Row]:
        for row in rows:
            ahead.append(row)
            yield row

    verdicts = classifier.classify(frame for frames in packs.read_frames(run.store.folder, noted()) for frame in frames)
    for first in verdicts:
        row = ahead.popleft()
        yield row, [max([first, *islice(verdicts, len(row["lengths"]) - 1)], key=lambda each: each.unsafe), first]


def _with_progress(judged: Iterator[Any], total: int, settings: Settings) -> Iterator[Any]:
    started = time.monotonic()
    with progress(STEP, total) as advance:
        for done, item in enumerate(judged, 1):
            advance(done)
            seconds = (time.monotonic() - started) * total / done
            if done == 32 and seconds > _LONG_SECONDS:
                faster = "" if settings.model_dir else "GantMan's model (model_dir; 30 to 40 times on a CPU), "
                say(
                    f"This will take about {timedelta(seconds=round(seconds))}. Faster: {faster}a GPU, or "
                    "--no-classify. What is scored is kept if you stop."
                )
            yield item


def _next_batch(judged: Iterator[Any]) -> list[Any]:
    batch, deadline = [], time.monotonic() + _COMMIT_SECONDS
    for item in judged:
        batch.append(item)
        if len(batch) >= _COMMIT_IMAGES or time.monotonic() > deadline:
            break
    return batch


def _write(run: Run, outputs: dict[str, str], batch: list[tuple[_Row, list["Verdict"]]]) -> list[Part]:
    generation, written = run.store.ledger.next_generation(), []
    for table, name in outputs.items():
        rows: list[_Row] = []
        for row, (worst, shown) in batch:
            if table == "scores" and table in row["lacks"]:
                rows.append({"digest": row["digest"], "generation": generation, "model": name, **worst.stored})
            elif table in row["lacks"] and shown.vector is not None:
                rows.append(
                    {"digest": row["digest"], "vectorModel": name, "vector": shown.vector.astype("<f2").tobytes()}
                )
        written += parquet.write_sorted(run.store.folder, table, name, rows)
    return written


def _redo(change: Connection, collection: str | None) -> None:
    """The same model would give the same scores, so only images that lack one are scored."""
    for table, key in _CURRENT.items():
        parts.unmark_table(change, step_name(table, key.get(change) or ""), "thumbnails")


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "packs"),
    writes=("scores", "vectors"),
    redo=_redo,
    redo_means="score the images that the present model has not scored",
    shared=True,
    queue="gpu",
)

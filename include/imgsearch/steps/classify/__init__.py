"""Gives scores for safe search, and vectors for visual search, to the thumbnails that the model has not seen.

Any number of workers share the backlog, the most-shown images first. Each ends when nothing is left.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

from sqlalchemy import Connection

from imgsearch.core.child import Child
from imgsearch.core.settings import Settings
from imgsearch.steps.classify.scoring import score
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.backlog_queue import Tags
from imgsearch.store.ledger import leases, meta, parts, places
from imgsearch.store.store import open_store

STEP = "classify"

_CURRENT = {"scores": meta.CURRENT_MODEL, "vectors": meta.CURRENT_VECTORS}


@dataclass(frozen=True)
class _Model:
    settings: Settings
    outputs: Tags  # what the settings ask of it
    able: Tags  # what it can give


def has_work(run: Run) -> bool:
    models = _models(run.settings)
    tags = (each for model in models for each in model.outputs.items())
    superseded = any(_CURRENT[table].get(run.store.ledger) not in (None, tag) for table, tag in tags)
    return superseded or any(_is_unfinished(run, model) for model in models)


def work(run: Run) -> Counters:
    from imgsearch.steps.classify.planner import plan

    ledger, counters = run.store.ledger, Counter[str]()
    for model in _models(run.settings):
        while _is_unfinished(run, model):
            with leases.hold(ledger, STEP) as lease:
                with lease.commit() as change:
                    places.migrate(change)
                    backlog_queue.drop(change, outdated_by=model.able)
                    # With no other model's rows to keep in the index meanwhile, each commit can go there at once.
                    _take_over(change, {t: tag for t, tag in model.outputs.items() if not _CURRENT[t].get(change)})
                counters += plan(run, lease, model.settings, model.outputs)
            if backlog_queue.left(ledger, model.able):
                counters += _on_every_card(run, model)
        with ledger.transaction() as change:
            _take_over(change, model.outputs)
            backlog_queue.retire_done(change)
    return dict(counters)


def _models(settings: Settings) -> list[_Model]:
    from imgsearch.models.classifier import model_name
    from imgsearch.models.encoder import vector_model_name

    hub = settings.model_copy(update={"model_dir": None})
    scores, vectors = {"scores": model_name(settings)}, {"vectors": vector_model_name(settings)}
    both = {"scores": model_name(hub)} | vectors
    if not settings.model_dir:
        return [_Model(settings, scores if settings.vectors == "off" else both, both)]
    return [_Model(settings, scores, scores), *([_Model(hub, vectors, both)] if settings.vectors == "on" else [])]


def _is_unfinished(run: Run, model: _Model) -> bool:
    return any(
        parts.live(run.store.ledger, "thumbnails", left_for=backlog_queue.mark_of(*each))
        or backlog_queue.waiting(run.store.ledger, *each)
        for each in model.outputs.items()
    )


def _on_every_card(run: Run, model: _Model) -> Counter[str]:
    from imgsearch.models.runtime import cards

    if len(found := cards()) < 2:
        return score(run.store, model.settings, model.able)
    with ThreadPoolExecutor(len(found)) as threads, ExitStack() as stack:
        # TTY_COMPATIBLE: they share one terminal, so each writes lines and no bar.
        children = [stack.enter_context(closing(Child(CUDA_VISIBLE_DEVICES=c, TTY_COMPATIBLE="0"))) for c in found]
        return sum(threads.map(lambda child: child.call(_score_apart, model), children), Counter())


def _score_apart(model: _Model) -> Counter[str]:
    return score(open_store(model.settings), model.settings, model.able)


def _take_over(change: Connection, outputs: Tags) -> None:
    for table, tag in outputs.items():
        if _CURRENT[table].get(change) != tag:
            _CURRENT[table].put(change, tag)
            parts.unmark_table(change, "index", table, tag)


def _redo(change: Connection, collection: str | None) -> None:
    """The same model would give the same scores, so only images that lack one are scored."""
    backlog_queue.drop(change)
    for table, key in _CURRENT.items():
        parts.unmark_table(change, backlog_queue.mark_of(table, key.get(change) or ""), "thumbnails")


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "packs"),
    writes=("scores", "vectors", "backlog"),
    redo=_redo,
    redo_means="score the images that the present model has not scored",
    shared=True,
    queue="gpu",
    consults=("documents",),
    gradual=True,
)

"""Gives scores for safe search, and vectors for visual search, to the thumbnails that the models have not seen.

Any number of workers share the backlog, the most-shown images first.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from imgsearch.core.child import Child
from imgsearch.core.settings import Settings
from imgsearch.steps.classify.scoring import Scorer
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.backlog import backlog_queue, filling, worker
from imgsearch.store.backlog.backlog_queue import Tags
from imgsearch.store.backlog.model import Model
from imgsearch.store.store import Store, open_store

STEP = Scorer.step


def has_work(run: Run) -> bool:
    return filling.has_work(run.store.ledger, _models(run))


def work(run: Run) -> Counters:
    def drain_on_every_card(store: Store, model: Model, deadline: float) -> Counter[str]:
        from imgsearch.models import runtime

        cards = runtime.cards()
        if len(cards) < 2:
            return worker.drain(store, model, deadline)
        with ThreadPoolExecutor(len(cards)) as threads, ExitStack() as stack:
            # TTY_COMPATIBLE: they share one terminal, so each writes lines and no bar.
            children = [stack.enter_context(closing(Child(CUDA_VISIBLE_DEVICES=c, TTY_COMPATIBLE="0"))) for c in cards]
            arguments = (run.settings, model.outputs, deadline)
            return sum(threads.map(lambda child: child.call(_drain_apart, *arguments), children), Counter())

    return filling.fill(run.store, _models(run), run.most_seconds, drain_on_every_card)


def _models(run: Run) -> list[Scorer]:
    """With `model_dir`, the quick scores are all made before the first of the slow vectors."""
    from imgsearch.models.classifier import model_name
    from imgsearch.models.encoder import vector_model_name

    settings = run.settings
    scores = {"scores": model_name(settings)}
    vectors = {"vectors": vector_model_name(settings)}
    if settings.model_dir:
        outputs = [scores, vectors] if settings.vectors == "on" else [scores]
    else:
        outputs = [scores] if settings.vectors == "off" else [scores | vectors]
    return [Scorer(run.store, settings, tags) for tags in outputs]


def _drain_apart(settings: Settings, outputs: Tags, deadline: float) -> Counter[str]:
    store = open_store(settings)
    return worker.drain(store, Scorer(store, settings, outputs), deadline)


DEFINITION = Step(
    STEP,
    __doc__,
    has_work,
    work,
    reads=("thumbnails", "packs"),
    writes=(*backlog_queue.TABLES_OF[STEP], "backlog"),
    redo=lambda change, collection: filling.plan_again(change, STEP),
    redo_means="score the images that the present model has not scored",
    shared=True,
    queue="gpu",
    consults=("documents",),
    gradual=True,
)

"""The steps in their order. `imgsearch ingest` and the DAGs both run them through here."""

import errno
import importlib
import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol, cast

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.steps.run import Counters, Run
from imgsearch.store import catalog

STEPS = ("discover", "extract", "dedup", "thumbnail", "merge", "classify", "index", "warm_up")
SPARK_STEPS = ("extract", "dedup", "thumbnail", "merge", "index")


class _Step(Protocol):
    def has_work(self, run: Run) -> bool: ...

    def work(self, run: Run) -> Counters: ...


def has_work(run: Run, step: str) -> bool:
    """Asks the ledger, and for index also Solr. Starts no Spark and loads no model."""
    return _module(step).has_work(run)


def run_steps(run: Run, steps: Iterable[str]) -> dict[str, Counters]:
    """The counters of each step that had something to do."""
    return {step: _timed(run, step) for step in steps if has_work(run, step)}


def run_together(run: Run, steps: Iterable[str]) -> dict[str, Counters]:
    """For Spark steps that do not read what the others write."""
    if len(due := [step for step in steps if has_work(run, step)]) < 2:
        return run_steps(run, due)
    run.spark()  # or each would start one
    with ThreadPoolExecutor() as threads:
        others = {step: threads.submit(_timed, run, step) for step in due[1:]}
        return {due[0]: _timed(run, due[0])} | {step: done.result() for step, done in others.items()}


def run_overlapped(run: Run, steps: Sequence[str]) -> dict[str, Counters]:
    """`run_steps` for dedup and what follows it, on so little data that a step alone would leave a core idle."""
    from imgsearch.steps import index

    with ThreadPoolExecutor() as beside:
        # Scoring takes minutes, in which searches should still say that nothing is indexed.
        preparing = None if "classify" in steps else beside.submit(index.prepare, run)
        done = run_together(run, ["dedup", "thumbnail"])
        if preparing:
            preparing.result()
    return done | run_steps(run, steps)


def _timed(run: Run, step: str) -> Counters:
    started = time.time()
    entry = {"collection": run.collection, "step": step, "started": started}
    try:
        counters = _module(step).work(run)
    except Exception as error:
        explained = explain(run, step, error)
        with suppress(UserError):  # the ledger may be what failed
            message = str(explained or repr(error))[:2000]
            catalog.record_run(run.store.ledger, **entry, seconds=time.time() - started, counters={}, error=message)
        if explained and explained is not error:
            raise explained from error
        raise
    seconds = time.time() - started
    catalog.record_run(run.store.ledger, **entry, seconds=seconds, counters=counters, error=None)
    summary = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counters.items() if count)
    say(f"{step:<10}{seconds:6.1f} s  {summary or 'nothing new'}")
    return counters


def explain(run: Run, step: str, error: Exception) -> UserError | None:
    """Spark wraps an error of the machine in pages of traceback, so it is known by its words."""
    if isinstance(error, UserError):
        return error
    text = str(error)
    if any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        return UserError(
            f"The disk is full: {step} could not write to {run.settings.store} or to {run.settings.home}. "
            "Nothing that was stored is lost. Free some space and run again."
        )
    if "OutOfMemoryError" in text:
        return UserError(f"Spark ran out of memory in {step}. Raise the setting spark_memory and run again.")
    return None


def _module(step: str) -> _Step:
    if step not in STEPS:
        raise UserError(f"There is no step {step!r}. The steps are {', '.join(STEPS)}.")
    return cast(_Step, importlib.import_module(f"imgsearch.steps.{step}"))

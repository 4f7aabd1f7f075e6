"""The steps, and the order that follows from what each reads and writes. `ingest` and the DAGs both run them here."""

import errno
import math
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn
from imgsearch.index import down
from imgsearch.spark import death
from imgsearch.steps import classify, dedup, discover, extract, group, index, keys, merge, ocr, thumbnail, warm_up
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.ledger import catalog, rule_versions

# A step stands after those whose output it reads.
_MODULES = (discover, extract, dedup, thumbnail, merge, group, classify, ocr, index, keys, warm_up)

_PUBLISH_SECONDS = 240  # the rest of ten minutes is for the indexing itself

_DEFINITIONS: dict[str, Step] = {module.DEFINITION.name: module.DEFINITION for module in _MODULES}
STEPS = tuple(_DEFINITIONS)
MODEL_STEPS = tuple(name for name, step in _DEFINITIONS.items() if step.gradual)  # what --no-classify leaves out


def definition(step: str) -> Step:
    if step not in _DEFINITIONS:
        raise UserError(f"There is no step {step!r}. The steps are {', '.join(STEPS)}.")
    return _DEFINITIONS[step]


def writer_of(table: str) -> Step:
    return next(step for step in _DEFINITIONS.values() if table in step.writes)


def upstream(step: str) -> list[str]:
    """Returns the steps that this one waits for: they write what it reads or consults."""
    writers = _writers(*definition(step).reads, *definition(step).consults)
    return [name for name in writers if not definition(name).trailing]


def downstream(step: str) -> list[str]:
    """Returns this step, and every one that its output can give work to."""
    reached = [definition(step).name]
    for name in STEPS:
        if set(_writers(*definition(name).reads)) & set(reached):
            reached.append(name)
    return reached


def _writers(*tables: str) -> list[str]:
    return [name for name, step in _DEFINITIONS.items() if set(step.writes) & set(tables)]


def has_work(run: Run, step: str) -> bool:
    return definition(step).has_work(run)


def needs_spark(run: Run, step: str) -> bool:
    return bool((needs := definition(step).needs_spark) and needs(run))


def run_steps(run: Run, steps: Iterable[str]) -> dict[str, Counters]:
    """Runs the steps one after another, and returns the counters of each that had something to do."""
    return {step: _timed(run, step) for step in _with_group(steps) if has_work(run, step)}


def _with_group(steps: Iterable[str]) -> Iterator[str]:
    """Adds group after merge, since whoever wants documents wants their near-duplicates too."""
    for step in steps:
        yield step
        if step == merge.STEP:
            yield group.STEP


def run_together(run: Run, steps: Iterable[str]) -> dict[str, Counters]:
    """Runs at once steps that do not read each other's output. The last has this thread, which Ctrl-C interrupts."""
    if not (due := [step for step in steps if has_work(run, step)]):
        return {}
    if any(needs_spark(run, step) for step in due[:-1]):
        run.spark()  # or each would start one
    with ThreadPoolExecutor() as threads:
        # A step tunes its session to the size of its own data, so each needs its own.
        apart = {step: replace(run, spark=cache(lambda: run.spark().newSession())) for step in due[:-1]}
        others = {step: threads.submit(_timed, own_run, step) for step, own_run in apart.items()}
        last = _timed(run, due[-1])
        return {step: done.result() for step, done in others.items()} | {due[-1]: last}


def run_overlapped(run: Run, steps: Sequence[str]) -> dict[str, Counters]:
    """Runs the steps, at once where they do not depend on each other. None waits for a gradual one."""
    asked = sorted(set(_with_group(steps)), key=_depth)
    done = dict[str, Counters]()
    gradual = [step for step in asked if definition(step).gradual]
    quick = [step for step in asked if step not in gradual]
    for depth, level in groupby(quick, _depth):
        with ThreadPoolExecutor() as threads:
            later = (definition(step).prepare for step in quick if _depth(step) > depth)
            preparing = [threads.submit(prepare, run) for prepare in later if prepare]
            done |= run_together(run, sorted(level, key=STEPS.index))
        for preparation in preparing:
            preparation.result()
    for step in gradual:
        after = [later_step for later_step in downstream(step)[1:] if later_step in asked]
        done |= run_gradual(run, step, after) | run_steps(run, after)
    return done


def run_gradual(run: Run, step: str, after: Sequence[str]) -> dict[str, Counters]:
    """Does the step, and beside it the steps `after`, whenever no worker has for some minutes."""
    ended = threading.Event()

    def publish() -> None:
        tried = -math.inf
        while not ended.wait(_PUBLISH_SECONDS / 20):
            try:
                if time.monotonic() - tried > _PUBLISH_SECONDS and index.has_rested(run, _PUBLISH_SECONDS):
                    tried = time.monotonic()
                    run_steps(run, after)
            except Exception as error:
                warn(f"{step} goes on, but its results are not reaching the index: {error}")

    (beside := threading.Thread(target=publish, daemon=True)).start()
    try:
        done = run_steps(run, [step])
    finally:
        ended.set()
    beside.join()
    return done


def _depth(step: str) -> int:
    return max((1 + _depth(earlier) for earlier in upstream(step)), default=0)


def _timed(run: Run, step: str) -> Counters:
    started = time.time()
    entry = {"collection": run.collection, "step": step, "started": started}
    try:
        _note_rules(run, definition(step))
        if run.settings.spark_master.startswith("spark://") and needs_spark(run, step):
            run.spark().range(1).count()  # waits for cores, so that no job holds a lease while it has none
        counters = definition(step).work(run)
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


def _note_rules(run: Run, step: Step) -> None:
    """A collection's first step notes the rules of the later ones too, since another run may do those for it."""
    steps = [step] if step.shared else [other for other in _DEFINITIONS.values() if run.collection and not other.shared]
    versions = {(other.name, other.scope(run.collection)): other.version(run.settings) for other in steps}
    rule_versions.put_missing(run.store.ledger, versions)


def explain(run: Run, step: str, error: Exception) -> UserError | None:
    """Spark wraps an error of the machine in pages of traceback, so it is known by its words."""
    if isinstance(error, UserError):
        return down.explained(run.settings, error)
    text = str(error)
    if any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        return UserError(
            f"The disk is full: {step} could not write to {run.settings.store} or to {run.settings.home}. "
            "Nothing that was stored is lost. Free some space and run again."
        )
    if re.search("DamagedFile|CRC checksum|ChecksumException|CANNOT_READ_FILE_FOOTER|ParquetDecodingException", text):
        return UserError(f"A file of the store is damaged, so {step} stopped. `imgsearch verify` makes it again.")
    if "OutOfMemoryError" in text:
        return UserError(f"Spark ran out of memory in {step}. Raise the setting spark_memory and run again.")
    log = run.settings.home / "logs" / "spark.log"
    going_on = "Nothing that was stored is lost, and running again goes on from there."
    if death.has_died():
        return UserError(
            f"Spark died in {step}, most likely killed for want of memory: free some, or lower the setting "
            f"spark_memory. {log} may say more. {going_on}"
        )
    if "Python worker exited unexpectedly" in text:
        return UserError(
            f"Spark's workers died again and again in {step}, most likely killed for want of memory: free some, or "
            f"give spark_master fewer cores. {log} may say more. {going_on}"
        )
    return None

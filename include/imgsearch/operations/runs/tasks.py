"""What Airflow's tasks do, with no word of Airflow. This file is also the application that spark-submit runs."""

import json
import os
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.core.masking import mask_logs
from imgsearch.core.progress import say
from imgsearch.core.settings import load_settings
from imgsearch.operations.maintenance import clean
from imgsearch.operations.runs import backfill
from imgsearch.operations.runs.context import is_small_job, open_run
from imgsearch.services import programs, solr
from imgsearch.spark import class_archive
from imgsearch.spark.session import spark_conf, spark_environment
from imgsearch.spark.worker_daemon import drop_spark_archives
from imgsearch.steps import flow
from imgsearch.steps.run import Counters, Run
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.ledger.report import collection_report, refusal

CLEAN = "clean"

_FAILED_FILES_SHOWN = 20  # XCom is for summaries
_MODEL_SECONDS = 3600  # the collection's next run, with its new files, waits for this one


@dataclass(frozen=True)
class Submission:
    application: str
    arguments: list[str]
    conf: dict[str, str]
    environment: dict[str, str]


def begin(run: Run, request: backfill.Request) -> tuple[Counters, list[str]]:
    """Upgrades the home if that is due, and does discover. Returns its counters and the steps that have to follow."""
    with run.store.ledger.transaction() as change:
        refusal(run.collection).put(change, None)
    backfill.prepare(run, request)
    counters = perform(run, "discover") if "discover" in request.steps else {}
    later = [step for step in request.steps if step != "discover"]
    if not counters.get("bad_sources") and not any(flow.has_work(run, step) for step in later):
        return counters, []
    if not run.settings.solr_url:
        solr.start(run.settings)  # it gets ready while Spark works
    return counters, later


def refuse(run: Run, why: str) -> None:
    """Notes a trigger form that could not be followed, so that `status` and the Collections page tell of it."""
    with run.store.ledger.transaction() as change:
        refusal(run.collection).put(change, (time.time(), why))


def was_left(run: Run, step: str) -> bool:
    """Tells whether a model has work that was asked for. Images that were ingested without scores stay so."""
    if step == "classify":
        return backlog_queue.queued(run.store.ledger, step) > 0
    return flow.has_work(run, step)


def go_on(run: Run, step: str) -> Counters:
    """Runs a model until its time limit, and then the steps that take its rows to the index."""
    counters = _run_model(run, step)
    flow.run_steps(run, flow.downstream(step)[1:])
    return counters


def has_work(run: Run, step: str) -> bool:
    return step == CLEAN or flow.has_work(run, step)


def needs_spark(run: Run, step: str) -> bool:
    return clean.needs_spark(run) if step == CLEAN else flow.needs_spark(run, step)


def perform(run: Run, step: str) -> Counters:
    if step == CLEAN:
        return clean.clean(run)
    if flow.definition(step).trailing:
        return go_on(run, step)
    if flow.definition(step).gradual:
        return _run_model(run, step)
    return flow.run_together(run, [step]).get(step, {})


def submission(run: Run, step: str, outcome: Path) -> Submission:
    """Says how to `perform` a step under spark-submit. It leaves its counters, or its error, in the file `outcome`."""
    environment = spark_environment(programs.java_home(run.settings))
    environment["PATH"] = os.pathsep.join([f"{environment['SPARK_HOME']}/bin", os.environ.get("PATH", os.defpath)])
    environment["PYTHONSAFEPATH"] = "1"  # or a module beside this file could hide one of Python's own
    conf = spark_conf(run.settings, small_job=is_small_job(run.store, run.collection))
    conf = class_archive.shared(run.settings, conf, environment)
    return Submission(__file__, [step, str(outcome), *filter(None, [run.collection])], conf, environment)


def read_outcome(outcome: Path) -> Counters:
    outcome_json = json.loads(outcome.read_text())
    if "error" in outcome_json:
        raise UserError(outcome_json["error"])
    return dict(outcome_json["counters"])


def summary(run: Run) -> dict[str, Any]:
    report = collection_report(run.store.ledger, run.collection)
    failed = [{"url": file["url"], "error": file["error"]} for file in report["archives"] if file["state"] == "failed"]
    kept = {name: report[name] for name in ("files", "records", "images", "warnings")}
    return kept | {"failed_files": failed[:_FAILED_FILES_SHOWN]}


def _run_model(run: Run, step: str) -> Counters:
    return flow.run_gradual(replace(run, most_seconds=_MODEL_SECONDS), step, flow.downstream(step)[1:]).get(step, {})


def _main(step: str, outcome: str, collection: str = "") -> int:
    mask_logs()
    drop_spark_archives()
    outcome_json: dict[str, Any]
    try:
        with open_run(load_settings(), collection) as run:
            outcome_json = {"counters": perform(run, step)}
    except UserError as error:
        say(f"Error: {error}")
        outcome_json = {"error": str(error)}
    Path(outcome).write_text(json.dumps(outcome_json))
    return int("error" in outcome_json)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))

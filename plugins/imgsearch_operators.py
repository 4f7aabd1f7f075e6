"""The operators of the DAGs. A task does the step of its id, unless told another. Its XCom is the step's counters.

The operations are imported when a task runs, so that parsing a DAG stays quick.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException, DownstreamTasksSkipped

from imgsearch.core.errors import UserError
from imgsearch.core.masking import masked, masked_traceback
from imgsearch.core.settings import load_settings

if TYPE_CHECKING:
    from imgsearch.operations.runs.backfill import Request
    from imgsearch.steps.run import Run

EARLY_INDEX = "index_texts"  # the index step, done once without waiting for the model

_CONNECTION = "imgsearch_spark"
_NO_WORK = "This step has nothing to do."


class StepOperator(BaseOperator):
    """Does a step in the task's own process."""

    def __init__(self, *, collection: str, step: str = "", worker: int = 0, **options: Any) -> None:
        super().__init__(**options)
        self.collection = collection
        self.step = step or self.task_id
        self.worker = worker

    def execute(self, context: Context) -> Any:
        from imgsearch.operations.runs import tasks

        with _open(self.collection) as run:
            if not tasks.has_work(run, self.step):
                raise AirflowSkipException(_NO_WORK)
            return tasks.perform(run, self.step)


class BacklogOperator(StepOperator):
    """Goes on with what a model has left, and sends the results to the index."""

    def execute(self, context: Context) -> Any:
        from imgsearch.operations.runs import tasks

        with _open(self.collection) as run:
            if not tasks.was_left(run, self.step):
                raise AirflowSkipException(_NO_WORK)
            return tasks.go_on(run, self.step)


class DiscoverOperator(StepOperator):
    """Acts on the trigger form and looks for files. It skips the tasks that are not needed, so they take no worker."""

    def execute(self, context: Context) -> Any:
        from imgsearch.operations.runs import tasks

        with _open(self.collection, retry_failed=context["dag_run"].run_type == "manual") as run:
            try:
                request = _request(context)
            except AirflowFailException as error:
                tasks.refuse(run, str(error))
                raise
            counters, steps = tasks.begin(run, request)
        needed = {self.task_id, *steps, *(["report"] if steps else [])}
        needed |= {EARLY_INDEX} if {"classify", "index"} <= needed else set()
        if unneeded := [task for task in self.dag.tasks if task.task_id not in needed]:
            context["ti"].xcom_push("return_value", counters)
            # SkipMixin would pass over mapped tasks, each of which must be named with its index.
            workers = range(load_settings().classify_tasks)
            skipped = [(task.task_id, at) for task in unneeded for at in (workers if task.is_mapped else [-1])]
            raise DownstreamTasksSkipped(tasks=skipped)
        return counters


class ReportOperator(StepOperator):
    """Sums up the collection, and turns the run red if a file or a source failed."""

    def execute(self, context: Context) -> Any:
        from imgsearch.operations.runs import backfill, tasks

        with _open(self.collection) as run:
            summary = tasks.summary(run)
            problem = backfill.problem(run.store.ledger, self.collection, _request(context))
        if problem:
            context["ti"].xcom_push("return_value", summary)
            raise AirflowFailException(masked(problem))
        return summary


class SparkStepOperator(SparkSubmitOperator):
    """Does a step under spark-submit, configured by the home's settings as `imgsearch ingest` is."""

    def __init__(self, *, collection: str, step: str = "", **options: Any) -> None:
        super().__init__(conn_id=_CONNECTION, name=f"imgsearch {options['task_id']} {collection}".strip(), **options)
        self.collection = collection
        self.step = step or self.task_id

    def execute(self, context: Context) -> Any:
        from imgsearch.operations.runs import tasks

        with _open(self.collection) as run, TemporaryDirectory(prefix="imgsearch-") as folder:
            if not tasks.has_work(run, self.step):
                raise AirflowSkipException(_NO_WORK)
            if not tasks.needs_spark(run, self.step):
                return tasks.perform(run, self.step)
            outcome = Path(folder) / "outcome.json"
            job = tasks.submission(run, self.step, outcome)
            self.application = job.application
            self.application_args = job.arguments
            self.conf = job.conf
            self.env_vars = job.environment
            # The hook takes the master only from a connection.
            master = {"conn_type": "spark", "host": job.conf["spark.master"]}
            os.environ[f"AIRFLOW_CONN_{_CONNECTION.upper()}"] = json.dumps(master)
            try:
                super().execute(context)
            except AirflowException:
                if not outcome.exists():
                    raise
            return tasks.read_outcome(outcome)


@contextmanager
def _open(collection: str, *, retry_failed: bool = False) -> Iterator["Run"]:
    from imgsearch.operations.runs.context import open_run

    try:
        # Airflow would show each line of progress on standard error as an error.
        with redirect_stderr(sys.stdout), open_run(load_settings(), collection, retry_failed=retry_failed) as run:
            yield run
    except UserError as error:
        raise AirflowException(str(error)) from None
    except AirflowException:
        raise
    except Exception as error:  # Airflow would log it, and its causes, with their URLs whole
        raise AirflowException(masked_traceback(error)) from None


def _request(context: Context) -> "Request":
    from imgsearch.operations.runs.backfill import Request

    names = [field.name for field in fields(Request)]
    if unknown := sorted(set(context["params"]) - set(names)):
        raise AirflowFailException(f"The run has an unknown option {unknown[0]!r}. Use {', '.join(names)}.")
    try:
        return Request(**{name: context["params"][name] for name in names})
    except UserError as error:
        raise AirflowFailException(str(error)) from None

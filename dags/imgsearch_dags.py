"""A DAG for each registered collection, and two for all of them. Parsing reads only the settings and the registry."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from inspect import getdoc
from typing import Any

from airflow.sdk import DAG, BaseOperator, Param, get_parsing_context
from imgsearch_notifiers import notifiers
from imgsearch_operators import (
    EARLY_INDEX,
    BacklogOperator,
    DiscoverOperator,
    ReportOperator,
    SparkStepOperator,
    StepOperator,
)

from imgsearch.core import registry
from imgsearch.core.settings import load_settings
from imgsearch.operations.maintenance import clean
from imgsearch.services.airflow_setup import dag_id, pool
from imgsearch.steps import flow

DAILY = "imgsearch-daily"  # the hyphen keeps it apart from a collection named daily
BACKLOG = "imgsearch-backlog"

_settings = load_settings()

_COMMON: dict[str, Any] = {
    "start_date": datetime(1990, 1, 1, tzinfo=UTC),  # before any crawl, so that a backfill may name any date
    "catchup": False,
    "max_active_runs": 1,
    "on_failure_callback": notifiers(_settings) or None,
    "default_args": {
        "owner": "imgsearch",
        "retries": 2,
        "retry_delay": timedelta(seconds=15),
        "retry_exponential_backoff": 3.0,
        "trigger_rule": "none_failed",  # a step with nothing to do is skipped, and the next may still have work
    },
}


def _form() -> dict[str, Param]:
    """Returns the fields of `backfill.Request`. That checks the dates, since Airflow would answer with a pattern."""
    date: dict[str, Any] = {"type": ["null", "string"], "section": "Read again the files of some crawl dates"}
    return {
        "only_failed_files": Param(
            False,
            type="boolean",
            title="Only failed files",
            description="Partial ones too, and no new ones.",
        ),
        "only_outdated": Param(
            False,
            type="boolean",
            title="Only what older rules made",
            description="Do it again by the present rules. This takes no other choice.",
        ),
        "start_from": Param(
            "discover",
            type="string",
            enum=list(flow.STEPS),
            title="Start from step",
            description="discover does only what is new. Any other step is done again, with those that depend on it.",
        ),
        "skip_classification": Param(
            False, type="boolean", title="Skip classification", description="Safe search hides images with no score."
        ),
        "crawled_from": Param(
            None, title="Crawled from", description="The year first: 2009, 2009-03 or 2009-03-01", **date
        ),
        "crawled_to": Param(None, title="Crawled to", description="To the end of this year, month or day", **date),
    }


def _task(step: str, collection: str = "", task_id: str = "", operator: Any = None) -> Any:
    declared = flow.definition(step)
    if step == "discover":
        operator = DiscoverOperator
    elif operator is None:
        operator = SparkStepOperator if declared.needs_spark else StepOperator
    options: dict[str, Any] = {"collection": collection, "step": step, "queue": declared.queue, "doc_md": declared.doc}
    if declared.gradual:
        workers = [*range(_settings.classify_tasks)]
        return operator.partial(task_id=step, pool=pool(step), **options).expand(worker=workers)
    return operator(task_id=task_id or step, **options)


def _wired(steps: Sequence[str], collection: str = "") -> list[BaseOperator]:
    """Makes a task for each step, after those that write what it reads. Returns the tasks that nothing follows."""
    tasks = {step: _task(step, collection) for step in steps}
    for step, task in tasks.items():
        task.set_upstream([tasks[earlier] for earlier in flow.upstream(step) if earlier in tasks])
    if any(flow.definition(step).gradual for step in steps):
        quick = [tasks[step] for step in flow.upstream("index") if not flow.definition(step).gradual]
        quick >> _task("index", collection, EARLY_INDEX) >> tasks["index"]
    return [task for task in tasks.values() if not task.downstream_task_ids]


def _collection_dag(entry: registry.Entry) -> None:
    """Makes a collection's images searchable, from its ARC, WARC and WACZ files to Solr.

    Each task asks the ledger what is left, and is skipped if nothing is. A scheduled run reads new and changed files.
    One that you trigger also tries failed files again, and its form can have a step or a period done again.
    """
    with DAG(
        dag_id(entry.name),
        description=f"Makes the images of {entry.name} searchable",
        doc_md=getdoc(_collection_dag),
        schedule=entry.schedule,
        params=_form(),
        tags={"imgsearch", "collection"},
        **_COMMON,
    ):
        last = _wired(flow.STEPS, entry.name)
        last >> ReportOperator(task_id="report", collection=entry.name, retries=0, doc_md=getdoc(ReportOperator))


def _daily_dag() -> None:
    """Indexes what has left the embargo or was blocked, in every collection, and then cleans the store."""
    with DAG(
        DAILY,
        description="Lets the embargo roll, then cleans the store",
        doc_md=getdoc(_daily_dag),
        schedule="5 0 * * *",
        tags={"imgsearch", "embargo"},
        **_COMMON,
    ):
        _wired(flow.downstream("merge")) >> SparkStepOperator(task_id="clean", collection="", doc_md=clean.__doc__)


def _backlog_dag() -> None:
    """Goes on scoring and reading the images that a collection's run left at its time limit."""
    with DAG(
        BACKLOG,
        description="Works off what waits for the models",
        doc_md=getdoc(_backlog_dag),
        schedule="35 * * * *",
        tags={"imgsearch", "models"},
        **_COMMON,
    ):
        for step in flow.MODEL_STEPS:
            _task(step, operator=BacklogOperator)


# A task parses this file too, and needs only its own DAG.
_wanted = get_parsing_context().dag_id
for _entry in registry.entries(_settings.home):
    if _wanted in (None, dag_id(_entry.name)):
        _collection_dag(_entry)
if _wanted in (None, DAILY):
    _daily_dag()
if _wanted in (None, BACKLOG):
    _backlog_dag()

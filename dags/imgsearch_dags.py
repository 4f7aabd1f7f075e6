"""A DAG for each registered collection, and the daily one. Parsing reads the home's registry files and nothing else."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, BaseOperator, Param, chain, get_parsing_context
from imgsearch_operators import DiscoverOperator, ReportOperator, SparkStepOperator, StepOperator

from imgsearch.core import registry
from imgsearch.core.settings import load_settings
from imgsearch.services.airflow_setup import dag_id
from imgsearch.steps.flow import SPARK_STEPS, STEPS

DAILY = "imgsearch-daily"  # the hyphen keeps it apart from a collection named daily

_COMMON: dict[str, Any] = {
    "start_date": datetime(1990, 1, 1, tzinfo=UTC),  # before any crawl, so that a backfill may name any date
    "catchup": False,
    "max_active_runs": 1,
    "default_args": {
        "owner": "imgsearch",
        "retries": 2,
        "retry_delay": timedelta(seconds=15),
        "retry_exponential_backoff": 3.0,
        "trigger_rule": "none_failed",  # a step with nothing to do is skipped, and the next may still have work
    },
}


def _form() -> dict[str, Param]:
    """The fields of imgsearch.operations.backfill.Request."""
    date: dict[str, Any] = {"type": ["null", "string"], "section": "Read again the files of some crawl dates"}
    return {
        "only_failed_files": Param(
            False, type="boolean", title="Only failed files", description="Try them again, and look for no new ones."
        ),
        "start_from": Param(
            "discover",
            type="string",
            enum=list(STEPS),
            title="Start from step",
            description="discover does only what is new. Any other step is done again, and later ones follow it.",
        ),
        "skip_classification": Param(
            False, type="boolean", title="Skip classification", description="Safe search hides images with no score."
        ),
        "crawled_from": Param(None, title="Crawled from", description="2009, 2009-03 or 2009-03-01", **date),
        "crawled_to": Param(None, title="Crawled to", description="To the end of this year, month or day", **date),
    }


def _task(step: str, collection: str = "") -> BaseOperator:
    if step == "discover":
        return DiscoverOperator(task_id=step, collection=collection)
    if step in (*SPARK_STEPS, "clean"):
        return SparkStepOperator(task_id=step, collection=collection)
    return StepOperator(task_id=step, collection=collection, queue="gpu" if step == "classify" else "default")


def _collection_dag(entry: registry.Entry) -> None:
    with DAG(
        dag_id(entry.name),
        description=f"Makes the images of {entry.name} searchable",
        schedule=entry.schedule,
        params=_form(),
        tags={"imgsearch", "collection"},
        **_COMMON,
    ):
        tasks = {step: _task(step, entry.name) for step in STEPS}
        chain(*tasks.values(), ReportOperator(task_id="report", collection=entry.name, retries=0))
        tasks["merge"] >> tasks["index"]  # classify may be skipped from the start


def _daily_dag() -> None:
    with DAG(
        DAILY,
        description="Lets the embargo roll, then cleans the store",
        schedule="5 0 * * *",
        tags={"imgsearch", "embargo"},
        **_COMMON,
    ):
        chain(*map(_task, ("merge", "index", "warm_up", "clean")))


# A task parses this file too, and needs only its own DAG.
_wanted = get_parsing_context().dag_id
for _entry in registry.entries(load_settings().home):
    if _wanted in (None, dag_id(_entry.name)):
        _collection_dag(_entry)
if _wanted in (None, DAILY):
    _daily_dag()

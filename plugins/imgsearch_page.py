"""The ledger as a page inside Airflow. A user sees the collections whose DAGs Airflow lets them see."""

from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagModel, DagRun, TaskInstance
from airflow.utils.session import create_session
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.templating import Jinja2Templates
from sqlalchemy import func, select

from imgsearch.core import registry
from imgsearch.core.errors import UserError
from imgsearch.core.settings import load_settings
from imgsearch.services.airflow_setup import dag_id
from imgsearch.store.ledger import catalog, schema
from imgsearch.store.ledger.database import Ledger
from imgsearch.store.ledger.report import collection_report, summary
from imgsearch.store.store import open_store

_FLAWED_SHOWN = 200

app = FastAPI(openapi_url=None)

_templates = Jinja2Templates(Path(__file__).with_name("templates"))
_templates.env.filters["number"] = "{:,}".format
_templates.env.filters["when"] = lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"
_templates.env.globals["dag_id"] = dag_id


@app.get("/")
def overview(request: Request, user: GetUserDep) -> Response:
    ledger = _ledger()
    newest = select(func.max(schema.runs.c.id)).group_by(schema.runs.c.collection)
    runs = {run.collection: run for run in ledger.rows(select(schema.runs).where(schema.runs.c.id.in_(newest)))}
    schedules = {entry.name: entry.schedule for entry in registry.entries(load_settings().home)}
    dags = _dags()
    rows = []
    for row in summary(ledger):
        name = row["name"]
        if _may(user, "GET", name):
            row |= {"schedule": schedules.get(name), "dag": dags[dag_id(name)], "last": runs.get(name)}
            rows.append(row | {"may_run": _may(user, "POST", name)})
    return _render(request, "overview.html", collections=rows)


@app.get("/{name}")
def collection(request: Request, name: str, user: GetUserDep) -> Response:
    if name not in {known.name for known in catalog.collections(_ledger())} or not _may(user, "GET", name):
        raise HTTPException(404, f"There is no collection {name}.")
    report = collection_report(_ledger(), name)
    flawed = sorted((file for file in report["archives"] if file["error"]), key=lambda file: file["state"])
    shown = {"flawed": flawed[:_FLAWED_SHOWN], "more": len(flawed[_FLAWED_SHOWN:]), "dag": _dags()[dag_id(name)]}
    return _render(request, "collection.html", report=report, may_run=_may(user, "POST", name), **shown)


@app.exception_handler(HTTPException)
def _refused(request: Request, error: HTTPException) -> Response:
    log_in = error.status_code in (401, 403)
    return _render(request, "problem.html", error.status_code, message=error.detail, log_in=log_in)


@app.exception_handler(UserError)
def _broken(request: Request, error: UserError) -> Response:
    return _render(request, "problem.html", 503, message=str(error))


@cache
def _ledger() -> Ledger:
    return open_store(load_settings()).ledger


def _dags() -> dict[str, dict[str, Any]]:
    """Returns how each DAG stands in Airflow. The ledger hears of a step only when it ends."""
    dags = defaultdict[str, dict[str, Any]](dict)
    busy = TaskInstance.state.in_(("queued", "running", "up_for_retry"))
    ended = select(func.max(DagRun.id)).where(DagRun.state.in_(("success", "failed"))).group_by(DagRun.dag_id)
    recent = DagRun.state.in_(("queued", "running")) | DagRun.id.in_(ended)
    with create_session() as session:
        for paused in session.scalars(select(DagModel.dag_id).where(DagModel.is_paused)):
            dags[paused]["paused"] = True
        for dag, state in session.execute(select(DagRun.dag_id, DagRun.state).where(recent)):
            dags[dag][state] = True
        for task in session.execute(select(TaskInstance.dag_id, TaskInstance.task_id, TaskInstance.state).where(busy)):
            dags[task.dag_id]["doing"] = f"{task.task_id} is {task.state.replace('_', ' ')}"
    return dags


def _may(user: Any, method: Any, name: str) -> bool:
    details = DagDetails(id=dag_id(name), team_name=DagModel.get_team_name(dag_id(name)))
    return get_auth_manager().is_authorized_dag(
        method=method, user=user, access_entity=DagAccessEntity.RUN, details=details
    )


def _render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    return _templates.TemplateResponse(request, template, values, status, headers={"Cache-Control": "no-store"})

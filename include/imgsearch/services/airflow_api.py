"""Starting and following a collection's runs through the REST API of this home's Airflow."""

import os
import time
from typing import Any
from urllib.parse import quote

import httpx

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.services import airflow_setup, processes
from imgsearch.services.airflow_setup import dag_id

SERVER = "airflow-api-server"

_NEW_DAG_SECONDS = 180


class Airflow:
    def __init__(self, url: str, password: str) -> None:
        self.url = url
        self._password = password
        self._client = httpx.Client(base_url=url, timeout=60, trust_env=False, transport=httpx.HTTPTransport(retries=3))

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        """`path` is below /api/v2. Returns None for what does not exist."""
        reply = self._send(method, f"/api/v2/{path}", body)
        if reply.status_code in (401, 403):  # not logged in yet, or for longer than a token lasts
            login = self._send("POST", "/auth/token", {"username": airflow_setup.USER, "password": self._password})
            self._client.headers["Authorization"] = f"Bearer {self._checked(login)['access_token']}"
            reply = self._send(method, f"/api/v2/{path}", body)
        return None if reply.status_code == 404 and method == "GET" else self._checked(reply)

    def check_ready(self, collection: str) -> None:
        """Refuses a run that would stay queued for ever."""
        name = dag_id(collection)
        deadline = time.monotonic() + _NEW_DAG_SECONDS
        if not self._dag(name):
            say(f"Waiting for Airflow to read {name}", "dim")
        while not (dag := self._dag(name)):
            if time.monotonic() > deadline:
                raise UserError(f"Airflow has no DAG {name}. Run `imgsearch register {collection}` and `imgsearch up`.")
            time.sleep(1)
        if dag["is_paused"]:
            raise UserError(f"The DAG {name} is paused. Run `imgsearch airflow dags unpause {name}`, or add --here.")

    def trigger(self, collection: str, form: dict[str, Any]) -> str:
        """Returns the id of the run."""
        run = self.call("POST", f"dags/{dag_id(collection)}/dagRuns", {"logical_date": None, "conf": form})
        return str(run["dag_run_id"])

    def progress(self, collection: str, run: str) -> tuple[str, str]:
        """Returns the state of the run, and what its tasks are doing."""
        path = f"dags/{dag_id(collection)}/dagRuns/{quote(run, safe='')}"
        state = (self.call("GET", path) or {"state": "failed"})["state"]
        if state != "running":
            return state, state
        tasks = self.call("GET", f"{path}/taskInstances")["task_instances"]
        over = sum(task["state"] in ("success", "skipped") for task in tasks)
        busy = (task for task in tasks if task["state"] in ("queued", "running", "up_for_retry"))
        doing = ", ".join(f"{task['task_id']} {task['state'].replace('_', ' ')}" for task in busy)
        return state, doing and f"{doing} ({over} of {len(tasks)} tasks over)"

    def page(self, collection: str, run: str) -> str:
        return f"{self.url}/dags/{dag_id(collection)}/runs/{quote(run, safe='')}"

    def _dag(self, name: str) -> Any:
        dag = self.call("GET", f"dags/{name}")
        return None if not dag or dag["is_stale"] else dag

    def _send(self, method: str, path: str, body: dict[str, Any] | None) -> httpx.Response:
        try:
            return self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise UserError(f"Airflow at {self.url} does not answer: {error}. `imgsearch up` starts it.") from error

    def _checked(self, reply: httpx.Response) -> Any:
        if reply.is_error:
            raise UserError(f"Airflow answered {reply.status_code} to {reply.url}: {reply.text[:300]}")
        return reply.json()


def connect(settings: Settings) -> Airflow | None:
    """Returns None if Airflow is not up. A cluster's is wherever its workers are told to find it."""
    if settings.airflow_broker_url and (given := os.environ.get(airflow_setup.EXECUTION_URL)):
        url = given.rstrip("/").removesuffix("/execution")
    elif processes.running(settings.home, SERVER):
        url = f"http://127.0.0.1:{airflow_setup.port(settings)}"
    else:
        return None
    return Airflow(url, airflow_setup.password(settings))

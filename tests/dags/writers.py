"""Writes from Airflow's UI, while a task's heartbeats come in."""

import sqlite3
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import jwt

from imgsearch.services import airflow_setup


def writes_during_heartbeats(settings, url, token, dag, rounds=30):
    """Makes a finished task of `dag` count as running for a while. Returns the statuses of both kinds of request."""
    with closing(sqlite3.connect(settings.home / "airflow/airflow.db", timeout=60, isolation_level=None)) as database:
        task, state = database.execute("SELECT id, state FROM task_instance WHERE dag_id = ?", [dag]).fetchone()
        change = "UPDATE task_instance SET state = ?, hostname = 'here', pid = 1, last_heartbeat_at = NULL WHERE id = ?"
        database.execute(change, ["running", task])
        try:
            return _statuses(settings, url, token, dag, uuid.UUID(task), rounds)
        finally:
            database.execute(change, [state, task])


def _statuses(settings, url, token, dag, task, rounds):
    now = int(time.time())
    claims = {"sub": str(task), "aud": "urn:airflow.apache.org:task", "iat": now, "nbf": now, "exp": now + 600}
    secret = airflow_setup.environment(settings)["AIRFLOW__API_AUTH__JWT_SECRET"]
    heartbeat = ("PUT", f"/execution/task-instances/{task}/heartbeat", {"hostname": "here", "pid": 1})
    resume = ("PATCH", f"/api/v2/dags/{dag}?update_mask=is_paused", {"is_paused": False})

    def send(request, bearer):
        method, path, body = request
        with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {bearer}"}, timeout=120) as client:
            return Counter(client.request(method, path, json=body).status_code for _ in range(rounds))

    with ThreadPoolExecutor() as threads:
        return list(threads.map(send, [heartbeat, resume], [jwt.encode(claims, secret, "HS512"), token]))

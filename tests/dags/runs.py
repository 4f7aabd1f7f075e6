"""Following a running Airflow."""

import time
from urllib.parse import quote

import psutil


def wait_for(ready, seconds=900):
    deadline = time.monotonic() + seconds
    while not (found := ready()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(2)
    return found


def succeeds(home, *arguments):
    done = home.command(*arguments)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done


class Run:
    """A DAG run that has ended. `which` is its id, or its type if it is the only one."""

    def __init__(self, airflow, dag, which):
        def ended():
            runs = (airflow.call("GET", f"dags/{dag}/dagRuns") or {}).get("dag_runs", [])
            over = (run for run in runs if run["state"] in ("success", "failed"))
            return next((run for run in over if which in (run["dag_run_id"], run["run_type"])), None)

        run = wait_for(ended)
        self._airflow, self._path = airflow, f"dags/{dag}/dagRuns/{quote(run['dag_run_id'], safe='')}/taskInstances"
        self.state = run["state"]
        self.tasks = {task["task_id"]: task for task in airflow.call("GET", self._path)["task_instances"]}

    def tasks_in(self, state):
        return {name for name, task in self.tasks.items() if task["state"] == state}

    def xcom(self, task):
        entry = f"{self._path}/{task}/xcomEntries/return_value?map_index={self.tasks[task]['map_index']}"
        return self._airflow.call("GET", entry)["value"]


def processes_of(home):
    """Every live process that works in this home or was told of it, however it was started."""
    folder, found = str(home.settings.home), []
    for process in psutil.process_iter(["cwd", "environ", "cmdline", "status"]):
        facts = process.info
        words = [facts["cwd"] or "", (facts["environ"] or {}).get("IMGSEARCH_HOME", ""), *(facts["cmdline"] or ())]
        if facts["status"] != psutil.STATUS_ZOMBIE and any(f"{folder}/" in f"{word}/" for word in words):
            found.append(process)
    return found

"""Keeps Airflow's API server from locking itself out of SQLite.

A request that has written, such as a task's heartbeat, needs the server's event loop to get to its commit. Airflow
writes its audit log on that loop. If it does so in between, each waits for the other until SQLite's timeout.
"""

import asyncio
import math
from typing import Any

from airflow.plugins_manager import AirflowPlugin

_OWN_PATHS = ("/api/", "/auth/", "/execution/", "/ui/")


def _one_writer_at_a_time(app: Any) -> Any:
    from airflow.configuration import conf
    from airflow.models.revoked_token import RevokedToken
    from starlette.middleware.base import BaseHTTPMiddleware

    if not conf.get("database", "sql_alchemy_conn").startswith("sqlite"):
        return app
    # Any request may delete expired tokens, on the loop too. That is done now, and not again until the next start.
    RevokedToken.is_revoked("")
    RevokedToken._last_cleanup_time = math.inf
    turn = asyncio.Lock()

    async def dispatch(request: Any, call_next: Any) -> Any:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        if request.method in ("GET", "HEAD") or not path.startswith(_OWN_PATHS):
            return await call_next(request)
        await request.body()  # a slow client must not hold the turn
        async with turn:
            return await call_next(request)

    return BaseHTTPMiddleware(app, dispatch)


class SqlitePlugin(AirflowPlugin):
    name = "imgsearch_sqlite"
    fastapi_root_middlewares = [{"name": name, "middleware": _one_writer_at_a_time}]  # noqa: RUF012

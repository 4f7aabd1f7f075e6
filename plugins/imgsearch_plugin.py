"""Puts the ledger's page in Airflow's menu."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin


async def _page(scope: Any, receive: Any, send: Any) -> None:
    from imgsearch_page import app  # late, since every task loads the plugins too

    await app(scope, receive, send)


class ImgsearchPlugin(AirflowPlugin):
    name = "imgsearch"
    fastapi_apps = [{"name": "imgsearch", "app": _page, "url_prefix": "/imgsearch"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": "Collections", "href": "imgsearch/", "destination": "nav", "url_route": "collections"}
    ]

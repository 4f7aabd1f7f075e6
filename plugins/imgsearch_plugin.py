"""Puts the ledger's page in Airflow's menu."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin


async def _page(scope: Any, receive: Any, send: Any) -> None:
    from imgsearch_page import app  # late, since every task loads the plugins too

    await app(scope, receive, send)


def _with_slash(app: Any) -> Any:
    """Without its last slash, the page's address would go to Airflow's own pages."""

    async def redirecting(scope: Any, receive: Any, send: Any) -> None:
        from starlette.responses import RedirectResponse

        bare = scope.get("path", "").removeprefix(scope.get("root_path", "")) == "/imgsearch"
        await (RedirectResponse("imgsearch/") if bare else app)(scope, receive, send)

    return redirecting


class ImgsearchPlugin(AirflowPlugin):
    name = "imgsearch"
    fastapi_apps = [{"name": "imgsearch", "app": _page, "url_prefix": "/imgsearch"}]  # noqa: RUF012
    fastapi_root_middlewares = [{"name": "imgsearch", "middleware": _with_slash}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": "Collections", "href": "imgsearch/", "destination": "nav", "url_route": "collections"}
    ]

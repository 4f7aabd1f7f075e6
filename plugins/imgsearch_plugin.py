"""Puts the Collections page and the curator's desk in Airflow's menu."""

from importlib import import_module
from typing import Any

from airflow.plugins_manager import AirflowPlugin

# Each page's name, address and module.
_PAGES = [("Collections", "imgsearch", "imgsearch_page"), ("Curator's desk", "imgsearch-desk", "imgsearch_desk")]
_ROUTES = {"imgsearch": "collections", "imgsearch-desk": "desk"}


def _app_of(module: str) -> Any:
    """The module is imported at the first request, since every task loads the plugins too."""

    async def app(scope: Any, receive: Any, send: Any) -> None:
        await import_module(module).app(scope, receive, send)

    return app


def _with_slash(app: Any) -> Any:
    """Without its last slash, a page's address would go to Airflow's own pages."""

    async def redirecting(scope: Any, receive: Any, send: Any) -> None:
        from starlette.responses import RedirectResponse

        path = scope.get("path", "").removeprefix(scope.get("root_path", "")).removeprefix("/")
        await (RedirectResponse(f"{path}/") if path in _ROUTES else app)(scope, receive, send)

    return redirecting


class ImgsearchPlugin(AirflowPlugin):
    name = "imgsearch"
    fastapi_apps = [  # noqa: RUF012
        {"name": path, "app": _app_of(module), "url_prefix": f"/{path}"} for _, path, module in _PAGES
    ]
    fastapi_root_middlewares = [{"name": "imgsearch", "middleware": _with_slash}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": name, "href": f"{path}/", "destination": "nav", "url_route": _ROUTES[path]} for name, path, _ in _PAGES
    ]

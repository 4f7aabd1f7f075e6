"""Airflow's simple manager knows only roles. This one also keeps one DAG from the user `guest`."""

from airflow.api_fastapi.auth.managers.simple import simple_auth_manager


class SimpleAuthManager(simple_auth_manager.SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **asked):
        barred = user.username == "guest" and details and details.id == "imgsearch_broken"
        return not barred and super().is_authorized_dag(user=user, details=details, **asked)

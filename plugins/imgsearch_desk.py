"""The curator's desk inside Airflow: who may use it, and how it makes the index catch up."""

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.exceptions import DagNotFound
from airflow.models import DagModel, DagRun
from airflow.utils.state import DagRunState
from airflow.utils.types import DagRunTriggeredByType
from fastapi import HTTPException

from imgsearch.core.settings import load_settings
from imgsearch.operations.takedown.desk import create_desk

RESOURCE = "Curator's desk"

_DAILY = "imgsearch-daily"


def _curator(user: GetUserDep) -> str:
    """Airflow's simple manager gives every custom view to every user, so there the setting `curators` is the right."""
    if isinstance(user, SimpleAuthManagerUser):
        has_right = (user.role or "").upper() == "ADMIN" or user.get_name() in load_settings().curators
    else:
        has_right = get_auth_manager().is_authorized_custom_view(method="PUT", resource_name=RESOURCE, user=user)
    if not has_right:
        raise HTTPException(403, "The desk is for curators. An administrator can give you that right.")
    return user.get_name()


def _catch_up(user: str) -> bool:
    """Runs the daily DAG, which merges and indexes. The curator needs no right to it, and one waiting run will do."""
    try:
        if not DagRun.find(dag_id=_DAILY, state=DagRunState.QUEUED):
            trigger_dag(_DAILY, triggered_by=DagRunTriggeredByType.UI, triggering_user_name=user)
    except DagNotFound:
        return False
    daily = DagModel.get_dagmodel(_DAILY)
    return bool(daily and not daily.is_paused)


app = create_desk(load_settings(), _curator, _catch_up)

"""Telling a person that a DAG run has failed: by a webhook, by mail, or both, as the settings say."""

from typing import Any

from airflow.sdk import BaseNotifier, Context

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings

_TEXT = (
    "imgsearch: the run {{ run_id }} of {{ dag.dag_id }} failed. `imgsearch status` and the Collections page say why."
)


class WebhookNotifier(BaseNotifier):
    """Posts JSON whose `text` is what Slack, Mattermost and Teams show."""

    template_fields = ("text",)

    def __init__(self, url: str, text: str) -> None:
        super().__init__()
        self.url = url
        self.text = text

    def notify(self, context: Context) -> None:
        import requests

        message = {"text": self.text, "dag": context["dag"].dag_id, "run": context["run_id"]}
        try:
            requests.post(self.url, json=message, timeout=30).raise_for_status()
        except requests.RequestException as error:  # its text quotes the URL, whose path is a webhook's secret
            cause = type(error).__name__ if error.response is None else f"status {error.response.status_code}"
            raise UserError(f"The message could not be posted to notify_url: {cause}.") from None


def notifiers(settings: Settings) -> list[Any]:
    chosen: list[Any] = [WebhookNotifier(settings.notify_url, _TEXT)] if settings.notify_url else []
    if address := settings.notify_email:
        from airflow.providers.smtp.notifications.smtp import SmtpNotifier

        subject = "imgsearch: {{ dag.dag_id }} failed"
        sender = address.replace(";", ",").partition(",")[0].strip()
        chosen.append(
            SmtpNotifier(to=address, from_email=sender, subject=subject, html_content=_TEXT.replace(" }}", " | e }}"))
        )
    return chosen

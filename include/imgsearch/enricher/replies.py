"""ACI-style XML replies, and the HTTP status that goes with each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from xml.sax.saxutils import escape

from imgsearch.enricher.document import Rejected, Unavailable, one_line
from imgsearch.enricher.envelopes import ACI_NAMESPACE
from imgsearch.enricher.imports import Outcome

_LONGEST_VALUE = 10_000


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    xml: str


def done(action: str, data: Mapping[str, object]) -> Reply:
    return _reply(HTTPStatus.OK, action, "SUCCESS", [f"    {_elements(data)}"] if data else [])


def failed(action: str, error: Rejected | Unavailable, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> Reply:
    status = HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, Unavailable) else status
    return _reply(status, action, "ERROR", [f"    {_error(error)}"])


def imported(outcomes: Sequence[Outcome], commit_failure: Rejected | Unavailable | None) -> Reply:
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    counts = {"accepted": len(outcomes) - len(failures), "rejected": len(failures)}
    lines = [_elements(counts), *map(_outcome, range(1, len(outcomes) + 1), outcomes)]
    status = HTTPStatus.OK if counts["accepted"] else HTTPStatus.UNPROCESSABLE_ENTITY
    if commit_failure:
        failures.append(commit_failure)
        lines.append(_error(type(commit_failure)(f"The documents were accepted, but not committed. {commit_failure}")))
    if any(isinstance(failure, Unavailable) for failure in failures):
        status = HTTPStatus.SERVICE_UNAVAILABLE
    return _reply(status, "ImportEnvelope", "ERROR" if failures else "SUCCESS", (f"    {line}" for line in lines))


def _outcome(number: int, outcome: Outcome) -> str:
    data = {
        "reference": outcome.reference,
        "status": "ERROR" if outcome.failure else "SUCCESS",
        "database": outcome.collection,
        "sections": outcome.sections or "",
        "warning": outcome.warning or "",
    }
    error = _error(outcome.failure) if outcome.failure else ""
    return f'<autn:envelope number="{number}">{_elements(data)}{error}</autn:envelope>'


def _error(error: Rejected | Unavailable) -> str:
    retry = "true" if isinstance(error, Unavailable) else "false"
    return f"<error>{_elements({'errorstring': error, 'retry': retry}, prefix='')}</error>"


def _elements(data: Mapping[str, object], prefix: str = "autn:") -> str:
    return "".join(
        f"<{prefix}{name}>{escape(one_line(str(value)[:_LONGEST_VALUE]))}</{prefix}{name}>"
        for name, value in data.items()
        if value != ""
    )


def _reply(status: HTTPStatus, action: str, response: str, data: Iterable[str]) -> Reply:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<autnresponse xmlns:autn="{ACI_NAMESPACE}">',
        f"  <action>{escape(one_line(action[:80].upper()))}</action>",
        f"  <response>{response}</response>",
        "  <responsedata>",
        *data,
        "  </responsedata>",
        "</autnresponse>\n",
    ]
    return Reply(status, "\n".join(lines))

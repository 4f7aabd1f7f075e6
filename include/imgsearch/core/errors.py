"""Errors whose message is meant for a person: what happened, to which file or setting, and what to do."""

from imgsearch.core.masking import masked


class UserError(Exception):
    """It is shown as one line, without a traceback, and with the secrets of URLs masked."""

    def __str__(self) -> str:
        return masked(super().__str__())


class SolrDown(UserError):
    """Solr did not answer. The same request may succeed later."""


class SolrRefused(UserError):
    """Solr answered with an error. Sending the same request again will not help."""


class BadRecord(Exception):
    """One record cannot be used. It is counted under `reason` and the file goes on."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

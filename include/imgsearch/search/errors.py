"""What a search can be refused for, besides Solr's own failures."""

from imgsearch.core.errors import UserError


class BadParameter(UserError):
    """The request cannot be answered as it is. The message names the parameter."""


class NotFound(UserError):
    """No such image may be shown. Whether it is blocked or was never there is not told."""

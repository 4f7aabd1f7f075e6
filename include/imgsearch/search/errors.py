"""The closed list of errors and hints that the public may read. docs/api.md lists their codes.

An exception's own message is for the operator, since it may name a host, a path or a password. It goes to the log or
the terminal, and the public gets the sentence of its code.
"""

from dataclasses import dataclass

from imgsearch.core.errors import SolrDown, SolrRefused, UserError


@dataclass(frozen=True)
class PublicError:
    code: str
    status: int
    sentence: str

    def as_json(self) -> dict[str, str]:
        return {"error": self.sentence, "code": self.code}


# These are the caller's own mistakes. The message tells only of the request, so it is the public sentence too.
_MISTAKES = {
    "bad_parameter": 400,
    "bad_date": 400,
    "query_too_long": 400,
    "bad_upload": 400,
    "example_expired": 400,
    "too_many_images": 400,
    "upload_too_large": 413,
}
_FAILURES = {
    "no_vectors": (400, "This archive has no vectors, so it cannot be searched by appearance or by a picture."),
    "no_vector": (400, "That image has no vector yet, so similar images cannot be found."),
    "token_needed": (401, "This route needs the archive's token."),
    "not_found": (404, "There is no such image to show."),
    "no_route": (404, "There is nothing at this address."),
    "bad_method": (405, "This address does not take that method."),
    "out_of_date": (409, "The archive has changed since that search. Search again."),
    "busy": (429, "Too many requests of this kind are running. Try again in a moment."),
    "internal": (500, "The server failed. Its log has the cause."),
    "no_index": (503, "Nothing has been indexed yet."),
    "index_unavailable": (503, "The search index is not answering. Try again later."),
    "model_unavailable": (503, "Search by appearance is not available now. Try again later."),
    "original_unavailable": (503, "The archive file that holds this image cannot be read."),
    "store_unavailable": (503, "The archive's store cannot be read. Try again later."),
}
CODES = (*_MISTAKES, *_FAILURES)
HINTS = {
    "no_index": "Nothing has been indexed yet.",
    "words_only": "Only the images' words were searched, since search by appearance is not available now.",
    "unclassified_hidden": "Safe search hid matching images that have not been classified. "
    "Add safe:off to the query to see everything.",
}


class CodedError(UserError):
    """An error that names its own entry in the list."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class BadParameter(CodedError):
    """The request cannot be answered as it is. The message names the parameter."""

    def __init__(self, message: str, code: str = "bad_parameter") -> None:
        super().__init__(message, code)


class NotFound(CodedError):
    """No such image may be shown. The message does not say whether it is blocked or was never there."""

    def __init__(self, message: str, code: str = "not_found") -> None:
        super().__init__(message, code)


def failure(code: str) -> PublicError:
    """Returns the entry of a code that has a fixed sentence."""
    return PublicError(code, *_FAILURES[code])


def for_public(error: BaseException) -> PublicError:
    """Returns all that the public may learn of an exception."""
    if isinstance(error, CodedError):
        if error.code in _MISTAKES:
            return PublicError(error.code, _MISTAKES[error.code], str(error))
        return failure(error.code)
    if isinstance(error, SolrDown | SolrRefused):
        return failure("index_unavailable")
    if isinstance(error, UserError | OSError):
        return failure("store_unavailable")
    return failure("internal")

"""Hides the passwords and signatures of URLs in text that goes to a log, a terminal or a page."""

import logging
import re
import sys
import traceback
from contextlib import suppress
from typing import Any

MASK = "***"

# A password may hold an @ or a /. Digits alone after the colon are a port.
_PASSWORD = re.compile(r"(://[^\s/:?#\[]*:)(?:[^\s/]*|(?!\d*[/?#])[^\s@]*)@")
_TOKEN_AS_USER = re.compile(r"(https?://)[^\s/:?#@]+@", re.IGNORECASE)
_AUTHORIZATION = re.compile(r"(authorization\W{1,6}(?:basic|bearer|low) )[^\s'\"]+", re.IGNORECASE)

# HTTP libraries quote a URL's path and query without its host, so a query is known by its question mark.
_QUERY = re.compile(r"(?<=\S)\?(?=[\w%])[^\s'\"<>]*[^\s'\"<>.,:;)]")
_ARCHIVE_FILE = re.compile(r"\.(w?arc|wacz|cdxj?|gz|zst|bz2|xz|paths|txt)$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"sig|token|secret|pass|pwd|credential|auth|key|hmac|hash|md5|policy|session|ticket|jwt|delegation|^hdn", re.I
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?:[\w=~-]|%2[BF]|%3D){16,}", re.IGNORECASE | re.ASCII)
_OWN_PARAMETERS = ("q", "image", "similar", "collection")  # their values may look random, and are no secret


def masked(text: str) -> str:
    """Returns `text` with each password, token and signature of a URL replaced by `***`."""
    text = _PASSWORD.sub(rf"\1{MASK}@", text)
    text = _TOKEN_AS_USER.sub(rf"\1{MASK}@", text)
    text = _AUTHORIZATION.sub(rf"\1{MASK}", text)
    return _QUERY.sub(_masked_query, text)


def masked_traceback(error: BaseException) -> str:
    return masked("".join(traceback.format_exception(error)))


def mask_logs() -> None:
    """Masks what this process logs from now on, and the traceback with which it may end."""
    logging.setLogRecordFactory(_masked_record)
    sys.excepthook = lambda kind, error, frames: sys.stderr.write(masked_traceback(error))


def _masked_query(query: re.Match[str]) -> str:
    """Servers name their signatures as they like, so the query of an archive file keeps only the names of files."""
    path_end = query.string[max(0, query.start() - 8) : query.start()]
    parameters = [parameter.partition("=") for parameter in query[0].removeprefix("?").split("&")]
    is_archive = _ARCHIVE_FILE.search(path_end) or any(_ARCHIVE_FILE.search(value) for _, _, value in parameters)
    shown = []
    for name, equals, value in parameters:
        if not equals:
            shown.append(MASK if is_archive and name and not _ARCHIVE_FILE.search(name) else name)
        elif _is_secret(name, value, bool(is_archive)):
            shown.append(f"{name}={MASK}")
        else:
            shown.append(f"{name}={value}")
    return "?" + "&".join(shown)


def _is_secret(name: str, value: str, of_archive: bool) -> bool:
    if _SECRET_NAME.search(name) or "?" in value:
        return True
    if _ARCHIVE_FILE.search(value):
        return False
    return of_archive or (name not in _OWN_PARAMETERS and bool(_RANDOM.fullmatch(value)))


def _masked_record(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    if isinstance(record.args, tuple):  # uvicorn's access log needs them one by one
        record.args = tuple(masked(value) if isinstance(value, str) else value for value in record.args)
    with suppress(TypeError, ValueError):  # arguments that do not fit the format are for the handler to report
        message = record.getMessage()
        if masked(message) != message:
            record.msg = masked(message)
            record.args = ()
    if record.exc_info and record.exc_info[1]:
        record.exc_text = masked_traceback(record.exc_info[1]).rstrip()
    return record

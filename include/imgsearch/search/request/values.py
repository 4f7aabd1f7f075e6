"""Reads choices, switches, digests and dates from the ways that people and clients write them."""

import calendar
import re
from collections.abc import Collection
from datetime import datetime

from imgsearch.search.errors import BadParameter

SWITCH = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
TIME = re.compile(r"(\d{4})(?:[-/]?(\d\d)(?:[-/]?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?Z?)?)?)?", re.A)
_SPELLINGS = {"small": "sm", "medium": "md", "large": "lg", "grey": "gray"}


def choice(name: str, text: str, among: Collection[str]) -> str:
    value = _SPELLINGS.get(text.lower(), text.lower())
    if value not in among:
        raise BadParameter(f"{name} cannot be {text[:80]!r}. Use one of: {', '.join(among)}.")
    return value


def switch(name: str, text: str) -> bool:
    return SWITCH[choice(name, text, SWITCH)]


def digest(name: str, text: str) -> str:
    if not (match := re.fullmatch(r"(?:sha-?256:)?([0-9a-f]{64})", text.strip().lower())):
        raise BadParameter(f"{name} must be an image's digest, 64 hexadecimal digits, not {text[:80]!r}.")
    return match[1]


def time(name: str, text: str, *, end: bool) -> int:
    """Returns the first second of the period that `text` names, or with `end` its last, as yyyyMMddHHmmss."""
    try:
        if not (match := TIME.fullmatch(text)):
            raise ValueError(text)
        given = [int(part) for part in match.groups() if part]
        month = given[1] if len(given) > 1 else 12
        last_day = calendar.monthrange(given[0], month)[1]
        defaults = (12, last_day, 23, 59, 59) if end else (1, 1, 0, 0, 0)
        year, month, day, hour, minute, second = *given, *defaults[len(given) - 1 :]
        return int(f"{datetime(year or 1, month, day, hour, minute, second):%Y%m%d%H%M%S}")
    except ValueError:
        raise BadParameter(
            f"{name} is {text[:80]!r}, which is no date. Write yyyy or yyyyMMddHHmmss.", "bad_date"
        ) from None

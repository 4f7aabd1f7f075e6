"""The values of filters, from the ways that people and clients write them."""

import calendar
import re
from collections.abc import Callable, Collection
from datetime import datetime

from imgsearch.core.text import storable
from imgsearch.core.urls import host_of, site_of
from imgsearch.images.color import COLORS
from imgsearch.index.documents import SIZES
from imgsearch.search.errors import BadParameter

MAX_VALUES = 200
KINDS = ("photo", "drawing")

_MAX_VALUE_LENGTH = 2000
_SPELLINGS = {"small": "sm", "medium": "md", "large": "lg", "grey": "gray"}
_SUBTYPES = {"jpg": "jpeg", "svg": "svg+xml", "svg xml": "svg+xml", "tif": "tiff", "ico": "x-icon"}
_SUBTYPES |= {"heif": "heic", "j2k": "jp2", "jpeg2000": "jp2"}
SWITCH = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
TIME = re.compile(r"(\d{4})(?:[-/]?(\d\d)(?:[-/]?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?Z?)?)?)?", re.A)


def choice(name: str, text: str, among: Collection[str]) -> str:
    value = _SPELLINGS.get(text.lower(), text.lower())
    if value not in among:
        raise BadParameter(f"{name} cannot be {text[:80]!r}. Use one of: {', '.join(among)}.")
    return value


def digest(name: str, text: str) -> str:
    if not (found := re.fullmatch(r"(?:sha-?256:)?([0-9a-f]{64})", text.strip().lower())):
        raise BadParameter(f"{name} must be an image's digest, 64 hexadecimal digits, not {text[:80]!r}.")
    return found[1]


def time(name: str, text: str, *, end: bool) -> int:
    """The first second of the period that `text` names, or with `end` its last, as yyyyMMddHHmmss."""
    try:
        if not (found := TIME.fullmatch(text)):
            raise ValueError(text)
        given = [int(part) for part in found.groups() if part]
        year, month = given[0], given[1] if len(given) > 1 else 12
        rest = (12, calendar.monthrange(year, month)[1], 23, 59, 59) if end else (1, 1, 0, 0, 0)
        year, month, day, hour, minute, second = *given, *rest[len(given) - 1 :]
        return int(f"{datetime(year or 1, month, day, hour, minute, second):%Y%m%d%H%M%S}")
    except ValueError:
        raise BadParameter(f"{name} is {text[:80]!r}, which is no date. Write yyyy or yyyyMMddHHmmss.") from None


def listed(filter_name: str, name: str, text: str) -> tuple[str, ...]:
    """The comma-separated values of one of FILTERS, as the index spells them. `name` is what the user called it."""
    items = [item for part in storable(text).split(",") if (item := part.strip())]
    if len(items) > MAX_VALUES or any(len(item) > _MAX_VALUE_LENGTH for item in items):
        raise BadParameter(f"{name} takes up to {MAX_VALUES} values of up to {_MAX_VALUE_LENGTH} characters.")
    if filter_name in ("types", "sizes") and "all" in map(str.lower, items):  # what Arquivo.pt's own form sends
        return ()
    return tuple(dict.fromkeys(FILTERS[filter_name](name, item) for item in items))


def _site(name: str, text: str) -> str:
    address = re.sub(r"^[a-z]+://", "", text, flags=re.I)
    if not (host := site_of(host_of(address.removeprefix("*.")))):
        raise BadParameter(f"{name} cannot be {text[:80]!r}. Write a host, such as example.pt or *.example.pt.")
    return f"*.{host}" if address.startswith("*.") else host


def _mime_type(name: str, text: str) -> str:
    subtype = text.lower().removeprefix("image/").lstrip(".")
    return f"image/{_SUBTYPES.get(subtype, subtype)}"


FILTERS: dict[str, Callable[[str, str], str]] = {
    "sites": _site,
    "collections": lambda name, text: text,
    "types": _mime_type,
    "sizes": lambda name, text: choice(name, text, SIZES),
    "kinds": lambda name, text: choice(name, text, KINDS),
    "colors": lambda name, text: choice(name, text, COLORS),
    "has_text": lambda name, text: str(SWITCH[choice(name, text, SWITCH)]).lower(),
}

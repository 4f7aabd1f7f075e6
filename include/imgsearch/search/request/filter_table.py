"""The one table of filters. The API, the query's operators, the facets, the commands and Python all follow from it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from imgsearch.core.text import storable
from imgsearch.core.urls import host_of, site_of
from imgsearch.images.color import COLORS
from imgsearch.index.documents import SIZES
from imgsearch.search.errors import BadParameter
from imgsearch.search.request.values import choice, digest, switch

KINDS = ("photo", "drawing")
SOURCES = ("web", "pdf")
MAX_VALUES = 200
MAX_DIGESTS = 2000
_MAX_VALUE_LENGTH = 4000
_SUBTYPES = {"jpg": "jpeg", "svg": "svg+xml", "svg xml": "svg+xml", "tif": "tiff", "ico": "x-icon"}
_SUBTYPES |= {"heif": "heic", "j2k": "jp2", "jpeg2000": "jp2"}


@dataclass(frozen=True)
class Filter:
    parameter: str  # its name in the API
    option: str  # its name on the command line, in Python and in a query
    field: str  # the index's field that it searches
    description: str
    read: Callable[[str, str], str]  # takes the filter's name and one value as it was typed
    operator: bool = False  # a query can hold it, as in `site:example.pt`
    counted: bool = True  # its values have counts in the facets
    is_switch: bool = False  # it is true or false, and the field holds only "true"
    most_values: int = MAX_VALUES  # with 1, a comma is part of the value
    everything: str | None = None  # the value that means no filter

    def values(self, name: str, text: str) -> tuple[str, ...]:
        """Reads comma-separated values. `name` is what the user called the filter."""
        parts = storable(text).split(",") if self.most_values > 1 else [storable(text)]
        typed = [part.strip() for part in parts if part.strip()]
        if len(typed) > self.most_values or any(len(value) > _MAX_VALUE_LENGTH for value in typed):
            raise BadParameter(
                f"{name} takes up to {self.most_values:,} values of up to {_MAX_VALUE_LENGTH:,} characters."
            )
        if any(value.lower() == self.everything for value in typed):
            return ()
        return tuple(dict.fromkeys(self.read(name, value) for value in typed))


def _site(name: str, text: str) -> str:
    address = re.sub(r"^[a-z]+://", "", text, flags=re.I)
    if not (host := site_of(host_of(address.removeprefix("*.")))):
        raise BadParameter(f"{name} cannot be {text[:80]!r}. Write a host, such as example.pt or *.example.pt.")
    return f"*.{host}" if address.startswith("*.") else host


def _mime_type(name: str, text: str) -> str:
    subtype = text.lower().removeprefix("image/").lstrip(".")
    return f"image/{_SUBTYPES.get(subtype, subtype)}"


def _as_typed(name: str, text: str) -> str:
    return text


def _true_or_false(name: str, text: str) -> str:
    return "true" if switch(name, text) else "false"


_TABLE = (
    Filter("siteSearch", "site", "sites", "A page's host; *.host includes subdomains.", _site, operator=True),
    Filter("collection", "collection", "collection", "A collection's name.", _as_typed, operator=True),
    # Arquivo.pt's own form sends "all" for these two.
    Filter("type", "type", "imgMimeType", "jpg, png, gif, webp, svg, ...", _mime_type, operator=True, everything="all"),
    Filter(
        "size",
        "size",
        "size",
        "sm (up to 65,536 px), md (up to 810,000) or lg.",
        partial(choice, among=SIZES),
        operator=True,
        everything="all",
    ),
    Filter("kind", "kind", "kind", "photo or drawing.", partial(choice, among=KINDS)),
    Filter("color", "color", "color", f"A dominant colour: {', '.join(COLORS)}.", partial(choice, among=COLORS)),
    Filter("hasText", "has_text", "hasText", "With or without drawn words.", _true_or_false, is_switch=True),
    Filter("foundIn", "found_in", "foundIn", "web for pictures of web pages, or pdf.", partial(choice, among=SOURCES)),
    Filter("pageURL", "page_url", "addresses", "A page that showed it.", _as_typed, counted=False, most_values=1),
    Filter("digests", "digests", "imgDigest", "Only these images.", digest, counted=False, most_values=MAX_DIGESTS),
)
FILTERS = {filter.parameter: filter for filter in _TABLE}

"""A search, and how the API's parameters spell one. docs/api.md describes each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from imgsearch.search.errors import BadParameter
from imgsearch.search.request import values

MODES = ("text", "visual", "hybrid")
MATCHES = ("similar", "copies", "both")
DEFAULT_LIMIT, MAX_LIMIT = 50, 200
MAX_OFFSET = 10_000

FILTER_PARAMETERS = {
    "siteSearch": "sites",
    "collection": "collections",
    "type": "types",
    "size": "sizes",
    "kind": "kinds",
    "color": "colors",
    "hasText": "has_text",
}


@dataclass(frozen=True)
class SearchRequest:
    q: str = ""  # as typed, operators included
    mode: str = "text"
    ranking: str | None = None  # None is the one that the settings name
    safe: bool = True
    offset: int = 0
    limit: int = DEFAULT_LIMIT
    fold: bool = False
    start: int | None = None  # capture times, yyyyMMddHHmmss, inclusive
    end: int | None = None
    sites: tuple[str, ...] = ()  # hosts without www., or *.domain
    collections: tuple[str, ...] = ()
    types: tuple[str, ...] = ()  # MIME types
    sizes: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    similar: str | None = None  # a digest
    example: str | None = None  # an uploaded picture's vector, as visual.pack spells it
    count_hidden: bool = False
    has_text: tuple[str, ...] = ()  # true or false: whether words are drawn in it
    match: str = "similar"  # by a picture: its look-alikes, its copies, or both with the copies first


def parse_request(parameters: Mapping[str, str | None]) -> SearchRequest:
    """A blank parameter is as good as an absent one, since forms send them."""
    given = {name: value.strip() for name, value in parameters.items() if value and value.strip()}
    start = values.time("from", given["from"], end=False) if "from" in given else None
    end = values.time("to", given["to"], end=True) if "to" in given else None
    if start and end and start > end:
        raise BadParameter(f"from ({given['from']}) is later than to ({given['to']}). Swap them.")
    if "similar" in given and "example" in given:
        raise BadParameter("similar and example each name a picture to search by. Give only one.")
    if (match := values.choice("match", given.get("match", "similar"), MATCHES)) == "copies" and not (
        "similar" in given or "example" in given
    ):
        raise BadParameter("match=copies needs a picture: give similar=DIGEST, or upload one.")
    filters: dict[str, Any] = {
        field: values.listed(field, name, given.get(name, "")) for name, field in FILTER_PARAMETERS.items()
    }
    return SearchRequest(
        q=given.get("q", ""),
        mode=values.choice("mode", given.get("mode", "text"), MODES),
        ranking=given.get("ranking"),
        safe=given.get("safeSearch", "").lower() != "off",
        offset=max(0, number(given.get("offset"), 0)),
        limit=min(max(0, number(given.get("maxItems"), DEFAULT_LIMIT)), MAX_LIMIT),
        fold=switch("fold", given.get("fold", "false")),
        start=start,
        end=end,
        similar=values.digest("similar", given["similar"]) if "similar" in given else None,
        example=given.get("example"),
        count_hidden=switch("countHidden", given.get("countHidden", "false")),
        match=match,
        **filters,
    )


def number(text: str | None, default: int) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def switch(name: str, text: str) -> bool:
    return values.SWITCH[values.choice(name, text, values.SWITCH)]

"""A search, and how the API's parameters spell one. docs/api.md describes each."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from imgsearch.search.errors import BadParameter
from imgsearch.search.request import values
from imgsearch.search.request.filter_table import FILTERS

MODES = ("text", "visual", "hybrid")
MATCHES = ("similar", "copies", "both")
DEFAULT_LIMIT = 50
MAX_LIMIT = 200
MAX_OFFSET = 10_000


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
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by the parameters of FILTERS
    similar: str | None = None  # a digest
    example: str | None = None  # what stands for an uploaded picture
    match: str = "similar"  # by a picture: its look-alikes, its copies, or both with the copies first
    nearest: bool = False  # weaker results follow the matches
    count_hidden: bool = False


def parse_request(parameters: Mapping[str, str | None]) -> SearchRequest:
    """Reads the API's parameters. A blank one is as good as an absent one, since forms send them."""
    given = {name: value.strip() for name, value in parameters.items() if value and value.strip()}
    start = values.time("from", given["from"], end=False) if "from" in given else None
    end = values.time("to", given["to"], end=True) if "to" in given else None
    if start and end and start > end:
        raise BadParameter(f"from ({given['from']}) is later than to ({given['to']}). Swap them.", "bad_date")
    if "similar" in given and "example" in given:
        raise BadParameter("similar and example each name a picture to search by. Give only one.")
    match = values.choice("match", given.get("match", "similar"), MATCHES)
    if match == "copies" and not given.keys() & {"similar", "example"}:
        raise BadParameter("match=copies needs a picture: give similar=DIGEST, or upload one.")
    filters = {name: filter.values(name, given.get(name, "")) for name, filter in FILTERS.items()}
    return SearchRequest(
        q=given.get("q", ""),
        mode=values.choice("mode", given.get("mode", "text"), MODES),
        ranking=given.get("ranking"),
        safe=given.get("safeSearch", "").lower() != "off",
        offset=max(0, number(given.get("offset"), 0)),
        limit=min(max(0, number(given.get("maxItems"), DEFAULT_LIMIT)), MAX_LIMIT),
        fold=values.switch("fold", given.get("fold", "false")),
        start=start,
        end=end,
        filters={name: chosen for name, chosen in filters.items() if chosen},
        similar=values.digest("similar", given["similar"]) if "similar" in given else None,
        example=given.get("example"),
        match=match,
        nearest=values.switch("nearest", given.get("nearest", "false")),
        count_hidden=values.switch("countHidden", given.get("countHidden", "false")),
    )


def number(text: str | None, default: int) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default

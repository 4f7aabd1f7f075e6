"""The API's parameters, for its OpenAPI description. They are read more leniently than a schema can say."""

from typing import Any

from imgsearch.search.export.writers import WRITERS
from imgsearch.search.request.filter_table import FILTERS, Filter
from imgsearch.search.request.parameters import DEFAULT_LIMIT, MATCHES, MAX_LIMIT, MAX_OFFSET, MODES
from imgsearch.search.results.reply import FIELDS
from imgsearch.search.results.trend_counts import MAX_QUERIES

_Parameter = tuple[dict[str, Any], str]  # its schema and its description

_TEXT = {"type": "string"}
_DATE = {"type": "string", "pattern": r"^\d{4}(\d\d){0,5}$"}
_OFF = {"type": "boolean", "default": False}


def _choice(*choices: str) -> dict[str, Any]:
    """Returns the schema of a choice, of which the first is the default."""
    return {"type": "string", "enum": choices, "default": choices[0]}


def _of_filter(filter: Filter) -> _Parameter:
    if filter.is_switch:
        return {"type": "boolean"}, filter.description
    return _TEXT, f"{filter.description} Commas separate several." if filter.most_values > 1 else filter.description


_NARROWING: dict[str, _Parameter] = {
    "q": (
        _TEXT,
        'Words, "phrases", +required, -excluded, (a OR b), prefix*, alt:, title:, caption:, url:, page:, text:, '
        "credit:, site:, type:, size:, collection:, safe:off, sort:FIELD,asc.",
    ),
    "from": (_DATE, "The earliest capture time: yyyy, up to yyyyMMddHHmmss."),
    "to": (_DATE, "The latest capture time, inclusive."),
    **{name: _of_filter(filter) for name, filter in FILTERS.items()},
    "safeSearch": (_choice("on", "off"), "On hides unsafe and unclassified images."),
    "ranking": (_TEXT, "A named ranking, such as default or arquivo."),
}
_MODE: dict[str, _Parameter] = {"mode": (_choice(*MODES), "Search the images' words, what they show, or both.")}
_INDEXED_PICTURE: dict[str, _Parameter] = {
    "similar": ({**_TEXT, "pattern": "^[0-9a-f]{64}$"}, "Find images that look like the one with this digest."),
    "example": (_TEXT, "Find images that look like an uploaded one. POST /imagesearch gives the value."),
}
_MATCH: dict[str, _Parameter] = {"match": (_choice(*MATCHES), "By a picture: look-alikes, its copies, or both.")}
_FOLD: dict[str, _Parameter] = {"fold": (_OFF, "One result for each group of near-duplicates.")}
_PAGING: dict[str, _Parameter] = {
    "offset": ({"type": "integer", "default": 0, "minimum": 0, "maximum": MAX_OFFSET}, "Results to skip."),
    "maxItems": ({"type": "integer", "default": DEFAULT_LIMIT}, f"Results to return, from 0 to {MAX_LIMIT}."),
}
_REPLY: dict[str, _Parameter] = {
    "nearest": (_OFF, "After the matches, add the weaker results. They are not counted."),
    "countHidden": (_OFF, "Count the matches that safe search hid as unsafe."),
    "fields": (_TEXT, f"The fields to return, comma-separated: {', '.join(FIELDS)}."),
    "more": (_TEXT, "Fields to add to the default ones."),
    "prettyPrint": (_OFF, "Indent the reply."),
}
_CAPTURE: dict[str, _Parameter] = {"capture": (_TEXT, "The sighting to show, as `shown.capture` names it.")}


def _narrowing(*names: str) -> dict[str, _Parameter]:
    return {name: _NARROWING[name] for name in names}


FACETS = _NARROWING | _MODE | _INDEXED_PICTURE | _MATCH
SEARCH = FACETS | _FOLD | _CAPTURE | _PAGING | _REPLY
UPLOAD = {
    **(_NARROWING | _MATCH | _FOLD | _PAGING | _REPLY),
    "crop": (_TEXT, "The part to search by: left,top,width,height in pixels, or auto for a picture that stands out."),
}
TRENDS = {
    **(_NARROWING | _MODE),
    "q": ({"type": "array", "items": _TEXT, "maxItems": MAX_QUERIES}, "The queries to compare."),
    "format": (_choice("json", "csv"), "JSON, or CSV for a spreadsheet."),
}
EXPORT = {
    **(FACETS | _FOLD | _CAPTURE),
    "format": (_choice(*WRITERS), "A dataset is a ZIP."),
    "thumbnails": (_OFF, "A dataset of thumbnails in place of originals."),
    "generation": (_TEXT, "That of the search's reply. If the index has changed since, the export is refused."),
    "check": (_OFF, "Send nothing but the `count`, and how many pictures are `unreadable`."),
}
DETAILS = _CAPTURE | _narrowing("safeSearch", "q", "from", "to", "siteSearch", "collection", "pageURL", "foundIn")
HISTORY = {
    **(_narrowing("from", "safeSearch") | _PAGING),
    "versions": (_choice("true", "false", "copies"), "With near-duplicates, or copies."),
}
NAMES = {*SEARCH, *UPLOAD, *EXPORT, *HISTORY}


def described(parameters: dict[str, _Parameter]) -> dict[str, Any]:
    """Returns a route's `openapi_extra`."""
    return {
        "parameters": [
            {"name": name, "in": "query", "schema": schema, "description": description}
            for name, (schema, description) in parameters.items()
        ]
    }


def as_form(parameters: dict[str, _Parameter]) -> dict[str, Any]:
    """Returns the `openapi_extra` of a route that takes its parameters in a form."""
    properties = {name: schema | {"description": description} for name, (schema, description) in parameters.items()}
    form = {"schema": {"type": "object", "properties": properties}}
    return {"requestBody": {"content": {"application/x-www-form-urlencoded": form}}}

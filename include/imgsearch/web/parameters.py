"""The API's parameters, for its OpenAPI description. They are read more leniently than a schema can say."""

from typing import Any

from imgsearch.images.color import COLORS
from imgsearch.search.request.parameters import DEFAULT_LIMIT, MATCHES, MAX_LIMIT, MAX_OFFSET, MODES
from imgsearch.search.results.reply import FIELDS

_TEXT = {"type": "string"}
_DATE = {"type": "string", "pattern": r"^\d{4}(\d\d){0,5}$"}
_PARAMETERS: dict[str, tuple[dict[str, Any], str]] = {
    "q": (
        _TEXT,
        'Words, "phrases", +required, -excluded, (a OR b), prefix*, alt:, title:, caption:, url:, page:, text:, '
        "credit:, site:, type:, size:, collection:, safe:off, sort:FIELD,asc.",
    ),
    "from": (_DATE, "The earliest capture time: yyyy, up to yyyyMMddHHmmss."),
    "to": (_DATE, "The latest capture time, inclusive."),
    "siteSearch": (_TEXT, "Hosts of pages, comma-separated. *.host includes subdomains."),
    "collection": (_TEXT, "Collections, comma-separated."),
    "type": (_TEXT, "MIME subtypes, comma-separated: jpg, png, gif, webp, svg, ..."),
    "size": (_TEXT, "sm (up to 65,536 px), md (up to 810,000) or lg, comma-separated."),
    "kind": (_TEXT, "photo or drawing."),
    "color": (_TEXT, f"Dominant colours, comma-separated: {', '.join(COLORS)}."),
    "hasText": ({"type": "boolean"}, "Only images with drawn words, or only those without."),
    "safeSearch": ({**_TEXT, "enum": ["on", "off"], "default": "on"}, "On hides unsafe and unclassified images."),
    "mode": ({**_TEXT, "enum": MODES, "default": "text"}, "Search the images' words, what they show, or both."),
    "similar": ({**_TEXT, "pattern": "^[0-9a-f]{64}$"}, "Find images that look like the one with this digest."),
    "example": (_TEXT, "Find images that look like an uploaded one. POST /imagesearch gives the value."),
    "match": ({**_TEXT, "enum": MATCHES, "default": "similar"}, "By a picture: look-alikes, its copies, or both."),
    "ranking": (_TEXT, "A named ranking, such as default or arquivo."),
    "fold": ({"type": "boolean", "default": False}, "One result for each group of near-duplicates."),
    "countHidden": ({"type": "boolean", "default": False}, "Count the matches that safe search hid as unsafe."),
    "offset": ({"type": "integer", "default": 0, "minimum": 0, "maximum": MAX_OFFSET}, "Results to skip."),
    "maxItems": ({"type": "integer", "default": DEFAULT_LIMIT}, f"Results to return, from 0 to {MAX_LIMIT}."),
    "fields": (_TEXT, f"The fields to return, comma-separated: {', '.join(FIELDS)}."),
    "more": (_TEXT, "Fields to add to the default ones."),
    "prettyPrint": ({"type": "boolean", "default": False}, "Indent the reply."),
    "format": ({**_TEXT, "enum": ["jsonl", "csv", "dataset", "warc"], "default": "jsonl"}, "A dataset is a ZIP."),
    "thumbnails": ({"type": "boolean", "default": False}, "A dataset of thumbnails in place of originals."),
    "table": ({**_TEXT, "enum": ["json", "csv"], "default": "json"}, "JSON, or CSV for a spreadsheet."),
    "crop": (_TEXT, "The part to search by: left,top,width,height in pixels, or auto for a picture that stands out."),
    "versions": ({**_TEXT, "enum": ["true", "false", "copies"], "default": "true"}, "With near-duplicates, or copies."),
}
_NAMES = list(_PARAMETERS)
MATCHING = _NAMES[: _NAMES.index("fold")]
SEARCH = _NAMES[: _NAMES.index("format")]


def described(*names: str) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {
        "parameters": [
            {
                "name": {"table": "format"}.get(name, name),
                "in": "query",
                "schema": _PARAMETERS[name][0],
                "description": _PARAMETERS[name][1],
            }
            for name in names
        ]
    }

"""An image's rows in the store as a Solr document, and a Solr document as users get it."""

import json
import math
import struct
from collections.abc import Iterable, Mapping
from typing import Any

from imgsearch.core.records import CLASSES, VERDICT_SCORES, Location, unsafe_score
from imgsearch.core.urls import site_of, url_words
from imgsearch.core.wrapped import screenshot_of, wrapped_url
from imgsearch.index.prior import prior
from imgsearch.index.words import all_words

EXPORT_FIELDS = (
    *("imgDigest", "imgSrc", "imgTstamp", "imgMimeType", "imgWidth", "imgHeight", "imgAlt", "imgTitle", "imgCaption"),
    *("pageURL", "pageTstamp", "pageTitle", "pageHost", "collection", "matchingImages", "matchingPages"),
    *("imagesInOriginalPage", "imageMetadataChanges", "pageMetadataChanges", *CLASSES),
)
# The words in the picture and in its file, and the field that searches each.
SEARCHED_AS = {"imgText": "drawnWords", "imgCreator": "creditWords", "imgRights": "creditWords"}
SEARCHED_AS |= {"imgDescription": "fileWords", "imgKeywords": "fileWords"}
OWN_FIELDS = (*SEARCHED_AS, "imgTaken", "textModel")
_COPIED = (
    *EXPORT_FIELDS[1:],
    *("days", "firstCapture", "lastCapture", "newest", "matchingSites", "color", "model", "verdict", "vectorModel"),
    *("group", "thumbnail", *OWN_FIELDS),
)
_LISTS = ("imgAlt", "imgTitle", "imgCaption", "collection")
LISTS_SIGHTED = "listed"  # the term that every `sighted` has
_TIMES = ("imgTstamp", "pageTstamp")
SIZES = {"sm": 65_536, "md": 810_000, "lg": math.inf}  # the greatest area of each


def to_solr(row: Mapping[str, Any]) -> dict[str, Any]:
    """`row` is a `documents` row, with `thumbnail`, `color` and whatever scores, verdict, vector and group it has."""
    hosts = row["pageHosts"] or row["imgHosts"] or []
    area = row["imgWidth"] * row["imgHeight"]
    document = {
        "imgDigest": row["digest"],
        **{field: row.get(field) for field in _COPIED},
        "imgUrlTokens": url_words(wrapped_url(row["imgSrc"]) or row["imgSrc"]),
        "pageUrlTokens": row["pageURL"] and url_words(row["pageURL"]),
        "words": all_words(row),
        "prior": prior(row),
        "sites": sorted({site_of(host) for host in hosts}),
        "domains": _domains(hosts),
        "imgDomains": _domains(row["imgHosts"] or []),
        "hostsCut": "true" if row["hostsCut"] else None,
        "years": sorted({str(day // 10000) for day in row["days"]}),
        "sighted": [LISTS_SIGHTED, *map(_as_term, row["sighted"])] if row.get("sighted") else None,
        "size": next(size for size, greatest in SIZES.items() if area <= greatest),
        "source": json.dumps([row["file"], row["member"], row["offset"], row["skip"]], ensure_ascii=False),
    }
    for field, searched in SEARCHED_AS.items():
        document[searched] = [*document.get(searched, ()), *(row.get(field) or ())]
    if lines := row.get("imgText"):
        document |= {"drawnWords": [" ".join(lines)], "hasText": "true"}  # a phrase may span lines
    if row.get("model"):
        document["unsafe"] = unsafe_score(row)
        document["kind"] = "drawing" if row["drawing"] + row["hentai"] >= 0.5 else "photo"
    if row.get("verdict"):
        document["unsafe"] = VERDICT_SCORES[row["verdict"]]
    if vector := row.get("vector"):
        document["vector"] = [round(value, 5) for value in struct.unpack(f"<{len(vector) // 2}e", vector)]
    return {field: value for field, value in document.items() if value not in (None, "", [])}


def exported(document: Mapping[str, Any]) -> dict[str, Any]:
    """Every field of the export. One that the image lacks is null, or an empty list. A screenshot has one more."""
    row = {field: document.get(field) for field in EXPORT_FIELDS}
    row.update({field: row[field] or [] for field in _LISTS})
    row.update({field: str(row[field]) for field in _TIMES if row[field]})
    return row | ({"screenshotOf": page} if (page := screenshot_of(row["imgSrc"] or "")) else {})


def source_of(document: Mapping[str, Any]) -> Location:
    return Location(*json.loads(document["source"]))


def _domains(hosts: Iterable[str]) -> list[str]:
    """`a.b.c` gives itself, `b.c` and `c`, so that a filter on a domain is one term."""
    labels = [host.split(".") for host in hosts]
    return sorted({".".join(parts[start:]) for parts in labels for start in range(len(parts))})


def _as_term(sighted: str) -> str:
    """`2001 a.pt main` becomes `2001 pt,a main`, so that a domain's terms stand together."""
    year, *site, collection = sighted.split(" ")
    return f"{year} {','.join(reversed(' '.join(site).split('.')))} {collection}"


def from_term(term: str) -> tuple[str, str, str]:
    year, *site, collection = term.split(" ")
    return year, ".".join(reversed(" ".join(site).split(","))), collection

"""An image's rows in the store as a Solr document, and a Solr document as users get it."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from imgsearch.core.records import CLASSES, VERDICT_SCORES, Location, unsafe_score
from imgsearch.core.urls import host_of, site_of, url_words
from imgsearch.core.wrapped import screenshot_of, wrapped_host, wrapped_url
from imgsearch.index import vector_codes
from imgsearch.index.addresses import address_keys
from imgsearch.index.prior import prior
from imgsearch.index.words import all_words

EXPORT_FIELDS = (
    *("imgDigest", "imgSrc", "imgTstamp", "imgMimeType", "imgWidth", "imgHeight", "imgAlt", "imgTitle", "imgCaption"),
    *("pageURL", "pageTstamp", "pageTitle", "pageHost", "collection", "matchingImages", "matchingPages"),
    *("imagesInOriginalPage", "imageMetadataChanges", "pageMetadataChanges", *CLASSES),
)
# The words in the picture and in its file, and the field that searches each.
SEARCHED_AS = {
    "imgText": "drawnWords",
    "imgCreator": "creditWords",
    "imgRights": "creditWords",
    "imgDescription": "fileWords",
    "imgKeywords": "fileWords",
}
OWN_FIELDS = (*SEARCHED_AS, "imgTaken", "textModel")
_COPIED = (
    *EXPORT_FIELDS[1:],
    *("days", "firstCapture", "lastCapture", "newest", "matchingSites", "color", "model", "verdict", "vectorModel"),
    *("overruled", "group", "thumbnail", "pageNumber", "imgContext", "uncertainTexts", *OWN_FIELDS),
)
# All that is read back from the index to present an image.
STORED_FIELDS = (
    *EXPORT_FIELDS,
    *OWN_FIELDS,
    *("unsafe", "verdict", "kind", "color", "group", "thumbnail", "source", "vectorModel", "model", "matchingSites"),
    *("firstCapture", "lastCapture", "ownSighting", "uncertainTexts", "pageNumber", "scannedPage"),
)
LISTS_SIGHTED = "listed"  # the term that every `sighted` has
SIZES = {"sm": 65_536, "md": 810_000, "lg": math.inf}  # the greatest area of each
YEAR = 10**10  # in a time of the form yyyyMMddHHmmss

_LISTS = ("imgAlt", "imgTitle", "imgCaption", "collection")
_TIMES = ("imgTstamp", "pageTstamp")


def to_solr(
    row: Mapping[str, Any], code_of: Callable[[str], vector_codes.Code] = vector_codes.code_of
) -> dict[str, Any]:
    """`row` is a `documents` row, with `thumbnail`, `color` and whatever scores, verdict, vector and group it has."""
    if row.get("textLayer"):
        row = {**row, "imgText": row["textLayer"].split("\n")}
    area = row["imgWidth"] * row["imgHeight"]
    document = {
        "imgDigest": row["digest"],
        **{field: row.get(field) for field in _COPIED},
        **_words(row),
        **_places(row),
        **_judgement(row),
        "prior": prior(row),
        "size": next(size for size, greatest in SIZES.items() if area <= greatest),
        "source": as_source(row),
    }
    if vector := row.get("vector"):
        code = code_of(row["vectorModel"])
        document[code.field] = code.stored(np.frombuffer(vector, "<f2").astype(np.float32))
    return {field: value for field, value in document.items() if value not in (None, "", [])}


def exported(document: Mapping[str, Any]) -> dict[str, Any]:
    """Returns every field of the export. One that the image lacks is null, or an empty list."""
    row = {field: document.get(field) for field in EXPORT_FIELDS}
    row.update({field: row[field] or [] for field in _LISTS})
    row.update({field: str(row[field]) for field in _TIMES if row[field]})
    if page := screenshot_of(row["imgSrc"] or ""):
        row["screenshotOf"] = page
    return row


def as_source(row: Mapping[str, Any]) -> str:
    """Spells where the record of a document or a sighting is. `source_of` reads it back."""
    return json.dumps([row["file"], row["member"], row["offset"], row["skip"]], ensure_ascii=False)


def source_of(document: Mapping[str, Any]) -> Location:
    return Location(*json.loads(document["source"]))


def is_uncertain(image_time: int, page_time: int | None) -> bool:
    """A page that is over a year from an image's capture may have shown another picture at that address."""
    return page_time is not None and abs(page_time - image_time) > YEAR


def site_at(url: str) -> str:
    """Returns the site of an address. That of a screenshot is the site of the page that it shows."""
    return site_of(wrapped_host(url) or host_of(url))


def _words(row: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "imgUrlTokens": url_words(wrapped_url(row["imgSrc"]) or row["imgSrc"]),
        "pageUrlTokens": row["pageURL"] and url_words(row["pageURL"]),
        "words": all_words(row),
        "addresses": address_keys(row),
    }
    for field, searched in SEARCHED_AS.items():
        fields[searched] = [*fields.get(searched, ()), *(row.get(field) or ())]
    if lines := row.get("imgText"):
        fields |= {"drawnWords": [" ".join(lines)], "hasText": "true"}  # a phrase may span lines
    return fields


def _places(row: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the fields that say where and when the image was seen."""
    hosts = [*(row["pageHosts"] or row["imgHosts"] or ()), *(row.get("bareHosts") or ())]
    vias = row["vias"] or []
    fields = {
        "sites": sorted({site_of(host) for host in hosts}),
        "domains": _domains(hosts),
        "imgDomains": _domains(row["imgHosts"] or []),
        "hostsCut": "true" if row["hostsCut"] else None,
        "years": sorted({str(day // 10000) for day in row["days"]}),
        "foundIn": sorted({"pdf" if via.startswith("pdf") else "web" for via in vias}) or ["web"],
        "scannedPage": "true" if "pdf_scan" in vias else None,
    }
    if row.get("sighted"):
        fields["sighted"] = [LISTS_SIGHTED, *map(_as_term, row["sighted"])]
    if row.get("ownCollection"):
        on_near_page = row["pageURL"] and not is_uncertain(row["imgTstamp"], row["pageTstamp"])
        site = site_at(row["pageURL"] if on_near_page else row["imgSrc"])
        fields["ownSighting"] = _as_term(f"{row['imgTstamp'] // YEAR} {site} {row['ownCollection']}")
    for time in row.get("yearStarts") or ():
        if time != row["firstCapture"]:  # which the sort falls back on
            fields[f"firstIn{time // YEAR}"] = time
    return fields


def _judgement(row: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if row.get("model"):
        fields["unsafe"] = unsafe_score(row)
        fields["kind"] = "drawing" if row["drawing"] + row["hentai"] >= 0.5 else "photo"
    if row.get("verdict"):
        fields["unsafe"] = VERDICT_SCORES[row["verdict"]]
    return fields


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

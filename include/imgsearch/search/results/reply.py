"""The reply of Arquivo.pt's ImageSearch API, version 1, with this project's additions."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from imgsearch.core.text import storable
from imgsearch.core.wrapped import screenshot_of
from imgsearch.index.documents import EXPORT_FIELDS, OWN_FIELDS
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching import sighted
from imgsearch.search.reader import Document
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.store.files.packs import read_thumbnail

SERVICE_NAME = "imgsearch - image search for web archives"
DEFAULT_FIELDS = (
    *("imgDigest", "imgSrc", "imgMimeType", "imgHeight", "imgWidth", "imgTstamp", "imgTitle", "imgAlt", "imgCaption"),
    *("pageURL", "pageTstamp", "pageTitle", "collection", "imgLinkToArchive", "pageLinkToArchive"),
    *("imgLinkToThumbnail", "versions", "screenshotOf", "isCopy"),
)
_ARQUIVO_MORE = ("pageHost", "matchingImages", "pageImages", "imgThumbnailBase64", "safe")
_INDEXED = ("kind", "color", "group", "matchingSites", "firstCapture", "lastCapture", "versions", "score", "match")
FIELDS = tuple(dict.fromkeys((*DEFAULT_FIELDS, *_ARQUIVO_MORE, *EXPORT_FIELDS, *_INDEXED, *OWN_FIELDS)))
_MADE_FROM = {
    "imgLinkToArchive": ["imgTstamp", "imgSrc"],
    "pageLinkToArchive": ["pageTstamp", "pageURL"],
    "pageImages": ["imagesInOriginalPage"],
    "safe": ["unsafe"],
    "screenshotOf": ["imgSrc"],
    "imgThumbnailBase64": ["thumbnail"],
}
_TIMES = ("imgTstamp", "pageTstamp", "firstCapture", "lastCapture", "imgTaken")


def answer(searcher: Searcher, parameters: Mapping[str, str | None], base_url: str) -> dict[str, Any]:
    request, links = parse_request(parameters), Links.of(searcher.settings, base_url)
    wanted = _wanted(parameters)
    asked = "match" in wanted and sighted.Sighted.of(request, parse_query(request.q))
    sources = {source for name in wanted for source in _MADE_FROM.get(name, [name])}
    results = searcher.search(request, {*sources, *(sighted.FIELDS if asked else ())})
    for document in results.documents:
        document["match"] = asked.match(document) if asked else None

    def link(**changes: object) -> str:
        merged = {name: storable(str(value)) for name, value in {**parameters, **changes}.items() if value is not None}
        return f"{links.base}/imagesearch?{urlencode(merged, safe=',')}"

    reply = {
        "serviceName": searcher.settings.site.name or SERVICE_NAME,
        "linkToService": f"{links.base}/",
        "linkToDocumentation": f"{links.base}/docs" if is_pretty(parameters) else None,
        "linkToMoreFields": link(more=",".join(_ARQUIVO_MORE)),
        "nextPage": link(offset=min(request.offset + request.limit, max(results.total, request.offset))),
        "previousPage": link(offset=max(0, request.offset - request.limit)),
        "totalItems": results.total,
        "totalIsExact": results.exact if request.fold else None,
        "numberOfResponseItems": len(results.documents),
        "offset": request.offset,
        "mode": results.mode if {request.mode, results.mode} != {"text"} else None,
        "generation": results.generation,
        "example": request.example,
        "hiddenUnclassified": results.unclassified or None,
        "hiddenUnsafe": results.unsafe or None,
        "hint": results.hint,
        "suggestion": results.suggestion,
        "textMatches": results.text_matches,
        "responseItems": [item(searcher, document, links, wanted) for document in results.documents],
    }
    return {name: value for name, value in reply.items() if value is not None}


def is_pretty(parameters: Mapping[str, str | None]) -> bool:
    return (parameters.get("prettyPrint") or "").strip().lower() == "true"


def item(searcher: Searcher, document: Document, links: Links, wanted: Sequence[str]) -> dict[str, Any]:
    """Empty fields are left out."""
    digest, known = document["imgDigest"], dict(document)
    known |= {name: str(known[name]) for name in _TIMES if name in known}
    known |= {"imgLinkToThumbnail": links.thumbnail(digest), "pageImages": known.get("imagesInOriginalPage")}
    if "imgLinkToArchive" in wanted:
        known["imgLinkToArchive"] = links.image(digest, known["imgTstamp"], known["imgSrc"])
    if "pageLinkToArchive" in wanted and "pageURL" in known:
        known["pageLinkToArchive"] = links.page(digest, known["pageTstamp"], known["pageURL"])
    if "screenshotOf" in wanted:
        known["screenshotOf"] = screenshot_of(known["imgSrc"])
    if known.get("unsafe") is not None:
        known["safe"] = round(max(0.0, 1 - known["unsafe"]), 4)
    if "imgThumbnailBase64" in wanted and "thumbnail" in known:
        thumbnail = read_thumbnail(searcher.store.folder, known["thumbnail"])
        known["imgThumbnailBase64"] = base64.b64encode(thumbnail).decode()
    return {name: value for name in wanted if (value := known.get(name)) or value == 0}


def _wanted(parameters: Mapping[str, str | None]) -> list[str]:
    """A name that is no field is passed over, as old clients ask for some that are long gone."""
    spelled = {name.lower(): name for name in FIELDS}
    asked = {key: (parameters.get(key) or "").lower().replace(",", " ").split() for key in ("fields", "more")}
    if asked["fields"] and not spelled.keys() & asked["fields"]:
        raise BadParameter(f"fields names no known field. Use some of: {', '.join(FIELDS)}.")
    names = [*(asked["fields"] or map(str.lower, DEFAULT_FIELDS)), *asked["more"]]
    return [spelled[name] for name in dict.fromkeys(names) if name in spelled]

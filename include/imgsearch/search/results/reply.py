"""The reply of Arquivo.pt's ImageSearch API, version 1, with this project's additions."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from imgsearch.core.text import storable
from imgsearch.core.wrapped import screenshot_of
from imgsearch.index.documents import EXPORT_FIELDS, OWN_FIELDS, YEAR, is_uncertain
from imgsearch.search.errors import HINTS, BadParameter, CodedError
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Document
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.results import originals, shown
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher

SERVICE_NAME = "imgsearch - image search for web archives"
DEFAULT_FIELDS = (
    *("imgDigest", "imgSrc", "imgMimeType", "imgHeight", "imgWidth", "imgTstamp", "imgTitle", "imgAlt", "imgCaption"),
    *("pageURL", "pageTstamp", "pageTitle", "collection", "imgLinkToArchive", "pageLinkToArchive"),
    *("imgLinkToThumbnail", "versions", "screenshotOf", "isCopy", "matchedBy", "missingWords"),
    *("pageUncertain", "pageNumber", "scannedPage"),
)
_ARQUIVO_MORE = ("pageHost", "matchingImages", "pageImages", "imgThumbnailBase64", "safe")
_OWN_MORE = ("kind", "color", "group", "matchingSites", "firstCapture", "lastCapture", "score", "match", "shown")
FIELDS = tuple(dict.fromkeys((*DEFAULT_FIELDS, *_ARQUIVO_MORE, *EXPORT_FIELDS, *_OWN_MORE, *OWN_FIELDS)))
_DETAILS = (*(name for name in FIELDS if name not in ("imgThumbnailBase64", "match")), "imgContext")
# The index's fields that each of these is made from. A search adds the last ones by itself.
_MADE_FROM = {
    "imgLinkToArchive": ["imgTstamp", "imgSrc"],
    "pageLinkToArchive": ["pageTstamp", "pageURL", "pageNumber"],
    "pageUncertain": ["imgTstamp", "pageTstamp"],
    "pageImages": ["imagesInOriginalPage"],
    "safe": ["unsafe"],
    "screenshotOf": ["imgSrc"],
    "imgThumbnailBase64": ["thumbnail"],
    **{
        name: [] for name in ("imgLinkToThumbnail", "match", "shown", "versions", "isCopy", "matchedBy", "missingWords")
    },
}
_TIMES = ("imgTstamp", "pageTstamp", "firstCapture", "lastCapture", "imgTaken")

Parameters = Mapping[str, str | None]


def answer(searcher: Searcher, parameters: Parameters, base_url: str, *, public: bool = False) -> dict[str, Any]:
    """Runs the search that the API's parameters spell. A `public` reply has no advice for the operator."""
    request = parse_request(parameters)
    links = Links.of(searcher.settings, base_url)
    asked = Sighted.of(request, parse_query(request.q))
    wanted = [name for name in _wanted(parameters) if name != "match" or asked]
    sources = {source for name in wanted for source in _MADE_FROM.get(name, [name])}
    captures = captures_in(parameters)
    needs_sighting = bool(sources & shown.MOVED_FIELDS or {"shown", "match"}.intersection(wanted))
    results = searcher.search(request, sources.union(shown.FIELDS) if needs_sighting else sources)
    documents = results.documents
    if needs_sighting:
        documents = shown.with_shown(searcher.store, searcher.guard().policy, documents, asked, captures)

    def link(**changes: object) -> str:
        merged = {name: storable(str(value)) for name, value in {**parameters, **changes}.items() if value is not None}
        return f"{links.base}/imagesearch?{urlencode(merged, safe=',')}"

    next_offset = request.offset + request.limit
    if not results.is_estimate:
        listed = results.total + (results.nearest or 0) if request.nearest else results.total
        next_offset = min(next_offset, max(listed, request.offset))
    reply = {
        "serviceName": searcher.settings.site.name or SERVICE_NAME,
        "linkToService": f"{links.base}/",
        "linkToDocumentation": f"{links.base}/docs" if is_pretty(parameters) else None,
        "linkToMoreFields": link(more=",".join(_ARQUIVO_MORE)),
        "nextPage": link(offset=next_offset),
        "previousPage": link(offset=max(0, request.offset - request.limit)),
        "totalItems": results.total,
        "totalIsExact": results.exact if request.fold else None,
        "totalIsEstimate": results.is_estimate or None,
        "nearestItems": results.nearest,
        "cutAt": results.cut_at,
        "copiesAreComplete": results.copies_are_complete,
        "numberOfResponseItems": len(documents),
        "offset": request.offset,
        "mode": results.mode if {request.mode, results.mode} != {"text"} else None,
        "generation": results.generation,
        "example": request.example,
        "hiddenUnclassified": results.unclassified or None,
        "hiddenUnsafe": results.unsafe or None,
        "hint": HINTS.get(results.hint_code or "") if public else results.hint,
        "hintCode": results.hint_code,
        "suggestion": results.suggestion,
        "textMatches": results.text_matches,
        "responseItems": [item(searcher, document, links, wanted) for document in documents],
    }
    return {name: value for name, value in reply.items() if value is not None}


def details(searcher: Searcher, digest: str, parameters: Parameters, links: Links) -> dict[str, Any]:
    """Returns all that is known of one image, as the sighting that the parameters name or match shows it."""
    request = parse_request(parameters)
    asked = Sighted.of(request, parse_query(request.q))
    captures = captures_in(parameters)
    policy = searcher.guard().policy
    image = searcher.image(digest)
    (document,) = shown.with_shown(searcher.store, policy, [image], asked, captures, with_context=True)
    capture = document["shown"].capture
    is_chosen = bool(captures) or asked != Sighted()
    source = asdict(originals.locations(searcher.store.ledger, document)[0])
    versions, total = searcher.versions(image, safe=request.safe)
    reply = item(searcher, document, links, _DETAILS) | {
        "imgLinkToOriginal": links.original(image["imgDigest"]),
        "permanentLink": links.permanent(image["imgDigest"], capture if is_chosen else None),
        "source": source | {"file": originals.file_name(source["file"])},
        "flagged": image["unsafe"] is not None and image["unsafe"] >= searcher.settings.unsafe_threshold,
        "hasVector": "vectorModel" in image,
        "versions": total,
        "versionItems": version_items(searcher, versions, links),
    }
    if asked:
        reply["match"] = shown.entry(document["shown"].sighting, links)
    if captures and capture not in captures:
        reply["captureMissing"] = True
    return reply


def version_items(searcher: Searcher, versions: Sequence[Document], links: Links) -> list[dict[str, Any]]:
    documents = shown.with_shown(searcher.store, searcher.guard().policy, versions, Sighted())
    return [item(searcher, document, links, (*DEFAULT_FIELDS, "shown", "edited")) for document in documents]


def item(searcher: Searcher, document: Document, links: Links, wanted: Sequence[str]) -> dict[str, Any]:
    """Returns the wanted fields of one result, without those that are empty."""
    digest = document["imgDigest"]
    known = document | {name: str(document[name]) for name in _TIMES if name in document}
    known["imgLinkToThumbnail"] = links.thumbnail(digest)
    known["pageImages"] = document.get("imagesInOriginalPage")
    known["group"] = group_name(document)
    known["scannedPage"] = "scannedPage" in document or None
    if "imgLinkToArchive" in wanted:
        known["imgLinkToArchive"] = links.image(digest, document["imgTstamp"], document["imgSrc"])
    if "pageLinkToArchive" in wanted:
        known["pageLinkToArchive"] = page_link(document, links)
    if "pageUncertain" in wanted:
        known["pageUncertain"] = is_uncertain(document["imgTstamp"], document.get("pageTstamp")) or None
    if "screenshotOf" in wanted:
        known["screenshotOf"] = screenshot_of(document["imgSrc"])
    if document.get("unsafe") is not None:
        known["safe"] = round(max(0.0, 1 - document["unsafe"]), 4)
    if "imgThumbnailBase64" in wanted:
        with suppress(CodedError):  # one bad thumbnail must not fail a search
            known["imgThumbnailBase64"] = base64.b64encode(
                originals.thumbnail(searcher.store.folder, document)
            ).decode()
    if "shown" in document:
        known |= _sighting_fields(document, links)
    return {name: value for name in wanted if (value := known.get(name)) or value == 0}


def page_link(document: Document, links: Links) -> str | None:
    if "pageURL" not in document:
        return None
    return links.page(document["imgDigest"], document["pageTstamp"], document["pageURL"], document.get("pageNumber"))


def group_name(document: Document) -> str | None:
    """The index names a group by one member's digest. That member may be blocked, so the public gets a hash of it."""
    if "group" not in document:
        return None
    return hashlib.blake2b(document["group"].encode(), digest_size=10, person=b"imgsearch group").hexdigest()


def captures_in(parameters: Parameters) -> set[str]:
    return set((parameters.get("capture") or "").replace(",", " ").split())


def is_pretty(parameters: Parameters) -> bool:
    return (parameters.get("prettyPrint") or "").strip().lower() == "true"


def _sighting_fields(document: Document, links: Links) -> dict[str, Any]:
    way: shown.Shown = document["shown"]
    place = {"site": way.site, "collection": way.sighting["collection"]}
    link = links.permanent(document["imgDigest"], way.capture)
    fields: dict[str, Any] = {
        "capture": way.capture,
        "link": link,
        "time": str(way.time),
        **place,
        **shown.words_of(document),
    }
    if way.is_uncertain:
        fields["uncertain"] = True
    return {"shown": fields, "match": {"year": str(way.time // YEAR), **place}}


def _wanted(parameters: Parameters) -> list[str]:
    """A name that is no field is passed over, as old clients ask for some that are long gone."""
    spelled = {name.lower(): name for name in FIELDS}
    asked = {key: (parameters.get(key) or "").lower().replace(",", " ").split() for key in ("fields", "more")}
    if asked["fields"] and not spelled.keys() & asked["fields"]:
        raise BadParameter(f"fields names no known field. Use some of: {', '.join(FIELDS)}.")
    names = [*(asked["fields"] or map(str.lower, DEFAULT_FIELDS)), *asked["more"]]
    return [spelled[name] for name in dict.fromkeys(names) if name in spelled]

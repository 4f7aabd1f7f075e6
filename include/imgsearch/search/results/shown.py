"""The one place that chooses which sighting of an image to show. Results, details, links and exports present that one.

It is the sighting that a link names. Otherwise it is the document's own, if that passes the search's filters and no
page is nearer in time. Otherwise it is the best one in the oldest year that passes them. `Sighted.shown_time` tells
Solr the same for a sort.
"""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.policy import Policy
from imgsearch.core.urls import host_of
from imgsearch.core.wrapped import wrapped_host
from imgsearch.index.documents import YEAR, as_source, from_term, is_uncertain, site_at
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Document
from imgsearch.search.results.links import Links
from imgsearch.store.lookup import look_up
from imgsearch.store.store import Store

Sighting = Mapping[str, Any]  # a row of the table `sightings`

TEXTS = {"alt": "imgAlt", "title": "imgTitle", "caption": "imgCaption"}
_PLACE = {
    "img_url": "imgSrc",
    "img_time": "imgTstamp",
    "page_url": "pageURL",
    "page_time": "pageTstamp",
    "page_title": "pageTitle",
    "page_number": "pageNumber",
    "context": "imgContext",
}
ENTRY_COLUMNS = ("digest", "collection", *_PLACE, *TEXTS)  # those that `entry` reads
_RECORD = ("file", "member", "offset", "skip")
_COLUMNS = (*ENTRY_COLUMNS, *_RECORD, "via", "page_host", "page_images", "img_surt", "page_surt")
_CAPTURE = re.compile(r"[0-9]{14}-[0-9a-f]{10}")
MOVED_FIELDS = {*_PLACE.values(), "pageHost", "imagesInOriginalPage"}  # those that differ between sightings
# The index's fields that `with_shown` reads.
FIELDS = (
    *("imgDigest", "imgSrc", "imgTstamp", "pageURL", "pageTstamp", "pageNumber", "collection"),
    *("ownSighting", "uncertainTexts"),
    *TEXTS.values(),
)


@dataclass(frozen=True)
class Shown:
    """A sighting, with the site and the date under which it is shown. Those two always belong together."""

    sighting: Sighting
    site: str
    time: int

    @property
    def capture(self) -> str:
        """Names it in a link. The name depends only on what was archived, so it outlasts a new ingest."""
        columns = ("digest", "collection", "img_url", "img_time", "page_url", "page_time")
        identity = " ".join(map(str, [self.site, self.time, *(self.sighting[column] for column in columns)]))
        recorded = self.sighting["page_time"] or self.sighting["img_time"]  # a look-up narrows its rows by this
        return f"{recorded}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"

    @property
    def is_uncertain(self) -> bool:
        return is_uncertain(self.sighting["img_time"], self.sighting["page_time"])


def ways_to_show(sighting: Sighting) -> list[Shown]:
    """Returns each site and date that the filters find a sighting by, the plainest first. Merge has the same rules."""
    image_time = sighting["img_time"]
    page_time = sighting["page_time"]
    ways = []
    if not sighting["page_url"] or is_uncertain(image_time, page_time):
        ways.append(Shown(sighting, site_at(sighting["img_url"]), image_time))
    if sighting["page_url"]:
        site = site_at(sighting["page_url"])
        if page_time <= image_time + YEAR:
            ways.append(Shown(sighting, site, image_time))
        if page_time // YEAR != image_time // YEAR and page_time >= image_time - YEAR:
            ways.append(Shown(sighting, site, page_time))
    return ways


def with_shown(
    store: Store,
    policy: Policy,
    documents: Sequence[Document],
    asked: Sighted,
    captures: Collection[str] = (),
    *,
    with_context: bool = False,
) -> list[Document]:
    """Returns the documents, each with its `Shown` as `shown`, and with that sighting's addresses, times and record.

    The store is read only where the document's own sighting will not do, or for the text around the picture.
    """
    own = {document["imgDigest"]: _own(document) for document in documents}
    settled = {
        document["imgDigest"]
        for document in documents
        if _will_do(document, own[document["imgDigest"]], asked, captures)
    }
    best = _best(store, policy, {digest: own[digest] for digest in own.keys() - settled}, asked, captures)
    if with_context:
        named = {own[digest].capture for digest in settled}
        stored = _best(store, policy, {digest: own[digest] for digest in settled}, asked, named)
        for digest, way in stored.items():
            if way.capture in named:
                own[digest] = replace(way, sighting={**own[digest].sighting, "context": way.sighting["context"]})
    presented = []
    for document in documents:
        digest = document["imgDigest"]
        if digest in best:
            presented.append(_moved(document, best[digest]))
        else:
            presented.append(document | {"shown": own[digest], "imgContext": own[digest].sighting["context"]})
    return presented


def words_of(document: Document) -> dict[str, str]:
    """Returns the texts to title and cite the shown sighting by. One that has none borrows the document's."""
    sighting = document["shown"].sighting
    if not any(sighting[column] for column in TEXTS):
        sighting = _own(document).sighting
    return {field: sighting[column] for column, field in TEXTS.items() if sighting[column]}


def entry(sighting: Sighting, links: Links) -> dict[str, Any]:
    """Returns a sighting as a history lists it."""
    way = ways_to_show(sighting)[0]
    digest = sighting["digest"]
    page = sighting["page_url"]
    fields = {field: sighting[column] for column, field in (_PLACE | TEXTS).items()}
    fields |= {"imgDigest": digest, "collection": sighting["collection"], "imgTstamp": str(sighting["img_time"])}
    fields |= {"capture": way.capture, "uncertain": way.is_uncertain}
    fields["imgLinkToArchive"] = links.image(digest, sighting["img_time"], sighting["img_url"])
    if page:
        fields |= {"pageTstamp": str(sighting["page_time"]), "pageHost": _page_host(page)}
        fields["pageLinkToArchive"] = links.page(digest, sighting["page_time"], page, sighting["page_number"])
    return {field: value for field, value in fields.items() if value}


def _page_host(url: str) -> str:
    return wrapped_host(url) or host_of(url)


def _own(document: Document) -> Shown:
    term = document.get("ownSighting")
    sighting = {column: document.get(field) for column, field in _PLACE.items()}
    sighting["digest"] = document["imgDigest"]
    sighting["collection"] = from_term(term)[2] if term else document["collection"][0]
    for column, field in TEXTS.items():
        is_sure = field in document and field not in document.get("uncertainTexts", ())
        sighting[column] = document[field][0] if is_sure else None
    return ways_to_show(sighting)[0]


def _will_do(document: Document, own: Shown, asked: Sighted, captures: Collection[str]) -> bool:
    # Without this field, its collection is not known, or a nearer page may have to take its place.
    if "ownSighting" not in document and (len(document["collection"]) > 1 or own.is_uncertain):
        return False
    if captures:
        return own.capture in captures
    return _has_place(own, asked) and asked.has_time(own.time)


def _has_place(way: Shown, asked: Sighted) -> bool:
    sighting = way.sighting
    if asked.found_in and not sighting["page_url"] and "#image-" in sighting["img_url"]:
        return False  # only the row of its page tells whether an inline image is from a PDF
    return (
        asked.has_site(way.site)
        and asked.has_collection(sighting["collection"])
        and asked.has_page(sighting["page_url"])
        and asked.has_source("pdf" if sighting["page_number"] else "web")
    )


def _best(
    store: Store, policy: Policy, own: Mapping[str, Shown], asked: Sighted, captures: Collection[str]
) -> dict[str, Shown]:
    """Reads the sightings of the images in `own`, and returns the best of each that has one which is asked for."""
    if not own:
        return {}
    ranked: dict[str, tuple[tuple[Any, ...], Shown]] = {}
    scopes = asked.collections[0] if asked.collections and not captures else None
    for rows in look_up(store, "sightings", own.keys(), scopes=scopes).batches(_COLUMNS):
        rows = rows.filter(policy.shows(rows))
        for sighting in [*_maybe_named(rows, captures), *_oldest_of_each_kind(rows, asked)]:
            digest = sighting["digest"]
            for way in ways_to_show(sighting):
                rank = _rank(way, own[digest], asked, captures)
                if rank and (digest not in ranked or rank < ranked[digest][0]):
                    ranked[digest] = rank, way
    return {digest: way for digest, (_, way) in ranked.items()}


def _maybe_named(rows: pa.Table, captures: Collection[str]) -> list[Sighting]:
    times = pa.array([int(capture[:14]) for capture in captures if _CAPTURE.fullmatch(capture)], pa.int64())
    return list(rows.filter(pc.is_in(pc.coalesce(rows["page_time"], rows["img_time"]), times)).to_pylist())


def _oldest_of_each_kind(rows: pa.Table, asked: Sighted) -> list[Sighting]:
    """A logo has millions of sightings. Of those from one host and day only the first can be the best."""
    first = asked.start // YEAR * YEAR
    after = (asked.end // YEAR + 1) * YEAR
    image_time = pc.field("img_time")
    page_time = pc.field("page_time")
    rows = rows.filter(((image_time >= first) & (image_time < after)) | ((page_time >= first) & (page_time < after)))
    if asked.page:
        rows = rows.filter(pc.field("page_surt") == asked.page)
    rows = rows.sort_by(
        [(column, "ascending") for column in ("page_time", "page_url", "page_number", *TEXTS, "context")]
    )
    kinds = rows.select(["digest", "collection", "img_url", "img_time", "page_host", "via"])
    kinds = kinds.append_column("day", pc.divide(rows["page_time"], 10**6))
    numbered = kinds.append_column("number", pa.array(range(len(rows)), pa.int64()))
    firsts = numbered.group_by(kinds.column_names).aggregate([("number", "min")])
    return list(rows.take(firsts["number_min"]).to_pylist())


def _rank(way: Shown, own: Shown, asked: Sighted, captures: Collection[str]) -> tuple[Any, ...] | None:
    """The least rank is shown. A sighting that is not asked for has none."""
    sighting = way.sighting
    is_named = bool(captures) and way.capture in captures
    # The index knows a site's dates only by the year, so it may have found an image that has none in the exact range.
    if not is_named and not (_has_place(way, asked) and asked.has_year(way.time // YEAR)):
        return None
    distance = abs(sighting["page_time"] - sighting["img_time"]) if way.is_uncertain else 0
    is_own = (way.site, way.time) == (own.site, own.time) and all(
        sighting[column] == own.sighting[column] for column in ("img_url", "page_url", "page_time")
    )
    return (
        not is_named,
        not asked.has_time(way.time),
        not is_own or own.is_uncertain,
        # Without a filter there is no year to keep to, and any page is better than none.
        () if asked else (not sighting["page_url"], distance),
        way.time // YEAR,
        distance,
        not sighting["page_url"],
        sighting["via"] in ("feed", "opener"),
        way.time,
        sighting["page_time"] or 0,
        sighting["page_url"] or "",
        sighting["collection"],
        sighting["img_url"],
        sighting["page_number"] or 0,
        [(sighting[column] is None, sighting[column] or "") for column in (*TEXTS, "context")],
        as_source(sighting),
    )


def _moved(document: Document, way: Shown) -> Document:
    sighting = way.sighting
    page = sighting["page_url"]
    place = {field: sighting[column] for column, field in _PLACE.items()}
    place["pageHost"] = page and _page_host(page)
    place["imagesInOriginalPage"] = sighting["page_images"] or 0
    moved = document | place | {"source": as_source(sighting), "shown": way}
    return {field: value for field, value in moved.items() if value is not None or field not in place}

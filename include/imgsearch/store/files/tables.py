"""The store's Parquet tables. docs/store.md says what each is for. Times are yyyyMMddHHmmss as numbers."""

import pyarrow as pa

ROW_GROUP_ROWS = 512  # finding one image reads a row group and its part's footer, so both are kept small
PART_ROWS = 65_536

_TEXT, _INT, _LONG = pa.string(), pa.int32(), pa.int64()
_TEXTS = pa.list_(_TEXT)

_LOCATION = {"file": _TEXT, "member": _TEXT, "offset": _LONG, "skip": _LONG}
_FACTS = {"digest": _TEXT, "mime": _TEXT, "width": _INT, "height": _INT}
_KEYS = {"surt": _TEXT, "exact": _TEXT}
_WORDS = {"via": _TEXT, "alt": _TEXT, "title": _TEXT, "caption": _TEXT, "caption_source": _TEXT}
_IN_PDF = {"page_number": _INT, "text_layer": _TEXT}  # the second is a scanned page's own text
_PAGE = {"page_url": _TEXT, "page_surt": _TEXT, "page_host": _TEXT, "page_time": _LONG}
_PAGE_FACTS = {"page_title": _TEXT, "page_images": _INT}

_COLUMNS: dict[str, dict[str, pa.DataType]] = {
    # Written by extract, a part per archive file, in the file's order.
    # kind: image, inline, unfit (an image that is left out), page, stylesheet, script, revisit or redirect.
    "captures": {
        "id": _LONG,
        "kind": _TEXT,
        "collection": _TEXT,
        "url": _TEXT,
        "host": _TEXT,
        **_KEYS,
        "time": _LONG,
        **_FACTS,
        **_LOCATION,
        "names": _TEXTS,  # what a revisit may call this record, or what this revisit calls its original, best first
        "target_surt": _TEXT,  # where a redirect leads, or the one picture that a page is about
        "target_exact": _TEXT,
        "plain_surt": _TEXT,  # of the URL without a resizer's wrapping and sizes, if that differs
    },
    # `source` is the id of the capture that holds the reference: a page, or a stylesheet or script (`in_page` false).
    "references": {
        "source": _LONG,
        "in_page": pa.bool_(),
        **_PAGE,
        **_PAGE_FACTS,
        "base_href": _TEXT,
        "encoding": _TEXT,
        "href": _TEXT,
        **_KEYS,
        "retry_surt": _TEXT,
        "retry_exact": _TEXT,
        **_WORDS,
        "other_captions": _TEXTS,  # the next best, for when its site repeats the caption
        "context": _TEXT,
        "picture": _LONG,  # the same for all the addresses of one picture, and for the link round it
        "in_link": pa.bool_(),
        **_IN_PDF,
        "inline": pa.struct({**_FACTS, **_LOCATION}),
    },
    "aside": {"digest": _TEXT, "payload": pa.binary()},
    "wanted": {"name": _TEXT},
    "backlog": {"digest": _TEXT, "pack": _TEXT, "offset": _LONG, "lengths": pa.list_(_INT)},  # most-shown first
    # The rest are sorted by digest. A sighting without a page is a capture of the image on its own.
    "sightings": {
        **_FACTS,
        "collection": _TEXT,
        "img_url": _TEXT,
        "img_surt": _TEXT,
        "img_host": _TEXT,
        "img_time": _LONG,
        **_LOCATION,
        **_PAGE,
        **_PAGE_FACTS,
        **_WORDS,
        "context": _TEXT,  # the nearest heading and the text round the picture
        "linked": _TEXTS,  # digests of the full pictures that this thumbnail links to here, or the reverse
        **_IN_PDF,
    },
    "touched": {"digest": _TEXT},
    "thumbnails": {
        "digest": _TEXT,
        "error": _TEXT,
        "pack": _TEXT,
        "offset": _LONG,
        "lengths": pa.list_(_INT),  # the thumbnail, then the other frames of an animation, back to back
        "pdq": _TEXT,
        "pdq_quality": _INT,
        "color": _TEXT,
    },
    "documents": {
        "digest": _TEXT,
        "generation": _LONG,
        "removed": pa.bool_(),
        **dict.fromkeys(["imgSrc", "imgMimeType", "pageURL", "pageTitle", "pageHost"], _TEXT),
        **dict.fromkeys(["imgWidth", "imgHeight", "imagesInOriginalPage"], _INT),
        **dict.fromkeys(["imgTstamp", "pageTstamp", "firstCapture", "lastCapture", "newest"], _LONG),
        **dict.fromkeys(["imgAlt", "imgTitle", "imgCaption", "collection", "pageHosts", "imgHosts"], _TEXTS),
        **dict.fromkeys(["vias", "captionSources"], _TEXTS),
        "sighted": _TEXTS,  # each "YEAR SITE COLLECTION", also with no site; null if it has every combination
        "days": pa.list_(_INT),
        **dict.fromkeys(["matchingImages", "matchingPages", "matchingSites"], _LONG),
        **dict.fromkeys(["imageMetadataChanges", "pageMetadataChanges"], _LONG),
        "hostsCut": pa.bool_(),
        "textsCut": _LONG,
        "imgContext": _TEXT,
        "imgURLs": _TEXTS,
        "pageKeys": _TEXTS,  # how the MD5 of each page's SURT starts
        "ownCollection": _TEXT,  # that of the sighting which the document shows
        "bareHosts": _TEXTS,  # hosts that served it with no page near in time
        "yearStarts": pa.list_(_LONG),  # its first date in each year
        "uncertainTexts": _TEXTS,
        "pageNumber": _INT,
        "textLayer": _TEXT,
        **_LOCATION,
    },
    "scores": {
        "digest": _TEXT,
        "generation": _LONG,
        "model": _TEXT,
        **dict.fromkeys(["drawing", "hentai", "neutral", "porn", "sexy"], pa.float64()),
        "overruled": pa.float64(),  # GantMan's unsafe score, where SigLIP set it aside
    },
    "vectors": {"digest": _TEXT, "vectorModel": _TEXT, "vector": pa.binary()},  # little-endian float16
    "metadata": {  # a row for each image whose file has been read for its own words
        "digest": _TEXT,
        **dict.fromkeys(["imgText", "imgCreator", "imgRights", "imgDescription", "imgKeywords"], _TEXTS),
        "imgTaken": _LONG,
    },
    "texts": {"digest": _TEXT, "textModel": _TEXT, "imgText": _TEXTS},  # a row for each image that OCR has read
    "groups": {"digest": _TEXT, "group": _TEXT},
}

SCHEMAS = {table: pa.schema(columns) for table, columns in _COLUMNS.items()}

STORED = (*SCHEMAS, "packs", "keys")  # the last two are no Parquet

# Of several rows for one digest, the first in this order counts. Groups only join, so the least name is the newest.
PRECEDENCE = {
    "documents": ("generation", "descending"),
    "scores": ("generation", "descending"),
    "groups": ("group", "ascending"),
}


def compression(table: str) -> str:
    """Vectors hardly shrink, and as they are a search can read one alone."""
    return "none" if table == "vectors" else "zstd"


def row_group_rows(table: str) -> int:
    return 32 if table == "vectors" else ROW_GROUP_ROWS

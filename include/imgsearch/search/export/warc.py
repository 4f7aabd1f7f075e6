"""A WARC/1.1 file of the images' records, each gzipped on its own. It ends with the manifest.

warcio's writer parses an HTTP head and writes it anew, so the records are put together here.
"""

import base64
import gzip
import hashlib
import re
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from urllib.parse import quote

from warcio.timeutils import timestamp_to_iso_date

from imgsearch.archive.captures.originals import Original
from imgsearch.archive.containers.headers import HEAD_END, parse_time, target_url
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.formats import as_json
from imgsearch.search.export.rows import Row
from imgsearch.search.results import originals

FILE_NAME = "images.warc.gz"

_KEPT_FIELDS = ("WARC-Record-ID", "WARC-IP-Address")
_WARC_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z")
_UNFIT_IN_FIELD = re.compile(r"[\x00-\x20\x7f]")


def write(export: Export) -> Iterator[bytes]:
    ledger = export.searcher.store.ledger
    about = f"software: imgsearch {version('imgsearch')}\r\nformat: WARC File Format 1.1\r\n"
    if archive := export.searcher.settings.site.name:
        about += f"isPartOf: {' '.join(archive.split())}\r\n"
    yield _record("warcinfo", "application/warc-fields", about.encode(), {"WARC-Filename": FILE_NAME})
    for row, original in export.pictures(lambda document: originals.original(ledger, document)):
        yield _image_record(row, original)
    manifest = as_json(export.manifest())
    yield _record("metadata", "application/json", manifest, {"WARC-Target-URI": "urn:imgsearch:manifest"})


def _image_record(row: Row, original: Original) -> bytes:
    """Returns the image's response as it was archived, at the address and time of its row.

    An image that lies within a page or a PDF, which may hold blocked images too, or that came without HTTP, becomes a
    resource.
    """
    fields = {"WARC-Target-URI": row["imgSrc"], "WARC-Date": timestamp_to_iso_date(row["imgTstamp"])}
    record = original.record
    if not (record and record.block and record.block.startswith(b"HTTP/")):
        fields["WARC-Payload-Digest"] = _digest(original.data)
        return _record("resource", row["imgMimeType"], original.data, fields)
    date = record.fields.get("warc-date", "")
    # A revisit's row has another address or time than the record that it refers to, and so gets a new id.
    if target_url(record.fields) == row["imgSrc"] and str(parse_time(date)) == row["imgTstamp"]:
        fields |= {name: record.fields[name.lower()] for name in _KEPT_FIELDS if record.fields.get(name.lower())}
        if _WARC_DATE.fullmatch(date):
            fields["WARC-Date"] = date
    if head_end := HEAD_END.search(record.block):
        fields["WARC-Payload-Digest"] = _digest(record.block[head_end.end() :])
    return _record("response", "application/http; msgtype=response", record.block, fields)


def _record(kind: str, content_type: str, block: bytes, fields: Mapping[str, str]) -> bytes:
    head = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid4().urn}>",
        "WARC-Date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        **{name: _UNFIT_IN_FIELD.sub(lambda unfit: quote(unfit[0]), value) for name, value in fields.items()},
        "WARC-Block-Digest": _digest(block),
        "Content-Type": content_type,
        "Content-Length": len(block),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in head.items())
    return gzip.compress(f"WARC/1.1\r\n{lines}\r\n".encode(errors="surrogateescape") + block + b"\r\n\r\n", 6)


def _digest(data: bytes) -> str:
    return f"sha1:{base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()}"

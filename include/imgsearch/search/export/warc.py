"""Images as the records of a WARC, each gzipped on its own."""

import hashlib
import io
from contextlib import closing as closed
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from warcio.statusandheaders import StatusAndHeadersParser
from warcio.timeutils import timestamp_to_iso_date
from warcio.warcwriter import BufferWARCWriter

from imgsearch.archive.captures.originals import payload_of, response_of
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.headers import target_url
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.sources import ReadError
from imgsearch.core.errors import BadRecord
from imgsearch.search.reader import Document
from imgsearch.search.results import originals
from imgsearch.store.ledger.database import Ledger

_KEPT = {"warc-record-id": "WARC-Record-ID", "warc-date": "WARC-Date", "warc-ip-address": "WARC-IP-Address"}


def opening(archive: str | None) -> bytes:
    writer = BufferWARCWriter()
    told = {"software": f"imgsearch {version('imgsearch')}", "isPartOf": archive}
    writer.write_record(writer.create_warcinfo_record("images.warc.gz", told))
    return bytes(writer.get_contents())


def closing(manifest: bytes) -> bytes:
    return _written("urn:imgsearch:manifest", "metadata", manifest, warc_content_type="application/json")


def of_image(ledger: Ledger, document: Document) -> bytes:
    """Its own response, at the address and time of its row. One that lies within a page, which may hold blocked
    images too, or that came without HTTP, becomes a resource."""
    url, fields = document["imgSrc"], {"WARC-Date": timestamp_to_iso_date(str(document["imgTstamp"]))}
    if not (record := _own_response(ledger, document)):
        data, mime = originals.original(ledger, document), document["imgMimeType"]
        return _written(url, "resource", data, warc_content_type=mime, warc_headers_dict=fields)
    if target_url(record.fields) == url and record.fields.get("warc-date", "")[:19] == fields["WARC-Date"][:19]:
        fields |= {name: record.fields[key] for key, name in _KEPT.items() if key in record.fields}  # it is no revisit
    block = io.BytesIO(record.block or b"")
    http = StatusAndHeadersParser([], verify=False).parse(block)
    return _written(url, "response", block.read(), http_headers=http, warc_headers_dict=fields)


def _own_response(ledger: Ledger, document: Document) -> Record | None:
    for location in originals.locations(ledger, document):
        with suppress(ReadError, BadRecord), closed(Archive(location.file)) as archive:
            for record in archive.records_at([location]):
                is_own = hashlib.sha256(payload_of(response_of(record)).data).hexdigest() == document["imgDigest"]
                if is_own and (record.block or b"").startswith(b"HTTP/"):
                    return record
    return None


def _written(url: str, kind: str, payload: bytes, **more: Any) -> bytes:
    writer = BufferWARCWriter()
    writer.write_record(writer.create_warc_record(url, kind, io.BytesIO(payload), len(payload), **more))
    return bytes(writer.get_contents())

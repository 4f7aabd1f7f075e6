"""A record's payload as the server meant it: without chunking and compression, whatever the headers claim."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import brotli
import zstandard

from imgsearch.archive.containers.compression import GZIP_MAGIC, ZSTD_MAGIC
from imgsearch.archive.containers.framing import MAX_RECORD_BYTES, Record
from imgsearch.archive.containers.headers import HEAD_END, parse_fields
from imgsearch.core.errors import BadRecord
from imgsearch.images.probe import sniff
from imgsearch.images.svg import SVG
from imgsearch.pages.html import looks_like_html

MAX_PAYLOAD_BYTES = MAX_RECORD_BYTES
_MAX_LAYERS = 3
_STATUS = re.compile(rb"\s{0,8}HTTP/?[\d.]*[ \t]+(\d{3})", re.I)  # NCSA's server gave no version
_CHUNK = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,12})[ \t]*(?:;[^\n]{0,256})?(?:\r?\n|\Z)")
_PADDING = re.compile(rb"(?:[ \t\r\n]|\xef\xbb\xbf){1,1024}")
_WHOLE_RANGE = re.compile(r"bytes[ =]*0-([0-9]{1,18})/([0-9]{1,18})")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True, slots=True)
class Payload:
    data: bytes
    cut: bool  # its chunks or compressed stream stop early
    short: bool  # it has fewer bytes than Content-Length says, which some crawlers leave wrong


def response_of(record: Record) -> Response:
    return parse_response(record.block or b"", record.fields.get("content-type", ""))


def parse_response(block: bytes, content_type: str) -> Response:
    """A block with no HTTP head (a resource, FTP, HTTP/0.9) is all body, of the record's own `content_type`."""
    start = 0
    while status := _STATUS.match(block, start):
        end = HEAD_END.search(block, status.end())
        head, start = (block[status.end() : end.start()], end.end()) if end else (block[status.end() :], len(block))
        if (code := int(status[1])) >= 200:
            headers = parse_fields(head[: 1 << 18])
            whole = code == 206 and _WHOLE_RANGE.fullmatch(headers.get("content-range", ""))
            return Response(200 if whole and int(whole[1]) + 1 == int(whole[2]) else code, headers, block[start:])
    return Response(200, {"content-type": content_type}, block[start:])


def payload_of(response: Response) -> Payload:
    """Raises `BadRecord` past the limits on decompression."""
    headers = response.headers
    declared = f"{headers.get('transfer-encoding', '')} {headers.get('content-encoding', '')}".lower()
    length = int(stated) if re.fullmatch("[0-9]{1,18}", stated := headers.get("content-length", "")) else None
    data, whole = _unchunk(response.body, "chunked" in declared)
    is_as_counted = data is response.body and not declared.replace("identity", "").strip()
    short = length is not None and is_as_counted and len(data) < length
    data = _without_padding(data)
    if length and is_as_counted:
        data = _without_surplus(data, length)
    for layer in count(1):
        if not (decoded := _decompress(data, declared, headers.get("content-type", ""))):
            break
        if layer > _MAX_LAYERS:
            raise BadRecord("too_many_compression_layers")
        data, whole = decoded  # a compressed stream that ends properly is whole, even without its last chunk
    return Payload(_without_padding(data), cut=not whole, short=short)


def _without_padding(data: bytes) -> bytes:
    """Removes the blank lines that a server's script printed before a picture, or before a compressed stream."""
    padding = _PADDING.match(data)
    if not padding:
        return data
    head = data[padding.end() : padding.end() + 1024]
    is_binary = head.startswith((GZIP_MAGIC, ZSTD_MAGIC)) or sniff(head) not in (None, SVG)
    return data[padding.end() :] if is_binary else data


def _without_surplus(data: bytes, length: int) -> bytes:
    """Removes what Content-Length does not count: blank lines before the body, or a byte of the record's end.

    A whole CRLF after the body stays. Some crawlers add one, and their digests and other readers include it.
    """
    surplus = len(data) - length
    if not 0 < surplus <= 4:
        return data
    if not data[:surplus].strip(b"\r\n"):
        return data[surplus:]
    return data[:length] if data[length:] in (b"\r", b"\n") else data


def _is_plain(data: bytes) -> bool:
    """Says whether the bytes are of a known kind, and so not compressed."""
    return bool(sniff(data)) or looks_like_html(data[:1024])


def _unchunk(body: bytes, declared: bool) -> tuple[bytes, bool]:
    """Crawlers drop the chunking and keep its header, or the other way round, so the bytes decide."""
    data = bytearray()
    at = chunks = 0
    while size_line := _CHUNK.match(body, at):
        size = int(size_line[1], 16)
        start = size_line.end()
        if size == 0:
            return (bytes(data), True) if chunks or (declared and len(body) < 8) else (body, True)
        data += body[start : start + size]
        at = start + size
        chunks += 1
        if at >= len(body) or body[at] not in b"\r\n":
            break
    stops_early = declared and chunks and len(body[at:].strip()) < 13 and b"\n" in body[:300]
    return (bytes(data), False) if stops_early else (body, True)


def _decompress(data: bytes, declared: str, kind: str) -> tuple[bytes, bool] | None:
    if data.startswith((GZIP_MAGIC, ZSTD_MAGIC)):
        return (_gzip if data.startswith(GZIP_MAGIC) else _zstd)(data)
    if not data or _is_plain(data):
        return None
    # Deflate and Brotli have no magic number: the proof is that they decode to their end, or to something known.
    announced = any(word in declared for word in ("deflate", "br", "zip", "zstd"))
    if announced or kind.lower().startswith(("image/", "text/html")):
        for decoder in (_zlib, _brotli, _raw_deflate):
            decoded, whole = decoder(data)
            if decoded and ((whole and announced) or _is_plain(decoded)):
                return decoded, whole
    return None


def _frames(new_decoder: Callable[[], Any], magic: bytes | None, feed: int, data: bytes) -> tuple[bytes, bool]:
    """Returns the output, and whether it came to its proper end. Feeding few bytes at a time bounds the memory."""
    decoder = new_decoder()
    out = bytearray()
    at = 0
    try:
        while at < len(data):
            if decoder.eof:
                if not (magic and data.startswith(magic, at)):
                    break
                decoder = new_decoder()
            piece = data[at : at + feed]
            _grow(out, decoder.decompress(piece))
            at += len(piece) - len(decoder.unused_data)
    except (zlib.error, zstandard.ZstdError):
        return bytes(out), False
    return bytes(out), decoder.eof


_gzip = partial(_frames, partial(zlib.decompressobj, 31), GZIP_MAGIC, 1 << 14)
_zlib = partial(_frames, partial(zlib.decompressobj, 15), None, 1 << 14)
_raw_deflate = partial(_frames, partial(zlib.decompressobj, -15), None, 1 << 14)
_zstd = partial(_frames, lambda: zstandard.ZstdDecompressor().decompressobj(), ZSTD_MAGIC, 512)


def _brotli(data: bytes) -> tuple[bytes, bool]:
    decoder = brotli.Decompressor()
    out = bytearray()
    try:
        while not decoder.is_finished() and (piece := decoder.process(data, output_buffer_limit=1 << 20)):
            _grow(out, piece)
            data = b""
    except brotli.error:
        return bytes(out), False
    return bytes(out), decoder.is_finished()


def _grow(out: bytearray, more: bytes) -> None:
    if len(out) + len(more) > MAX_PAYLOAD_BYTES:
        raise BadRecord("too_large_decompressed")
    out += more

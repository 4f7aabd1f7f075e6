"""What reading a file member by member must know of gzip and of Zstandard, whose members are called frames.

https://iipc.github.io/warc-specifications/specifications/warc-zstd/
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import zstandard
from isal import isal_zlib

from imgsearch.core.errors import BadRecord

GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DICTIONARY_MAGIC = b"\x5d\x2a\x4d\x18"
ERRORS: tuple[type[Exception], ...] = (zlib.error, isal_zlib.error, zstandard.ZstdError)  # type: ignore[assignment]

MAX_DICTIONARY_BYTES = 32 << 20  # the specification asks for 8 MB
_ZSTD_FEED = 512  # gives 16 MB at most


@dataclass(frozen=True)
class Compression:
    magic: bytes
    lead: int  # bytes of a member that are sure to give some output
    inflater: Callable[[], Any]  # like `zlib.decompressobj`
    exact_inflater: Callable[[], Any]  # one that reads no further than it is asked to


class _ZstdInflater:
    """Gives zstandard's decoder a limit on its output, which it has not."""

    def __init__(self, decompressor: zstandard.ZstdDecompressor) -> None:
        self._decoder = decompressor.decompressobj()
        self.eof = False
        self.unconsumed_tail = b""
        self.unused_data = b""

    def decompress(self, raw: bytes, most: int = 1 << 20) -> bytes:
        out = bytearray()
        at = 0
        while at < len(raw) and len(out) < most and not self._decoder.eof:
            out += self._decoder.decompress(raw[at : at + _ZSTD_FEED])
            at += _ZSTD_FEED
        self.eof = self._decoder.eof
        self.unconsumed_tail = raw[at:]
        self.unused_data = self._decoder.unused_data + raw[at:] if self.eof else b""
        return bytes(out)


GZIP = Compression(GZIP_MAGIC, 1 << 14, partial(isal_zlib.decompressobj, 31), partial(zlib.decompressobj, 31))
ZSTD_LEAD = zstandard.BLOCKSIZE_MAX + 1024


def starts_as_zstd(head: bytes) -> bool:
    """Says whether the bytes start with a frame, or with a skippable one such as the dictionary."""
    return head.startswith(ZSTD_MAGIC) or (head[1:4] == _DICTIONARY_MAGIC[1:] and head[0] >> 4 == 5)


def dictionary_end(head: bytes) -> int:
    """Returns where a file's dictionary ends, or 0 if it has none."""
    size = 8 + int.from_bytes(head[4:8], "little") if head.startswith(_DICTIONARY_MAGIC) else 0
    if size > MAX_DICTIONARY_BYTES:
        raise BadRecord("dictionary_too_large")
    return size


def zstd(dictionary: bytes) -> Compression:
    """`dictionary` may be empty, or itself compressed."""
    try:
        if dictionary.startswith(ZSTD_MAGIC):
            dictionary = _ZstdInflater(zstandard.ZstdDecompressor()).decompress(dictionary, MAX_DICTIONARY_BYTES + 1)
        if len(dictionary) > MAX_DICTIONARY_BYTES:
            raise BadRecord("dictionary_too_large")
        decompressor = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(dictionary) if dictionary else None)
    except zstandard.ZstdError as error:
        raise BadRecord("bad_dictionary") from error
    inflater = partial(_ZstdInflater, decompressor)
    return Compression(ZSTD_MAGIC, ZSTD_LEAD, inflater, inflater)

"""An HTTP request's parameters and XML, in the forms that ACI clients and curl send them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from email.message import Message
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser

from imgsearch.core.text import decode, decode_typed
from imgsearch.enricher.document import Rejected

MOST_PARAMETERS = 100_000

_XML_FIELD = "envelopexml"
_STARTS_AS_XML = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*<")


@dataclass(frozen=True)
class Parameters:
    """Values by name, in any letter case."""

    values: dict[str, list[str]]

    def all(self, *names: str) -> list[str]:
        given = (value.strip() for name in names for value in self.values.get(name.lower(), ()))
        return [value for value in given if value]

    def one(self, *names: str) -> str:
        given = list(dict.fromkeys(self.all(*names)))
        if len(given) > 1:
            raise Rejected(f"{names[0]} is given twice, with different values.")
        return given[0] if given else ""

    @property
    def xml(self) -> str:
        return self.one("EnvelopeXML")


def read_parameters(path: bytes, query: bytes, headers: Headers, body: bytes) -> Parameters:
    """ACI clients also write the parameters as the path: /action=Commit."""
    content_type = Message()
    content_type["Content-Type"] = headers.get("Content-Type", "")
    pairs = [*_pairs(path.lstrip(b"/")), *_pairs(query)]
    if content_type.get_content_type() == "multipart/form-data":
        pairs += asyncio.run(_multipart(headers, body))
    elif content_type.get_content_type().endswith("xml") or _STARTS_AS_XML.match(body):
        pairs.append((_XML_FIELD, body))  # curl calls any body a form unless it is told otherwise
    elif b"<autn:" in body[:4096] and _XML_FIELD.encode() + b"=" not in body[:4096].lower():
        pairs.append((_XML_FIELD, body))
    else:
        pairs += _pairs(body)
    charset = content_type.get_content_charset()
    values = defaultdict(list)
    for name, value in pairs:
        values[name.strip().lower()].append(decode(value, charset)[0] if charset else decode_typed(value))
    return Parameters(dict(values))


def _pairs(form: bytes) -> Iterator[tuple[str, bytes]]:
    """The values stay bytes, since the XML in one may be in any encoding."""
    if form.count(b"&") > MOST_PARAMETERS:
        raise Rejected(f"The request has over {MOST_PARAMETERS:,} parameters. Send fewer at a time.")
    for pair in form.replace(b"+", b" ").split(b"&"):
        name, equals, value = pair.partition(b"=")
        if equals:
            yield unquote_to_bytes(name).decode(errors="replace"), unquote_to_bytes(value)


async def _multipart(headers: Headers, body: bytes) -> list[tuple[str, bytes]]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    try:
        form = await MultiPartParser(headers, stream(), max_part_size=len(body)).parse()
    except (MultiPartException, ValueError) as error:
        raise Rejected(f"The multipart form cannot be read: {error}") from error
    try:
        return [
            (name, part.encode() if isinstance(part, str) else await part.read()) for name, part in form.multi_items()
        ]
    finally:
        await form.close()

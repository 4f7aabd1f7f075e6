"""The pictures that JSON describes, as the APIs of social networks and the data in their pages do."""

import json
import re
from collections.abc import Iterator
from typing import Any

from imgsearch.core.text import decode, storable
from imgsearch.pages.prose import attribute_text
from imgsearch.pages.references import Collector, Page, Words, names_image

MAX_JSON_LENGTH = 8_000_000  # characters, since parsed JSON takes many times its size
_MAX_DOCUMENTS = 50  # in one script, where JSON stands between code

_ALT_KEYS = ("ext_alt_text", "alt", "alt_text", "altText")
_HAS_TEXT = re.compile(rf'"(?:{"|".join(_ALT_KEYS)}|description)"\s*:\s*"[^"]')
_OBJECT_START = re.compile(r'\{\s*"')
# A `description` describes a picture only in the picture's own object. Beside an `avatar` it describes a person.
_OWN_ADDRESS_KEYS = ("url", "src", "preview_url", "remote_url")
_EXTENSIONLESS_KEYS = ("fullsize", "thumb", "src")


def parse_json(url: str, body: bytes, charset: str | None) -> Page:
    """Reads a record of JSON. No page is known to show its pictures, so it stands in for one as a feed does."""
    text, encoding = decode(body, charset or "utf-8")
    collector = Collector(url, encoding)
    for href, words in described_images(text):
        collector.add(href, "feed", words)
    return Page("", collector.references, encoding, "", collector.cut)


def described_images(script: str) -> Iterator[tuple[str, Words]]:
    """Yields each picture's address that has a text beside it, in all the JSON objects that a script holds."""
    if len(script) > MAX_JSON_LENGTH or not _HAS_TEXT.search(script):
        return
    described: list[tuple[str, Words]] = []
    # The hook sees each object as it ends, so JSON that is cut short or mixed with code still gives what it has.
    decoder = json.JSONDecoder(strict=False, object_hook=lambda fields: described.extend(_pictures(fields)))
    position = 0
    for _ in range(_MAX_DOCUMENTS):
        if not (start := _OBJECT_START.search(script, position)):
            break
        begin = start.start()
        if script[position:begin].rstrip().endswith("["):
            begin = script.rindex("[", position, begin)
        try:
            position = decoder.raw_decode(script, begin)[1]
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            break
    yield from described


def _pictures(fields: dict[str, Any]) -> Iterator[tuple[str, Words]]:
    texts = {key: value for key, value in fields.items() if isinstance(value, str) and value}
    if alt := next((texts[key] for key in _ALT_KEYS if key in texts), None):
        addresses = [value for key, value in texts.items() if key in _EXTENSIONLESS_KEYS or names_image(value)]
    elif (alt := texts.get("description")) and "@type" not in texts:  # JSON-LD has rules of its own
        addresses = [texts[key] for key in _OWN_ADDRESS_KEYS if key in texts]
        addresses = [href for href in addresses if texts.get("type") == "image" or names_image(href)]
    else:
        return
    for href in addresses:
        if "/" in href and " " not in href:
            # `pieces` spells the start of a tag as %3C.
            yield storable(href), Words(attribute_text(storable(alt).replace("%3C", "<")))

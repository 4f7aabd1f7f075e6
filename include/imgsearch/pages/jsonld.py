"""The `ImageObject`s of schema.org in a JSON-LD script."""

import json
import re
from collections.abc import Iterator
from typing import Any

from imgsearch.core.text import storable
from imgsearch.pages.prose import plain_text
from imgsearch.pages.references import Words, names_image

_MAX_LENGTH = 8_000_000  # characters, since parsed JSON takes many times its size
_START = re.compile(r"(?<!CDATA)\[\s*+\{|\{")  # past any comment or CDATA mark round it


def image_objects(script: str) -> Iterator[tuple[str, Words]]:
    if "ImageObject" not in script or len(script) > _MAX_LENGTH or not (start := _START.search(script)):
        return
    try:
        # `pieces` spells the start of a tag so.
        unread = [json.JSONDecoder(strict=False).raw_decode(script[start.start() :].replace("%3C", "<"))[0]]
    except (ValueError, RecursionError):
        return
    while unread:
        if isinstance(node := unread.pop(), list):
            unread += reversed(node)
        elif isinstance(node, dict):
            unread += reversed(node.values())
            if any(kind.endswith("ImageObject") for kind in _strings(node, "@type")):
                yield from _pictures(node)


def _pictures(node: dict[str, Any]) -> Iterator[tuple[str, Words]]:
    title, caption = (
        plain_text(next(iter(_strings(node, *keys)), "")) for keys in (["name"], ["caption", "description"])
    )
    files = _strings(node, "contentUrl")
    # Beside a `contentUrl`, `url` is mostly the picture's page.
    files += [href for href in _strings(node, "url") if not files or names_image(href)]
    for href in files + _strings(node, "thumbnailUrl", "thumbnail"):
        yield href.replace("&amp;", "&"), Words("", title, caption, "metadata" if caption else "")


def _strings(node: dict[str, Any], *keys: str) -> list[str]:
    """A value may be a list, and a text may be wrapped with its language."""
    values = (item for value in map(node.get, keys) for item in (value if isinstance(value, list) else [value]))
    texts = (value.get("@value") if isinstance(value, dict) else value for value in values)
    return [storable(text) for text in texts if isinstance(text, str) and text]

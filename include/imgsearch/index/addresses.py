"""Keys for every address that an image has had, so that a pasted address or file name finds it.

A key is a letter for its kind and a short hash, since whole addresses would double the size of the index.
"""

import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from imgsearch.core.urls import surt_key


def address_keys(row: Mapping[str, Any]) -> list[str]:
    """Returns the keys of a `documents` row. Merge has hashed the pages' addresses, of which there may be many."""
    keys = {f"p{hashed}" for hashed in row.get("pageKeys") or ()}
    if row["pageURL"]:
        keys.add(page_key(row["pageURL"]))
    for url in {row["imgSrc"], *(row.get("imgURLs") or ())}:
        if "#" not in url:  # an image inside a page has that page's address, and no name
            name = url.partition("?")[0].rpartition("/")[2]
            keys |= {image_key(url), name_key(name), name_key(PurePosixPath(name).stem)}
    return sorted(keys)


def image_key(url: str) -> str:
    return f"i{_hashed(surt_key(url))}"


def page_key(url: str) -> str:
    return f"p{_hashed(surt_key(url))}"


def name_key(name: str) -> str:
    """Returns the key of a file's name, with or without its extension."""
    return f"n{_hashed(unquote(name).lower())}"


def _hashed(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:12]

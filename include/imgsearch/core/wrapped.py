"""URIs with no host of their own that wrap a URL: a crawler's screenshot of a page, `blob:`, `youtube-dl:` and so on.

Their SURTs stay as they are, so that no reference to a page meets its screenshot. Blocks and hosts look inside them.
"""

import re
from urllib.parse import unquote

from imgsearch.core.urls import host_of, surt_key

# As Browsertrix, Brozzler and wpull name them.
_SCREENSHOT = re.compile(
    r"(?:urn:)?(?:view|thumbnail|fullPage|screenshot)\w*:(?!//|\d)|urn:X-wpull:snapshot\?url=", re.I
)
_WRAPPER = re.compile(r"[a-z][\w+.-]*:[^/]*?(?=(?:https?|ftp)(?:://|%3A))", re.I)
_ESCAPED = re.compile(r"\w+%3A", re.I)


def wrapped_url(uri: str) -> str | None:
    url = _inside(uri)
    is_escaped = _ESCAPED.match(url) or uri.endswith(f"={url}")
    return (unquote(url) if is_escaped else url) or None


def screenshot_of(uri: str) -> str | None:
    """Returns the page that the URI shows, if it is a screenshot."""
    return wrapped_url(uri) if _SCREENSHOT.match(uri) else None


def wrapped_host(uri: str) -> str:
    return host_of(url) if (url := wrapped_url(uri)) else ""


def wrapped_surts(surt: str) -> set[str]:
    """A SURT has lost its escapes, so a `%23` in it may or may not have begun the wrapped URL's fragment."""
    return {surt_key(url), surt_key(url.partition("%23")[0])} if (url := _inside(surt)) else set()


def _inside(uri: str) -> str:
    return uri[wrapper.end() :] if (wrapper := _WRAPPER.match(uri) or _SCREENSHOT.match(uri)) else ""

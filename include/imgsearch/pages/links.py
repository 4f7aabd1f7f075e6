"""Where a link leads: to an image, or to what may be one or its page."""

import re

from selectolax.lexbor import LexborNode

from imgsearch.core.urls import host_of, resolve, site_of
from imgsearch.pages.references import EXTENSION_STARTS, MAX_URL_LENGTH, names_image
from imgsearch.pages.scripts import script_references

_PHOTO_WORDS = ("photo", "foto", "/pic", "img", "bild", "popup")
# Most elements of a page are links to other pages, and they are far cheaper to leave out here than in Python.
_NAMES_IMAGE = ",".join(f'[href*="{part}" i]' for part in (*EXTENSION_STARTS, "data:", "javascript:"))
_NAMES_PHOTO_PAGE = ",".join(f'[href*="{word}" i]' for word in _PHOTO_WORDS)
LINK_SELECTOR = (
    f'a[onclick],a[target],a:not([href$=".html"],[href*=".html#"]):is({_NAMES_IMAGE}),'
    f'a:not([href*="#"]):is({_NAMES_PHOTO_PAGE})'
)

_PAGE_EXTENSION = r"\.(?:s?html?|php\d?|aspx?|cfm|cgi|jsp)"
_PAGE_IN_SCRIPT = re.compile(rf"""["']([^"'\s<>]{{1,500}}{_PAGE_EXTENSION}(?:\?[^"'\s<>]{{0,500}})?)["']""", re.I)
_OPENED = re.compile(r"""open\(\s*["']([^"'\s<>]{1,1000})["']\s*[,)]""")
_PAGE = re.compile(rf"(?:{_PAGE_EXTENSION}|/)$", re.I)
_OTHER_FILE = re.compile(r"\.(?:pdf|zip|gz|exe|docx?|xlsx?|pptx?|txt|xml|mp[34g]|mpeg|avi|mov|wmv|wav|swf)$", re.I)
_FRONT_PAGE = re.compile(r"[^/]*//[^/]*/(?:(?:index|default|home|main)\.\w+)?$", re.I)
_DIGITS = re.compile(r"\d+")


def script_of(link: LexborNode) -> str:
    """Returns the code that a click on the element runs."""
    attributes = link.attrs
    href = attributes.get("href") or ""
    return f"{href[11:] if href[:11].lower() == 'javascript:' else ''} {attributes.get('onclick') or ''}".strip()


def linked_images(link: LexborNode) -> list[str]:
    href = link.attrs.get("href") or ""
    named = [href] if names_image(href) and href[:11].lower() != "javascript:" else []
    return [*named, *script_references(script_of(link))]


def opened(link: LexborNode, base: str, *, has_thumbnail: bool) -> str | None:
    """Returns an address that the link opens, if it may be a picture with no extension or a page for one picture."""
    script = script_of(link)
    in_script = _PAGE_IN_SCRIPT.search(script) or _OPENED.search(script)
    href = in_script[1] if in_script else link.attrs.get("href") or ""
    if not href or href[0] == "#" or len(href) > MAX_URL_LENGTH or "accesskey" in link.attrs:
        return None
    url = resolve(base, href)
    if url is None or _FRONT_PAGE.match(url) or _OTHER_FILE.search(path := url.partition("?")[0]):
        return None
    if not has_thumbnail and not in_script and "#" in href:
        return None
    if (_PAGE.search(path) or not has_thumbnail) and site_of(host_of(url)) != site_of(host_of(base)):
        return None
    return href


def is_sequel(base: str, href: str) -> bool:
    """Tells whether a link leads to a page like its own, as from one slide to the next."""
    return _DIGITS.sub("", resolve(base, href) or "") == _DIGITS.sub("", base)

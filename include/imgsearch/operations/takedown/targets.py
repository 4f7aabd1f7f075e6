"""What to block, as a person types it."""

import re

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.text import storable
from imgsearch.core.urls import host_of, surt_key
from imgsearch.search.request import values

KINDS = ("digest", "url", "prefix", "host")
ODD_URI = re.compile(r"(?!(?:https?|ftp):)[a-z][a-z0-9+-]*:(?!\d+(?:[/)]|$))", re.I)  # one without a host

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
# The viewer's link, and those of the API and the desk to a picture.
_OWN_LINK = re.compile(
    r"[?&]image=(D)(?:[&#]|$)|/images/(D)/(?:thumbnail|original)(?:\?|$)|/replay/(D)/\d+im_/".replace(
        "D", "[0-9a-f]{64}"
    ),
    re.I,
)
_REPLAYED = re.compile(r"/\d{14}(?:[a-z]{2}_)?/(https?://.+)")  # a Wayback Machine's address of a capture


def rules_for(target: str, kind: str | None = None) -> list[Rule]:
    """Returns the target's rules, of which the first describes it. `kind` is told from the target unless given."""
    target = storable(target).strip().strip("<>\"'")
    if kind in (None, "digest") and (link := _OWN_LINK.search(target)):
        target = next(filter(None, link.groups()))
    kind = values.choice("--kind", kind, KINDS) if kind else _kind_of(target)
    if kind == "digest":
        return [Rule("digest", values.digest("The target", target))]
    address = target
    if kind == "host":
        address = re.sub(r"^(\w+://)?\*\.", "", target)
    elif kind == "prefix":
        address = target.rstrip("*")
    host = host_of(address)
    hostless = kind != "host" and not host and ODD_URI.match(address)
    if not (hostless or _HOST.fullmatch(host)) or re.match(r"\.*/(?!/)", address):
        raise UserError(f"{target!r} has no host. Write a digest, a URL, a URL prefix that ends in *, or a host.")
    if kind == "host":
        return [Rule("host", surt_key(f"http://{host}/").partition(")")[0])]
    key = surt_key(address)
    if kind == "url":
        return [Rule("url", surt_key(url)) for url in (*_REPLAYED.findall(address), address)]
    if "?" not in key and address.endswith(("/", "?")) and not key.endswith(address[-1]):
        # A SURT drops a last slash. The folder's own page goes with it, and /fotos/* must not catch /fotos2.
        return list(dict.fromkeys([Rule("prefix", key + address[-1]), Rule("url", key), Rule("prefix", f"{key}?")]))
    return [Rule("prefix", key)]


def _kind_of(target: str) -> str:
    if re.fullmatch(r"(sha-?256:)?[0-9a-f]+", target, re.I):
        return "digest"
    if target.endswith("*"):
        return "prefix"
    if re.fullmatch(r"https?://[^/?#]+", target, re.I):  # with a last slash it is the home page
        return "host"
    if "/" in target or "?" in target or ODD_URI.match(target):
        return "url"
    if "." not in target or re.search(r"\.(jpe?g|png|gif|webp|svg)$", target, re.I):
        raise UserError(f"{target!r} is no digest, URL, prefix or host. If it is a host, add --kind host.")
    return "host"

"""What to block, as a person types it or as pywb's access lists hold it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.text import read_typed_file, storable
from imgsearch.core.urls import host_of, surt_key
from imgsearch.search.request import values

KINDS = ("digest", "url", "prefix", "host")

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_ODD_URI = re.compile(r"(?!(?:https?|ftp):)[a-z][a-z0-9+-]*:(?!\d+(?:/|$))", re.I)
# The viewer's link, and those of the API to a picture.
_OWN_LINK = re.compile(
    r"[?&]image=(D)(?:[&#]|$)|/images/(D)/(?:thumbnail|original)$|/replay/(D)/\d+im_/".replace("D", "[0-9a-f]{64}"),
    re.I,
)
_LINE = re.compile(r"(?P<key>[^\s{]+)\s+(?:[^\s{]+\s+)?(?P<fields>\{.*)")
_ALLOWS = {"allow": True, "allow_ignore_embargo": True, "block": False, "exclude": False}
_DATE_CONDITIONS = {"before", "after", "newer", "older"}


@dataclass
class AccessList:
    rules: dict[Rule, str] = field(default_factory=dict)  # each with the words to show for it
    warnings: list[str] = field(default_factory=list)


def rules_for(target: str, kind: str | None = None) -> list[Rule]:
    """The first rule is the one that describes the target. `kind` is told from it unless given."""
    target = storable(target).strip().strip("<>\"'")
    if kind in (None, "digest") and (link := _OWN_LINK.search(target)):
        target = next(filter(None, link.groups()))
    kind = values.choice("--kind", kind, KINDS) if kind else _kind_of(target)
    if kind == "digest":
        return [Rule("digest", values.digest("The target", target))]
    address = (
        re.sub(r"^(\w+://)?\*\.", "", target) if kind == "host" else target.rstrip("*") if kind == "prefix" else target
    )
    host = host_of(address)
    hostless = kind != "host" and not host and _ODD_URI.match(address)
    if not (hostless or _HOST.fullmatch(host)) or re.match(r"\.*/(?!/)", address):
        raise UserError(f"{target!r} has no host. Write a digest, a URL, a URL prefix that ends in *, or a host.")
    if kind == "host":
        return [Rule("host", surt_key(f"http://{host}/").partition(")")[0])]
    key = surt_key(address)
    if kind == "url":
        return [Rule("url", key)]
    if "?" not in key and address.endswith(("/", "?")) and not key.endswith(address[-1]):
        # A SURT drops a last slash. The folder's own page goes with it, and /fotos/* must not catch /fotos2.
        return [Rule("prefix", key + address[-1]), Rule("url", key), Rule("prefix", f"{key}?")]
    return [Rule("prefix", key)]


def read_access_list(path: Path) -> AccessList:
    """A pywb .aclj file: on each line a SURT prefix, `-` and JSON. Nothing is taken from one with a bad line."""
    try:
        lines = read_typed_file(path).split("\n")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    found = AccessList()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        key, fields = _read_line(line, where := f"{path}, line {number},")
        allow = _ALLOWS[fields["access"]]
        if fields.get("user"):
            found.warnings.append(f"{where} is for one user, and search has no users. It was left out.")
            continue
        if _DATE_CONDITIONS & fields.keys():
            done = "was left out" if allow else "blocks captures of every date"
            found.warnings.append(f"{where} depends on dates, which blocks cannot. It {done}.")
            if allow:
                continue
        exact = key.endswith("###")
        key = "" if key == "*," else key.removesuffix("###")
        if not (allow and Rule("url" if exact else "prefix", key, True) in found.rules):  # of two, the block counts
            found.rules.pop(Rule("url" if exact else "prefix", key, True, True), None)
            found.rules[Rule("url" if exact else "prefix", key, True, allow)] = line.split()[0]
    if not found.rules and not found.warnings:
        raise UserError(f"{path} holds no rules.")
    return found


def _kind_of(target: str) -> str:
    if re.fullmatch(r"(sha-?256:)?[0-9a-f]+", target, re.I):
        return "digest"
    if target.endswith("*"):
        return "prefix"
    if re.fullmatch(r"https?://[^/?#]+", target, re.I):  # with a last slash it is the home page
        return "host"
    if "/" in target or "?" in target or _ODD_URI.match(target):
        return "url"
    if "." not in target or re.search(r"\.(jpe?g|png|gif|webp|svg)$", target, re.I):
        raise UserError(f"{target!r} is no digest, URL, prefix or host. If it is a host, add --kind host.")
    return "host"


def _read_line(line: str, where: str) -> tuple[str, dict[str, str]]:
    example = 'com,example)/private - {"access": "block"}'
    try:
        if not (parts := _LINE.fullmatch(line)):
            raise ValueError(line)
        fields = {name.lower(): value for name, value in json.loads(parts["fields"]).items()}
    except (ValueError, RecursionError):
        raise UserError(f"{where} is no rule. A rule looks like: {example}") from None
    fields["access"] = str(fields.get("access")).strip().lower()
    if fields["access"] not in _ALLOWS:
        raise UserError(f"{where} needs an access of {', '.join(_ALLOWS)}.")
    if re.match(r"[a-z]+://|[\w-]+(\.[\w-]+)+(/|$)", key := parts["key"].lower()):
        raise UserError(f"{where} starts with a URL, where pywb wants a SURT. A rule looks like: {example}")
    return key, fields

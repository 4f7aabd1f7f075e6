"""pywb's access lists. Each line of an .aclj file has a SURT prefix, `-` and JSON."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.text import read_typed_file
from imgsearch.core.urls import surt_key
from imgsearch.operations.takedown.targets import ODD_URI

_EXAMPLE = 'A rule looks like: com,example)/private - {"access": "block"}'
_LINE = re.compile(r"(?P<key>[^\s{]+)\s+(?:(?:-|\d+)\s+)?(?P<fields>\{.*)")
_ALLOWS = {"allow": True, "allow_ignore_embargo": True, "block": False, "exclude": False}
_DATE_CONDITIONS = {"before", "after", "newer", "older"}
_EXACT = "###"
# Heritrix writes a host as `(pt,example,)`.
_SURT = re.compile(r"\(?(?P<labels>[^\s.:/()*?#]*)(?P<port>:\d*)?(?:(?P<closed>\))(?P<path>/[^#]*)?)?")
_IPV6_SURT = re.compile(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\)(/[^#]*)?")
_WWW = re.compile(r"www\d*", re.I)


@dataclass
class AccessList:
    rules: dict[Rule, str] = field(default_factory=dict)  # each with its key as it was written
    warnings: list[str] = field(default_factory=list)


def read_access_list(path: Path) -> AccessList:
    """Raises UserError for the first bad line, so that nothing is taken from such a file."""
    try:
        lines = read_typed_file(path).split("\n")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    listed = AccessList()
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            _add_line(listed, line, f"{path}, line {number},")
    if not listed.rules:
        raise UserError(" ".join([*listed.warnings, f"{path} holds no rules."]))
    if all(rule.allow for rule in listed.rules):
        listed.warnings.append(f"{path} only allows, and a list opens only what it blocks itself. Join the lists.")
    return listed


def _add_line(listed: AccessList, line: str, where: str) -> None:
    written, fields = _read_line(line, where)
    allow = _ALLOWS[fields["access"]]
    rules = _rules_of_key(written, where)
    if fields.get("user"):
        listed.warnings.append(f"{where} is for one user, and search has no users. It was left out.")
        return
    if _DATE_CONDITIONS & fields.keys():
        outcome = "was left out" if allow else "blocks captures of every date"
        listed.warnings.append(f"{where} depends on dates, which blocks cannot. It {outcome}.")
        if allow:
            return
    for blocking in rules:  # of two rules with one key, the one that blocks counts
        allowing = replace(blocking, allow=True)
        if not allow:
            listed.rules.pop(allowing, None)
            listed.rules[blocking] = written
        elif blocking not in listed.rules:
            listed.rules[allowing] = written


def _read_line(line: str, where: str) -> tuple[str, dict[str, str]]:
    try:
        if not (parts := _LINE.fullmatch(line)):
            raise ValueError(line)
        fields = {name.lower(): value for name, value in json.loads(parts["fields"]).items()}
    except (ValueError, RecursionError):
        raise UserError(f"{where} is no rule. {_EXAMPLE}") from None
    fields["access"] = str(fields.get("access")).strip().lower()
    if fields["access"] not in _ALLOWS:
        raise UserError(f"{where} needs an access of {', '.join(_ALLOWS)}.")
    return parts["key"], fields


def _rules_of_key(written: str, where: str) -> list[Rule]:
    """Spells a key as the captures' SURTs are spelt. One that could match none of them is refused."""
    exact = written.endswith(_EXACT)
    key = written.removesuffix(_EXACT) if exact else written.rstrip("*")
    if written in ("*", "*,"):
        return [Rule("prefix", "")]
    if re.match(r"(https?|ftp)://|[\w-]+(\.[\w-]+)+(:\d+)?(/|$)", key, re.I):
        raise UserError(f"{where} starts with a URL, where pywb wants a SURT. {_EXAMPLE}")
    if "*" in key:
        raise UserError(f"{where} has a * inside its key. Only a last one is a wildcard: write any other as %2A.")
    if _IPV6_SURT.fullmatch(key.lower()):
        host, _, path = key.lower().partition(")")
        return [Rule("url" if exact else "prefix", f"{host}){_canonical_path(path, exact)}")]
    if ODD_URI.match(key):
        slash = "/" if key.endswith("/") and not exact else ""
        return [Rule("url" if exact else "prefix", surt_key(key) + slash)]
    parts = _SURT.fullmatch(key)
    labels = parts["labels"].removesuffix(",").split(",") if parts else []
    if not parts or not all(labels) or _WWW.fullmatch(labels[0]) or (exact and not parts["closed"]):
        raise UserError(f"{where} has the key {written}, which is no SURT and would match nothing. {_EXAMPLE}")
    if parts["closed"]:
        host = _canonical_host(labels, parts["port"] or "")
        return [Rule("url" if exact else "prefix", f"{host}){_canonical_path(parts['path'] or '', exact)}")]
    ending = "," if parts["labels"].endswith(",") else parts["port"] or ""
    rules = [Rule("prefix", ",".join(map(_ascii_label, labels)) + ending)]
    if _WWW.fullmatch(labels[-1]) and ending != ",":  # a SURT leaves `www.` out, so that host has another key
        rules.append(Rule("prefix", _canonical_host(labels, "") + (ending or ")")))
    return rules


def _canonical_host(labels: list[str], port: str) -> str:
    scheme = "https" if port == ":443" else "http"
    return surt_key(f"{scheme}://{'.'.join(reversed(labels))}{port}/").partition(")")[0]


def _ascii_label(label: str) -> str:
    return label.lower() if label.isascii() else _canonical_host([label], "")


def _canonical_path(path: str, exact: bool) -> str:
    """A prefix keeps its end, which a whole URL would lose: /fotos/ must not come to match /fotos2."""
    if not exact and not path:
        return ""
    if not exact and path.endswith(("/", "?", ".")):
        return _canonical_path(f"{path}x", exact=True).removesuffix("x")
    return surt_key(f"http://host{path}").partition(")")[2]

"""A takedown request before it is made: its rules, and whether it takes a picture."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.text import storable
from imgsearch.operations.takedown.access_lists import read_access_list
from imgsearch.operations.takedown.targets import rules_for

_COVERS = {
    "digest": "the image {}",
    "url": "the URL {}",
    "prefix": "every URL that starts as {}",
    "host": "the host {} and its subdomains",
}


@dataclass(frozen=True)
class Draft:
    target: str
    described: str  # what it covers, as a sentence's object
    rules: dict[Rule, str]  # each with its target as typed. The first describes the target
    takes_picture: bool = False
    imported: bool = False
    upload: bytes | None = None
    warnings: tuple[str, ...] = ()

    def sparing(self, digests: Collection[str], pages: Collection[str]) -> "Draft":
        """Returns the draft with exceptions for these images, and for the pages of these SURTs."""
        exceptions = [
            *(Rule("digest", digest, True) for digest in digests),
            *(Rule("url", page, True) for page in pages),
        ]
        for rule in exceptions:
            if replace(rule, allow=False) in self.rules:
                raise UserError(f"{rule.key} is the target itself, and cannot be left out. Block another one.")
        return replace(self, rules=self.rules | {rule: rule.key for rule in exceptions})


def of_target(target: str, kind: str | None = None, *, exact: bool = False) -> Draft:
    """A digest, a link or an address takes the picture, unless it is `exact`."""
    target = storable(target).strip()
    rules = rules_for(target, kind)
    first = rules[0]
    if first.kind == "digest":
        target = first.key
    named = ".".join(reversed(first.key.split(","))) if first.kind == "host" else target
    described = _COVERS[first.kind].format(named)
    if first.kind == "url" and first.key.endswith(")/"):
        described = f"the home page {target} alone. For the whole site, leave out the last slash"
    takes_picture = first.kind in ("digest", "url") and not exact
    return Draft(target, described, dict.fromkeys(rules, target), takes_picture)


def of_access_list(path: Path) -> Draft:
    listed = read_access_list(path)
    described = f"what {path} lists ({len(listed.rules):,} rules)"
    return Draft(storable(str(path.resolve())), described, listed.rules, imported=True, warnings=(*listed.warnings,))


def of_upload(payload: bytes) -> Draft:
    """Blocks the picture that a complaint came with. The archive need not hold these very bytes."""
    digest = hashlib.sha256(payload).hexdigest()
    return Draft(digest, "the uploaded picture", {Rule("digest", digest): digest}, takes_picture=True, upload=payload)

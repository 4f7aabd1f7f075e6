"""What must not be shown: blocks and the embargo. Merge, search and history all ask this one object."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from imgsearch.core.urls import without_session
from imgsearch.core.wrapped import wrapped_surts

if TYPE_CHECKING:
    import pyarrow as pa

NO_EMBARGO = 99991231235959

RuleKind = Literal["digest", "url", "prefix", "host"]

# What may follow a rule's key in a SURT that it matches. "#" stands for the SURT's end.
_ENDINGS = {"digest": [], "url": ["#"], "prefix": [""], "host": [")", ",", ":"]}


@dataclass(frozen=True, order=True)
class Rule:
    """`key` is a digest, a SURT, the start of a SURT, or a host as a SURT spells it (`com,example`).

    A host covers its subdomains and ports. A rule that allows is an exception, but only to the rules of its own
    `scope`. Among those the longest match decides, as in pywb.
    """

    kind: RuleKind
    key: str
    allow: bool = False
    scope: str = ""


def scoped(rules: Collection[Rule]) -> frozenset[Rule]:
    """Prepares one request's rules for a policy, so that its exceptions cannot open what another request blocks.

    The scope is named after the exceptions. A rule therefore means the same in every policy that has it.
    """
    exceptions = sorted((rule.kind, rule.key) for rule in rules if rule.allow)
    scope = hashlib.sha256(json.dumps(exceptions).encode()).hexdigest()[:16] if exceptions else ""
    spared = {key for kind, key in exceptions if kind == "digest"}
    of_digests = {rule for rule in rules if rule.kind == "digest" and rule.key not in spared}
    if all(rule.allow or rule.kind == "digest" for rule in rules):
        return frozenset(of_digests)
    return frozenset(of_digests | {replace(rule, scope=scope) for rule in rules if rule.allow or rule.kind != "digest"})


class _Scope:
    """The URL rules of one scope, and the images that they spare."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.spared = set[str]()
        self._allowed_starts: dict[str, bool] = {}
        for rule in rules:
            if rule.kind == "digest":
                self.spared.add(rule.key)
            for ending in _ENDINGS[rule.kind]:
                start = without_session(rule.key) + ending
                self._allowed_starts[start] = rule.allow and self._allowed_starts.get(start, True)
        self._lengths = sorted(set(map(len, self._allowed_starts)), reverse=True)

    def shows_url(self, surt: str) -> bool:
        if inner := wrapped_surts(surt):
            # A list that blocks everything and then allows a site allows its screenshots.
            return all(map(self._allows, inner)) and self._allows(surt, shortest=1)
        return self._allows(surt)

    def _allows(self, surt: str, shortest: int = 0) -> bool:
        """The longest rule that matches decides."""
        subject = without_session(surt.partition("#")[0]) + "#"
        for length in self._lengths:
            if length >= shortest and subject[:length] in self._allowed_starts:
                return self._allowed_starts[subject[:length]]
        return True


@dataclass(frozen=True)
class Policy:
    rules: frozenset[Rule] = frozenset()
    newest: int = NO_EMBARGO  # the latest capture time that may be shown

    def shows_digest(self, digest: str) -> bool:
        return digest not in self.digests

    def shows_url(self, surt: str | None) -> bool:
        return not surt or all(scope.shows_url(surt) for scope in self._scopes)

    def shows(self, sightings: "pa.Table") -> "pa.ChunkedArray":
        """Tells for each sighting whether its digest, its image's capture and its page's capture may all be shown."""
        import pyarrow.compute as pc

        shown = pc.less_equal(pc.max_element_wise(sightings["img_time"], sightings["page_time"]), self.newest)
        if self.digests:
            shown = pc.and_not(shown, _refused(sightings["digest"], self.shows_digest))
        for scope in self._scopes:
            hidden = pc.or_(*(_refused(sightings[column], scope.shows_url) for column in ("img_surt", "page_surt")))
            if scope.spared:
                hidden = pc.and_(hidden, _refused(sightings["digest"], scope.spared.__contains__))
            shown = pc.and_not(shown, hidden)
        return shown

    def in_common_with(self, other: "Policy") -> "Policy":
        """Returns a policy that hides only what both hide."""
        return Policy(self.rules & other.rules, max(self.newest, other.newest))

    @cached_property
    def digests(self) -> frozenset[str]:
        return frozenset(rule.key for rule in self.rules if rule.kind == "digest" and not rule.allow)

    @cached_property
    def _scopes(self) -> list[_Scope]:
        by_scope = defaultdict(list)
        for rule in self.rules:
            if rule.allow or rule.kind != "digest":
                by_scope[rule.scope].append(rule)
        return [_Scope(rules) for rules in by_scope.values()]

    def to_json(self) -> str:
        rules = [astuple(rule) for rule in sorted(self.rules)]
        return json.dumps({"rules": rules, "newest": self.newest})

    @staticmethod
    def from_json(text: str | None) -> "Policy":
        if not text:
            return Policy()
        saved = json.loads(text)
        return Policy(frozenset(Rule(*rule) for rule in saved["rules"]), saved["newest"])


def embargo_limit(days: int) -> int:
    """Returns the last second that is `days` whole days old. It moves once a day, at midnight UTC."""
    if not days:
        return NO_EMBARGO
    return int(f"{datetime.now(UTC) - timedelta(days=days + 1):%Y%m%d}235959")


def _refused(values: "pa.ChunkedArray", accepts: Callable[[str], bool]) -> "pa.ChunkedArray":
    """Marks the values that `accepts` refuses. It is asked once about each, and never about a null."""
    import pyarrow as pa
    import pyarrow.compute as pc

    refused = [value for value in pc.unique(values).to_pylist() if value and not accepts(value)]
    return pc.is_in(values, pa.array(refused, values.type))

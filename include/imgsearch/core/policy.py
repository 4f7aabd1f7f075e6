"""What must not be shown: blocks and the embargo. Merge, search and history all ask this one object."""

import json
from collections.abc import Callable
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from imgsearch.core.wrapped import wrapped_surts

if TYPE_CHECKING:
    import pyarrow as pa

from imgsearch.core.urls import without_session

NO_EMBARGO = 99991231235959

RuleKind = Literal["digest", "url", "prefix", "host"]


@dataclass(frozen=True, order=True)
class Rule:
    """`key` is a digest, a SURT, the start of a SURT, or a host as a SURT spells it (`com,example`).

    A host covers its subdomains and ports. Among imported rules the longest match decides, as in pywb, so one that
    allows can open part of what another blocks. Nothing opens what was blocked by hand.
    """

    kind: RuleKind
    key: str
    imported: bool = False
    allow: bool = False


@dataclass(frozen=True)
class Policy:
    rules: frozenset[Rule] = frozenset()
    newest: int = NO_EMBARGO  # the latest capture time that may be shown
    keyed: bool = True  # False as store format 1 applied it, blind to the URL that a screenshot's URI wraps

    def shows_digest(self, digest: str) -> bool:
        return digest not in self.digests

    def shows(self, sightings: "pa.Table") -> "pa.ChunkedArray":
        """Whether each sighting may be shown: its digest, its image's capture and its page's, if it has one."""
        import pyarrow as pa
        import pyarrow.compute as pc

        shown = pc.less_equal(pc.max_element_wise(sightings["img_time"], sightings["page_time"]), self.newest)
        questions: dict[str, Callable[[str], bool]] = {"digest": self.shows_digest} if self.digests else {}
        if self.has_url_rules:
            questions |= dict.fromkeys(("img_surt", "page_surt"), self.shows_url)
        for column, allows in questions.items():
            refused = [value for value in pc.unique(sightings[column]).to_pylist() if value and not allows(value)]
            shown = pc.and_not(shown, pc.is_in(sightings[column], pa.array(refused, sightings[column].type)))
        return shown

    def shows_url(self, surt: str | None) -> bool:
        if not surt or not self.has_url_rules:
            return True
        if inner := wrapped_surts(surt):
            # A list that blocks everything and then allows a site allows its screenshots.
            return all(map(self._allows, inner)) and self._allows(surt, shortest=1)
        return self._allows(surt)

    def _allows(self, surt: str, shortest: int = 0) -> bool:
        subject = without_session(surt.partition("#")[0]) + "#"
        return all(
            next((starts[subject[:end]] for end in lengths if end >= shortest and subject[:end] in starts), True)
            for starts, lengths in self._starts
        )

    @cached_property
    def digests(self) -> frozenset[str]:
        return frozenset(rule.key for rule in self.rules if rule.kind == "digest")

    @cached_property
    def has_url_rules(self) -> bool:
        return any(rule.kind != "digest" for rule in self.rules)

    @cached_property
    def _starts(self) -> list[tuple[dict[str, bool], list[int]]]:
        """For rules by hand and imported ones: whether each start of a SURT is allowed, and their lengths."""
        endings = {"digest": [], "url": ["#"], "prefix": [""], "host": [")", ",", ":"]}
        groups: list[dict[str, bool]] = [{}, {}]
        for rule in self.rules:
            for start in (without_session(rule.key) + ending for ending in endings[rule.kind]):
                groups[rule.imported][start] = rule.allow and groups[rule.imported].get(start, True)
        return [(starts, sorted(set(map(len, starts)), reverse=True)) for starts in groups]

    def to_json(self) -> str:
        rules = [astuple(rule) for rule in sorted(self.rules)]
        return json.dumps({"rules": rules, "newest": self.newest, "keyed": self.keyed})

    @staticmethod
    def from_json(text: str | None) -> "Policy":
        if not text:
            return Policy()
        saved = json.loads(text)
        return Policy(frozenset(Rule(*rule) for rule in saved["rules"]), saved["newest"], saved.get("keyed", False))


def embargo_limit(days: int) -> int:
    """The last second that is `days` whole days old. It moves once a day, at midnight UTC."""
    if not days:
        return NO_EMBARGO
    return int(f"{datetime.now(UTC) - timedelta(days=days + 1):%Y%m%d}235959")

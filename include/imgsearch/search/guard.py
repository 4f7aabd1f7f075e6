"""What the index may still hold but must not show.

A block is in the ledger at once, and in the index only after merge and index have run. In between, these filters hide
every document that it may affect.
"""

import hashlib
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from imgsearch.core.policy import NO_EMBARGO, Policy, Rule
from imgsearch.core.records import VERDICT_SCORES
from imgsearch.core.settings import Settings
from imgsearch.core.urls import site_of
from imgsearch.core.wrapped import wrapped_host
from imgsearch.migrations import blocks_to_requests
from imgsearch.search.matching.filters import among, without
from imgsearch.store.ledger import meta, schema, takedown
from imgsearch.store.ledger.database import Ledger

UNCLASSIFIED = "*:* -unsafe:[* TO *]"


@dataclass(frozen=True)
class Guard:
    policy: Policy
    indexed: Policy
    verdicts: dict[str, str | None]  # those that the index lacks
    threshold: float
    indexed_at: str | None = None  # names what the index holds, unless that is changing
    generation: str = ""  # changes whenever any search's results may have

    @property
    def is_behind(self) -> bool:
        """Whether the index has yet to catch up with a request, a verdict or the embargo."""
        return self.policy != self.indexed or bool(self.verdicts)

    def filters(self, *, safe: bool) -> list[str]:
        return [*self._hidden, self._safe] if safe else list(self._hidden)

    def unsafe(self, digest: str, indexed: float | None) -> float | None:
        """Returns an image's unsafe score, given the one in the index."""
        if digest not in self.verdicts:
            return indexed
        return VERDICT_SCORES.get(self.verdicts[digest] or "")

    @cached_property
    def _hidden(self) -> list[str]:
        filters = []
        if digests := self.policy.digests - self.indexed.digests:
            filters.append(without("imgDigest", digests))
        if self.policy.newest != NO_EMBARGO:
            filters.append(f"*:* -newest:{{{self.policy.newest} TO *]")
        stricter = [rule for rule in self.policy.rules - self.indexed.rules if not rule.allow]
        if domains := {_domain(rule) for rule in stricter if rule.kind != "digest"}:
            hosts = f"{without('domains', domains)} -{among('imgDomains', domains)} -hostsCut:true"
            filters.append("*:* -*:*" if "" in domains else hosts)
        return filters

    @cached_property
    def flagged(self) -> str:
        """The filter for the images that are judged unsafe."""
        return self._judged(f"unsafe:[{self.threshold:f} TO *]", "unsafe")

    @cached_property
    def _safe(self) -> str:
        return self._judged(f"unsafe:[* TO {self.threshold:f}}}", "safe")

    def _judged(self, clause: str, wanted: str) -> str:
        so_judged = {digest for digest, verdict in self.verdicts.items() if verdict == wanted}
        if so_judged:
            clause += f" {among('imgDigest', so_judged)}"
        if others := self.verdicts.keys() - so_judged:
            clause += f" -{among('imgDigest', others)}"
        return clause


class Guards:
    """Asks the ledger on every request, and works the guard out again only when something has changed."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger = ledger
        self._settings = settings
        self._lock = threading.Lock()
        self._known: tuple[object, Guard] | None = None

    def current(self) -> Guard:
        _, indexed, indexed_verdicts, indexed_at = state = takedown.state(self._ledger)
        dated = state, datetime.now(UTC).date()  # the embargo moves at midnight
        with self._lock:
            if self._known is None or self._known[0] != dated:
                policy, applied = self._policies(indexed)
                verdicts = takedown.verdicts(self._ledger, int(indexed_verdicts or 0))
                generation = hashlib.sha256(repr((state, policy.newest)).encode()).hexdigest()[:12]
                guard = Guard(policy, applied, verdicts, self._settings.unsafe_threshold, indexed_at, generation)
                self._known = dated, guard
            return self._known[1]

    def _policies(self, indexed: str | None) -> tuple[Policy, Policy]:
        if meta.LEDGER_FORMAT.get(self._ledger) < schema.LEDGER_FORMAT:
            return blocks_to_requests.read_policies(self._ledger, self._settings.embargo_days)
        return takedown.policy(self._ledger, self._settings), Policy.from_json(indexed)


def _domain(rule: Rule) -> str:
    """Returns the longest domain that holds every host that the rule can match, or "" if there is none."""
    if rule.kind == "url" and (inner := wrapped_host(rule.key)):
        return site_of(inner)
    host, closed, _ = rule.key.partition(")")
    if host.count(":") > 1 or (rule.kind == "url" and not closed):  # IPv6, or a URL without a host
        return ""
    name, port, _ = host.partition(":")
    labels = name.split(",")
    if port and len(labels) == 1 and not closed:
        return ""
    return ".".join(reversed(labels if closed or port or rule.kind == "host" else labels[:-1]))

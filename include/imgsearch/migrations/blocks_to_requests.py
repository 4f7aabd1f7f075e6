"""Carries the blocks and the embargo of ledger formats 1 and 2 over to requests. Each hides just what it did."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import Boolean, Connection, Row, column, func, insert, inspect, select, table, text, update

from imgsearch.core.policy import NO_EMBARGO, Policy, Rule, embargo_limit, scoped
from imgsearch.store.ledger import meta, schema, takedown_tables
from imgsearch.store.ledger.database import Ledger

_OLD_RULES = table(
    "imgsearch_rules",
    *(column(name) for name in ("kind", "key", "target", "reason")),
    *(column(name, Boolean) for name in ("imported", "allow")),
)
_SAME_COMMAND_SECONDS = 0.05  # between two audit rows of one transaction


def carry_over(change: Connection) -> None:
    """Does all its work in the given transaction, and nothing if that has been done."""
    if "request" in {known["name"] for known in inspect(change).get_columns(schema.audit.name)}:
        return
    change.execute(text(f"ALTER TABLE {schema.audit.name} ADD COLUMN request INTEGER"))
    blocks = select(schema.audit).where(schema.audit.c.action.in_(("block", "allow"))).order_by(schema.audit.c.id)
    latest = {entry.target: entry for entry in change.execute(blocks)}
    for rules in _as_requests(change.execute(select(_OLD_RULES)).all(), latest):
        _add_request(change, rules, [latest[rule.target] for rule in rules if rule.target in latest])
    # A server of the older release must fail from now on, since it would not see new blocks.
    change.execute(text(f"DROP TABLE {_OLD_RULES.name}"))
    if days := _embargo_days(change):
        meta.EMBARGO_DAYS.put(change, days)
        entry = {"user": "imgsearch", "action": "embargo", "target": f"{days} days", "reason": "as last merged"}
        change.execute(insert(schema.audit).values(time=time.time(), **entry))
    for key in (meta.MERGED_POLICY, meta.INDEXED_POLICY):
        key.put(change, _stored_policy(change, key))


def read_policies(ledger: Ledger, least_days: int) -> tuple[Policy, Policy]:
    """Returns the policy in force and that of the index, from a ledger of format 2 that a search may not migrate."""
    with ledger.frozen() as moment:
        rules = _converted(
            (rule.kind, rule.key, rule.imported, rule.allow) for rule in moment.execute(select(_OLD_RULES))
        )
        newest = embargo_limit(max(least_days, _embargo_days(moment)))
        return Policy(rules, newest), _stored_policy(moment, meta.INDEXED_POLICY)


def _stored_policy(change: Connection, key: str) -> Policy:
    saved = json.loads(meta.read(change, key) or "{}")
    return Policy(_converted(saved.get("rules", ())), saved.get("newest", NO_EMBARGO))


def _converted(old_rules: Iterable[Sequence[Any]]) -> frozenset[Rule]:
    """All imported rules were one scope, and those typed by hand another."""
    typed = list[Rule]()
    listed = list[Rule]()
    for kind, key, imported, allow in old_rules:
        (listed if imported else typed).append(Rule(kind, key, allow))
    return scoped(typed) | scoped(listed)


def _as_requests(rules: Sequence[Row[Any]], latest: dict[str, Row[Any]]) -> list[list[Row[Any]]]:
    """Groups the rules that one command made, oldest first.

    An imported rule that allows could open the rules of any list, so then all lists become one request.
    """
    lists_are_one = any(rule.allow for rule in rules)
    requests = defaultdict[object, list[Row[Any]]](list)
    last_digest: Row[Any] | None = None
    name: object = None
    for rule in sorted(rules, key=lambda rule: latest[rule.target].id if rule.target in latest else 0):
        entry = latest.get(rule.target)
        if rule.imported:
            name = "lists" if lists_are_one else ("list", rule.reason)
        elif not (rule.kind == "digest" and _are_one_command(last_digest, entry)):  # as `--versions` made them
            name = ("typed", rule.target, rule.reason)
        last_digest = entry if rule.kind == "digest" else None
        requests[name].append(rule)
    return list(requests.values())


def _are_one_command(first: Row[Any] | None, second: Row[Any] | None) -> bool:
    if first is None or second is None:
        return False
    follows = second.id == first.id + 1 and second.time - first.time < _SAME_COMMAND_SECONDS
    return bool(follows and (first.user, first.reason) == (second.user, second.reason))


def _add_request(change: Connection, rules: Sequence[Row[Any]], entries: Sequence[Row[Any]]) -> None:
    new = insert(takedown_tables.requests).values(
        target="imported access lists" if rules[0].imported else rules[0].target,
        reason="; ".join(dict.fromkeys(rule.reason for rule in rules)),
        user=entries[0].user if entries else "",
        time=entries[0].time if entries else time.time(),
        imported=rules[0].imported,
        takes_picture=False,
        searched=True,
    )
    request = change.scalar(new.returning(takedown_tables.requests.c.id))
    rows = [
        {"request": request, "kind": rule.kind, "key": rule.key, "allow": rule.allow, "target": rule.target}
        for rule in rules
    ]
    change.execute(insert(takedown_tables.rules), rows)
    for entry in entries:
        change.execute(update(schema.audit).filter_by(id=entry.id).values(request=request))


def _embargo_days(change: Connection) -> int:
    """The embargo was a setting. Its length follows from the limit of the last merge, and the day of that merge."""
    newest = _stored_policy(change, meta.MERGED_POLICY).newest
    if newest == NO_EMBARGO:
        return 0
    last_merge = change.scalar(select(func.max(schema.runs.c.started)).filter_by(step="merge", error=None))
    merged_on = datetime.fromtimestamp(last_merge or time.time(), UTC).date()
    return max(1, (merged_on - date.fromisoformat(str(newest)[:8])).days - 1)

"""Blocks and verdicts in the ledger, their audit trail, and how far the index has caught up with them."""

import getpass
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, func, insert, select

from imgsearch.core.policy import Policy, Rule, embargo_limit
from imgsearch.core.settings import Settings
from imgsearch.store.ledger import meta, schema
from imgsearch.store.ledger.database import Ledger

_STATE = select(
    select(func.max(schema.audit.c.id)).scalar_subquery(),
    *(
        select(schema.meta.c.value).filter_by(key=key).scalar_subquery()
        for key in (meta.INDEXED_POLICY, meta.INDEXED_VERDICTS, meta.INDEXED_AT)
    ),
)


def policy(ledger: Ledger, settings: Settings) -> Policy:
    """What holds now."""
    rules = (Rule(row.kind, row.key, row.imported, row.allow) for row in blocks(ledger))
    return Policy(frozenset(rules), embargo_limit(settings.embargo_days))


def revision(ledger: Ledger) -> int:
    """Grows with every change of a block or verdict."""
    return int(ledger.rows(select(func.max(schema.audit.c.id)))[0][0] or 0)


def state(ledger: Ledger) -> tuple[int | None, str | None, str | None, str | None]:
    """The revision and the three INDEXED values in one query, since every search asks."""
    return tuple(ledger.rows(_STATE)[0])


def blocks(ledger: Ledger) -> Sequence[Row[Any]]:
    return ledger.rows(select(schema.rules).order_by(schema.rules.c.kind, schema.rules.c.key))


def add_rules(ledger: Ledger, rules: Mapping[Rule, str], reason: str) -> None:
    """`rules` maps each rule to its target as typed."""
    with ledger.transaction() as change:
        for rule, target in rules.items():
            _delete(change, rule)
            values = {"kind": rule.kind, "key": rule.key, "imported": rule.imported, "allow": rule.allow}
            change.execute(insert(schema.rules).values(**values, target=target, reason=reason))
            _audit(change, "allow" if rule.allow else "block", target, reason)


def remove_rules(ledger: Ledger, rules: Mapping[Rule, str], reason: str) -> int:
    """Returns how many of them there were."""
    with ledger.transaction() as change:
        removed = [target for rule, target in rules.items() if _delete(change, rule)]
        for target in removed:
            _audit(change, "unblock", target, reason)
    return len(removed)


def set_verdict(ledger: Ledger, digest: str, verdict: Literal["safe", "unsafe"] | None, reason: str) -> None:
    with ledger.transaction() as change:
        entry = _audit(change, verdict or "no verdict", digest, reason)
        change.execute(delete(schema.verdicts).where(schema.verdicts.c.digest == digest))
        change.execute(insert(schema.verdicts).values(digest=digest, verdict=verdict, revision=entry))


def verdicts(ledger: Ledger, after: int = 0) -> dict[str, str | None]:
    """By digest, those given since the revision `after`. None is a verdict that was taken back."""
    return {
        row.digest: row.verdict
        for row in ledger.rows(select(schema.verdicts).where(schema.verdicts.c.revision > after))
    }


def audit_trail(ledger: Ledger) -> Sequence[Row[Any]]:
    return ledger.rows(select(schema.audit).order_by(schema.audit.c.id))


def _delete(change: Connection, rule: Rule) -> bool:
    return bool(
        change.execute(delete(schema.rules).filter_by(kind=rule.kind, key=rule.key, imported=rule.imported)).rowcount
    )


def _audit(change: Connection, action: str, target: str, reason: str) -> int:
    user = f"uid {os.getuid()}"
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getpass.getuser()
    entry = insert(schema.audit).values(time=time.time(), user=user, action=action, target=target, reason=reason)
    return int(change.execute(entry.returning(schema.audit.c.id)).scalar_one())

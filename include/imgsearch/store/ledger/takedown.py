"""Takedown requests, verdicts and the embargo in the ledger, with their audit trail."""

import getpass
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from imgsearch.core.policy import Policy, Rule, embargo_limit, scoped
from imgsearch.core.settings import Settings
from imgsearch.store.ledger import meta, schema
from imgsearch.store.ledger import takedown_tables as tables
from imgsearch.store.ledger.database import Ledger

Verdict = Literal["safe", "unsafe"]
Relation = Literal["named", "version", "linked", "copy"]

_ITSELF = "imgsearch"  # the audit's name for what no person did
_STATE = select(
    select(func.max(schema.audit.c.id)).scalar_subquery(),
    *(
        select(schema.meta.c.value).filter_by(key=key).scalar_subquery()
        for key in (meta.INDEXED_POLICY, meta.INDEXED_VERDICTS, meta.INDEXED_AT)
    ),
)


@dataclass(frozen=True)
class Taken:
    """An image that holds a request's picture. It has no hash until it has been decoded."""

    digest: str
    relation: Relation
    pdq: str | None = None
    pdq_quality: int | None = None


@dataclass(frozen=True)
class Request:
    """One takedown. takedown_tables.py describes the fields."""

    id: int
    target: str
    reason: str
    user: str
    time: float
    ended: float | None
    imported: bool
    takes_picture: bool
    searched: bool
    rules: dict[Rule, str]  # each with its target as typed
    pictures: dict[str, Taken]

    @cached_property
    def policy(self) -> Policy:
        """What this request hides on its own."""
        return Policy(scoped([*self.rules, *(Rule("digest", digest) for digest in self.pictures)]))


def policy(ledger: Ledger, settings: Settings) -> Policy:
    """Returns what holds now: every request in force, and the embargo. A process's setting can only add to that."""
    return Policy(rules_of(requests(ledger)), embargo_limit(max(embargo_days(ledger), settings.embargo_days)))


def rules_of(chosen: Iterable[Request]) -> frozenset[Rule]:
    return frozenset(rule for request in chosen for rule in request.policy.rules)


def revision(ledger: Ledger) -> int:
    """Returns a number that grows with every change of a request, a verdict or the embargo."""
    return int(ledger.rows(select(func.max(schema.audit.c.id)))[0][0] or 0)


def state(ledger: Ledger) -> tuple[int | None, str | None, str | None, str | None]:
    """Returns the revision and the three INDEXED values from one query, since every search asks."""
    return tuple(ledger.rows(_STATE)[0])


def requests(ledger: Ledger, *, also_ended: bool = False, **columns: object) -> list[Request]:
    """Returns the requests in force, oldest first, or those of them whose `columns` have the given values."""
    chosen = select(tables.requests).filter_by(**columns, **({} if also_ended else {"ended": None}))
    ids = chosen.with_only_columns(tables.requests.c.id)
    rules = defaultdict[int, dict[Rule, str]](dict)
    pictures = defaultdict[int, dict[str, Taken]](dict)
    with ledger.frozen() as moment:
        for row in moment.execute(select(tables.rules).where(tables.rules.c.request.in_(ids))):
            rules[row.request][Rule(row.kind, row.key, row.allow)] = row.target
        for row in moment.execute(select(tables.pictures).where(tables.pictures.c.request.in_(ids))):
            pictures[row.request][row.digest] = Taken(row.digest, row.relation, row.pdq, row.pdq_quality)
        rows = moment.execute(chosen.order_by(tables.requests.c.id)).mappings()
        return [Request(**row, rules=rules[row["id"]], pictures=pictures[row["id"]]) for row in rows]


def add_rules(
    ledger: Ledger,
    rules: Mapping[Rule, str],
    reason: str,
    *,
    target: str | None = None,
    imported: bool = False,
    takes_picture: bool = False,
    user: str | None = None,
) -> int:
    """Opens a request and returns its id. `rules` maps each rule to its target as typed."""
    user = user or _system_user()
    new = insert(tables.requests).values(
        target=next(iter(rules.values())) if target is None else target,
        reason=reason,
        user=user,
        time=time.time(),
        imported=imported,
        takes_picture=takes_picture,
        searched=not takes_picture,
    )
    with ledger.transaction() as change:
        request = int(change.execute(new.returning(tables.requests.c.id)).scalar_one())
        rows = [
            {"request": request, "kind": rule.kind, "key": rule.key, "allow": rule.allow, "target": typed}
            for rule, typed in rules.items()
        ]
        change.execute(insert(tables.rules), rows)
        for allow, typed in dict.fromkeys((rule.allow, typed) for rule, typed in rules.items()):
            _audit(change, user, "allow" if allow else "block", typed, reason, request)
    return request


def add_pictures(ledger: Ledger, request: int, pictures: Iterable[Taken], *, searched: bool | None = None) -> None:
    """Adds images to a request that is still in force, or gives those that it has their hashes."""
    with ledger.transaction() as change:
        if not change.scalar(select(tables.requests.c.id).filter_by(id=request, ended=None)):
            return
        known = set(change.scalars(select(tables.pictures.c.digest).filter_by(request=request)))
        typed = set(change.scalars(select(tables.rules.c.key).filter_by(request=request, kind="digest")))
        for picture in pictures:
            if picture.digest not in known:
                change.execute(insert(tables.pictures).values(request=request, **asdict(picture)))
            elif picture.pdq:
                row = update(tables.pictures).filter_by(request=request, digest=picture.digest)
                change.execute(row.values(pdq=picture.pdq, pdq_quality=picture.pdq_quality))
            if picture.digest not in known and picture.digest not in typed:
                _audit(change, _ITSELF, "take", picture.digest, picture.relation, request)
        if searched is not None:
            change.execute(update(tables.requests).filter_by(id=request).values(searched=searched))


def end_request(ledger: Ledger, request: int, reason: str, user: str | None = None) -> bool:
    """Returns whether it was in force."""
    with ledger.transaction() as change:
        target = change.scalar(select(tables.requests.c.target).filter_by(id=request, ended=None))
        if target is None:
            return False
        change.execute(update(tables.requests).filter_by(id=request).values(ended=time.time()))
        _audit(change, user, "unblock", target, reason, request)
    return True


def embargo_days(ledger: Ledger) -> int:
    return meta.EMBARGO_DAYS.get(ledger)


def set_embargo(ledger: Ledger, days: int, reason: str) -> None:
    with ledger.transaction() as change:
        _put_embargo(change, days, reason)


def lengthen_embargo(ledger: Ledger, settings: Settings) -> None:
    """Keeps the setting in the ledger if it is the longer one, so that it binds every other process."""
    if settings.embargo_days > embargo_days(ledger):
        with ledger.transaction() as change:
            if settings.embargo_days > meta.EMBARGO_DAYS.get(change):
                _put_embargo(change, settings.embargo_days, "the setting embargo_days")


def set_verdict(ledger: Ledger, digest: str, verdict: Verdict | None, reason: str, user: str | None = None) -> None:
    with ledger.transaction() as change:
        entry = _audit(change, user, verdict or "no verdict", digest, reason)
        change.execute(delete(schema.verdicts).where(schema.verdicts.c.digest == digest))
        change.execute(insert(schema.verdicts).values(digest=digest, verdict=verdict, revision=entry))


def verdicts(ledger: Ledger, after: int = 0) -> dict[str, str | None]:
    """Returns by digest those given since the revision `after`. None is a verdict that was taken back."""
    rows = ledger.rows(select(schema.verdicts).where(schema.verdicts.c.revision > after))
    return {row.digest: row.verdict for row in rows}


def verdict_entries(ledger: Ledger) -> Sequence[Row[Any]]:
    """Returns the audit's entry of each verdict in force."""
    in_force = select(schema.verdicts.c.revision).where(schema.verdicts.c.verdict.is_not(None))
    return ledger.rows(select(schema.audit).where(schema.audit.c.id.in_(in_force)).order_by(schema.audit.c.id))


def audit_trail(ledger: Ledger, request: int | None = None) -> Sequence[Row[Any]]:
    entries = select(schema.audit).order_by(schema.audit.c.id)
    return ledger.rows(entries if request is None else entries.filter_by(request=request))


def _put_embargo(change: Connection, days: int, reason: str) -> None:
    if days != (before := meta.EMBARGO_DAYS.get(change)):
        meta.EMBARGO_DAYS.put(change, days)
        _audit(change, None, "embargo", f"{days} days (was {before})", reason)


def _audit(
    change: Connection, user: str | None, action: str, target: str, reason: str, request: int | None = None
) -> int:
    entry = insert(schema.audit).values(
        time=time.time(), user=user or _system_user(), action=action, target=target, reason=reason, request=request
    )
    return int(change.execute(entry.returning(schema.audit.c.id)).scalar_one())


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"

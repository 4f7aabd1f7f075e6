"""`imgsearch block`, `unblock`, `blocks` and `verdict`. docs/takedown.md describes them."""

import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule

if TYPE_CHECKING:
    from imgsearch.core.settings import Settings
    from imgsearch.store.ledger.database import Ledger

_Target = Annotated[
    str | None,
    typer.Argument(
        help="A digest or the viewer's link, a URL, a URL prefix ending in *, a host, or a pywb .aclj file."
    ),
]
_Kind = Annotated[str | None, typer.Option(help="Read the target as a digest, url, prefix or host.")]
_List = Annotated[Path | None, typer.Option("--aclj", metavar="FILE", help="A pywb access list.")]
_Reason = Annotated[str, typer.Option(help="Why, for the audit trail.")]
_Versions = Annotated[bool, typer.Option("--versions", help="With a digest: its near-duplicates too.")]
_Defer = Annotated[bool, typer.Option("--defer", help="Leave the index to the next run. A block still acts at once.")]

_COVERS = {
    "digest": "the image {}",
    "url": "the URL {}",
    "prefix": "every URL that starts as {}",
    "host": "the host {} and its subdomains",
}


def block(
    reason: _Reason = "",
    target: _Target = None,
    kind: _Kind = None,
    aclj: _List = None,
    replace_lists: Annotated[bool, typer.Option("--replace", help="Drop imported rules that this list lacks.")] = False,
    defer: _Defer = False,
    versions: _Versions = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would hide.")] = False,
) -> None:
    """Hide an image, or the images and words of a page or site, at once."""
    from imgsearch.core.progress import say
    from imgsearch.store.ledger import takedown

    if not reason.strip() and not dry_run:
        raise UserError("A block needs a reason for the audit trail. Give one with --reason.")
    rules, described = _rules(target, kind, aclj, versions)
    if replace_lists and not any(rule.imported for rule in rules):
        raise UserError("--replace needs an access list that has rules. Give one with --aclj.")
    settings, ledger = _open()
    if not dry_run:
        takedown.add_rules(ledger, rules, reason.strip())
    say(f"{'Would block' if dry_run else 'Blocked'} {described}.")
    _tell_impact(settings, rules)
    if dry_run:
        return
    if replace_lists:
        in_force = {Rule(row.kind, row.key, row.imported, row.allow): row.target for row in takedown.blocks(ledger)}
        dropped = {rule: typed for rule, typed in in_force.items() if rule.imported and rule not in rules}
        say(f"Took back {takedown.remove_rules(ledger, dropped, reason.strip()):,} rules of earlier lists.")
    _update_index(settings, defer)


def unblock(
    target: _Target = None,
    reason: _Reason = "",
    kind: _Kind = None,
    aclj: _List = None,
    defer: _Defer = False,
    versions: _Versions = False,
) -> None:
    """Take a block back."""
    from imgsearch.core.progress import say, warn
    from imgsearch.core.urls import without_session
    from imgsearch.store.ledger import meta, takedown

    rules, described = _rules(target, kind, aclj, versions)
    settings, ledger = _open()
    # A release may have read the same words as another rule.
    typed_so = (
        row for row in takedown.blocks(ledger) if row.target == (target or "").strip() and not (row.imported or kind)
    )
    rules |= {Rule(row.kind, row.key): row.target for row in typed_so}
    before = takedown.policy(ledger, settings)
    as_typed = {held: replace(held, key=without_session(held.key), imported=False) for held in before.rules}
    twins = {held: rules[rule] for held, rule in as_typed.items() if rule in rules}
    if takedown.remove_rules(ledger, rules | twins, reason.strip()):
        say(f"Unblocked {described}.")
    elif not rules.keys() & meta.INDEXED_POLICY.get(ledger).rules:  # or an unblock was cut short
        raise UserError(f"There is no block of {described}. `imgsearch blocks` lists those in force.")
    after = takedown.policy(ledger, settings)
    if any(rule.kind in ("url", "prefix") and not after.shows_url(rule.key) for rule in rules):
        warn("A wider block still covers it. `imgsearch blocks` lists those in force.")
    _update_index(settings, defer)


def verdict(
    digest: Annotated[str, typer.Argument(help="The image's digest.")],
    verdict: Annotated[str, typer.Argument(help="safe, unsafe, or clear to go back to the model's score.")],
    reason: _Reason = "",
    defer: _Defer = False,
) -> None:
    """Overrule the classifier for one image, under this model and any later one."""
    from imgsearch.core.progress import say
    from imgsearch.search.request import values
    from imgsearch.store.ledger import takedown

    digest, chosen = values.digest("DIGEST", digest), values.choice("The verdict", verdict, ("safe", "unsafe", "clear"))
    settings, ledger = _open()
    takedown.set_verdict(
        ledger, digest, None if chosen == "clear" else "safe" if chosen == "safe" else "unsafe", reason
    )
    say(f"The model's score counts again for {digest}." if chosen == "clear" else f"Marked {digest} {chosen}.")
    _update_index(settings, defer)


def blocks(
    audit: Annotated[bool, typer.Option("--audit", help="List every change instead: when, who and why.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object on each line.")] = False,
) -> None:
    """List the blocks and verdicts in force."""
    from imgsearch.core.progress import say
    from imgsearch.search.export.formats import json_lines
    from imgsearch.store.ledger import takedown

    settings, ledger = _open()
    rows = _changes(ledger) if audit else _in_force(ledger)
    if as_json:
        sys.stdout.buffer.writelines(json_lines(rows))
    elif rows:
        _print_table(rows)
    else:
        say("Nothing has been blocked yet." if audit else "No blocks or verdicts are in force.")
    if settings.embargo_days:
        day = str(takedown.policy(ledger, settings).newest)
        say(f"The embargo of {settings.embargo_days} days hides captures after {day[:4]}-{day[4:6]}-{day[6:8]}.")


def _rules(target: str | None, kind: str | None, aclj: Path | None, versions: bool) -> tuple[dict[Rule, str], str]:
    """The rules with their targets as typed, and what they cover in words."""
    from imgsearch.core.progress import warn
    from imgsearch.operations.takedown.targets import read_access_list, rules_for

    target = (target or "").strip()
    if bool(target) == bool(aclj):
        raise UserError("Give one target (a digest, a URL, a prefix ending in *, or a host) or --aclj FILE.")
    if aclj or (not kind and target.lower().endswith(".aclj") and "://" not in target):
        listed = read_access_list(path := (aclj or Path(target)).expanduser())
        for warning in listed.warnings:
            warn(warning)
        return listed.rules, f"what {path} lists ({len(listed.rules):,} rules)"
    rules = rules_for(target, kind)
    first = rules[0]
    named = {"host": ".".join(reversed(first.key.split(","))), "digest": first.key}.get(first.kind, target)
    described = _COVERS[first.kind].format(named)
    if first.kind == "url" and first.key.endswith(")/"):
        described = f"the home page {target} alone. For the whole site, leave out the last slash"
    if not versions:
        return dict.fromkeys(rules, first.key if first.kind == "digest" else target), described
    if first.kind != "digest":
        raise UserError("--versions needs an image's digest, or its link from the viewer.")
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.takedown import block_impact
    from imgsearch.store.store import open_store

    others = block_impact.versions(open_store(load_settings()), first.key)
    with_others = {Rule("digest", digest): digest for digest in (first.key, *others)}
    return with_others, f"{described} and its {_counted(len(others), 'other version')}"


def _tell_impact(settings: "Settings", rules: dict[Rule, str]) -> None:
    from imgsearch.core.progress import say, warn
    from imgsearch.operations.takedown.block_impact import impact
    from imgsearch.store.store import open_store

    if not (counts := impact(open_store(settings), rules)):
        warn("It hides no image that is not hidden already. Check the spelling. A block also holds for later crawls.")
        return
    also = f" It also changes {_counted(counts['changed'], 'image')} that other captures keep." * bool(
        counts["changed"]
    )
    say(f"It hides {_counted(counts['hidden'], 'image')}, and what {_counted(counts['pages'], 'page')} said.{also}")


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _open() -> tuple["Settings", "Ledger"]:
    from imgsearch.core.settings import load_settings
    from imgsearch.store.store import open_store

    settings = load_settings()
    return settings, open_store(settings).ledger


def _update_index(settings: "Settings", defer: bool) -> None:
    if defer:
        return
    from imgsearch.operations.runs.context import open_run
    from imgsearch.steps.flow import run_steps

    try:
        with open_run(settings) as run:
            run_steps(run, ["merge", "index"])
    except UserError as error:
        raise UserError(f"The change is saved, but the index is behind. {error} Then repeat this command.") from error


def _in_force(ledger: "Ledger") -> list[dict[str, Any]]:
    from imgsearch.store.ledger import takedown

    rows: dict[object, dict[str, Any]] = {}
    for rule in takedown.blocks(ledger):  # a prefix is listed once, though it may be several rules
        row = {"action": "allow" if rule.allow else "block", "kind": rule.kind, "target": rule.target}
        rows.setdefault((rule.target, rule.imported), row | {"reason": rule.reason, "imported": rule.imported})
    reasons = {entry.target: entry.reason for entry in takedown.audit_trail(ledger) if "safe" in entry.action}
    for digest, given in takedown.verdicts(ledger).items():
        if given:
            row = {"action": given, "kind": "verdict", "target": digest}
            rows[digest] = row | {"reason": reasons[digest], "imported": False}
    return list(rows.values())


def _changes(ledger: "Ledger") -> list[dict[str, Any]]:
    from itertools import groupby

    from imgsearch.store.ledger import takedown

    rows = (
        {"time": f"{datetime.fromtimestamp(entry.time, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        | {name: getattr(entry, name) for name in ("user", "action", "target", "reason")}
        for entry in takedown.audit_trail(ledger)
    )
    return [row for row, _ in groupby(rows)]


def _print_table(rows: list[dict[str, Any]]) -> None:
    """Never wrapped or cut, so that a target can be copied into `unblock`."""
    from imgsearch.core.progress import printable

    names = [name for name in rows[0] if name != "imported"]
    lines = [[name.upper() for name in names], *([printable(row[name]) for name in names] for row in rows)]
    widths = [min(64, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())

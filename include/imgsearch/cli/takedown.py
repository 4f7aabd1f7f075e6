"""`imgsearch block`, `unblock`, `blocks`, `verdict` and `embargo`. docs/takedown.md describes them."""

import re
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy, embargo_limit, scoped
from imgsearch.core.progress import printable, say, warn

if TYPE_CHECKING:
    from imgsearch.operations.takedown.drafts import Draft
    from imgsearch.operations.takedown.office import Office, Outcome
    from imgsearch.store.ledger.takedown import Request

_TARGETS = "digest or the viewer's link, a URL, a URL prefix ending in *, a host, or a pywb .aclj file."
_Kind = Annotated[str | None, typer.Option(help="Read the target as a digest, url, prefix or host.")]
_List = Annotated[Path | None, typer.Option("--aclj", metavar="FILE", help="A pywb access list.")]
_Reason = Annotated[str, typer.Option(help="Why, for the audit trail.")]
_Versions = Annotated[bool, typer.Option("--versions", help="Changes nothing: a request has its image's versions.")]
_Defer = Annotated[bool, typer.Option("--defer", help="Leave the index to the next run. A block still acts at once.")]

_RELATIONS = {
    "version": ("other version", "other versions"),
    "linked": ("linked picture", "linked pictures"),
    "copy": ("copy", "copies"),
}
_LONGEST_EMBARGO = 36_500


def block(
    reason: _Reason = "",
    target: Annotated[str | None, typer.Argument(help=f"A {_TARGETS}")] = None,
    kind: _Kind = None,
    aclj: _List = None,
    replace_lists: Annotated[bool, typer.Option("--replace", help="End the requests of all earlier lists.")] = False,
    defer: _Defer = False,
    exact: Annotated[bool, typer.Option("--exact", help="Only these bytes or this URL, not the picture.")] = False,
    versions: _Versions = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would hide.")] = False,
) -> None:
    """Hide a picture in all its versions, or the images and words of a page or site, at once."""
    from imgsearch.store.ledger import takedown

    if not reason.strip() and not dry_run:
        raise UserError("A block needs a reason for the audit trail. Give one with --reason.")
    if exact and versions:
        raise UserError("--exact leaves an image's versions public, and --versions takes them. Give one of the two.")
    draft = _draft(target, kind, aclj, exact=exact)
    if replace_lists and not draft.imported:
        raise UserError("--replace needs an access list that has rules. Give one with --aclj.")
    if dry_run:
        say(f"Would block {draft.described}.")
        _tell_outcome(_office(writing=False).preview(draft))
        return
    office = _office()
    outcome = office.block(draft, reason)
    say(f"Blocked {draft.described}. This is request {outcome.request}.")
    _tell_outcome(outcome)
    for earlier in takedown.requests(office.ledger, imported=True) if replace_lists else ():
        if earlier.id != outcome.request:
            office.end(earlier.id, reason)
            say(f"Ended request {earlier.id}, of {earlier.target}.")
    _update_index(office, defer)


def unblock(
    target: Annotated[str | None, typer.Argument(help=f"A request's number, or its target: a {_TARGETS}")] = None,
    reason: _Reason = "",
    kind: _Kind = None,
    aclj: _List = None,
    defer: _Defer = False,
    versions: _Versions = False,
) -> None:
    """End one request, and say what still hides its target."""
    office = _office()
    if (number := re.fullmatch(r"#?([0-9]{1,9})", (target or "").strip())) and not (kind or aclj):
        request = office.request(int(number[1]))
    else:
        request = _request_for(office, _draft(target, kind, aclj))
    if request.ended is None or not _is_still_indexed(office, request):
        office.end(request.id, reason)
    say(f"Ended request {request.id}: {request.target} ({request.reason}).")
    for sentence in (hiding := office.still_hiding(request.policy)):
        warn(sentence)
    if not hiding:
        say("Nothing else hides it.")
    _update_index(office, defer)


def verdict(
    digest: Annotated[str, typer.Argument(help="The image's digest, or the viewer's link.")],
    verdict: Annotated[str, typer.Argument(help="safe, unsafe, or clear to go back to the model's score.")],
    reason: _Reason = "",
    defer: _Defer = False,
) -> None:
    """Overrule the classifier for one image, under this model and any later one."""
    from imgsearch.search.request import values

    chosen = values.choice("The verdict", verdict, ("safe", "unsafe", "clear"))
    office = _office()
    if chosen == "clear":
        say(f"The model's score counts again for {office.judge(digest, None, reason)}.")
    else:
        say(f"Marked {office.judge(digest, 'safe' if chosen == 'safe' else 'unsafe', reason)} {chosen}.")
    _update_index(office, defer)


def embargo(
    days: Annotated[
        int | None, typer.Argument(min=0, max=_LONGEST_EMBARGO, help="0 ends it. Without DAYS, only show it.")
    ] = None,
    reason: _Reason = "",
    defer: _Defer = False,
) -> None:
    """Hide every capture until it is DAYS old. Nothing else shortens the embargo."""
    from imgsearch.store.ledger import takedown

    office = _office(writing=days is not None)
    if days is None:
        say(_embargo_in_words(office) or "There is no embargo.")
        return
    if days < office.settings.embargo_days:
        raise UserError(
            f"The setting embargo_days is {office.settings.embargo_days}, and would lengthen the embargo again. "
            "Take it out of imgsearch.toml and of every process's environment, and repeat this command."
        )
    takedown.set_embargo(office.ledger, days, reason.strip())
    say(_embargo_in_words(office) or "There is no embargo now.")
    _update_index(office, defer)


def blocks(
    audit: Annotated[bool, typer.Option("--audit", help="List every change instead: when, who and why.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object on each line.")] = False,
) -> None:
    """List the requests and verdicts in force."""
    from imgsearch.search.export.formats import json_lines

    office = _office(writing=False)
    rows = _changes(office) if audit else _in_force(office)
    if as_json:
        sys.stdout.buffer.writelines(json_lines(rows))
    elif rows:
        _print_table(rows)
    else:
        say("Nothing has been blocked yet." if audit else "No blocks or verdicts are in force.")
    if sentence := _embargo_in_words(office):
        say(sentence)


def _office(*, writing: bool = True) -> "Office":
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.takedown.office import Office
    from imgsearch.store.ledger import takedown

    office = Office(load_settings())
    if writing:
        takedown.lengthen_embargo(office.ledger, office.settings)
    return office


def _draft(target: str | None, kind: str | None, aclj: Path | None, *, exact: bool = False) -> "Draft":
    from imgsearch.operations.takedown import drafts

    target = (target or "").strip()
    if bool(target) == bool(aclj):
        raise UserError("Give one target (a digest, a URL, a prefix ending in *, or a host) or --aclj FILE.")
    if not aclj and (kind or "://" in target or not target.lower().endswith(".aclj")):
        return drafts.of_target(target, kind, exact=exact)
    draft = drafts.of_access_list((aclj or Path(target)).expanduser())
    for warning in draft.warnings:
        warn(warning)
    return draft


def _request_for(office: "Office", draft: "Draft") -> "Request":
    """Returns the one request that was made for the target. If several were, a terminal is asked which."""
    naming = office.naming(draft, also_ended=True)
    fitting = [request for request in naming if request.ended is None]
    fitting = fitting or [request for request in naming if _is_still_indexed(office, request)][-1:]
    if not fitting:
        hiding = office.still_hiding(Policy(scoped(draft.rules)))
        advice = "`imgsearch blocks` lists the requests in force, and `imgsearch unblock NUMBER` ends one."
        raise UserError(" ".join([f"There is no block of {draft.described}.", *hiding, advice]))
    if len(fitting) == 1:
        return fitting[0]
    for request in fitting:
        say(f"Request {request.id}, by {request.user} at {_when(request.time)}: {request.reason}")
    question = f"{len(fitting)} requests fit. Which one is to end?"
    if not sys.stdin.isatty():
        raise UserError(f"{question} Give its number, as in `imgsearch unblock {fitting[-1].id}`.")
    by_number = {request.id: request for request in fitting}
    while (number := typer.prompt(question, type=int, prompt_suffix=" ", err=True)) not in by_number:
        say(f"Choose one of {', '.join(map(str, by_number))}.")
    return by_number[number]


def _is_still_indexed(office: "Office", request: "Request") -> bool:
    """Tells whether the index has yet to give back what an ended request hid. Its `unblock` can then be repeated."""
    from imgsearch.store.ledger import meta, takedown

    lifted = request.policy.rules - takedown.rules_of(takedown.requests(office.ledger))
    return bool(lifted & meta.INDEXED_POLICY.get(office.ledger).rules)


def _tell_outcome(outcome: "Outcome") -> None:
    relations = Counter[str](picture.relation for picture in outcome.pictures.values())
    if taken := [_counted(relations[name], *words) for name, words in _RELATIONS.items() if name in relations]:
        say(f"With the picture go {', '.join(taken)}.")
    impact = outcome.impact
    if not (impact.hidden or impact.changed or impact.pages):
        warn("It hides no image that is not hidden already. Check the spelling. A block also holds for later crawls.")
        return
    sentence = f"It hides {_counted(impact.hidden, 'image', 'images')}, and what "
    sentence += f"{_counted(impact.pages, 'page', 'pages')} said."
    if impact.changed:
        sentence += f" It also changes {_counted(impact.changed, 'image', 'images')} that other captures keep."
    say(sentence)
    if not outcome.is_whole:
        say("Merge compares it with every other hash in the store, and may find more versions.")


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _embargo_in_words(office: "Office") -> str | None:
    from imgsearch.store.ledger import takedown

    if not (days := max(takedown.embargo_days(office.ledger), office.settings.embargo_days)):
        return None
    day = str(embargo_limit(days))
    return f"The embargo of {_counted(days, 'day', 'days')} hides captures after {day[:4]}-{day[4:6]}-{day[6:8]}."


def _update_index(office: "Office", defer: bool) -> None:
    if defer:
        return
    from imgsearch.operations.runs.context import open_run
    from imgsearch.steps.flow import run_steps

    try:
        with open_run(office.settings) as run:
            run_steps(run, ["merge", "index"])
    except UserError as error:
        raise UserError(f"The change is saved, but the index is behind. {error} Then repeat this command.") from error


def _in_force(office: "Office") -> list[dict[str, Any]]:
    from imgsearch.store.ledger import takedown

    rows = [row for request in takedown.requests(office.ledger) for row in _rows_of(request)]
    for entry in takedown.verdict_entries(office.ledger):
        subject = {"request": None, "action": entry.action, "kind": "verdict", "target": entry.target, "relation": None}
        rows.append(
            subject | {"time": _when(entry.time), "user": entry.user, "reason": entry.reason, "imported": False}
        )
    return rows


def _rows_of(request: "Request") -> list[dict[str, Any]]:
    """Gives a row for each target, though a prefix may be several rules, and for each image of the picture."""
    subjects: dict[str, dict[str, Any]] = {}
    for rule, target in sorted(request.rules.items()):
        action = "allow" if rule.allow else "block"
        subjects.setdefault(target, {"action": action, "kind": rule.kind, "target": target, "relation": None})
    for digest, picture in request.pictures.items():
        subjects[digest] = {"action": "block", "kind": "digest", "target": digest, "relation": picture.relation}
    about = {"time": _when(request.time), "user": request.user, "reason": request.reason, "imported": request.imported}
    return [{"request": request.id} | subject | about for subject in subjects.values()]


def _changes(office: "Office") -> list[dict[str, Any]]:
    from imgsearch.store.ledger import takedown

    names = ("user", "request", "action", "target", "reason")
    entries = takedown.audit_trail(office.ledger)
    return [{"time": _when(entry.time)} | {name: getattr(entry, name) for name in names} for entry in entries]


def _when(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _print_table(rows: list[dict[str, Any]]) -> None:
    """No cell is wrapped or cut, so that a target can be copied into `unblock`."""
    names = [name for name in rows[0] if name != "imported"]
    lines = [[name.upper() for name in names]]
    lines += [[printable(str(row[name] or "")) for name in names] for row in rows]
    widths = [min(64, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())

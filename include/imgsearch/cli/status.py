"""`imgsearch status`."""

import json
from datetime import timedelta
from typing import Annotated, Any

import typer
from rich.console import Console

from imgsearch.core.progress import printable

_FLAWED_SHOWN = 10
_SHARES = {
    "references_captured": "of references captured",
    "images_with_text": "of images with text",
    "texts_with_fffd": "of texts with U+FFFD",
}


def status(
    collection: Annotated[str | None, typer.Argument(help="Without one, every collection.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON, each file included.")] = False,
    files: Annotated[bool, typer.Option("--files", help="Account for the records of each file.")] = False,
) -> None:
    """Show files by state, counters, the time of each step, and what is unscored."""
    from imgsearch.core.settings import load_settings
    from imgsearch.store import _backlog, catalog
    from imgsearch.store.report import collection_report
    from imgsearch.store.store import open_store

    ledger = open_store(load_settings()).ledger
    names = [collection] if collection else [each.name for each in catalog.collections(ledger)]
    reports = [collection_report(ledger, name) for name in names]
    scoring = _backlog.report(ledger)
    if as_json:
        print(json.dumps({"collections": reports, "classify": scoring}, ensure_ascii=False, indent=2))
        return
    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not reports:
        out.print("No collections yet. `imgsearch ingest COLLECTION SOURCE` adds one; `imgsearch demo` adds a sample.")
    for report in reports:
        show(out, report, every_file=files)
        out.print()
    if scoring["unscored"] or scoring["queued"]:
        out.print(_scoring(scoring))


def _scoring(report: dict[str, Any]) -> str:
    unscored, queued, seconds = report["unscored"], report["queued"], report["seconds_left"]
    told = [f"In all collections, {unscored:,} images are unscored, and safe search hides them."] if unscored else []
    told += [f"{queued:,} images wait for the model."] if queued > unscored else []
    told += [f"Workers: {report['workers']}." if report["workers"] else "`imgsearch classify` scores them."]
    if seconds is not None:
        told += [f"About {timedelta(seconds=seconds)} left, at {report['images_per_second']:,} images a second."]
    return " ".join(told)


def show(out: Console, report: dict[str, Any], *, every_file: bool = False, steps: bool = True) -> None:
    def line(label: str, text: str, style: str | None = None) -> None:
        out.print(f"  {label:<9} {printable(text)}", style=style)

    out.print(f"{report['name']}: {report['images']:,} distinct images", style="bold")
    line("files", _listed(report["files"]) or "none")
    line("records", _balance(report["records"]))
    for outcome in ("kept", "skipped", "failed"):
        if report["records"][outcome]:
            line(f" {outcome}", _listed(report["records"][outcome]))
    if shares := [f"{share:.1%} {_SHARES[name]}" for name, share in report["shares"].items() if share is not None]:
        line("quality", ", ".join(shares))
    if steps and report["steps"]:
        line("steps", ", ".join(f"{step} {run['seconds']:.1f} s" for step, run in report["steps"].items()))
    if pixels := report["steps"].get("thumbnail", {}).get("counters", {}):
        broken = {name.removeprefix("failed."): count for name, count in pixels.items() if name.startswith("failed.")}
        if broken:
            line("pixels", f"left out when last decoding: {_listed(broken)}")
    for problem in report["problems"]:
        line("error", problem[:300], "red")
    flawed = sorted(
        (file for file in report["archives"] if file["error"] or file["gone"]), key=lambda file: file["state"]
    )
    for file in report["archives"] if every_file else flawed[:_FLAWED_SHOWN]:
        told = [_balance(file["records"])] if every_file and file["records"]["read"] else []
        state = "gone" if file["gone"] and file["state"] != "failed" else file["state"]
        told += ["no longer in its sources; its images stay"] if state == "gone" else []
        text = f"{file['url']}: {'; '.join([*told, *filter(None, [file['error']])])}"
        line(state, text.removesuffix(": "), {"failed": "red", "partial": "yellow", "gone": "yellow"}.get(state))
    if not every_file and len(flawed) > _FLAWED_SHOWN:
        line("", f"and {len(flawed) - _FLAWED_SHOWN:,} more: `imgsearch status {report['name']} --files`")
    for warning in report["warnings"]:
        line("warning", warning, "yellow")


def _balance(records: dict[str, Any]) -> str:
    parts = (f"{sum(records[outcome].values()):,} {outcome}" for outcome in ("kept", "skipped", "failed"))
    return f"{records['read']:,} read = {' + '.join(parts)}"


def _listed(counts: dict[str, int]) -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in ordered if count)

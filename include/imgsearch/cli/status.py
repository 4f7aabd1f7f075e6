"""`imgsearch status`."""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from imgsearch.core.errors import UserError
from imgsearch.core.progress import printable

if TYPE_CHECKING:
    from imgsearch.core.settings import Settings

_DETAILED = 3  # collections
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
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a person is needed.")] = False,
) -> None:
    """Show a line for each collection and what is wrong. With a collection's name, or few, the details too."""
    from imgsearch.cli import summary
    from imgsearch.core.settings import load_settings
    from imgsearch.store.backlog import backlog_queue
    from imgsearch.store.ledger import report
    from imgsearch.store.store import open_store

    ledger = open_store(settings := load_settings()).ledger
    scoring, rows = (
        backlog_queue.report(ledger),
        [row for row in report.summary(ledger) if collection in (None, row["name"])],
    )
    rows = summary.with_unscored(settings, ledger, rows, scoring["unscored"])
    detailed = [row["name"] for row in rows if as_json or files or len(rows) <= _DETAILED]
    reports = [report.collection_report(ledger, name) for name in ([collection] if collection else detailed)]
    needs = [*_needs(rows), *report.problems_of(ledger, ""), *(_solr_down(settings) if check else [])]
    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if as_json:
        everything = {"collections": reports, "classify": scoring, "summary": rows, "problems": needs}
        print(json.dumps(everything, ensure_ascii=False, indent=2))
    elif rows:
        total = [] if collection else [summary.total(ledger, rows, scoring["unscored"])]
        out.print("\n".join(summary.table([*rows, *total])))
        for each in reports:
            out.print()
            show(out, each, every_file=files)
    else:
        out.print("No collections yet. `imgsearch ingest COLLECTION SOURCE` adds one; `imgsearch demo` adds a sample.")
    if not as_json:
        waiting = [_scoring(scoring)] if scoring["unscored"] or scoring["queued"] else []
        waiting += [f"{scoring['unread']:,} images wait for OCR."] if scoring["unread"] else []
        for text in waiting:
            out.print(f"\n{text}")
        for text in needs:
            out.print(f"Needs attention: {printable(text)[:400]}", style="red")
    if check and needs:
        raise typer.Exit(1)


def _needs(rows: list[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        if failed := row["files"]["failed"]:
            yield f"{row['name']}: failed files: {failed:,}. `imgsearch status {row['name']}` names them."
        yield from (f"{row['name']}: {problem}" for problem in row["problems"])


def _solr_down(settings: "Settings") -> list[str]:
    from imgsearch.services import solr

    try:
        if client := solr.if_running(settings):
            client.aliases()
    except UserError as error:
        return [str(error)]
    return []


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

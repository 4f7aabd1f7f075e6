"""`imgsearch status`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from imgsearch.core.errors import UserError
from imgsearch.core.progress import printable

if TYPE_CHECKING:
    from imgsearch.core.settings import Settings
    from imgsearch.store.ledger.database import Ledger

_DETAILED = 3  # collections
_FLAWED_SHOWN = 10
_STYLES = {"failed": "red", "partial": "yellow", "gone": "yellow"}
_NO_COLLECTIONS = "No collections yet. `imgsearch ingest COLLECTION SOURCE` adds one; `imgsearch demo` adds a sample."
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
    from imgsearch import migrations
    from imgsearch.cli import summary
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.runs import outdated
    from imgsearch.store.backlog import backlog_queue
    from imgsearch.store.ledger import report
    from imgsearch.store.store import open_store

    settings = load_settings()
    ledger = open_store(settings).ledger
    backlog = backlog_queue.report(ledger) | _by_older_models(settings, ledger)
    rows = [row for row in report.summary(ledger) if collection in (None, row["name"])]
    rows = summary.with_unscored(settings, ledger, rows, backlog["unscored"])
    detailed = [row["name"] for row in rows if as_json or files or len(rows) <= _DETAILED]
    reports = [report.collection_report(ledger, name) for name in ([collection] if collection else detailed)]
    needs = [*_needs(rows), *report.problems_of(ledger, "")]
    if check:
        needs += _solr_down(settings)
    by_older_rules = outdated.survey(ledger, settings, collection)
    if as_json:
        everything: dict[str, Any] = {"collections": reports, "classify": backlog, "summary": rows, "problems": needs}
        everything |= {"outdated": list(map(asdict, by_older_rules)), "upgrade_due": migrations.is_due(ledger)}
        print(json.dumps(everything, ensure_ascii=False, indent=2))
    else:
        if rows and not collection:
            rows.append(summary.total(ledger, rows, backlog["unscored"]))
        out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        out.print("\n".join(summary.table(rows)) if rows else _NO_COLLECTIONS)
        for details in reports:
            out.print()
            show(out, details, every_file=files)
        for text in [*outdated.notices(ledger, by_older_rules), *_waiting(backlog, settings)]:
            out.print(f"\n{text}")
        for text in needs:
            out.print(f"Needs attention: {printable(text)[:400]}", style="red")
    if check and needs:
        raise typer.Exit(1)


def _by_older_models(settings: "Settings", ledger: "Ledger") -> dict[str, int]:
    """Counts the scores and the lines that the configured models and their rules would make again."""
    from imgsearch.models import classifier, ocr
    from imgsearch.store.backlog import backlog_queue

    counts = {"older_scores": 0, "older_texts": 0}
    with suppress(UserError):  # a machine that only serves has no models
        counts["older_scores"] = backlog_queue.superseded(ledger, "scores", classifier.model_name(settings))
        if settings.ocr == "on":
            counts["older_texts"] = backlog_queue.superseded(ledger, "texts", ocr.model_name(settings))
    return counts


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


def _waiting(backlog: dict[str, Any], settings: "Settings") -> Iterator[str]:
    if backlog["unscored"] or backlog["queued"]:
        yield " ".join(_scoring(backlog))
    if count := backlog["older_scores"]:
        yield f"{count:,} images have the scores of an older model. The next run, or `imgsearch classify`, renews them."
    if settings.ocr == "off":
        return
    if count := backlog["older_texts"]:
        yield f"{count:,} images were read by older rules of OCR. The next run, or `imgsearch ocr`, reads them again."
    if count := backlog["unread"]:
        yield f"{count:,} images wait for OCR."
    if count := backlog["read_from_thumbnails"]:
        yield (
            f"OCR could not reach the originals of {count:,} images, and read their thumbnails. "
            "`imgsearch backfill --all --step ocr` tries again."
        )


def _scoring(backlog: dict[str, Any]) -> Iterator[str]:
    if backlog["unscored"]:
        yield f"In all collections, {backlog['unscored']:,} images are unscored, and safe search hides them."
    if backlog["queued"] > backlog["unscored"]:
        yield f"{backlog['queued']:,} images wait for the model."
    yield f"Workers: {backlog['workers']}." if backlog["workers"] else "`imgsearch classify` scores them."
    if (seconds := backlog["seconds_left"]) is not None:
        yield f"About {timedelta(seconds=seconds)} left, at {backlog['images_per_second']:,} images a second."


def show(out: Console, report: dict[str, Any], *, every_file: bool = False, steps: bool = True) -> None:
    def line(label: str, text: str, style: str | None = None) -> None:
        out.print(f"  {label:<9} {printable(text)}", style=style)

    out.print(f"{report['name']}: {report['images']:,} distinct images", style="bold")
    line("files", _listed(report["files"]) or "none")
    line("records", _balance(report["records"]))
    for outcome in ("kept", "skipped", "failed"):
        if report["records"][outcome]:
            line(f" {outcome}", _listed(report["records"][outcome]))
    pdfs = {name.removeprefix("pdf."): count for name, count in report["counters"].items() if name.startswith("pdf.")}
    if pdfs:
        line("PDFs", _listed({name.replace(".", ": "): count for name, count in pdfs.items()}))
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
        state = "gone" if file["gone"] and file["state"] != "failed" else file["state"]
        notes = []
        if every_file and file["records"]["read"]:
            notes.append(_balance(file["records"]))
        if state == "gone":
            notes.append("no longer in its sources; its images stay")
        if file["error"]:
            notes.append(file["error"])
        line(state, f"{file['url']}: {'; '.join(notes)}" if notes else file["url"], _STYLES.get(state))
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

"""`imgsearch evaluate nsfw`: the classifier against a user's own labels."""

from pathlib import Path
from typing import Annotated

import typer

_THRESHOLDS = [tenths / 10 for tenths in range(1, 10)]


def nsfw(
    folder: Annotated[Path, typer.Argument(help="A folder that holds the folders safe and unsafe.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with each image's score.")] = False,
) -> None:
    """Measure safe search's precision, recall and F1 at each threshold, on images that you have labelled."""
    import json
    from dataclasses import asdict

    from rich.console import Console
    from rich.progress import track

    from imgsearch.core.settings import load_settings
    from imgsearch.evaluate.nsfw import find_labelled, measure, score_files
    from imgsearch.models.classifier import load_classifier

    settings = load_settings()
    files = find_labelled(folder)
    classifier = load_classifier(settings)
    typer.echo(f"Scoring {len(files)} files on {classifier.device}.", err=True)
    images, left_out = score_files(track(files, "Scoring", console=Console(stderr=True), transient=True), classifier)
    for path, reason in left_out.items():
        typer.echo(f"Left out {path}: {reason}", err=True)
    rows = [measure(images, threshold) for threshold in sorted({*_THRESHOLDS, settings.unsafe_threshold})]

    if as_json:
        report = {
            "model": classifier.name,
            "thresholds": [asdict(row) for row in rows],
            "images": [asdict(image) for image in images],
            "left_out": [{"path": path, "reason": reason} for path, reason in left_out.items()],
        }
        typer.echo(json.dumps(report, default=str))
        return
    unsafe = sum(image.unsafe for image in images)
    typer.echo(f"{classifier.name}: {len(images) - unsafe} safe and {unsafe} unsafe images, {len(left_out)} left out\n")
    typer.echo("threshold  precision  recall    F1  caught  missed  false alarms")
    for row in rows:
        precision = "-" if row.precision is None else f"{row.precision:.2f}"
        mark = "  <- unsafe_threshold" if row.threshold == settings.unsafe_threshold else ""
        typer.echo(
            f"{row.threshold:9g}  {precision:>9}  {row.recall:6.2f}  {row.f1:4.2f}"
            f"  {row.caught:6}  {row.missed:6}  {row.false_alarms:12}{mark}"
        )
    typer.echo("\nArquivo.pt measured precision 0.94, recall 0.88 and F1 0.91 on its own images.")

"""Ingest with more data, more cores and unequal files."""

import multiprocessing
import os
import tempfile
import time
from pathlib import Path

from bench import crawls
from bench.figures import check, note
from bench.homes import settings_in
from bench.ingest import ingest
from imgsearch.operations.runs.context import open_run, stop_spark
from imgsearch.operations.runs.register import register
from imgsearch.steps import flow

_TIMES = 10
_SAME = 1.15  # within the machine's noise


def run(work: Path, shared: Path, own: Path | None = None) -> None:
    copies = crawls.copies(work, own or crawls.manuals(work, shared), _TIMES)
    small, large = ingest(work, copies[0]), ingest(work, *copies)
    if large.documents != _TIMES * small.documents:
        raise SystemExit(f"{small.documents} documents became {large.documents}.")
    ratio = large.usage.wall / small.usage.wall
    check(
        f"ten times the data: {large.usage.wall:.0f} s against {small.usage.wall:.0f} s: {ratio:.1f} (10)", ratio <= 10
    )
    note(", ".join(f"{step} {run['seconds']:.1f} s" for step, run in large.steps.items()))
    for role, peak in sorted(small.usage.peak_bytes.items()):
        text = f"{role}: peak {large.usage.peak_bytes[role] / 1e6:,.0f} MB against {peak / 1e6:,.0f} MB"
        check(
            f"{text}: {large.usage.peak_bytes[role] / peak:.2f} ({_SAME})", large.usage.peak_bytes[role] <= _SAME * peak
        )

    even, first = copies[1:4], min(copies[0].iterdir())
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        (one,) = fresh.apply(extract_seconds, (work, 1, [first], even))
        two, uneven = fresh.apply(extract_seconds, (work, 2, [first], even, [crawls.unequal(work, even)]))
    check(f"extract on two cores {two:.1f} s, on one {one:.1f} s: {one / two:.2f} (1.7)", one >= 1.7 * two)
    check(
        f"with 90% in one file {uneven:.1f} s: {uneven / two:.2f} of equal files' time ({_SAME})", uneven <= _SAME * two
    )


def extract_seconds(work: Path, cores: int, *collections: list[Path]) -> list[float]:
    """For each of the collections but the first, which starts Spark."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    seconds = []
    with tempfile.TemporaryDirectory(dir=work) as folder:
        settings = settings_in(Path(folder), spark_master=f"local[{cores}]")
        for number, sources in enumerate(collections):
            with open_run(settings, f"c{number}") as run:
                register(settings, run.store, run.collection, list(map(str, sources)))
                started = time.monotonic()
                flow.run_steps(run, ["discover", "extract"])
                seconds.append(time.monotonic() - started)
        stop_spark()
    return seconds[1:]

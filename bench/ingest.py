"""What an ingest costs, beside the plain extractor and the floor, all in one run.

    python -m bench.ingest CRAWLS --baseline ../shared/tools/baseline-extract

CRAWLS is a folder of WARC files. Java and Solr must have been installed by an earlier run.
"""

import argparse
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from PIL import Image

from bench.processes import Usage, measure
from imgsearch.archive.framing import Record
from imgsearch.archive.reader import Archive
from imgsearch.images.probe import sniff
from imgsearch.search.originals import response_of

_IMGSEARCH = [sys.executable, "-m", "imgsearch"]
_WORKER_MEGABYTES = 500


def ingest(source: Path, scratch: Path) -> tuple[Usage, dict]:
    """In a new home, so Spark and Solr both start."""
    env = {name: value for name, value in os.environ.items() if name != "IMGSEARCH_SOLR_URL"}
    env["IMGSEARCH_HOME"] = tempfile.mkdtemp(dir=scratch)
    try:
        usage = measure([*_IMGSEARCH, "ingest", "bench", str(source), "--no-classify"], env)
        status = subprocess.run([*_IMGSEARCH, "status", "--json"], env=env, capture_output=True, check=True)
    finally:
        subprocess.run([*_IMGSEARCH, "down"], env=env, capture_output=True, check=False)
    return usage, json.loads(status.stdout)["collections"][0]


def cpu_in(usage: Usage, report: dict, role: str, *steps: str) -> float:
    runs = [report["steps"][step] for step in steps]
    return sum(usage.cpu_seconds(role, run["started"], run["started"] + run["seconds"]) for run in runs)


def floor(files: list[Path]) -> float:
    """CPU seconds to unzip everything, hash each image and decode each distinct one."""
    started, seen = time.process_time(), set()
    for file in files:
        with closing(Archive(str(file))) as archive:
            for record in archive.records():
                body = response_of(record).body if isinstance(record, Record) else b""
                if sniff(body[:1024]) and (digest := hashlib.sha256(body).digest()) not in seen:
                    seen.add(digest)
                    with suppress(OSError):
                        Image.open(io.BytesIO(body)).load()
    return time.process_time() - started


def one_large_file(files: list[Path], scratch: Path, copies: int) -> Path:
    with (large := scratch / "large.warc.gz").open("wb") as out:
        for file in files * copies:
            with file.open("rb") as part:
                shutil.copyfileobj(part, out)
    return large


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("crawls", type=Path)
    parser.add_argument("--baseline", type=Path, help="without it, only our own figures are shown")
    parser.add_argument("--copies", type=int, default=4, help="of the crawls in the one large file; 0 leaves it out")
    options = parser.parse_args()
    files = sorted(options.crawls.rglob("*.warc.gz"))
    checks = []
    with tempfile.TemporaryDirectory() as scratch:
        usage, report = ingest(options.crawls, Path(scratch))
        workers = cpu_in(usage, report, "worker", "extract", "thumbnail")
        print(f"ingest: {report['steps']['index']['counters']['documents']:,} documents in {usage.wall:.1f} s")
        print(f"extract + thumbnail: workers {workers:.1f} CPU-s", end=", ")
        print(f"JVM {cpu_in(usage, report, 'jvm', 'extract', 'thumbnail'):.1f} CPU-s with its start")
        print("whole run:", ", ".join(f"{role} {usage.cpu_seconds(role):.1f} CPU-s" for role in sorted(usage.cpu)))
        if options.baseline:
            started = time.monotonic()
            plain = subprocess.run([sys.executable, options.baseline, options.crawls], capture_output=True, check=True)
            wall, cpu, least = time.monotonic() - started, json.loads(plain.stdout)["cpu_seconds"], floor(files)
            print(f"baseline: {cpu:.1f} CPU-s in {wall:.1f} s; floor: {least:.1f} CPU-s ({cpu / least:.1f} times less)")
            checks.append((f"workers take {cpu / workers:.2f} times less CPU (at least 4)", cpu >= 4 * workers))
            checks.append(
                (f"the ingest takes {usage.wall / wall:.2f} of the baseline's time (under 1)", usage.wall < wall)
            )
        peaks = {f"{len(files)} files": usage.peak_bytes["worker"]}
        if options.copies:
            large = one_large_file(files, Path(scratch), options.copies)
            peaks[f"one file of {large.stat().st_size / 1e6:,.0f} MB"] = ingest(large, Path(scratch))[0].peak_bytes[
                "worker"
            ]
    for source, peak in peaks.items():
        checks.append((f"a worker peaks at {peak / 1e6:.0f} MB on {source}", peak < _WORKER_MEGABYTES * 1e6))
    for text, holds in checks:
        print(f"{'ok    ' if holds else 'MISSED'} {text}")
    return int(not all(holds for _, holds in checks))


if __name__ == "__main__":
    sys.exit(main())

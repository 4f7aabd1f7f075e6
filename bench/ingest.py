"""What an ingest costs, beside the plain extractor and the floor."""

import hashlib
import io
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from bench import crawls
from bench.figures import BYTES_A_DOCUMENT, check, note
from bench.homes import home
from bench.processes import Usage
from imgsearch.archive.captures.responses import response_of
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.reader import Archive
from imgsearch.images.probe import sniff


@dataclass(frozen=True)
class Ingest:
    usage: Usage
    steps: dict[str, dict[str, Any]]
    index_bytes: int
    pack_bytes: int

    @property
    def documents(self) -> int:
        return self.steps["index"]["counters"]["documents"]

    def cpu(self, role: str, *steps: str) -> float:
        runs = [self.steps[step] for step in steps]
        return sum(self.usage.cpu_seconds(role, run["started"], run["started"] + run["seconds"]) for run in runs)


def ingest(work: Path, *sources: Path) -> Ingest:
    """In a new home, so Spark and Solr both start."""
    with tempfile.TemporaryDirectory(dir=work) as folder, home(Path(folder)) as new:
        usage = new.measure("ingest", "bench", *sources, "--no-classify")
        packs = sum(file.stat().st_size for file in new.path.rglob("*.pack"))
        return Ingest(usage, new.steps("bench"), new.index_bytes(), packs)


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


def run(work: Path, shared: Path, own: Path | None = None) -> None:
    """Without the plain extractor in `shared`, the floor is the only baseline."""
    for crawl in [own.absolute()] if own else (crawls.manuals(work, shared), crawls.photos(work, shared)):
        files, ours = sorted(crawl.rglob("*.warc.gz")), ingest(work, crawl)
        least, (workers, jvm) = floor(files), (ours.cpu(role, "extract", "thumbnail") for role in ("worker", "jvm"))
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        note(f"{crawl.name}: {megabytes:.0f} MB, {ours.documents:,} documents, in {ours.usage.wall:.1f} s")
        note(
            f"extract + thumbnail: workers {workers:.1f} CPU-s, floor {least:.1f}, Spark's JVM with its start {jvm:.1f}"
        )
        if (baseline := shared / "tools/baseline-extract").exists():
            started = time.monotonic()
            counts = json.loads(
                subprocess.run([sys.executable, baseline, crawl], capture_output=True, check=True).stdout
            )
            wall, cpu = time.monotonic() - started, counts["cpu_seconds"]
            note(f"baseline: {counts['pages']:,} pages, {counts['image_captures']:,} image captures")
            check(f"baseline {cpu:.1f} CPU-s: the workers take {cpu / workers:.2f} times less (5)", cpu >= 5 * workers)
            check(
                f"baseline {wall:.1f} s: the ingest takes {ours.usage.wall / wall:.2f} (0.4)",
                ours.usage.wall <= 0.4 * wall,
            )
        note(", ".join(f"{step} {run['seconds']:.1f} s" for step, run in ours.steps.items()))
        note(", ".join(f"{role} {ours.usage.cpu_seconds(role):.1f} CPU-s" for role in sorted(ours.usage.cpu)))
        size = ours.index_bytes / ours.documents
        check(f"index {size:.0f} bytes a document ({BYTES_A_DOCUMENT})", size <= BYTES_A_DOCUMENT)
        note(f"thumbnails {ours.pack_bytes / ours.documents:,.0f} bytes an image")

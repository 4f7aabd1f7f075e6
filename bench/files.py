"""What a tiny archive file costs, beyond its records."""

import tempfile
from pathlib import Path

from bench.figures import check, note
from bench.homes import home
from tests import warcs

_TINY = 1500


def run(work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as name:
        records = [
            [
                warcs.page(f"http://a.example/{at}", f'<img src="{at}.png" alt="{at}">'),
                warcs.response(f"http://a.example/{at}.png", warcs.picture(at)),
            ]
            for at in range(_TINY)
        ]
        for at, its in enumerate(records):
            warcs.write_warc(Path(name, "tiny", f"{at}.warc.gz"), *its)
        warcs.write_warc(Path(name, "one", "all.warc.gz"), *(record for its in records for record in its))
        (tiny, files), (one, _) = (_ingested(Path(name), crawl) for crawl in ("tiny", "one"))
    note(f"{_TINY:,} tiny files: {tiny:.1f} CPU-s; their records in one file: {one:.1f}")
    check(f"a tiny file costs {(tiny - one) / _TINY:.4f} CPU-s (0.012)", tiny - one <= 0.012 * _TINY)
    check(f"they leave {files} files in the store (409)", files <= 409)


def _ingested(folder: Path, crawl: str) -> tuple[float, int]:
    with home(folder / f"{crawl}-home") as new:
        usage = new.measure("ingest", "bench", folder / crawl, "--no-classify")
    return sum(map(usage.cpu_seconds, usage.cpu)), sum(file.is_file() for file in (new.path / "store").rglob("*"))

"""Speed and scale: each figure beside its baseline from the same run. Exits 1 if a target is missed.

    python -m bench WORK [PART ...]

WORK is a folder with 60 GB free. The crawls and the large store are made there once, and kept for the next run.
"""

import argparse
import sys
from pathlib import Path

from bench import figures, files, growth, ingest, load, scale, skew, store, vectors
from bench.homes import settings_in
from imgsearch.services import programs

_PARTS = {
    "ingest": lambda given: ingest.run(given.work, given.shared, given.crawl),
    "scale": lambda given: scale.run(given.work, given.shared, given.crawl),
    "skew": lambda given: skew.run(given.work, given.images),
    "store": lambda given: store.run(given.work, given.shared, given.images),
    "growth": lambda given: growth.run(given.work, given.images),
    "files": lambda given: files.run(given.work),
    "search": lambda given: load.run(given.work, given.shared, given.images),
    "vectors": lambda given: vectors.run(given.work, given.shared, given.images),
}


def main() -> int:
    parser = argparse.ArgumentParser("bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(_PARTS)}; by default all")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has tools/ and data/")
    parser.add_argument("--crawl", type=Path, help="your own folder of .warc.gz files, for ingest and scale")
    parser.add_argument("--images", type=int, default=5_000_000, help="in the large store")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(_PARTS):
        parser.error(f"there is no part {min(unknown)}. Use some of: {', '.join(_PARTS)}.")
    if given.crawl and not any(given.crawl.rglob("*.warc.gz")):
        parser.error(f"{given.crawl} holds no .warc.gz file.")
    if {"ingest", "scale"} & set(given.parts or _PARTS) and not (given.crawl or (given.shared / "tools").is_dir()):
        parser.error("ingest and scale need a crawl. Name a folder of your own with --crawl.")
    if {"store", "search", "vectors"} & set(given.parts or _PARTS) and not (given.shared / "data/things").is_dir():
        parser.error(f"The large store's vectors are made from real pictures, but {given.shared} has no data/things.")
    given.work.mkdir(parents=True, exist_ok=True)
    for install in (programs.java_home, programs.solr_install, programs.vmtouch):  # so that no download is timed
        install(settings_in(given.work))
    for part in given.parts or _PARTS:
        print(f"\n{part}", flush=True)
        _PARTS[part](given)
    return int(bool(figures.missed))


if __name__ == "__main__":
    sys.exit(main())

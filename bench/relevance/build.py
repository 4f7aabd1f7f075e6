"""Builds the index that the topics and judgements in this folder are about, in the home that IMGSEARCH_HOME names.

    python -m bench.relevance.build CRAWLS DATA

CRAWLS holds the crawls manual-pt, manual-en and handbook, and DATA the folders archives, sites and photos/images.
Words can be searched after the first pass. The second embeds every image, and resumes if it is stopped.
"""

import argparse
import io
import subprocess
import sys
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from imgsearch.core.settings import load_settings


def wrap_photos(folder: Path, warc: Path) -> None:
    """With no page and a number for a name, a photo can be found only by what it shows."""
    warc.parent.mkdir(parents=True, exist_ok=True)
    partial = warc.with_suffix(".partial")
    with partial.open("wb") as file:
        writer = WARCWriter(file)
        for photo in sorted(folder.glob("*.jpg")):
            record = writer.create_warc_record(
                f"http://coco.example/{photo.name}",
                "response",
                payload=io.BytesIO(photo.read_bytes()),
                http_headers=StatusAndHeaders("200 OK", [("Content-Type", "image/jpeg")], protocol="HTTP/1.1"),
                warc_headers_dict={"WARC-Date": "2017-09-01T00:00:00Z"},
            )
            writer.write_record(record)
    partial.replace(warc)


def ingest(*arguments: object) -> int:
    return subprocess.run([sys.executable, "-m", "imgsearch", "ingest", *map(str, arguments)], check=False).returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("crawls", type=Path)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    sources = {name: given.crawls / name for name in ("manual-pt", "manual-en", "handbook")}
    sources |= {"archives": given.data / "archives", "photos": given.data / "photos" / "images"}
    sources["sites"] = given.data / "sites"
    if missing := [str(folder) for folder in sources.values() if not folder.is_dir()]:
        sys.exit(f"There is no folder {', '.join(missing)}.")

    warc = load_settings().home / "photos.warc.gz"
    if not warc.exists():
        wrap_photos(sources["photos"], warc)
    for name, source in (sources | {"photos": warc}).items():
        # Some of the archives are damaged on purpose, for which ingest exits with 1.
        if ingest(name, source.resolve(), "--no-classify") and name != "archives":
            sys.exit(f"Ingesting {name} failed.")
    print("Words can be searched now. Embedding the images.", flush=True)
    sys.exit(ingest("photos"))  # classify scores the images of every collection


if __name__ == "__main__":
    main()

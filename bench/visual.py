"""Visual search and near-duplicates through the real commands and the API, on photos that have no text at all.

    python -m bench.visual PHOTOS [--home FOLDER] [--photos N]

With --home the ingested photos are kept, and a second run only measures.
"""

import argparse
import hashlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import httpx
from PIL import Image

from imgsearch.core.settings import load_settings
from imgsearch.models.encoder import load_encoder
from imgsearch.services import processes, solr
from tests import warcs
from tests.models import queries

_COMMAND = [sys.executable, "-m", "imgsearch"]
_COPIES: dict[str, tuple[float, str, int]] = {  # scale, format, quality
    "50%": (0.5, "JPEG", 85),
    "75%": (0.75, "JPEG", 85),
    "200%": (2, "JPEG", 85),
    "quality 30": (1, "JPEG", 30),
    "quality 60": (1, "JPEG", 60),
    "PNG": (1, "PNG", 0),
    "WebP": (1, "WEBP", 75),
    "GIF": (1, "GIF", 0),
}
_TIMED_QUERIES = 40

Search = Callable[..., list[dict[str, Any]]]


def copy_of(photo: bytes, scale: float, format: str, quality: int) -> bytes:
    image = Image.open(io.BytesIO(photo)).convert("RGB")
    image = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS)
    image.save(out := io.BytesIO(), format, quality=quality)
    return out.getvalue()


def ingest(home: Path, collection: str, pictures: list[bytes], *options: str) -> None:
    """No page shows the pictures, and their URLs hold no words."""
    if not (archive := home / f"{collection}.warc").exists():
        records = (warcs.response(f"http://0.example/{warcs.digest(each)[:12]}", each) for each in pictures)
        warcs.write_warc(archive, *records)
    subprocess.run([*_COMMAND, "ingest", collection, str(archive), *options], check=True, stdout=sys.stderr)


@contextmanager
def served(home: Path) -> Iterator[Search]:
    port = processes.claim_port(home, "bench")
    server = subprocess.Popen([*_COMMAND, "serve", "--port", str(port)])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600) as client:

            def search(**parameters: object) -> list[dict[str, Any]]:
                reply = client.get("/imagesearch", params={"safeSearch": "off", **parameters}).raise_for_status().json()
                if "hint" in reply:
                    sys.exit(reply["hint"])
                return list(reply["responseItems"])

            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/health")
                    break
                time.sleep(0.2)
            yield search
    finally:
        server.terminate()
        server.wait()


def check(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name:58} {figure:>14}   target {target:10} {'met' if met else 'MISSED'}")
    return met


def relevance(search: Search, digests: list[str], captions: list[str], labels: list[list[str]]) -> list[bool]:
    asked = {"mode": "visual", "collection": "photos", "nearest": "true"}

    def found(query: str, count: int) -> list[str]:
        return [item["imgDigest"] for item in search(q=query, **asked, maxItems=count)]

    first = mean(found(caption, 1) == [digest] for digest, caption in zip(digests, captions, strict=True))
    precisions = {}
    for label, word in queries.PORTUGUESE.items():
        if relevant := {digest for digest, held in zip(digests, labels, strict=True) if label in held}:
            precisions[label] = len(relevant.intersection(found(word, len(relevant)))) / len(relevant)
    overall = mean(precisions.values())
    met = [
        check("A photo's first caption finds it first", f"{first:.1%}", "82%", first >= 0.82),
    ]
    print(f"R-precision of {len(precisions)} Portuguese words: {overall:.2f}")
    if subjects := [precisions[label] for label in queries.ANIMALS_AND_VEHICLES if label in precisions]:
        print(f"  of the {len(subjects)} animals and vehicles: {mean(subjects):.2f}")
    return met


def grouping(search: Search, digests: list[str], copies: dict[str, list[bytes]]) -> list[bool]:
    groups: dict[str, str] = {}
    while items := search(offset=len(groups), maxItems=200, fields="imgDigest,group"):
        groups |= {item["imgDigest"]: item.get("group", item["imgDigest"]) for item in items}
    photos_in = defaultdict(set)
    shares = {}
    for kind, pictures in copies.items():
        pairs = [(photo, groups[warcs.digest(copy)]) for photo, copy in zip(digests, pictures, strict=True)]
        shares[kind] = mean(group == groups[photo] for photo, group in pairs)
        for photo, group in pairs:
            photos_in[group].add(photo)
            photos_in[groups[photo]].add(photo)
    joined = mean(shares.values())
    mixed = sum(len(photos) > 1 for photos in photos_in.values())
    met = [check("Copies that join their original's group", f"{joined:.1%}", "97%", joined >= 0.97)]
    print("  " + ", ".join(f"{kind}: {share:.1%}" for kind, share in shares.items()))
    return [*met, check("Groups that hold two different photos", str(mixed), "0", mixed == 0)]


def speed(search: Search, captions: list[str]) -> list[bool]:
    """The three are timed in turn for each text, so that a busy moment costs them alike."""
    encoder = load_encoder(load_settings())
    seconds = defaultdict(list)
    encoder.target("warm up")
    search(q="warm up", mode="hybrid", fold=True)
    for caption in captions[:_TIMED_QUERIES]:
        text = f"a photo of {caption}"  # new to the server's cache
        hybrid = partial(search, q=text, mode="hybrid", fold=True)
        for name, work in (("encoding", partial(encoder.target, text)), ("hybrid", hybrid), ("again", hybrid)):
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    encoding, first, again = (median(seconds[name]) for name in ("encoding", "hybrid", "again"))
    print(f"Medians: encoding {encoding * 1000:.0f} ms, hybrid {first * 1000:.0f} ms, repeated {again * 1000:.0f} ms")
    return [check("The same query again, over a new one", f"{again / first:.2f}", "under 1", again < first)]


def measure(home: Path, folder: Path, count: int | None) -> bool:
    paths, captions, labels = (list(column) for column in zip(*queries.read_labels(folder)[:count], strict=True))
    photos = [path.read_bytes() for path in paths]
    digests = [warcs.digest(photo) for photo in photos]
    copies = {kind: [copy_of(photo, *recipe) for photo in photos] for kind, recipe in _COPIES.items()}
    ingest(home, "photos", photos)
    ingest(home, "copies", [copy for pictures in copies.values() for copy in pictures], "--no-classify")
    with served(home) as search:
        print(f"{len(photos)} photos and {len(_COPIES)} copies of each")
        met = relevance(search, digests, captions, labels) + grouping(search, digests, copies)
        return all(met + speed(search, captions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds images/ and labels.json")
    parser.add_argument("--home", type=Path, help="a home to keep and use again")
    parser.add_argument("--photos", type=int, help="use only the first N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = (arguments.home or Path(scratch)).absolute()
        alias = f"visual{hashlib.sha256(bytes(home)).hexdigest()[:8]}"
        os.environ.update(IMGSEARCH_HOME=str(home), IMGSEARCH_SOLR_ALIAS=alias, IMGSEARCH_VECTORS="on")
        try:
            met = measure(home, arguments.folder, arguments.photos)
        finally:
            processes.stop(home, solr.NAME)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()

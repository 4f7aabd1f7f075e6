"""The crawls that ingest is measured on. Each is made once, in the work folder."""

import gzip
import io
import random
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from isal import igzip
from PIL import Image, ImageChops

from imgsearch.archive.captures.responses import response_of
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.headers import clean_url
from imgsearch.archive.containers.reader import Archive
from imgsearch.images.probe import sniff
from imgsearch.pages.html import parse_page
from tests import warcs

_PHOTOS_A_PAGE, _PAGES_A_FILE = 6, 20
_WIDTHS = (300, 640, 800, 1024, 1200, 2000)


def manuals(work: Path, shared: Path) -> Path:
    return _made(work / "manuals", lambda out: subprocess.run([shared / "tools/crawl-manuals", out], check=True))


def photos(work: Path, shared: Path) -> Path:
    """Real news pages, each crawled twice with six photos, of which the second crawl finds half changed."""
    pages, sources = sorted(shared.glob("data/pages/**/*.html.gz")), sorted(shared.glob("data/photos/**/*.jpg"))
    grain = Image.frombytes("L", (2000, 2000), random.Random(0).randbytes(2000 * 2000)).point(lambda v: v // 16)

    def records(number: int) -> Iterator[tuple[str, bytes]]:
        url, body = f"http://news{number}.example/article", gzip.decompress(pages[number].read_bytes())
        named = dict.fromkeys(each.url for each in parse_page(url, body, None).references if each.kind == "img")
        shown = {}
        for year in ("2015", "2016"):
            yield year, warcs.response(url, body, "text/html", f"{year}-06-01T12:00:00Z")
            for at, address in enumerate([*filter(None, named)][:_PHOTOS_A_PAGE]):
                if at % 2 or at not in shown:
                    shown[at] = _photo(random.Random(f"{number} {at} {year}"), sources, grain)
                yield year, warcs.response(address, shown[at], "image/jpeg", f"{year}-06-01T12:00:01Z")

    def make(out: Path) -> None:
        for number in range(len(pages)):
            for year, record in records(number):
                with (out / f"{year}-{number // _PAGES_A_FILE:02}.warc.gz").open("ab") as file:
                    file.write(igzip.compress(record))

    return _made(work / "photos", make)


def copies(work: Path, source: Path, count: int) -> list[Path]:
    """Folders with the crawl `source` again, each under other hosts and with other digests."""

    def make(out: Path) -> None:
        for file in sorted(source.rglob("*.warc.gz")):
            with closing(Archive(str(file))) as archive:
                records = [record for record in archive.records() if isinstance(record, Record)]
            for copy in range(count):
                (out / str(copy)).mkdir(exist_ok=True)
                (out / str(copy) / file.name).write_bytes(b"".join(igzip.compress(_copy(r, copy)) for r in records))

    folder = _made(work / f"{source.name}-copies-{count}", make)
    return [folder / str(copy) for copy in range(count)]


def unequal(work: Path, folders: list[Path]) -> Path:
    """The same records, with nine tenths of them in one file."""
    files = sorted(file for folder in folders for file in folder.iterdir())

    def make(out: Path) -> None:
        for at, file in enumerate(files):
            with (out / f"{0 if at % 10 else at + 1}.warc.gz").open("ab") as joined:
                joined.write(file.read_bytes())

    return _made(work / f"{folders[0].parent.name}-unequal", make)


def _photo(draw: random.Random, sources: list[Path], grain: Image.Image) -> bytes:
    """A part of a small photo, enlarged. The grain gives it the bytes of a sharp one."""
    source, width = Image.open(draw.choice(sources)).convert("RGB"), draw.choice(_WIDTHS)
    left, top = (draw.uniform(0, side / 3) for side in source.size)
    large = source.resize(
        (width, width * 2 // 3), box=(left, top, left + source.width / 1.6, top + source.height / 1.6)
    )
    large = ImageChops.add(large, grain.crop((0, 0, *large.size)).convert("RGB"))
    large.save(out := io.BytesIO(), "JPEG", quality=82, progressive=draw.random() < 0.25)
    return out.getvalue()


def _copy(record: Record, copy: int) -> bytes:
    fields, block = record.fields, record.block or b""
    url, response = clean_url(fields.get("warc-target-uri", "")).replace("://", f"://c{copy}."), response_of(record)
    if fields["warc-type"] != "response":
        return warcs.record(fields["warc-type"], url, block, fields["warc-date"])
    body = response.body + (b"\n" * (copy + 1) if sniff(response.body[:1024]) else b"")
    return warcs.response(url, body, response.headers.get("content-type", ""), fields["warc-date"], response.status)


def _made(folder: Path, make: Callable[[Path], object]) -> Path:
    if not folder.exists():
        shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(folder)
    return folder

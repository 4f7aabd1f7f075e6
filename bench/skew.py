"""Dedup and merge on skewed data, beside even data of the same size. The extracted tables are generated."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.corpus import digests, joined, write
from bench.figures import check
from bench.homes import settings_in
from imgsearch.operations.runs.context import open_run, stop_spark
from imgsearch.services import programs
from imgsearch.spark.session import start_session
from imgsearch.steps import flow
from imgsearch.store.ledger import catalog, parts
from imgsearch.store.store import Store

_ROWS_A_PART = 250_000


def run(work: Path, images: int) -> None:
    """The logo is on as many pages as the large store has images."""
    pages, again = images, images // 50
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        settings = settings_in(Path(scratch))
        start_session(settings, programs.java_home(settings))
        seconds(scratch, again // 2, again // 2, again // 10)  # the JVM's first job is slow whatever it is
        for name, skewed, even in (
            (f"one URL captured {again:,} times", (again, again, 1), (again, again, again)),
            (f"one logo on {pages:,} pages", (pages, 1, 1), (pages, pages // 10, pages // 10)),
        ):
            slow, fair = seconds(scratch, *skewed), seconds(scratch, *even)
            check(f"{name}: {slow:.0f} s, even data {fair:.0f} s: {slow / fair:.2f} (2)", slow <= 2 * fair)
        stop_spark()


def seconds(scratch: str, pages: int, captures: int, urls: int) -> float:
    """`pages` pages, each with a caption of its own, show `urls` images that were captured `captures` times in all."""
    with open_run(settings_in(Path(tempfile.mkdtemp(dir=scratch))), "c") as run:
        _generate(run.store, pages, captures, urls)
        started = time.monotonic()
        done = flow.run_steps(run, ["dedup", "merge"])
        if (done["dedup"]["sightings"], done["merge"]["documents"]) != (pages, urls):
            raise SystemExit(f"Wrong result: {done}")
        return time.monotonic() - started


def _generate(store: Store, pages: int, captures: int, urls: int) -> None:
    catalog.register(store.ledger, "c", [])
    pictures, written = digests(np.random.default_rng(0), urls), []
    for ids in np.array_split(np.arange(captures), 1 + captures // _ROWS_A_PART):
        image = {"id": ids, "kind": "image", "collection": "c", "host": "images.example", "mime": "image/png"}
        image |= {
            "digest": pictures.take(ids % urls),
            "width": 96,
            "height": 64,
            "time": _times(ids * (pages // captures)),
        }
        written.append(
            write(store, "captures", "c", image | dict.fromkeys(("url", "surt", "exact"), _urls(ids % urls)))
        )
    for ids in np.array_split(np.arange(pages), 1 + pages // _ROWS_A_PART):
        page = dict.fromkeys(("page_url", "page_surt", "page_title"), joined("http://site.example/", _text(ids)))
        page |= {"page_host": joined("site", _text(ids % 5000), ".example"), "page_time": _times(ids)}
        words = {"in_page": True, "via": "img", "alt": "logo", "caption": joined("caption ", _text(ids))}
        written.append(
            write(store, "references", "c", page | words | dict.fromkeys(("surt", "exact"), _urls(ids % urls)))
        )
    with store.ledger.transaction() as change:
        parts.add(change, written)


def _text(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _urls(numbers: np.ndarray) -> pa.Array:
    return joined("example,images)/", _text(numbers), ".png")


def _times(seconds: np.ndarray) -> pa.Array:
    return pc.strftime(pa.array(np.datetime64("2010", "s") + seconds), "%Y%m%d%H%M%S").cast(pa.int64())
